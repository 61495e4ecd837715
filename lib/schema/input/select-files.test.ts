import { expect, test } from "vitest";
import { openProject } from "./project";
import { readSchema } from "./read";
import { selectFiles } from "./select-files";

/** Each case lists the files that are used, in order, and then those that are left out. */
test.each([
  ["numbers as numbers", "1_a 2_b 10_c v2/1 v10/1", ""],
  ["dates among times", "20231231235959_a 20240101_b 20240101120000_c 20240102_d", ""],
  ["a name before its extensions", "schema schema_extra", ""],
  ["Supabase migrations", "supabase/migrations/1", "supabase/schemas/a supabase/migrations/old/1 supabase/seed x"],
  ["declarative schemas", "supabase/schemas/a/b supabase/schemas/seeds supabase/schemas/tests", "drizzle/0 x"],
  ["Drizzle", "drizzle/0000_a drizzle/migrations/0001_b", "drizzle/seed scripts/x"],
  ["Prisma", "prisma/migrations/1_a/migration prisma/migrations/2_test/migration", "prisma/migrations/1_a/down"],
  ["Flyway", "beforeMigrate z/V1__a V1_1__b V1.2__c a/V2__d V10__e afterVersioned R__B R__a R__seed afterMigrate", ""],
  ["Flyway's seeds and other callbacks", "V1__a seed/R__b afterMigrate__seed", "z/afterUndo afterMigrateError"],
  ["what Supabase runs", "supabase/migrations/1_a.up supabase/migrations/2_b.undo", "supabase/migrations/1_a.down"],
  ["Postgrator", "001.do.users", "001.undo.users"],
  ["Supabase's roles", "supabase/roles supabase/migrations/1", "supabase/other"],
  ["a monorepo", "packages/db/supabase/migrations/1", "packages/web/report"],
  ["the nearest project", "supabase/migrations/1", "examples/a/supabase/migrations/1"],
  ["a project among the tests", "db/1", "tests/app/supabase/migrations/1"],
  ["rollbacks", "1.up 2_up 3_a 4/up V5__a", "1.down 2_down 3_a_rollback 4/down U5__a rollback/6 Rollback_all"],
  ["rollbacks beside their migrations", "1_a 2.up 3.forward m/4_b", "down_1_a 2_down 3.reverse m_down/4_b"],
  ["tests and seeds", "schema", "tests/a a.test rls_test seed seeds/1 dev.seed seed_users"],
  ["migrations that only sound like those", "7_lock_down 8_rollback_policy 9_seed_buckets 10_add_test contest", ""],
])("%s", (_, used, leftOut) => {
  const paths = (names) => names.split(" ").flatMap((name) => (name ? [`${name}.sql`] : []));
  const selection = selectFiles("/app", [...paths(leftOut), ...paths(used).reverse()]);
  expect(selection.used).toEqual(paths(used));
  expect(selection.leftOut.map(({ path }) => path).sort()).toEqual(paths(leftOut).sort());
});

test("Lovable's Drizzle migrations follow its earlier ones, and another project's don't", () => {
  const sql = ["app/supabase/migrations/20250101_a.sql", "app/drizzle/migrations/0000_b.sql"];
  expect(selectFiles("", [...sql, "app/src/integrations/supabase/types.ts"])).toEqual({ used: sql, leftOut: [] });
  expect(selectFiles("", [...sql, "app/src/types.ts"]).used).toEqual([sql[0]]);
});

test("the folder may be part of a layout", () => {
  expect(selectFiles("/app/supabase", ["migrations/1.sql", "schemas/a.sql"]).used).toEqual(["migrations/1.sql"]);
  expect(selectFiles("/app/supabase/migrations", ["1.sql", "old/1.sql"]).used).toEqual(["1.sql"]);
});

test("the folders above it mean nothing", () => {
  const paths = ["supabase/seed.sql", "prisma/migrations/1/migration.sql", "x.sql"];
  expect(selectFiles("/tests/drizzle/app", paths).used).toEqual(["prisma/migrations/1/migration.sql"]);
});

test("two projects are never merged, nor one of them picked", () => {
  expect(() => selectFiles("/app", ["a/supabase/migrations/1.sql", "b/supabase/migrations/1.sql"])).toThrow(
    "several projects: a/supabase/migrations, b/supabase/migrations",
  );
});

test("Sqitch's plan gives the files and their order, with the earlier form of a reworked change", () => {
  const plan =
    "%project=a\n\nusers 2024 A <a> # x\nseed_admin [users] 2024 A <a>\n@v1 2024 A <a>\nusers [users@v1] 2024 A <a>";
  const scripts = ["db/deploy/users@v1.sql", "db/deploy/seed_admin.sql", "db/deploy/users.sql"];
  const entries = [...scripts, "db/deploy/unplanned.sql", "db/revert/users.sql", "db/sqitch.plan"].map((path) => ({
    path,
    bytes: Buffer.from(plan),
  }));
  expect(openProject(entries).files.map(({ name }) => name)).toEqual(scripts);
});

test("files that are given out of Flyway's order get a warning", () => {
  const warnings = (...names) => readSchema({ files: names.map((name) => ({ name, text: "" })) }).notes.diagnostics;
  expect(warnings("R__f.sql", "V1__a.sql")).toMatchObject([
    { message: expect.stringContaining("Flyway applies it later") },
  ]);
  expect(warnings("V1__a.sql", "R__f.sql")).toEqual([]);
});
