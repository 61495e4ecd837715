drop policy second_factor on bank_accounts;
