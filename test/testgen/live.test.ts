import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { hedgerow } from "../support/cli";
import { folderWith } from "../support/folder";
import { installedPackage } from "../support/installed-package";
import { type NativePostgres, nativePostgresAvailable, startNativePostgres } from "../support/native-postgres";
import { ALICE, BOB, byAlice, INTENT, NOTES_SCHEMA } from "./app";

const { bin } = installedPackage();

const SCHEMA = `${NOTES_SCHEMA}create table audit (note int); revoke all on audit from anon, authenticated;
  create function log() returns trigger language plpgsql security definer as $$ begin insert into audit values (old.id); return null; end $$;
  create trigger log after delete on notes for each row execute function log();
  create function wipe_slowly() returns void language sql as 'delete from notes; select pg_sleep(2)';
  insert into auth.users (id) values ('${ALICE}'), ('${BOB}');
  insert into notes (user_id, body) values ('${ALICE}', 'real'), ('${BOB}', 'also real');`;
const ROWS =
  "select array(select n::text from notes n order by 1), array(select u::text from auth.users u order by 1), (select count(*) from audit)";
const PLAIN = `create table docs (id int primary key, tenant_id text not null); alter table docs enable row level security;
  alter table docs force row level security; create policy own on docs using (tenant_id = current_setting('app.tenant', true));`;

const SESSIONS =
  "select coalesce(string_agg(wait_event || ' ' || (backend_xid is not null), ','), '') from pg_stat_activity where application_name = 'hedgerow'";

describe.skipIf(!nativePostgresAvailable())("--db", () => {
  let postgres: NativePostgres;
  beforeAll(async () => {
    postgres = await startNativePostgres();
  });
  afterAll(() => postgres.stop());

  test("reads the schema, runs there, and changes no row", () =>
    postgres.withSchema(SCHEMA, async (run) => {
      const before = await run(ROWS);
      const cwd = folderWith({ "app.intent": INTENT, ".env.rls-test": `DATABASE_URL='${postgres.url}'` });
      const seesRealRow = byAlice({ seed: [], expectedRows: [{ body: "real" }] });
      const { stdout, status } = await hedgerow(
        ["test", "--db", postgres.url, "--coverage", "edge", "--table", "notes", "--json"],
        { cwd },
      );
      expect(
        JSON.parse(stdout)
          .details.filter(({ success }) => !success)
          .map(({ error }) => error),
      ).toEqual([]);
      expect([status, JSON.parse(stdout)]).toMatchObject([0, { failed: 0, todo: 0, branches: { covered: 1 } }]);
      expect(JSON.parse(stdout).total).toBeGreaterThanOrEqual(12);

      const stored = await hedgerow(["test", "--live", "--from", "-"], { cwd, stdin: JSON.stringify([seesRealRow]) });
      expect([stored.status, stored.stdout + stored.stderr]).toEqual([0, expect.not.stringMatching(/postgres:|trial/)]);
      expect(await run(ROWS)).toEqual(before);
    }));

  test("creates the role that is only assumed, and leaves none behind", () =>
    postgres.withSchema(
      PLAIN,
      async (run) => {
        const cwd = folderWith({});
        const { stdout } = await hedgerow(["test", "--db", postgres.url, "--json"], { cwd });
        const { details, failed } = JSON.parse(stdout);
        expect([failed, details[0].test.caller.role]).toEqual([0, "application"]);
        expect((await run("select count(*) from pg_roles where rolname = 'application'")).output.trim()).toBe("0");
      },
      { platform: "postgres" },
    ));

  test("changes no row when it is killed in the middle of a write", () =>
    postgres.withSchema(SCHEMA, async (run) => {
      const before = await run(ROWS);
      const suite = [byAlice({ method: "POST", path: "/rest/v1/rpc/wipe_slowly", expectedStatus: 204 })];
      const cwd = folderWith({ "suite.json": JSON.stringify(suite) });
      const child = spawn(process.execPath, [bin, "test", "--db", postgres.url, "--from", "suite.json"], {
        cwd,
        stdio: "ignore",
      });
      const closed = once(child, "close");
      const sessions = async () => (await run(SESSIONS)).output.trim();
      while ((await sessions()) !== "PgSleep true" && child.exitCode === null) await sleep(150);
      child.kill("SIGKILL");
      expect(await closed).toEqual([null, "SIGKILL"]);
      while ((await sessions()) !== "") await sleep(150);
      expect(await run(ROWS)).toEqual(before);
    }));
});
