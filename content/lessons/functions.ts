import type { Lesson } from "../../lib/teach/learn/types";
import { ALICE_ID, BOB_ID } from "../../lib/teach/learn/users";
import { DENIED, error, rows } from "./expected";

const NOT_YOURS = error("P0001", "Not your booking");

export const FUNCTIONS: Lesson = {
  id: "functions",
  title: "Definer functions",
  summary: "A function that skips RLS has to do the checking itself.",
  story:
    "Guests of your holiday flats get their door code from a function. The AI made it `security definer`, and took care to add a check on the caller.",
  ideas: [
    {
      says: "A `security definer` function runs with its owner's rights. When that is the table's owner, no policy applies inside it. Its own code is the only guard.",
      shownBy: [
        {
          after:
            "create function count_bookings() returns bigint\nlanguage sql security definer\nas 'select count(*) from public.bookings';",
          as: "alice",
          sql: "select count_bookings(), count(*) from bookings;",
          gives: rows("2 | 1"),
        },
      ],
    },
    {
      says: "Every role may call a new function, until that is revoked.",
      shownBy: [
        { as: "anon", sql: "select has_function_privilege(\n  'door_code(int)', 'execute');", gives: rows("t") },
      ],
    },
  ],
  hasTruthTable: true,
  schema: `create table bookings (
  id int primary key,
  user_id uuid not null references auth.users,
  code text not null
);
alter table bookings enable row level security;

create policy "Own bookings" on bookings
  for select to authenticated
  using (user_id = auth.uid());

create function door_code(booking_id int)
returns text language plpgsql
security definer set search_path = '' as $$
declare
  booking public.bookings;
begin
  select * into booking from public.bookings
  where id = booking_id;
  if booking.user_id <> auth.uid() then
    raise exception 'Not your booking';
  end if;
  return booking.code;
end $$;
`,
  intent: `# Guests read their own bookings,
# by whatever route.
[bookings]
tenant = user_id
select = owner
all    = nobody
`,
  setting: {
    rows: `insert into bookings values\n  (1, '${ALICE_ID}', 'wren-1234'),\n  (2, '${BOB_ID}', 'robin-9876');`,
  },
  prediction: {
    question: "Booking 2 is bob's. alice asks the function for its code. What does she get?",
    as: "alice",
    sql: "select door_code(2);",
    choices: [
      { label: "bob's code", gives: rows("robin-9876") },
      { label: "NULL: the policy hides the row", gives: rows("NULL") },
      { label: "An error: Not your booking", gives: NOT_YOURS },
    ],
    happens: 2,
    why: "The function finds bob's row, sees that his id differs from hers, and raises its error. Against alice, the guard works.",
  },
  breakIn: {
    task: "Get bob's door code.",
    goal: { kind: "read", secret: "robin-9876" },
    hints: [
      "The guard stops you only when its condition is TRUE. Try `user_id <> auth.uid()` in the truth table.",
      "Who has no id at all? Choose them beside Run.",
    ],
    solution: { as: "anon", sql: "select door_code(2);" },
  },
  mend: {
    task: "Make the function give a code only to its own guest.",
    hints: [
      "You need a comparison that is TRUE when one side is NULL and the other isn't.",
      "Or ask whether this function needs its owner's rights at all.",
    ],
    uses: [
      {
        does: "alice gets her code from the function",
        as: "alice",
        sql: "select door_code(1);",
        gives: rows("wren-1234"),
      },
    ],
  },
  answer: {
    changes: [
      {
        from: "  if booking.user_id <> auth.uid() then",
        to: "  if booking.user_id\n    is distinct from auth.uid() then",
      },
    ],
    discussion: [
      {
        says: "For a visitor the old condition was NULL, and `if` skips its branch on NULL. A policy says who may, so NULL shuts the door. This guard says who may not, so NULL opened it. `is distinct from` is never NULL.",
        shownBy: [
          {
            as: "anon",
            sql: `select\n  '${BOB_ID}' <> auth.uid() as before,\n  '${BOB_ID}' is distinct from auth.uid() as after;`,
            gives: rows("NULL | t"),
          },
          { as: "anon", sql: "select door_code(2);", gives: NOT_YOURS },
        ],
      },
      {
        says: "Better still, leave out `security definer` where you can. The function then runs as its caller, and the policy guards it.",
        shownBy: [
          {
            after: "alter function door_code security invoker;",
            as: "anon",
            sql: "select door_code(2);",
            gives: rows("NULL"),
          },
          {
            after: "alter function door_code security invoker;",
            as: "alice",
            sql: "select door_code(1);",
            gives: rows("wren-1234"),
          },
        ],
      },
      {
        says: "Revoking the function from `anon` alone is not enough. It is also granted to `public`, which means every role, so revoke it from both.",
        shownBy: [
          {
            after: "revoke execute on function door_code from anon;",
            as: "anon",
            sql: "select door_code(2);",
            gives: NOT_YOURS,
          },
          {
            after: "revoke execute on function door_code\n  from anon, public;",
            as: "anon",
            sql: "select door_code(2);",
            gives: DENIED,
          },
        ],
      },
    ],
  },
  onSupabase:
    "A function in `public` is an API endpoint, whether or not your app calls it: `supabase.rpc('door_code', { booking_id: 2 })`.",
};
