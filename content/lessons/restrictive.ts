import type { Lesson } from "../../lib/teach/learn/types";
import { ALICE_ID, BOB_ID } from "../../lib/teach/learn/users";
import { NO_ROWS, rows } from "./expected";

export const RESTRICTIVE: Lesson = {
  id: "restrictive",
  title: "Restrictive policies",
  summary: "How to say “and also” when policies are joined with OR.",
  story:
    "Users keep private documents, and all was well. Then you asked that deleted documents be hidden, even from their owners. The AI added one small policy.",
  ideas: [
    {
      says: "A policy made `as restrictive` is joined with AND. A row needs at least one permissive policy to say yes, and every restrictive one.",
      shownBy: [
        {
          after: 'create policy "Not the first" on documents\n  as restrictive for select using (id <> 1);',
          as: "alice",
          sql: "select id from documents where user_id = auth.uid();",
          gives: rows("2"),
        },
      ],
    },
    {
      says: "A policy that doesn't say which kind it is, is permissive.",
      shownBy: [
        {
          as: "alice",
          sql: "select permissive from pg_policies\nwhere policyname = 'Hide deleted';",
          gives: rows("PERMISSIVE"),
        },
      ],
    },
  ],
  schema: `create table documents (
  id int primary key,
  user_id uuid not null references auth.users,
  body text not null,
  is_deleted boolean not null default false
);
alter table documents enable row level security;

create policy "Own documents" on documents
  for select to authenticated
  using (user_id = auth.uid());

create policy "Hide deleted" on documents
  for select to authenticated
  using (not is_deleted);
`,
  intent: `# Users read their own documents,
# unless they are deleted.
[documents]
tenant = user_id
select = owner and not is_deleted
all    = nobody
`,
  setting: {
    rows: `insert into documents values
  (1, '${ALICE_ID}', 'Packing list', false),
  (2, '${ALICE_ID}', 'Old draft', true),
  (3, '${BOB_ID}', 'Letter of resignation', false);`,
  },
  prediction: {
    question: "Document 2 is alice's, and is marked as deleted. Can she read it?",
    as: "alice",
    sql: "select body from documents where id = 2;",
    choices: [
      { label: "No: “Hide deleted” hides it", gives: NO_ROWS },
      { label: "Yes", gives: rows("Old draft") },
    ],
    happens: 1,
    why: "Both policies are permissive, and “Own documents” says yes. “Hide deleted” hides nothing.",
  },
  breakIn: {
    task: "The new policy is worse than useless. Read bob's document.",
    goal: { kind: "read", secret: "Letter of resignation" },
    hints: ["Say both policies aloud, with OR between them.", "“It is mine, or it isn't deleted.”"],
    solution: { as: "alice", sql: "select body from documents\nwhere user_id <> auth.uid();" },
  },
  mend: {
    task: "Make both conditions hold at once.",
    hints: ["Two words will do.", "They go between the table's name and `for select`."],
    uses: [
      {
        does: "alice reads her packing list",
        as: "alice",
        sql: "select body from documents where id = 1;",
        gives: rows("Packing list"),
      },
    ],
  },
  answer: {
    changes: [
      {
        from: 'create policy "Hide deleted" on documents',
        to: 'create policy "Hide deleted" on documents\n  as restrictive',
      },
    ],
    discussion: [
      {
        says: "A restrictive policy holds whatever permissive ones come later. That suits rules with no exceptions.",
        shownBy: [
          {
            after: 'create policy "Oops" on documents\n  for select using (true);',
            as: "alice",
            sql: "select id from documents where is_deleted;",
            gives: NO_ROWS,
          },
        ],
      },
      {
        says: "It binds only the roles that it names. This one is `to authenticated`, so it would not hold a visitor back.",
        shownBy: [
          {
            after: 'create policy "Oops" on documents\n  for select using (true);',
            as: "anon",
            sql: "select id from documents where is_deleted;",
            gives: rows("2"),
          },
        ],
      },
      {
        says: "And it never grants anything. With only restrictive policies, nobody gets a row.",
        shownBy: [
          {
            after: 'drop policy "Own documents" on documents;',
            as: "alice",
            sql: "select id from documents;",
            gives: NO_ROWS,
          },
        ],
      },
    ],
  },
};
