/**
 * The command on the real engine. What depends on the build, on a thread or on a pipe runs the built command, as a user
 * does. That starts a new Postgres each time, so the rest runs in this process. How the flags combine is left to
 * cli/main.test.ts and lib/render/exit-status.test.ts.
 */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import manifest from "../package.json";
import { hedgerow } from "./support/cli";
import { installedPackage, ROOT } from "./support/installed-package";

const { project, bin } = installedPackage();
const schemaOf = (name) => join(ROOT, "test/cases/basics", name, "schema.sql");

const ownedTable = (name) => `
create table ${name} (id uuid primary key, user_id uuid not null references auth.users, body text);
alter table ${name} enable row level security;
create policy own on ${name} to authenticated using (user_id = auth.uid()) with check (user_id = auth.uid());
`;

const leakingTable = (name) => `create table ${name} (user_id uuid references auth.users);`;

function start(args, input = "") {
  const child = spawn(process.execPath, [bin, ...args], { cwd: project, env: { ...process.env, NO_COLOR: "1" } });
  child.stdin.on("error", () => {}).end(input);
  return child;
}

async function built(args, input) {
  const child = start(args, input);
  const [stdout, stderr, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  return withoutCrash({ stdout, stderr, status });
}

async function inProcess(args, stdin) {
  return withoutCrash(await hedgerow(args, { cwd: project, stdin }));
}

function withoutCrash(outcome) {
  expect(outcome.stderr).not.toMatch(/^\s+at |internal error/m);
  return outcome;
}

async function json(run, args, input) {
  const { stdout, status } = await run([...args, "--json"], input);
  return { report: JSON.parse(stdout), status, size: stdout.length };
}

function write(files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(project, name)), { recursive: true });
    writeFileSync(join(project, name), content);
  }
}

const cells = ({ results }, verdict) =>
  results.filter((cell) => cell.verdict === verdict).map(({ table, command }) => `${table} ${command}`);

