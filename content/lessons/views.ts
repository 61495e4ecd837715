import type { Lesson } from "../../lib/teach/learn/types";
import { ALICE_ID, BOB_ID } from "../../lib/teach/learn/users";
import { DENIED, error, rows, status } from "./expected";

export const VIEWS: Lesson = {
  id: "views",
  title: "Views go round policies",
  summary: "A view reads its tables with its owner's rights, and not with yours.",
  story:
    "Employees see their own payslips, and the policy for that is right. For the dashboard, the AI added a view that works out the yearly pay.",
  ideas: [
    {
      says: "A view is a saved query with a name. You read it like a table, and the default grants cover it like a table.",
      shownBy: [{ as: "alice", sql: "select yearly from yearly_pay where id = 1;", gives: rows("36000") }],
    },
    {
      says: "A view has no row-level security of its own. Postgres won't switch it on, or take a policy for it.",
      shownBy: [
        {
          as: "owner",
          sql: "alter table yearly_pay enable row level security;",
          gives: error("42809", "cannot be performed on relation"),
        },
        {
          as: "owner",
          sql: 'create policy "Own" on yearly_pay using (true);',
          gives: error("42809", "is not a table"),
        },
      ],
    },
  ],
  schema: `create table payslips (
  id int primary key,
  user_id uuid not null references auth.users,
  monthly int not null,
  note text not null
);
alter table payslips enable row level security;

create policy "Own payslips" on payslips
  for select to authenticated
  using (user_id = auth.uid());

create view yearly_pay as
  select id, note, monthly * 12 as yearly
  from payslips;
`,
  intent: `# Employees read their own payslips,
# by whatever route.
[payslips]
tenant = user_id
select = owner
all    = nobody
`,
  setting: {
    rows: `insert into payslips values\n  (1, '${ALICE_ID}', 3000, 'No change'),\n  (2, '${BOB_ID}', 5000, 'Raise agreed in secret');`,
  },
  prediction: {
    question: "There are two payslips. A visitor counts them in the table, and then in the view. What comes back?",
    as: "anon",
    sql: "select\n  (select count(*) from payslips) as in_table,\n  (select count(*) from yearly_pay) as in_view;",
    choices: [
      { label: "0 and 0", gives: rows("0 | 0") },
      { label: "0 and 2", gives: rows("0 | 2") },
      { label: "2 and 2", gives: rows("2 | 2") },
    ],
    happens: 1,
    why: "The view reads `payslips` with its owner's rights. That is the role that ran the migration, and the policy doesn't bind it.",
  },
  breakIn: {
    task: "Read the note on bob's payslip.",
    goal: { kind: "read", secret: "Raise agreed in secret" },
    hints: ["The table won't give it to you. What else has a `note` column?"],
    solution: { as: "alice", sql: "select * from yearly_pay;" },
  },
  mend: {
    task: "Keep the view, and make it respect the policy.",
    hints: [
      "A view can be told to use the rights of whoever invokes it.",
      "Put `with (security_invoker = true)` after the view's name.",
    ],
    uses: [
      {
        does: "alice sees her pay in the view",
        as: "alice",
        sql: "select yearly from yearly_pay where id = 1;",
        gives: rows("36000"),
      },
    ],
  },
  answer: {
    changes: [{ from: "create view yearly_pay as", to: "create view yearly_pay\n  with (security_invoker = true) as" }],
    discussion: [
      {
        says: "With `security_invoker`, the caller's own grants and policies apply below the view.",
        shownBy: [
          { as: "alice", sql: "select id from yearly_pay;", gives: rows("1") },
          {
            after: "revoke select on payslips from authenticated;",
            as: "alice",
            sql: "select id from yearly_pay;",
            gives: DENIED,
          },
        ],
      },
      {
        says: "Without it, a simple view like this one also lets writes through. A visitor could have deleted every payslip.",
        shownBy: [
          {
            after: "alter view yearly_pay reset (security_invoker);",
            as: "anon",
            sql: "delete from yearly_pay where id > 0;",
            gives: status("DELETE 2"),
          },
        ],
      },
      {
        says: "The option is easily lost: a later `create or replace view` that doesn't repeat it takes it away.",
        shownBy: [
          {
            after: "create or replace view yearly_pay as\n  select id, note, monthly * 12 as yearly\n  from payslips;",
            as: "anon",
            sql: "select id from yearly_pay;",
            gives: rows("1", "2"),
          },
        ],
      },
    ],
  },
};
