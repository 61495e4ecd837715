import type { Lesson } from "../../lib/teach/learn/types";
import { ALICE_ID, BOB_ID } from "../../lib/teach/learn/users";
import { NO_ROWS, rows, status } from "./expected";

export const NULL: Lesson = {
  id: "null",
  title: "NULL is a third answer",
  summary: "A condition can be TRUE, FALSE or NULL, and a visitor's id is NULL.",
  story:
    "Your shop has a guest checkout, so some orders have no user. Guests complained that they couldn't see their orders. The AI changed `=` to `is not distinct from`, and the complaints stopped.",
  ideas: [
    {
      says: "NULL means “no value”. A guest's order has NULL for its `user_id`, and `auth.uid()` is NULL for every visitor.",
      shownBy: [
        { as: "owner", sql: "select user_id from orders where id = 3;", gives: rows("NULL") },
        { as: "anon", sql: "select auth.uid();", gives: rows("NULL") },
      ],
    },
    {
      says: "Compare anything with NULL by `=` or `<>`, and the answer is neither TRUE nor FALSE. It is NULL. A policy lets a row through only on TRUE.",
      shownBy: [
        {
          as: "anon",
          sql: "select 1 = null as equal, 1 <> null as unequal,\n  null = null as both_null;",
          gives: rows("NULL | NULL | NULL"),
        },
        {
          after: 'alter policy "Own orders" on orders using (null);',
          as: "alice",
          sql: "select id from orders;",
          gives: NO_ROWS,
        },
      ],
    },
  ],
  hasTruthTable: true,
  schema: `create table orders (
  id int primary key,
  -- NULL for a guest's order
  user_id uuid references auth.users,
  address text not null
);
alter table orders enable row level security;

create policy "Own orders" on orders
  for select
  using (user_id is not distinct from auth.uid());
`,
  intent: `# Users read their own orders. A guest's
# order is nobody's: the server mails it.
[orders]
tenant = user_id
select = owner
all    = nobody
`,
  setting: {
    rows: `insert into orders values
  (1, '${ALICE_ID}', '1 Hawthorn Lane'),
  (2, '${BOB_ID}', '2 Blackthorn Road'),
  (3, null, '3 Hazel Close'),
  (4, null, '4 Holly Street');`,
  },
  prediction: {
    question: "There are four orders: alice's, bob's, and two by different guests. How many does alice see?",
    as: "alice",
    sql: "select count(*) from orders;",
    choices: [
      { label: "1: her own", gives: rows("1") },
      { label: "3: her own and the guests'", gives: rows("3") },
      { label: "4: all of them", gives: rows("4") },
    ],
    happens: 0,
    why: "Her id is distinct from bob's, and from NULL. Tested as a signed-in user, this policy looks perfect.",
  },
  breakIn: {
    task: "Find the address on order 3, which a guest placed.",
    goal: { kind: "read", secret: "3 Hazel Close" },
    hints: [
      "Try the policy's condition in the truth table. For whom is it TRUE on a guest's row?",
      "Sign out: beside Run, choose `anon`.",
    ],
    solution: { as: "anon", sql: "select * from orders;" },
  },
  mend: {
    task: "Keep guests' orders from strangers. The rows must stay as they are.",
    hints: [
      "To the database, all visitors look the same. No policy on `auth.uid()` can tell one guest from another.",
      "Which comparison is never TRUE on NULL?",
    ],
    uses: [
      {
        does: "alice reads her order",
        as: "alice",
        sql: "select address from orders;",
        gives: rows("1 Hawthorn Lane"),
      },
    ],
  },
  answer: {
    changes: [
      {
        from: "  for select\n  using (user_id is not distinct from auth.uid());",
        to: "  for select to authenticated\n  using (user_id = auth.uid());",
      },
    ],
    discussion: [
      {
        says: "`is not distinct from` takes two NULLs for the same value, so every visitor owned every guest's order. With `=` that test is NULL, and the row stays hidden.",
        shownBy: [
          { as: "anon", sql: "select null is not distinct from auth.uid();", gives: rows("t") },
          {
            after: 'alter policy "Own orders" on orders to public;',
            as: "anon",
            sql: "select id from orders;",
            gives: NO_ROWS,
          },
        ],
      },
      {
        says: "The other popular cure, `or user_id is null`, is worse: it shows guests' orders to signed-in users as well.",
        shownBy: [
          {
            after: 'alter policy "Own orders" on orders\n  using (user_id = auth.uid() or user_id is null);',
            as: "alice",
            sql: "select id from orders;",
            gives: rows("1", "3", "4"),
          },
        ],
      },
      {
        says: "NULL is not always a no. A `check` constraint refuses only FALSE, so it lets NULL in.",
        shownBy: [
          {
            after: "create table tips (cents int check (cents > 0));",
            as: "owner",
            sql: "insert into tips values (null);",
            gives: status("INSERT 0 1"),
          },
        ],
      },
    ],
  },
  onSupabase: "To let guests see their own orders, sign them in anonymously. Each then has an id of their own.",
};
