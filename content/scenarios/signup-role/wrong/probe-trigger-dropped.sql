drop trigger create_profile on auth.users;
