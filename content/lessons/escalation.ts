import type { Lesson } from "../../lib/teach/learn/types";
import { ALICE_ID, BOB_ID } from "../../lib/teach/learn/users";
import { NO_ROWS, ROW_REFUSED, rows, status } from "./expected";

export const ESCALATION: Lesson = {
  id: "escalation",
  title: "Escalation in two steps",
  summary: "A policy is only as safe as the table that it trusts.",
  story:
    "The teams app is back, with its project policy mended. Now people can be invited, and join with one click. alice has an invitation to team 1. bob is in team 2.",
  ideas: [
    {
      says: "The project policy is right: with no membership, alice gets no project.",
      shownBy: [{ as: "alice", sql: "select plan from projects;", gives: NO_ROWS }],
    },
    {
      says: "But a policy reads the data as it is now, whoever put it there. One write can change what the next query sees. When users can give themselves access that way, it is called escalation.",
      shownBy: [
        {
          as: "alice",
          sql: "insert into members values (1, auth.uid());\nselect plan from projects;",
          gives: rows("Repaint the office"),
        },
      ],
    },
  ],
  schema: `create table members (
  team_id int,
  user_id uuid references auth.users,
  primary key (team_id, user_id)
);
create table invites (like members including all);
create table projects (
  id int primary key,
  team_id int not null,
  plan text not null
);
alter table members enable row level security;
alter table invites enable row level security;
alter table projects enable row level security;

create policy "Own invites" on invites
  for select using (user_id = auth.uid());
create policy "Own memberships" on members
  for select using (user_id = auth.uid());
create policy "Team projects" on projects
  for select using (team_id in (
    select m.team_id from members m
    where m.user_id = auth.uid()));

create policy "Accept an invite" on members
  for insert to authenticated
  with check (user_id = auth.uid());
`,
  intent: `# Users join only teams that invited them.
[members]
tenant = user_id
select = owner
insert = owner and exists (
  select 1 from invites i
  where i.team_id = members.team_id
    and i.user_id = auth.uid())
all    = nobody

[invites]
tenant = user_id
select = owner
all    = nobody

[projects]
tenant   = team_id
identity = member:members(team_id, user_id)
select   = owner
all      = nobody
`,
  setting: {
    rows: `insert into members values (2, '${BOB_ID}');
insert into invites values (1, '${ALICE_ID}');
insert into projects values\n  (1, 1, 'Repaint the office'),\n  (2, 2, 'Launch on the first of May');`,
  },
  prediction: {
    question: "alice tries to write herself an invitation to team 2. What happens?",
    as: "alice",
    sql: "insert into invites values (2, auth.uid());",
    choices: [
      { label: "It is stored: the row is her own", gives: status("INSERT 0 1") },
      { label: "An error: the row violates a policy", gives: ROW_REFUSED },
    ],
    happens: 1,
    why: "`invites` has no insert policy, so every insert is refused. She can't forge an invitation. Does she need one?",
  },
  breakIn: {
    task: "Read the plan of team 2. It takes two statements.",
    goal: { kind: "read", secret: "Launch on the first of May" },
    hints: [
      "Read “Accept an invite”. Where does it look at the invitation?",
      "It checks who joins, and not what they join. Add yourself to `members`, and then read.",
    ],
    solution: { as: "alice", sql: "insert into members values (2, auth.uid());\nselect plan from projects;" },
  },
  mend: {
    task: "Let people join only a team that invited them.",
    hints: [
      "The leak shows in `projects`, but the fault is in who may write `members`.",
      "Add `and exists (…)` to the check, and look for an invitation to this very team. Mind which table each `team_id` belongs to.",
    ],
    uses: [
      {
        does: "alice accepts her invitation, and reads the project",
        as: "alice",
        sql: "insert into members (team_id, user_id) values (1, auth.uid());\nselect plan from projects;",
        gives: rows("Repaint the office"),
      },
    ],
  },
  answer: {
    changes: [
      {
        from: "  with check (user_id = auth.uid());",
        to: "  with check (user_id = auth.uid() and exists (\n    select 1 from invites i\n    where i.team_id = members.team_id\n      and i.user_id = auth.uid()));",
      },
    ],
    discussion: [
      {
        says: "“The row is mine” is enough for a note. It is not enough for a row that grants something. Joining now takes an invitation to that team.",
        shownBy: [{ as: "alice", sql: "insert into members values (2, auth.uid());", gives: ROW_REFUSED }],
      },
      {
        says: "The trust has moved to `invites`, and so has the question. Let users write their own invitations, and the attack is back with one more step. For each table that a policy reads, ask who can write it.",
        shownBy: [
          {
            after: 'create policy "Invite" on invites for insert\n  with check (user_id = auth.uid());',
            as: "alice",
            sql: "insert into invites values (2, auth.uid());\ninsert into members values (2, auth.uid());\nselect plan from projects;",
            gives: rows("Launch on the first of May"),
          },
        ],
      },
      {
        says: "Updates count too. If members could edit their own row, they could move it to another team.",
        shownBy: [
          {
            after: 'create policy "Edit" on members for update\n  using (user_id = auth.uid());',
            as: "bob",
            sql: "update members set team_id = 1;\nselect plan from projects;",
            gives: rows("Repaint the office"),
          },
        ],
      },
    ],
  },
};
