alter table contacts enable row level security;
