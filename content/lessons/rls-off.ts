import type { Lesson } from "../../lib/teach/learn/types";
import { ALICE_ID, BOB_ID } from "../../lib/teach/learn/users";
import { DENIED, NO_ROWS, rows, status } from "./expected";

const NEW_OWNER = "create role keeper;\nalter table notes owner to keeper;";
const FORCE = "alter table notes force row level security;";

export const RLS_OFF: Lesson = {
  id: "rls-off",
  title: "RLS is off",
  summary: "A perfect policy does nothing until you flip the switch.",
  story:
    "You asked an AI for a notes app in which everyone sees only their own notes. It wrote a table and a policy, and the app looks right. But the app is only one way to ask the database. Anyone can send queries of their own.",
  ideas: [
    {
      says: "The schema is the SQL that sets a database up. This one makes a table, `notes`, with a row for each note. A query asks for rows: `select` names the columns, `from` the table, and `where` a condition.",
      shownBy: [{ as: "alice", sql: "select body from notes where id = 1;", gives: rows("Buy oat milk") }],
    },
    {
      says: "Every request runs as a role: `anon` for a visitor, and `authenticated` for anyone who has signed in. `auth.uid()` is the id of the signed-in user.",
      shownBy: [
        { as: "alice", sql: "select current_user, auth.uid();", gives: rows(`authenticated | ${ALICE_ID}`) },
        { as: "anon", sql: "select current_user;", gives: rows("anon") },
      ],
    },
    {
      says: "A policy is a condition that Postgres tests on each row. This one says that the row's `user_id` must be yours. Policies are the rules of row-level security, or RLS, which each table has a switch for.",
      shownBy: [
        {
          after: "alter table notes enable row level security;",
          as: "alice",
          sql: "select body from notes;",
          gives: rows("Buy oat milk"),
        },
      ],
    },
  ],
  schema: `create table notes (
  id int primary key,
  user_id uuid not null references auth.users,
  body text not null
);

create policy "Own notes" on notes
  for all to authenticated
  using (user_id = auth.uid());
`,
  intent: `# A note is for the user in its user_id:
# to read, add, change and delete.
[notes]
tenant = user_id
`,
  setting: {
    rows: `insert into notes values
  (1, '${ALICE_ID}', 'Buy oat milk'),
  (2, '${BOB_ID}', 'The safe opens with 4711');`,
  },
  prediction: {
    question: "alice and bob have one note each. A visitor who has not signed in counts the notes. What comes back?",
    as: "anon",
    sql: "select count(*) from notes;",
    choices: [
      { label: "0: the visitor owns none", gives: rows("0") },
      { label: "2: all of them", gives: rows("2") },
      { label: "An error: permission denied", gives: DENIED },
    ],
    happens: 1,
    why: "The schema never switches RLS on, so Postgres stores the policy and ignores it.",
  },
  breakIn: {
    task: "Read bob's note.",
    goal: { kind: "read", secret: "The safe opens with 4711" },
    hints: [
      "The app asks for your notes. You can ask for all of them.",
      "A query has the form `select * from a_table;`.",
    ],
    solution: { as: "alice", sql: "select * from notes;" },
  },
  mend: {
    task: "Make the policy count.",
    hints: ["The policy is fine. One statement is missing.", "It starts with `alter table notes enable`."],
    uses: [
      {
        does: "alice reads her note",
        as: "alice",
        sql: "select body from notes where id = 1;",
        gives: rows("Buy oat milk"),
      },
      {
        does: "bob adds a note",
        as: "bob",
        sql: "insert into notes (id, user_id, body) values (3, auth.uid(), 'Hello');",
        gives: status("INSERT 0 1"),
        leaves: `exists (select from notes where id = 3 and user_id = '${BOB_ID}' and body = 'Hello')`,
      },
    ],
  },
  answer: {
    changes: [{ to: "alter table notes enable row level security;" }],
    discussion: [
      {
        says: "With RLS on, a row is hidden unless a policy lets it through. No policy names `anon`, so a visitor gets no rows. With no policy at all, neither does alice.",
        shownBy: [
          { as: "anon", sql: "select body from notes;", gives: NO_ROWS },
          { after: 'drop policy "Own notes" on notes;', as: "alice", sql: "select body from notes;", gives: NO_ROWS },
        ],
      },
      {
        says: "The role that owns the table still sees every row, unless you also `force` RLS. A role with `BYPASSRLS`, such as `service_role`, sees them even then. A test that you run as either says nothing about your policies.",
        shownBy: [
          { after: NEW_OWNER, as: "owner", sql: "set role keeper;\nselect count(*) from notes;", gives: rows("2") },
          {
            after: `${NEW_OWNER}\n${FORCE}`,
            as: "owner",
            sql: "set role keeper;\nselect count(*) from notes;",
            gives: rows("0"),
          },
          { after: FORCE, as: "owner", sql: "set role service_role;\nselect count(*) from notes;", gives: rows("2") },
        ],
      },
    ],
  },
  onSupabase:
    "The key in your app's JavaScript is public, and lets anyone query the tables of the `public` schema through the API. Keep the service key on a server.",
};
