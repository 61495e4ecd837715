export const [ALICE, BOB] = ["aaaaaaaa-aaaa-4aaa-8aaa-aaaaaaaaaaaa", "bbbbbbbb-bbbb-4bbb-8bbb-bbbbbbbbbbbb"];

export const NOTES = `create table notes (id serial primary key, user_id uuid not null references auth.users, body text check (body <> ''));
alter table notes enable row level security;
create policy own on notes to authenticated using (user_id = auth.uid());
`;
export const LEAKY = `${NOTES}create policy flagged on notes for select using (body = 'shared' or id < 0);`;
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
