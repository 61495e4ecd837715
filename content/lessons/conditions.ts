/** What the truth table offers to try. It opens on the first. */
export const CONDITIONS: readonly [string, ...string[]] = [
  "user_id = auth.uid()",
  "user_id <> auth.uid()",
  "user_id is not distinct from auth.uid()",
  "user_id = auth.uid() or user_id is null",
  "a and b",
  "a or b",
  "not a",
  "a or not a",
];
