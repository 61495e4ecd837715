create table memberships (
  team_id bigint not null,
  user_id uuid not null references auth.users,
  primary key (team_id, user_id)
);

create table projects (
  id bigint generated always as identity primary key,
  team_id bigint not null,
  name text not null
);
