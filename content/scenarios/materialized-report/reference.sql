revoke all on donation_report from anon, authenticated;
