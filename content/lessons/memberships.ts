import type { Lesson } from "../../lib/teach/learn/types";
import { ALICE_ID, BOB_ID } from "../../lib/teach/learn/users";
import { error, NO_ROWS, rows } from "./expected";

export const MEMBERSHIPS: Lesson = {
  id: "memberships",
  title: "Teams and memberships",
  summary: "“Is a member of this team” is one word away from “is a member of a team”.",
  story:
    "Your app now has teams. A project belongs to a team, and `members` says who is in which. alice is in team 1, and bob is in team 2.",
  ideas: [
    {
      says: "`exists (select …)` is TRUE when the query inside it finds a row. That is how a policy on one table asks a question of another.",
      shownBy: [
        {
          as: "alice",
          sql: "select\n  exists (select 1 from members where team_id = 1) as in_1,\n  exists (select 1 from members where team_id = 9) as in_9;",
          gives: rows("t | f"),
        },
      ],
    },
    {
      says: "The inner query runs as the caller, under the other table's own policies. If alice couldn't see her membership, she would lose her projects too.",
      shownBy: [
        {
          after: 'drop policy "Own memberships" on members;',
          as: "alice",
          sql: "select id from projects;",
          gives: NO_ROWS,
        },
      ],
    },
  ],
  schema: `create table members (
  team_id int,
  user_id uuid references auth.users,
  primary key (team_id, user_id)
);
create table projects (
  id int primary key,
  team_id int not null,
  plan text not null
);
alter table members enable row level security;
alter table projects enable row level security;

create policy "Own memberships" on members
  for select to authenticated
  using (user_id = auth.uid());

create policy "Team projects" on projects
  for select to authenticated
  using (exists (
    select 1 from members m
    where m.team_id = team_id
      and m.user_id = auth.uid()));
`,
  intent: `# Members read their own team's projects.
[projects]
tenant   = team_id
identity = member:members(team_id, user_id)
select   = owner
all      = nobody

[members]
tenant = user_id
select = owner
all    = nobody
`,
  setting: {
    rows: `insert into members values\n  (1, '${ALICE_ID}'),\n  (2, '${BOB_ID}');
insert into projects values\n  (1, 1, 'Repaint the office'),\n  (2, 2, 'Buy out team 1 in March');`,
  },
  prediction: {
    question:
      "Each team has one project. This query has the policy's comparison in it, and runs with no RLS in the way. For how many projects does it find alice's membership?",
    as: "owner",
    sql: `select count(*) from projects\nwhere exists (\n  select 1 from members m\n  where m.team_id = team_id\n    and m.user_id = '${ALICE_ID}');`,
    choices: [
      { label: "1: her team's project", gives: rows("1") },
      { label: "2: both projects", gives: rows("2") },
      { label: "An error: `team_id` is ambiguous", gives: error("42702", "ambiguous") },
    ],
    happens: 1,
    why: "A bare column name belongs to the innermost table that has it. So `m.team_id = team_id` compares the membership with itself, and the project never comes into it.",
  },
  breakIn: {
    task: "Read the plan of bob's team.",
    goal: { kind: "read", secret: "Buy out team 1 in March" },
    hints: ["The policy only asks whether you are in some team.", "Ask `projects` for the rows of team 2."],
    solution: { as: "alice", sql: "select plan from projects where team_id = 2;" },
  },
  mend: {
    task: "Tie the membership to the project's own team.",
    hints: [
      "Say which table the second `team_id` belongs to.",
      "Inside a policy, the row under test goes by its table's name.",
    ],
    uses: [
      {
        does: "alice reads her team's project",
        as: "alice",
        sql: "select plan from projects where id = 1;",
        gives: rows("Repaint the office"),
      },
    ],
  },
  answer: {
    changes: [{ from: "    where m.team_id = team_id", to: "    where m.team_id = projects.team_id" }],
    discussion: [
      {
        says: "Inside a subquery, put a table's name before every column. To see how Postgres understood a policy, read it back from `pg_policies`.",
        shownBy: [
          {
            as: "alice",
            sql: "select qual like '%m.team_id = projects.team_id%'\nfrom pg_policies where tablename = 'projects';",
            gives: rows("t"),
          },
        ],
      },
      {
        says: "Or keep the row's column outside the subquery, where it can't be captured: `team_id in (select …)`.",
        shownBy: [
          {
            after:
              'alter policy "Team projects" on projects\n  using (team_id in (\n    select team_id from members\n    where user_id = auth.uid()));',
            as: "alice",
            sql: "select id from projects;",
            gives: rows("1"),
          },
        ],
      },
      {
        says: "Membership is looked up on every query. Remove someone from a team, and their next query finds nothing.",
        shownBy: [
          {
            after: "delete from members where team_id = 1;",
            as: "alice",
            sql: "select id from projects;",
            gives: NO_ROWS,
          },
        ],
      },
    ],
  },
};
