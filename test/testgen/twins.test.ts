import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { readCases, twinOf } from "../support/cases";
import { runTests } from "../support/engine";
import { type NativePostgres, nativePostgresAvailable, startNativePostgres } from "../support/native-postgres";
import { isSampled } from "../support/sweep";

const hasPostgres = nativePostgresAvailable();
let postgres: NativePostgres;
beforeAll(async () => {
  if (hasPostgres) postgres = await startNativePostgres();
});
afterAll(() => postgres?.stop());

const twins = readCases("basics").flatMap((leaky) => {
  const fixed = twinOf(leaky);
  return fixed ? [{ name: fixed.name, leaky, fixed }] : [];
});
const tapLines = (output, pattern) => output.split("\n").filter((line) => pattern.test(line));

describe("the edge suite of", () => {
  const caught = new Map<string, boolean>();

  const byDetour = ["intent-visible-columns-fixed", "onboarding-picks-role-fixed", "pg-after-trigger-fixed"];
  const tried = twins.filter(({ name }) => isSampled(name) || byDetour.includes(name));

  test.each(tried)("$name passes on it, on PGlite and as pgTAP", async ({ name, leaky, fixed }) => {
    const results = await runTests(fixed.schema, { intent: fixed.intent, coverage: "edge", pgtap: true });
    expect(results.details.filter(({ success }) => !success).map(({ test, error }) => [test.id, error])).toEqual([]);
    expect(results.total).toBeGreaterThanOrEqual(12);
    expect(results.notes.filter((note) => !note.includes("distinct"))).toEqual([]);
    caught.set(name, (await runTests(leaky.schema, { intent: leaky.intent, suite: results.suite })).failed > 0);
    if (!hasPostgres) return;

    const { ok, output } = await postgres.withSchema(fixed.schema, (run) => run(results.pgtap), fixed);
    expect(ok, output).toBe(true);
    expect(tapLines(output, /^not ok (?!.*# TODO)/), tapLines(output, /^# +have: /).join("\n")).toEqual([]);
    expect(tapLines(output, /^ok /)).toHaveLength(results.passed);
  });

  test.each(byDetour)("%s fails on the twin, which leaks by a detour", (name) => expect(caught.get(name)).toBe(true));

  test("at least 90% of the fixed cases fails on the leaking twin", () => {
    const missed = tried.filter(({ name }) => !caught.get(name)).map(({ name }) => name);
    expect(missed.length, missed.join(", ")).toBeLessThanOrEqual(tried.length * 0.1);
  });
});

test.skipIf(!hasPostgres)("a pgTAP file fails on a leak, whatever its descriptions say", async () => {
  const { leaky, fixed } = twins.find(({ name }) => name === "signed-in-is-enough-fixed");
  const { suite } = await runTests(fixed.schema, { intent: fixed.intent, coverage: "basic" });
  const tests = suite.tests.map((one) => ({ ...one, description: "it's $hedgerow$ \\q # TODO\nok 9" }));
  const { pgtap } = await runTests(fixed.schema, { suite: { version: 1, tests }, pgtap: true });
  const { output } = await postgres.withSchema(leaky.schema, (run) => run(pgtap));
  expect(tapLines(output, /^(not )?ok/).map((line) => line.replace(/ - .*\\# TODO ok 9$/, ""))).toEqual([
    "ok 1",
    "not ok 2",
    "ok 3",
    "ok 4",
  ]);
});

test.skipIf(!hasPostgres)("tests of deleting files judge the policy, where Storage refuses plain deletes", async () => {
  const files = (deleting) => `insert into storage.buckets (id, name) values ('docs', 'docs');
    create policy reading on storage.objects for select to authenticated using (true);
    create policy deleting on storage.objects for delete to authenticated using (${deleting});`;
  const guard = `create function storage.refuse() returns trigger language plpgsql as $$ begin
      if current_setting('storage.allow_delete_query', true) = 'true' then return null; end if;
      raise insufficient_privilege; end $$;
    create trigger refuse before delete on storage.objects execute function storage.refuse();`;
  const own = '"owner" = auth.uid()';
  const intent = `[storage.objects]\nall = nobody\nselect = authenticated\ndelete = ${own}`;
  const { pgtap } = await runTests(files(own), { intent, coverage: "crud", pgtap: true });
  const failures = async (deleting) => {
    const { ok, output } = await postgres.withSchema(files(deleting) + guard, (run) => run(pgtap));
    expect(ok, output).toBe(true);
    return tapLines(output, /^not ok/);
  };
  expect(await failures(own)).toEqual([]);
  expect(await failures("true")).toEqual([expect.stringContaining("can't delete")]);
});
