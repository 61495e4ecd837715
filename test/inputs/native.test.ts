/** Forms that a real server produces, so that no test reads back our own idea of them. */

import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { CATALOG_QUERY } from "../../lib/schema/input/catalog-query";
import { reportOn } from "../support/case-reports";
import { readCases } from "../support/cases";
import { hedgerow } from "../support/cli";
import { analyse, verdictsOf } from "../support/engine";
import { type NativePostgres, nativePostgresAvailable, startNativePostgres } from "../support/native-postgres";
import { IS_FULL_SWEEP } from "../support/sweep";
import { APP, APP_INTENT, APP_VERDICTS, SKETCH } from "./app";

/** One case in this many is dumped. `INPUT_STRIDE=1` takes them all. */
const STRIDE = Number(process.env.INPUT_STRIDE ?? (IS_FULL_SWEEP ? 8 : 24));

describe.skipIf(!nativePostgresAvailable())("from native Postgres", () => {
  let postgres: NativePostgres;
  beforeAll(async () => {
    postgres = await startNativePostgres();
  });
  afterAll(() => postgres?.stop());

  const psql = (query, ...flags) => postgres.client("psql", "-X", ...flags, "-c", query);
  const asJson = (query) =>
    psql(`select jsonb_pretty(jsonb_agg(row)) from (${query.replace(/;\s*$/, "")}\n) row`, "-At");
  const asMarkdown = async (query) => {
    const rows = JSON.parse(await asJson(query));
    const cell = (value) =>
      String(Array.isArray(value) ? `{${value}}` : value)
        .replaceAll("|", "\\|")
        .replaceAll("\n", "<br>");
    const headings = Object.keys(rows[0]);
    const lines = [headings, headings.map(() => "---"), ...rows.map((row) => Object.values(row).map(cell))];
    return lines.map((cells) => `| ${cells.join(" | ")} |\n`).join("");
  };
  const EXPORTS = {
    CSV: (query) => psql(query, "--csv"),
    JSON: asJson,
    Markdown: asMarkdown,
    "psql's table": (query) => psql(query),
  };
  const verdictsOn = async (text) => verdictsOf(await analyse(text, APP_INTENT));

  test.each(Object.entries(EXPORTS))(
    "the catalog query, and the dashboard's tables with pg_policies, as %s",
    (_, exported) =>
      postgres.withSchema(APP, async () => {
        expect(await verdictsOn(await exported(CATALOG_QUERY))).toEqual(APP_VERDICTS);
        expect(await verdictsOn(`${SKETCH}\n${await exported("select * from pg_policies")}`)).toEqual(APP_VERDICTS);
      }),
  );

  test("the catalog query needs only the rights that Supabase gives its postgres role", () =>
    postgres.withSchema(
      `${APP}insert into storage.buckets (id, name, public) values ('avatars', 'avatars', true);`,
      async (run) => {
        // That role is no superuser, and owns neither the platform's tables nor their schemas.
        const made = await run(`create role dashboard nosuperuser createrole createdb replication bypassrls;
        grant anon, authenticated, service_role, pg_read_all_data, pg_monitor to dashboard;`);
        expect(made).toMatchObject({ ok: true });
        const { ok, output } = await run(`set session authorization dashboard;\n${CATALOG_QUERY}`);
        expect([ok, output]).toEqual([true, expect.stringContaining("'avatars'")]);
        expect(await verdictsOn(output)).toEqual(await verdictsOn(await psql(CATALOG_QUERY, "-At")));
        expect(await verdictsOn(output)).toMatchObject(APP_VERDICTS);
      },
    ));

  test("the catalog query keeps a replaced auth.uid(), and names what it can't rebuild", () =>
    postgres.withSchema(APP, async (run) => {
      await run(`alter function auth.uid owner to supabase_auth_admin;
        create or replace function auth.uid() returns uuid language sql stable as $$ select coalesce(
          nullif(current_setting('request.jwt.claim.sub', true), ''),
          (nullif(current_setting('request.jwt.claims', true), '')::jsonb ->> 'sub'))::uuid $$;`);
      expect(await psql(CATALOG_QUERY, "-At")).not.toMatch(/FUNCTION auth\.uid\(|^-- not rebuilt/m);
      const made = await run(`
        create or replace function auth.uid() returns uuid language sql stable
          as $$ select (auth.jwt() -> 'user_metadata' ->> 'act_as')::uuid $$;
        create operator class loose default for type point using btree as operator 3 ~= (point, point);`);
      expect(made).toMatchObject({ ok: true });
      const result = await psql(CATALOG_QUERY, "-At");
      expect(result).toContain("act_as");
      const report = await analyse(result, APP_INTENT);
      expect(report.diagnostics.map(({ message }) => message)).toEqual([
        expect.stringContaining("operator class or family loose"),
      ]);
      expect(Object.values(verdictsOf(report))).not.toContain("ISOLATED");
    }));

  test("an export with renamed columns is read, and one without conditions proves nothing", () =>
    postgres.withSchema(APP, async () => {
      const renamed = "tablename as table_name, policyname as policy_name, permissive, cmd as command";
      const whole = await EXPORTS.CSV(
        `select ${renamed}, qual as using_expression, with_check as check_expression from pg_policies`,
      );
      expect(await verdictsOn(SKETCH + whole)).toEqual(APP_VERDICTS);
      const report = await analyse(SKETCH + (await EXPORTS.CSV(`select ${renamed} from pg_policies`)), APP_INTENT);
      expect(verdictsOf(report)).toMatchObject({
        "posts select": "UNKNOWN incomplete-schema",
        "Teams delete": "UNKNOWN incomplete-schema",
      });
      expect(report.diagnostics.map(({ message }) => message).join()).toContain("the column `qual`");
    }));

  test("a catalog that is cut off is refused", () =>
    postgres.withSchema(APP, async () => {
      const report = await analyse((await psql(CATALOG_QUERY, "-At")).slice(0, -300), APP_INTENT);
      expect(report.results).toEqual([]);
      expect(report.diagnostics[0].message).toContain("cut off");
    }));

  test.each([
    ["the whole database with its rows", []],
    ["one schema, all quoted", ["--schema-only", "--schema=public", "--quote-all-identifiers"]],
    ["no grants and no owners", ["--schema-only", "--schema=public", "--no-privileges", "--no-owner"]],
    ["statements that drop first", ["--schema-only", "--schema=public", "--clean", "--if-exists"]],
  ])("pg_dump of %s", (_, flags) =>
    postgres.withSchema(
      `${APP}insert into auth.users (id) values (gen_random_uuid()); insert into "Teams" (owner_id) select id from auth.users;`,
      async () => {
        expect(await verdictsOn(await postgres.client("pg_dump", ...flags))).toEqual(APP_VERDICTS);
      },
    ),
  );

  test.each(readCases("basics").filter((_, index) => index % STRIDE === 0))(
    "$name has the same verdicts by its catalog and by its dump",
    (app) =>
      postgres.withSchema(
        app.schema,
        async () => {
          const expected = verdictsOf(await reportOn(app));
          expect(verdictsOf(await analyse(await psql(CATALOG_QUERY, "-At"), app.intent))).toEqual(expected);
          // A dump has no roles, so it can't say what they may do.
          if (/\b(create|alter) role\b/i.test(app.schema)) return;
          expect(verdictsOf(await analyse(await postgres.client("pg_dump"), app.intent))).toEqual(expected);
        },
        { platform: app.platform },
      ),
  );

  test("--db reads the schema, and writes nothing", () =>
    postgres.withSchema(APP, async (run) => {
      const nextTransaction = async () => (await run("select pg_snapshot_xmax(pg_current_snapshot())")).output;
      const before = await nextTransaction();
      const { status, stdout } = await hedgerow(["check", "--db", postgres.url, "--intent", "-", "--json"], {
        stdin: APP_INTENT,
      });
      expect([status, verdictsOf(JSON.parse(stdout))]).toEqual([1, APP_VERDICTS]);
      expect(await nextTransaction()).toBe(before);
    }));

  test("--db names the database that it can't reach, and not its password", async () => {
    const url = postgres.url.replace("postgres@/trial", "postgres:hunter2@/missing");
    const { status, stderr } = await hedgerow(["check", "--db", url]);
    expect([status, stderr]).toEqual([2, expect.stringMatching(/can't connect.*"missing" does not exist/)]);
    expect(stderr).not.toContain("hunter2");
  });
});
