import type { Lesson } from "../../lib/teach/learn/types";
import { ALICE_ID, BOB_ID } from "../../lib/teach/learn/users";
import { error, rows, status } from "./expected";

export const OR_POLICIES: Lesson = {
  id: "or-policies",
  title: "Policies add up",
  summary: "One forgotten policy outvotes all the strict ones.",
  story:
    "Your recipe site began with everything public. Later you asked for private recipes, and the AI wrote a second migration with a careful new policy.",
  ideas: [
    {
      says: "Ordinary policies are called permissive. Postgres joins them with OR: a row gets through if any one of them is TRUE. Adding a policy that says no takes nothing away.",
      shownBy: [
        {
          after: 'create policy "Nobody" on recipes\n  for select using (false);',
          as: "alice",
          sql: "select title from recipes where id = 1;",
          gives: rows("Flapjacks"),
        },
      ],
    },
    {
      says: "A policy stays until it is dropped. `pg_policies` lists the ones that a table really has.",
      shownBy: [
        {
          as: "alice",
          sql: "select policyname from pg_policies\nwhere tablename = 'recipes';",
          gives: rows("Enable read access", "Shared or own"),
        },
      ],
    },
  ],
  schema: `-- The first migration
create table recipes (
  id int primary key,
  user_id uuid not null references auth.users,
  title text not null
);
alter table recipes enable row level security;

create policy "Enable read access" on recipes
  for select using (true);

-- The second: private recipes
alter table recipes
  add is_shared boolean not null default false;

drop policy if exists "Public read" on recipes;

create policy "Shared or own" on recipes
  for select
  using (is_shared or user_id = auth.uid());
`,
  intent: `# A recipe is its author's until it is shared.
[recipes]
tenant = user_id
select = owner or is_shared
all    = nobody
`,
  setting: {
    rows: `insert into recipes values
  (1, '${ALICE_ID}', 'Flapjacks', false),
  (2, '${BOB_ID}', 'Toast', true),
  (3, '${BOB_ID}', 'Prize-winning sloe gin', false);`,
  },
  prediction: {
    question: "Of three recipes, one is shared. How many does a visitor see?",
    as: "anon",
    sql: "select count(*) from recipes;",
    choices: [
      { label: "1: the newer policy wins", gives: rows("1") },
      { label: "3: the wider policy wins", gives: rows("3") },
      { label: "0: the policies disagree", gives: rows("0") },
    ],
    happens: 1,
    why: "The first policy is still there, and it is TRUE for every row. The second can only add to that.",
  },
  breakIn: {
    task: "Read the title of bob's private recipe. Then look under “Why?” for the policy that let you.",
    goal: { kind: "read", secret: "Prize-winning sloe gin" },
    hints: ["Ask for the recipes that aren't shared."],
    solution: { as: "alice", sql: "select title from recipes where not is_shared;" },
  },
  mend: {
    task: "Make private recipes private.",
    hints: [
      "Another policy won't help. One has to go.",
      "Compare the name in the `drop policy` with the name in the first migration.",
    ],
    uses: [
      {
        does: "A visitor reads the shared recipe",
        as: "anon",
        sql: "select title from recipes where id = 2;",
        gives: rows("Toast"),
      },
      {
        does: "alice reads her private recipe",
        as: "alice",
        sql: "select title from recipes where id = 1;",
        gives: rows("Flapjacks"),
      },
    ],
  },
  answer: {
    changes: [
      { from: 'drop policy if exists "Public read" on recipes;', to: 'drop policy "Enable read access" on recipes;' },
    ],
    discussion: [
      {
        says: "The AI guessed the old policy's name, and `if exists` turned the wrong guess into a success. Without those two words, the migration would have failed and told you.",
        shownBy: [
          { as: "owner", sql: 'drop policy if exists "Public read" on recipes;', gives: status("DROP POLICY") },
          { as: "owner", sql: 'drop policy "Public read" on recipes;', gives: error("42704", "does not exist") },
        ],
      },
      {
        says: "A name is only a label. A policy `for all` joins the OR of every command, and one with no `to` applies to every role, whatever it is called.",
        shownBy: [
          {
            after: 'create policy "Service role only" on recipes\n  for all using (true);',
            as: "anon",
            sql: "delete from recipes where not is_shared;",
            gives: status("DELETE 2"),
          },
        ],
      },
    ],
  },
};
