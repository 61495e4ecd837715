import type { Lesson } from "../../lib/teach/learn/types";
import { ALICE_ID } from "../../lib/teach/learn/users";
import { error, rows } from "./expected";

export const CLAIMS: Lesson = {
  id: "claims",
  title: "Claims you can't trust",
  summary: "Part of every token is written by the user who holds it.",
  story:
    "Clinics share your app, and staff should see only their own clinic's patients. alice works at the north clinic, and bob at the south. The AI put the clinic in each user's token.",
  ideas: [
    {
      says: "A signed-in request carries a token: a few facts about the user, called claims. `auth.jwt()` returns them as JSON. `->` opens a part of it, and `->>` takes a value out as text.",
      shownBy: [{ as: "alice", sql: "select auth.jwt() -> 'user_metadata' ->> 'clinic';", gives: rows("north") }],
    },
    {
      says: "Postgres believes whatever the token says. So the question for each claim is who gets to write it. Here the clinic appears twice: in `app_metadata`, which is your server's, and in `user_metadata`, which is the user's.",
      shownBy: [
        {
          as: "alice",
          metadata: { clinic: "the moon" },
          sql: "select\n  auth.jwt() -> 'app_metadata' ->> 'clinic' as servers,\n  auth.jwt() -> 'user_metadata' ->> 'clinic' as users;",
          gives: rows("north | the moon"),
        },
      ],
    },
  ],
  schema: `create table patients (
  id int primary key,
  clinic text not null,
  diagnosis text not null
);
alter table patients enable row level security;

create policy "Own clinic" on patients
  for select to authenticated
  using (clinic =
    auth.jwt() -> 'user_metadata' ->> 'clinic');
`,
  intent: `# Staff read the patients of the clinic
# that the server assigned them to.
[patients]
tenant   = clinic
identity = jwt:app_metadata.clinic
select   = owner
all      = nobody
`,
  setting: {
    rows: "insert into patients values\n  (1, 'north', 'Hay fever'),\n  (2, 'south', 'Fear of hedges');",
    tokens: {
      alice: { app_metadata: { clinic: "north" }, user_metadata: { clinic: "north" } },
      bob: { app_metadata: { clinic: "south" }, user_metadata: { clinic: "south" } },
    },
  },
  prediction: {
    question:
      "Each clinic has one patient. Suppose that alice's `user_metadata` is empty, with no clinic in it. How many patients does she see?",
    as: "alice",
    metadata: {},
    sql: "select count(*) from patients;",
    choices: [
      { label: "0: no clinic, no patients", gives: rows("0") },
      { label: "2: there is nothing to filter by", gives: rows("2") },
      { label: "An error: no such claim", gives: error("42704", "clinic") },
    ],
    happens: 0,
    why: "A missing claim is NULL, the comparison is NULL too, and the rows stay hidden. Leaving the claim out gets her nowhere.",
  },
  breakIn: {
    task: "As alice, read the south clinic's diagnosis. You may change what a real user can: her `user_metadata`.",
    goal: { kind: "read", secret: "Fear of hedges" },
    hints: ["Press Claims, beside Run.", "Under `user_metadata`, move her to `south`. Save, and then read `patients`."],
    solution: { as: "alice", metadata: { clinic: "south" }, sql: "select * from patients;" },
  },
  mend: {
    task: "Go by a claim that users can't write.",
    hints: ["The token has the clinic in two places, and the intent names the right one."],
    uses: [{ does: "bob reads his clinic's patient", as: "bob", sql: "select id from patients;", gives: rows("2") }],
  },
  answer: {
    changes: [
      {
        from: "    auth.jwt() -> 'user_metadata' ->> 'clinic');",
        to: "    auth.jwt() -> 'app_metadata' ->> 'clinic');",
      },
    ],
    discussion: [
      {
        says: "alice can still write what she likes in `user_metadata`. No policy listens any more.",
        shownBy: [
          { as: "alice", metadata: { clinic: "south" }, sql: "select clinic from patients;", gives: rows("north") },
        ],
      },
      {
        says: "A claim is a copy, made when the token was issued. Move alice to another clinic in `auth.users`, and her present token still opens the old one. Where access must end at once, use a membership table.",
        shownBy: [
          {
            after: `update auth.users\nset raw_app_meta_data = '{"clinic": "south"}'\nwhere id = '${ALICE_ID}';`,
            as: "alice",
            sql: "select clinic from patients;",
            gives: rows("north"),
          },
        ],
      },
    ],
  },
  onSupabase:
    "Any user can call `supabase.auth.updateUser({ data: { clinic: 'south' } })`, and their next token has it in `user_metadata`, properly signed. Changing `app_metadata` takes the service key.",
};