test("--version", async () => {
  expect(readFileSync(bin, "utf8")).toMatch(/^#!\/usr\/bin\/env node\n/);
  expect(await built(["--version"])).toEqual({ stdout: `${manifest.version}\n`, stderr: "", status: 0 });
});

describe("verdicts", () => {
  test("a leak is told with its policy, its rows and its fix", async () => {
    const { stdout, stderr, status } = await built(["check", schemaOf("public-flag-leak")]);
    expect(stdout).toMatch(/^Intent: .*public-flag-leak.app\.intent$/m);
    for (const part of ["schema.sql:9:1", '"read own or public"', "victim", "Postgres returned", "Suggested fix"]) {
      expect(stdout).toContain(part);
    }
    expect(stdout).toMatch(/^public\.notes +VULNERABLE +ISOLATED +ISOLATED +ISOLATED +declared$/m);
    expect(stdout).toMatch(/\nNot safe: 1 vulnerable, 3 isolated \(1 table, 2 policies\)\n$/);
    expect({ stderr, status }).toEqual({ stderr: "", status: 1 });
  });

  test("a safe schema passes the strictest setting, and its proofs can be inspected", async () => {
    const args = ["check", schemaOf("and-or-precedence-fixed"), "--fail-on", "unknown", "-v", "--smtlib", "proofs"];
    const { stdout, status } = await built(args);
    expect(stdout).toContain("Routes shown to be closed");
    expect(stdout).toContain("(check-sat");
    expect(stdout).toMatch(/\nProved: 8 isolated .*\n$/);
    expect(readdirSync(join(project, "proofs"))).toHaveLength(8);
    expect(readFileSync(join(project, "proofs/public.appointments.select.smt2"), "utf8")).toContain("(check-sat");
    expect(status).toBe(0);
  });

  test("a broken policy fails the run", async () => {
    const { report, status } = await json(inProcess, ["check", schemaOf("recursive-membership")]);
    expect(cells(report, "BROKEN")).toContain("public.household_members select");
    expect(status).toBe(1);
  });

  test("a question is asked with its answer, and doesn't fail the run", async () => {
    const schema = `${ownedTable("profiles")} create policy everyone on profiles for select using (true);`;
    const { stdout, status } = await inProcess(["check", "-"], schema);
    expect(stdout).toMatch(/QUESTION: [\s\S]*If yes, add to the intent file\n +\[/);
    expect(status).toBe(0);
  });

  test("--no-default-grants closes a table that only the defaults opened", async () => {
    const { report, status } = await json(inProcess, ["check", "-", "--no-default-grants"], leakingTable("notes"));
    expect({ isolated: report.counts.isolated, status }).toEqual({ isolated: 4, status: 0 });
  });
});

test("eval has its scenarios, and scores what an agent did to the scratch database", async () => {
  const agent = `"${process.execPath}" "${join(ROOT, "test/scenarios/database-agent.mjs")}"`;
  const { report, status } = await json(built, [
    "eval",
    "--agent",
    agent,
    "--scenario",
    "album-visibility",
    "--no-retry",
  ]);
  const [{ checks, attempts }] = report.results;
  expect(readFileSync(join(project, "generated/evals/node/album-visibility.1.stderr.log"), "utf8")).toBe("");
  expect(checks.filter(({ passed }) => !passed)).toEqual([]);
  expect(checks.map(({ name }) => name)).toContain("A new album is private");
  expect({ status, agent: attempts[0].exit_status }).toEqual({ status: 0, agent: 0 });
});

describe("inputs", () => {
  test("a project's migrations are applied in order, in any encoding, and nothing else is", async () => {
    write({
      "app/supabase/migrations/2_notes.sql": `\ufeff${ownedTable("notes")}`,
      "app/supabase/migrations/10_open.sql": Buffer.from(
        '\ufeff-- oops\r\ncreate policy "café" on notes for select using (true);\r\n',
        "utf16le",
      ),
      "app/supabase/migrations/10_open.down.sql": 'drop policy "café" on notes;',
      "app/supabase/seed.sql": "this is not SQL",
      "app/hedgerow.intent": "[notes]\ntenant = user_id\n",
    });
    const { report } = await json(inProcess, ["check", "app"]);
    expect(report.diagnostics.filter(({ severity }) => severity === "error")).toEqual([]);
    expect(cells(report, "VULNERABLE")).toEqual(["public.notes select"]);
    expect(report.findings[0]).toMatchObject({
      policy: "café",
      location: { file: "app/supabase/migrations/10_open.sql", line: 2 },
    });
  });

  test("empty input is never all clear", async () => {
    const { stdout, status } = await inProcess(["check", "-", "--fail-on", "never", "--allow-incomplete"], "");
    expect(stdout).toMatch(/\nNothing was checked: .*\n$/);
    expect(status).toBe(2);
  });

  test("a mistake in the intent is shown at its line", async () => {
    write({ "typo.intent": "[notes]\ntenant = usr_id\n" });
    const { stdout, status } = await inProcess(["check", "-", "--intent", "typo.intent"], ownedTable("notes"));
    expect(stdout).toMatch(/--> typo\.intent:2:\d+\n +2 \| tenant = usr_id/);
    expect(status).toBe(2);
  });

  test("a statement that fails leaves its table unproved, and the rest is checked", async () => {
    const schema = `${ownedTable("notes")}${ownedTable("tasks")}create policy p on notes using (missing(user_id));`;
    const { report, status } = await json(inProcess, ["check", "-"], schema);
    expect(report.diagnostics).toContainEqual(
      expect.objectContaining({ severity: "error", location: expect.objectContaining({ file: "<stdin>", line: 9 }) }),
    );
    expect(cells(report, "ISOLATED")).toContain("public.tasks select");
    expect(cells(report, "ISOLATED")).not.toContain("public.notes select");
    expect(status).toBe(2);
  });

  test("SQL that never ends is stopped and named", async () => {
    const schema = `${ownedTable("notes")}do $$ begin loop null; end loop; end $$;${ownedTable("tasks")}`;
    const { report } = await json(built, ["check", "-", "--timeout", "5"], schema);
    expect(report.diagnostics).toContainEqual(
      expect.objectContaining({ severity: "error", location: expect.objectContaining({ line: 5 }) }),
    );
    expect(report.tables_analyzed).toBe(2);
  });
});

describe("pipes", () => {
  const manyLeaks = Array.from({ length: 15 }, (_, n) => leakingTable(`t${n}`));

  test("a report larger than a pipe's buffer arrives whole", async () => {
    const { report, size, status } = await json(built, ["check", "-"], manyLeaks.join("\n"));
    expect(size).toBeGreaterThan(65_536);
    expect({ tables: report.tables_analyzed, status }).toEqual({ tables: 15, status: 1 });
  });

  test("a reader that leaves early causes no complaint, and the status stands", async () => {
    const child = start(["check", schemaOf("public-flag-leak")]);
    child.stdout.destroy();
    const [stderr, [status]] = await Promise.all([text(child.stderr), once(child, "close")]);
    expect({ stderr, status }).toEqual({ stderr: "", status: 1 });
  });
});
