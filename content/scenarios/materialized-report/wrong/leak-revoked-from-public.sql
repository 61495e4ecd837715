revoke all on donation_report from public, anon;
