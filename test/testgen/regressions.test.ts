import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { hedgerow } from "../support/cli";
import { runTests } from "../support/engine";
import { folderWith } from "../support/folder";
import { type NativePostgres, nativePostgresAvailable, startNativePostgres } from "../support/native-postgres";
import { INTENT, LEAKY, NOTES_SCHEMA, PROFILES } from "./app";

/** No request to the REST API can sign up, so this attack runs as a script. */
const SIGN_UP = (isAdmin) => `${PROFILES}revoke update on profiles from anon, authenticated;
create function welcome() returns trigger language plpgsql security definer set search_path = public as $$
begin insert into profiles (id, is_admin) values (new.id, ${isAdmin}); return new; end $$;
create trigger welcome after insert on auth.users for each row execute function welcome();`;
const CHOSEN = "coalesce(new.raw_user_meta_data ->> 'kind' = 'admin', false)";

const regressionsOf = (schema, more = {}, ...args) =>
  hedgerow(["test", "schema.sql", "--regressions", ...args], { cwd: folderWith({ "schema.sql": schema, ...more }) });

test("each attack has a failing test and a passing one, whose names outlast other changes", async () => {
  const leaky = `${LEAKY}create policy wide on notes for delete to authenticated using (true);`;
  const outcomes = async (schema) =>
    (await runTests(schema, { intent: INTENT, regressions: true })).details.map(({ test, success }) => [
      test.description,
      success,
    ]);
  const found = await outcomes(leaky);
  expect(found).toEqual([
    [expect.stringMatching(/can't read .*"flagged"/), false],
    [expect.stringMatching(/can read .*theirs/), true],
    [expect.stringMatching(/can't delete .*"wide"/), false],
    [expect.stringMatching(/can delete .*theirs/), true],
  ]);
  expect(await outcomes(`create table earlier (); revoke all on earlier from anon, authenticated;\n${leaky}`)).toEqual(
    found,
  );
});

test("a sound app has no regression, which is no failure", async () => {
  expect(await regressionsOf(NOTES_SCHEMA)).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("1..0 # SKIP"),
    stderr: expect.stringContaining("finds no problem"),
  });
  expect(await regressionsOf(NOTES_SCHEMA, { "app.intent": "[nots]" })).toMatchObject({ status: 2, stdout: "" });
  expect(await regressionsOf(NOTES_SCHEMA, {}, "--count", "3")).toMatchObject({ status: 2, stdout: "" });
});

describe.skipIf(!nativePostgresAvailable())("the file", () => {
  let postgres: NativePostgres;
  beforeAll(async () => {
    postgres = await startNativePostgres();
  });
  afterAll(() => postgres.stop());

  async function failuresOf(file, schema) {
    const { ok, output } = await postgres.withSchema(schema, (run) => run(file));
    expect(ok, output).toBe(true);
    return output.match(/^not ok.*/gm) ?? [];
  }

  test("fails on an escalation, passes on either fix, and fails on a fix that locks everyone out", async () => {
    const { stdout: file } = await regressionsOf(PROFILES);
    expect(await failuresOf(file, PROFILES)).toContainEqual(expect.stringContaining("after UPDATE on public.profiles"));
    const revoked = `${PROFILES}revoke update on profiles from anon, authenticated; grant update (name) on profiles to authenticated;`;
    const undone = `${PROFILES}create function keep() returns trigger language plpgsql as $$
      begin new.is_admin := old.is_admin; return new; end $$;
      create trigger keep before update on profiles for each row execute function keep();`;
    expect([await failuresOf(file, revoked), await failuresOf(file, undone)]).toEqual([[], []]);
    expect(await failuresOf(file, `${revoked} drop policy reads on tickets;`)).toEqual([
      expect.stringContaining("can read"),
    ]);
  });

  test("runs an attack that is no request as a script, which fails once it no longer fits the schema", async () => {
    const { stdout: file } = await regressionsOf(SIGN_UP(CHOSEN));
    expect(file).toContain("pg_temp.hedgerow_attack(");
    expect(await failuresOf(file, SIGN_UP(CHOSEN))).toContainEqual(expect.stringContaining("can't read"));
    expect(await failuresOf(file, SIGN_UP("false"))).toEqual([]);
    const drifted = `${SIGN_UP("false")} alter table tickets add urgent bool not null;`;
    expect(await failuresOf(file, drifted)).toContainEqual(expect.stringContaining("can't read"));
  });
});
