drop materialized view donation_report;
