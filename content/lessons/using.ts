import type { Lesson } from "../../lib/teach/learn/types";
import { ALICE_ID, BOB_ID } from "../../lib/teach/learn/users";
import { DENIED, NO_ROWS, rows, status } from "./expected";

export const USING: Lesson = {
  id: "using",
  title: "USING filters in silence",
  summary: "Each command has its own policies, and “signed in” is not “yours”.",
  story:
    "Freelancers keep their invoices in your app. You told the AI that only signed-in users may see invoices, and it did exactly that.",
  ideas: [
    {
      says: "`using` decides which existing rows a statement can find. It acts like a `where` that the caller can't remove: a row that fails is left out, with no error.",
      shownBy: [{ as: "anon", sql: "select client from invoices where true;", gives: NO_ROWS }],
    },
    {
      says: "A policy is for one command, or `for all`. There is none for `update` here, so alice can't change even her own invoice.",
      shownBy: [{ as: "alice", sql: "update invoices set total = 0 where id = 1;", gives: status("UPDATE 0") }],
    },
  ],
  schema: `create table invoices (
  id int primary key,
  user_id uuid not null references auth.users,
  client text not null,
  total int not null
);
alter table invoices enable row level security;

create policy "Users see invoices" on invoices
  for select
  using (auth.uid() is not null);

create policy "Users delete invoices" on invoices
  for delete
  using (user_id = auth.uid());
`,
  intent: `# Users read and delete their own invoices.
[invoices]
tenant = user_id
select = owner
delete = owner
all    = nobody
`,
  setting: {
    rows: `insert into invoices values\n  (1, '${ALICE_ID}', 'Corner Bakery', 400),\n  (2, '${BOB_ID}', 'Initech Holdings', 9000);`,
  },
  prediction: {
    question: "Invoice 2 is bob's. alice tries to delete it. What does Postgres answer?",
    as: "alice",
    sql: "delete from invoices where id = 2;",
    choices: [
      { label: "An error: permission denied", gives: DENIED },
      { label: "Success, with one row deleted", gives: status("DELETE 1") },
      { label: "Success, with no row deleted", gives: status("DELETE 0") },
    ],
    happens: 2,
    why: "The delete policy filters bob's row out, and the statement succeeds on what is left. An app that only looks for errors would say “Deleted”.",
  },
  breakIn: {
    task: "Find out who bob's client is.",
    goal: { kind: "read", secret: "Initech Holdings" },
    hints: [
      "Read the select policy. Does it mention any column of the row?",
      "All it asks is that you are signed in, and alice is.",
    ],
    solution: { as: "alice", sql: "select client, total from invoices;" },
  },
  mend: {
    task: "Show each user only their own invoices.",
    hints: ["The condition has to tie the row to the caller.", "The delete policy has it right."],
    uses: [
      {
        does: "bob reads his invoice",
        as: "bob",
        sql: "select total from invoices where id = 2;",
        gives: rows("9000"),
      },
      {
        does: "alice deletes her invoice",
        as: "alice",
        sql: "delete from invoices where id = 1;",
        gives: status("DELETE 1"),
        leaves: "array(select id from invoices) = array[2]",
      },
    ],
  },
  answer: {
    changes: [{ from: "  using (auth.uid() is not null);", to: "  using (user_id = auth.uid());" }],
    discussion: [
      {
        says: "A condition that never looks at the row gives a caller every row or none. `auth.role() = 'authenticated'` is the same mistake in other words.",
        shownBy: [
          {
            after: `alter policy "Users see invoices" on invoices\n  using (auth.role() = 'authenticated');`,
            as: "alice",
            sql: "select id from invoices;",
            gives: rows("1", "2"),
          },
        ],
      },
      {
        says: "Rows are filtered before they are added up, so a sum or a count covers only your own.",
        shownBy: [{ as: "alice", sql: "select count(*), sum(total) from invoices;", gives: rows("1 | 400") }],
      },
    ],
  },
  onSupabase: "Unless you turn sign-ups off, “any signed-in user” means anyone with an email address.",
};
