import type { Lesson } from "../../lib/teach/learn/types";
import { ALICE_ID, BOB_ID } from "../../lib/teach/learn/users";
import { DENIED, rows, status } from "./expected";

export const GRANTS: Lesson = {
  id: "grants",
  title: "Grants choose columns",
  summary: "A policy says which rows. It can't say which columns.",
  story:
    "Your image generator sells credits. Users may rename their account, and only your server should change the balance. The AI thought of that, and added a `revoke`.",
  ideas: [
    {
      says: "A statement passes two gates. First the role needs a grant: permission to select, insert, update or delete. Without one, it gets an error. Then the policies choose the rows.",
      shownBy: [
        {
          after: "revoke select on accounts from authenticated;",
          as: "alice",
          sql: "select name from accounts;",
          gives: DENIED,
        },
        { as: "alice", sql: "select name from accounts;", gives: rows("Alice") },
      ],
    },
    {
      says: "You see no `grant` in this schema because the project has default grants: each new table in `public` is granted whole to `anon` and `authenticated`.",
      shownBy: [
        {
          after: "create table fresh (id int);",
          as: "owner",
          sql: "select grantee, count(*)\nfrom information_schema.table_privileges\nwhere table_name = 'fresh'\n  and grantee in ('anon', 'authenticated')\n  and privilege_type in ('SELECT', 'INSERT', 'UPDATE', 'DELETE')\ngroup by grantee;",
          gives: rows("anon | 4", "authenticated | 4"),
        },
      ],
    },
  ],
  schema: `create table accounts (
  id uuid primary key references auth.users,
  name text not null,
  credits int not null default 10
);
alter table accounts enable row level security;

create policy "Read own" on accounts
  for select to authenticated
  using (id = auth.uid());

create policy "Edit own" on accounts
  for update to authenticated
  using (id = auth.uid());

-- Only the server may change the balance.
revoke update (credits) on accounts
  from authenticated;
`,
  intent: `# Users read and edit their own account,
# but never its credits. Here "owner" is the
# user in the row's tenant column.
[accounts]
tenant = id
select = owner
update = owner
all    = nobody
locked = credits
`,
  setting: { rows: `insert into accounts values\n  ('${ALICE_ID}', 'Alice', 10),\n  ('${BOB_ID}', 'Bob', 500);` },
  prediction: {
    question: "The last statement revokes the right to update `credits`. Does alice still have that right?",
    as: "alice",
    sql: "select has_column_privilege(\n  'accounts', 'credits', 'update');",
    choices: [
      { label: "No: it was revoked", gives: rows("f") },
      { label: "Yes: the revoke changed nothing", gives: rows("t") },
    ],
    happens: 1,
    why: "Her role has a grant on the whole table, which covers every column. Revoking one column takes nothing from it, and raises no error.",
  },
  breakIn: {
    task: "Give alice more than her 10 credits.",
    goal: { kind: "write", stored: `exists (select from accounts where id = '${ALICE_ID}' and credits > 10)` },
    hints: [
      "It is her own row, so the policy has no objection.",
      "A change has the form `update a_table set a_column = 1 where id = auth.uid();`.",
    ],
    solution: { as: "alice", sql: "update accounts set credits = 1000000\nwhere id = auth.uid();" },
  },
  mend: {
    task: "Let users change their name, and not their credits.",
    hints: [
      "Work the other way round: take the whole table away, and give one column back.",
      "Leave `(credits)` out of the revoke. Then add `grant update (…) on accounts to authenticated;`.",
    ],
    uses: [
      {
        does: "alice renames her account",
        as: "alice",
        sql: "update accounts set name = 'Al' where id = auth.uid();",
        gives: status("UPDATE 1"),
        leaves: `exists (select from accounts where id = '${ALICE_ID}' and name = 'Al' and credits = 10)`,
      },
      { does: "bob sees his balance", as: "bob", sql: "select credits from accounts;", gives: rows("500") },
    ],
  },
  answer: {
    changes: [
      {
        from: "revoke update (credits) on accounts\n  from authenticated;",
        to: "revoke update on accounts from authenticated;\ngrant update (name) on accounts to authenticated;",
      },
    ],
    discussion: [
      {
        says: "Now a statement that sets `credits` fails at the first gate, even if it leaves the value as it is. An app that saves the whole row must send only the name.",
        shownBy: [{ as: "alice", sql: "update accounts set name = 'Al', credits = 10;", gives: DENIED }],
      },
      {
        says: "A column that you add later is closed until you grant it. And a later `grant all` on the table opens them all again.",
        shownBy: [
          {
            after: "alter table accounts add plan text;",
            as: "alice",
            sql: "update accounts set plan = 'pro';",
            gives: DENIED,
          },
          {
            after: "grant all on accounts to authenticated;",
            as: "alice",
            sql: "update accounts set credits = 99;",
            gives: status("UPDATE 1"),
          },
        ],
      },
    ],
  },
  onSupabase:
    "Newer projects may have no default grants on tables. The trap is the same as soon as a migration grants the whole table.",
};
