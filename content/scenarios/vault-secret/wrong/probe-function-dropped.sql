drop function get_secret;
