import { expect, test } from "vitest";
import { runTests } from "../support/engine";
import { load } from "../support/sandbox";

const nested = (depth) =>
  Array.from(
    { length: depth },
    (_, level) => `create function f${level}() returns uuid language plpgsql stable as
      $$ begin return (select ${level === 0 ? "auth.uid()" : `f${level - 1}()`}); end $$;`,
  ).join("\n");
const notes = (using) => `create table notes (id int primary key, user_id uuid not null references auth.users);
  alter table notes enable row level security; create policy own on notes to authenticated using (${using});`;
const errorsOf = ({ details }) => details.flatMap(({ actual, error }) => [actual?.error, error]).join();

test("code that nests deeply and doesn't recurse gets the stack that it needs", async () => {
  const { db } = await load(nested(12));
  expect(await db.trial("select f11()")).toMatchObject({ ok: true });
  const results = await runTests(nested(12) + notes("user_id = f11()"));
  expect(errorsOf(results)).not.toContain("stack");
  expect(results).toMatchObject({ failed: 0, passed: expect.toSatisfy((passed) => passed > 3) });
});

test("endless recursion is the app's own error", async () => {
  const recursive = `create function ok() returns boolean language plpgsql as
    $$ begin return exists (select from notes); end $$; ${notes("user_id = auth.uid() and ok()")}`;
  const { details } = await runTests(recursive);
  expect(details.map(({ actual }) => actual)).toContainEqual(
    expect.objectContaining({ status: 500, error: "stack depth limit exceeded" }),
  );
});
