export const [ALICE, BOB] = ["aaaaaaaa-aaaa-4aaa-8aaa-aaaaaaaaaaaa", "bbbbbbbb-bbbb-4bbb-8bbb-bbbbbbbbbbbb"];

export const NOTES_SCHEMA = `create table notes (id serial primary key, user_id uuid not null references auth.users, body text check (body <> ''));
alter table notes enable row level security;
create policy own on notes to authenticated using (user_id = auth.uid());
`;
export const LEAKY = `${NOTES_SCHEMA}create policy flagged on notes for select using (body = 'shared' or id < 0);`;
export const INTENT = "[notes]\ntenant = user_id\n";

/** A hand-written test, in which Alice has note 1 and Bob has note 2. */
export const byAlice = (fields) => ({
  description: "by hand",
  method: "GET",
  path: "/rest/v1/notes",
  expectedStatus: 200,
  caller: { role: "authenticated", claims: { sub: ALICE } },
  seed: [
    ...[ALICE, BOB].map((id) => ({ table: "auth.users", row: { id } })),
    ...[ALICE, BOB].map((user_id, index) => ({ table: "notes", row: { id: index + 1, user_id, body: "text" } })),
  ],
  ...fields,
});

/** Users may edit their own profile, and so make themselves an admin, who reads every ticket. */
export const PROFILES = `create table profiles (id uuid primary key references auth.users, name text, is_admin bool not null default false);
create table tickets (id int primary key, user_id uuid not null references auth.users, body text);
alter table profiles enable row level security;
alter table tickets enable row level security;
create policy reads on profiles for select to authenticated using (id = auth.uid());
create policy edits on profiles for update to authenticated using (id = auth.uid());
create policy reads on tickets for select to authenticated
  using (user_id = auth.uid() or exists (select from profiles where id = auth.uid() and is_admin));
`;
