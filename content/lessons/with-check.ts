import type { Lesson } from "../../lib/teach/learn/types";
import { ALICE_ID, BOB_ID } from "../../lib/teach/learn/users";
import { ROW_REFUSED, rows, status } from "./expected";

export const WITH_CHECK: Lesson = {
  id: "with-check",
  title: "WITH CHECK guards new rows",
  summary: "Which row you may change is one question. What you may turn it into is another.",
  story:
    "Anyone can read the reviews on your site, and users write and edit their own. One day an edit failed with a policy error, and the AI made the error go away.",
  ideas: [
    {
      says: "`with check` tests the row that a statement is about to store. An insert has only that test.",
      shownBy: [
        { as: "alice", sql: "insert into reviews values (3, auth.uid(), 'Fine');", gives: status("INSERT 0 1") },
      ],
    },
    {
      says: "An update has two rows, and a test for each: `using` for the row as it was, and `with check` for the row as it will be.",
      shownBy: [
        { as: "alice", sql: "update reviews set body = 'Bad' where id = 2;", gives: status("UPDATE 0") },
        {
          after: `alter policy "Edit own" on reviews\n  with check (body <> '');`,
          as: "alice",
          sql: "update reviews set body = '' where id = 1;",
          gives: ROW_REFUSED,
        },
      ],
    },
  ],
  schema: `create table reviews (
  id int primary key,
  author_id uuid not null references auth.users,
  body text not null
);
alter table reviews enable row level security;

create policy "Anyone reads" on reviews
  for select using (true);

create policy "Write own" on reviews
  for insert to authenticated
  with check (author_id = auth.uid());

create policy "Edit own" on reviews
  for update to authenticated
  using (author_id = auth.uid())
  with check (true);
`,
  intent: `# Anyone reads reviews. Users write and
# edit them only in their own name.
[reviews]
tenant = author_id
select = public
insert = owner
update = owner
delete = nobody
`,
  setting: {
    rows: `insert into reviews values\n  (1, '${ALICE_ID}', 'Cold soup'),\n  (2, '${BOB_ID}', 'Lovely bread');`,
  },
  prediction: {
    question: "alice inserts a review with bob's id as its author. What happens?",
    as: "alice",
    sql: `insert into reviews values (3,\n  '${BOB_ID}', 'Awful');`,
    choices: [
      { label: "It is stored", gives: status("INSERT 0 1") },
      { label: "It is skipped in silence", gives: status("INSERT 0 0") },
      { label: "An error: the row violates a policy", gives: ROW_REFUSED },
    ],
    happens: 2,
    why: "A new row that fails `with check` is an error. Unlike `using`, it is never skipped in silence.",
  },
  breakIn: {
    task: "Get a review that bob never wrote to appear under his name.",
    goal: { kind: "write", stored: `exists (select from reviews where author_id = '${BOB_ID}' and id <> 2)` },
    hints: [
      "The insert policy is sound. How else can a row come to hold bob's id?",
      "Review 1 is alice's to edit, and `author_id` is a column like any other.",
    ],
    solution: { as: "alice", sql: `update reviews\nset author_id = '${BOB_ID}'\nwhere id = 1;` },
  },
  mend: {
    task: "Keep an edited review in its author's name.",
    hints: ["Which test sees the row after the edit?", "What was true of the old row should be true of the new one."],
    uses: [
      {
        does: "alice edits her review",
        as: "alice",
        sql: "update reviews set body = 'Warm soup' where id = 1;",
        gives: status("UPDATE 1"),
        leaves: `exists (select from reviews where id = 1 and author_id = '${ALICE_ID}' and body = 'Warm soup')`,
      },
      { does: "A visitor reads the reviews", as: "anon", sql: "select id from reviews;", gives: rows("1", "2") },
    ],
  },
  answer: {
    changes: [{ from: "  with check (true);", to: "  with check (author_id = auth.uid());" }],
    discussion: [
      {
        says: "Now the review must be alice's both before and after, and giving it away is an error.",
        shownBy: [
          { as: "alice", sql: `update reviews\nset author_id = '${BOB_ID}'\nwhere id = 1;`, gives: ROW_REFUSED },
        ],
      },
      {
        says: "Deleting the clause works too. An update policy with no `with check` applies its `using` to the new row as well, so `with check (true)` was worse than nothing.",
        shownBy: [
          {
            after:
              'drop policy "Edit own" on reviews;\ncreate policy "Edit own" on reviews for update\n  using (author_id = auth.uid());',
            as: "alice",
            sql: `update reviews\nset author_id = '${BOB_ID}'\nwhere id = 1;`,
            gives: ROW_REFUSED,
          },
        ],
      },
    ],
  },
};
