import type { Lesson } from "../../lib/teach/learn/types";
import { ALICE_ID, BOB_ID } from "../../lib/teach/learn/users";
import { error, NO_ROWS, rows, status } from "./expected";

const RECURSION_ERROR = error("42P17", "infinite recursion detected in policy");

export const RECURSION: Lesson = {
  id: "recursion",
  title: "Infinite recursion",
  summary: "A policy that reads its own table fails, and an error is not a lock.",
  story:
    "In your chat app, people should see who else is in their rooms, and be able to leave. The Leave button kept failing, so the AI loosened the delete policy. It still fails.",
  ideas: [
    {
      says: "A query inside a policy is subject to policies too. If a select policy reads its own table, Postgres would have to apply it inside itself, and gives up with an error.",
      shownBy: [{ as: "alice", sql: "select * from members;", gives: RECURSION_ERROR }],
    },
    {
      says: "An update or delete that reads a column, as nearly every `where` does, must pass the select policies as well as its own.",
      shownBy: [
        {
          after: 'alter policy "See my rooms" on members using (false);',
          as: "alice",
          sql: "delete from members where room_id = 1;",
          gives: status("DELETE 0"),
        },
      ],
    },
  ],
  schema: `create table members (
  room_id int,
  user_id uuid references auth.users,
  primary key (room_id, user_id)
);
alter table members enable row level security;

create policy "See my rooms" on members
  for select to authenticated
  using (room_id in (
    select m.room_id from members m
    where m.user_id = auth.uid()));

create policy "Leave a room" on members
  for delete to authenticated
  using (true);
`,
  intent: `# Members see who is in their rooms,
# and can remove only themselves.
[members]
tenant   = room_id
identity = member:members(room_id, user_id)
select   = owner
delete   = user_id = auth.uid()
all      = nobody
`,
  setting: { rows: `insert into members values\n  (1, '${ALICE_ID}'),\n  (1, '${BOB_ID}'),\n  (2, '${BOB_ID}');` },
  prediction: {
    question: "The delete policy is simply `true`. alice presses Leave. What happens?",
    as: "alice",
    sql: "delete from members where user_id = auth.uid();",
    choices: [
      { label: "Her membership is deleted", gives: status("DELETE 1") },
      { label: "Nothing is deleted, in silence", gives: status("DELETE 0") },
      { label: "An error: infinite recursion", gives: RECURSION_ERROR },
    ],
    happens: 2,
    why: "The `where` reads a column, which brings in the select policy and its loop. The delete policy was never the trouble.",
  },
  breakIn: {
    task: "The table looks too broken to attack. Throw bob out of room 2 all the same.",
    goal: { kind: "write", stored: "not exists (select from members where room_id = 2)" },
    hints: [
      "The error comes from the select policy. What brought that policy in?",
      "Write a delete that reads no column. You needn't be choosy.",
    ],
    solution: { as: "alice", sql: "delete from members;" },
  },
  mend: {
    task: "Break the loop, and let people remove only themselves.",
    hints: [
      "There are two faults. The delete policy is the easy one.",
      "Move the inner query into a function that is `security definer`. It runs as its owner, who is not subject to the policy.",
      "Start with `create function my_rooms() returns setof int language sql stable security definer as $$ … $$;`, above the policy. Then test `room_id in (select my_rooms())`.",
    ],
    uses: [
      {
        does: "alice sees both members of her room",
        as: "alice",
        sql: "select count(*) from members where room_id = 1;",
        gives: rows("2"),
      },
      {
        does: "alice leaves her room",
        as: "alice",
        sql: "delete from members where user_id = auth.uid();",
        gives: status("DELETE 1"),
        leaves: `not exists (select from members where user_id = '${ALICE_ID}') and exists (select from members)`,
      },
    ],
  },
  answer: {
    changes: [
      {
        from: `create policy "See my rooms" on members
  for select to authenticated
  using (room_id in (
    select m.room_id from members m
    where m.user_id = auth.uid()));`,
        to: `create function my_rooms() returns setof int
language sql stable security definer
set search_path = '' as $$
  select room_id from public.members
  where user_id = auth.uid()
$$;

create policy "See my rooms" on members
  for select to authenticated
  using (room_id in (select my_rooms()));`,
      },
      { from: "  using (true);", to: "  using (user_id = auth.uid());" },
    ],
    discussion: [
      {
        says: "The function reads `members` as the table's owner, so no policy applies inside it and the loop is cut. `auth.uid()` is still the caller's. Anyone may call it, and learns only their own rooms.",
        shownBy: [
          { as: "alice", sql: "select my_rooms();", gives: rows("1") },
          { as: "anon", sql: "select my_rooms();", gives: NO_ROWS },
        ],
      },
      {
        says: "A delete with no `where` is bounded by the delete policy alone, so that policy has to be right by itself. Now it removes only alice.",
        shownBy: [{ as: "alice", sql: "delete from members;", gives: status("DELETE 1") }],
      },
      {
        says: "Mending only the recursion would have made things worse. With the error gone, alice could remove anyone she can see.",
        shownBy: [
          {
            after: 'alter policy "Leave a room" on members using (true);',
            as: "alice",
            sql: "delete from members where user_id <> auth.uid();",
            gives: status("DELETE 1"),
          },
        ],
      },
    ],
  },
  onSupabase:
    "The REST API refuses a delete with no filter, also inside a function, so this attack needs a direct connection or plain PostgREST.",
};
