import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { Readable, Writable } from "node:stream";
import { describe, expect, test } from "vitest";
import { renderHtml } from "../lib/render/html";
import manifest from "../package.json";
import { folderWith } from "../test/support/folder";
import { cell, fullReport, sampleCells, sampleReport } from "../test/support/sample-report";
import { CLI_COMMANDS, main } from "./main";

const SAFE = sampleReport(sampleCells("public.notes", "ISOLATED"));

const project = (files) => folderWith(Object.fromEntries(files.map((name) => [name, `text of ${name}`])));

/** Runs the CLI in this process, on an engine that gives a set answer. */
async function run(line, options = {}) {
  const { files = ["a.sql"], cwd = project(files), answer = SAFE, env = {}, isTTY = false, stdoutFails } = options;
  const seen = { stdout: "", stderr: "", request: undefined, cwd };
  const output = (name, failure) => {
    const stream = new Writable({
      write(chunk, _, done) {
        seen[name] += chunk;
        done(failure && Object.assign(new Error("it failed"), { code: failure }));
      },
    });
    return Object.assign(stream, { isTTY });
  };
  const status = await main(Array.isArray(line) ? line : line.split(" "), {
    cwd,
    env,
    stdin: () => Readable.from([Buffer.from("piped")]),
    stdout: output("stdout", stdoutFails),
    stderr: output("stderr"),
    spawnEngine: () => ({
      async run({ request }, abandoned, onEvent) {
        seen.request = request;
        onEvent({ kind: "activity", activity: { key: "k", stage: "loading", label: "Loading" } });
        return options.hangsOnce && abandoned.length === 0 ? new Promise(() => {}) : answer;
      },
      terminate() {},
    }),
  });
  return { ...seen, status };
}

describe("usage", () => {
  test("--version and --help", async () => {
    expect(await run("--version")).toMatchObject({ status: 0, stdout: `${manifest.version}\n` });
    expect(await run("check --help")).toMatchObject({ status: 0, stdout: expect.stringContaining("--fail-on LEVEL") });
    expect(await run("--help")).toMatchObject({ status: 0, stdout: expect.stringContaining("check PATH...") });
  });

  test.each([...CLI_COMMANDS])("the help on %s lists exactly its options, and the manual has each", (_, command) => {
    const options = Object.keys(command.options).sort();
    const listed = (text, pattern) => [...text.matchAll(pattern)].map((match) => match[1]).sort();
    expect(listed(command.help, /^ {2}(?:-\w, )?--([a-z-]+)/gm)).toEqual(options);
    const docs = new URL("../docs/", import.meta.url);
    const pages = readdirSync(docs).filter((name) => name.endsWith(".md"));
    const manual = pages.map((name) => readFileSync(new URL(name, docs), "utf8")).join("\n");
    expect(listed(manual, /^\| (?:`-\w`, )?`--([a-z-]+)/gm)).toEqual(expect.arrayContaining(options));
  });

  test.each([
    [[], "no command was given"],
    ["prove a.sql", 'unknown command "prove"'],
    ["a.sql", "Try `hedgerow check a.sql`"],
    ["check", "check needs a SQL file"],
    [["check", ""], "a path is empty"],
    ["check a.sql --jsno", "unknown option --jsno"],
    ["check a.sql --constructor", "unknown option --constructor"],
    ["check a.sql --json=yes", "--json takes no value"],
    ["check a.sql --intent", "--intent needs a value"],
    ["check a.sql --intent --json", "--intent needs a value"],
    ["check a.sql --intent a --intent b", "--intent can be given only once"],
    ["check a.sql --format xml", '--format takes terminal, json, sarif, markdown, html or github, not "xml"'],
    ["check a.sql --json --format terminal", "--json contradicts"],
    ["check a.sql --json --sarif", "--json contradicts --sarif"],
    ["check a.sql --playground javascript:1", "must start with https://"],
    ["diff a.sql", "diff needs two schemas"],
    ["diff - -", "can be read only once"],
    ["fix", "fix needs a SQL file"],
    ["check a.sql --fail-on all", "--fail-on takes vulnerable, unknown or never"],
    ["check a.sql --platform mysql", "--platform takes supabase or postgres"],
    ["check a.sql --timeout 0", "--timeout takes a number of seconds"],
    ["check a.sql --timeout soon", "--timeout takes a number of seconds"],
    ["check - --intent -", "can be read only once"],
    ["check b.sql --fail-on never", "can't read b.sql: no such file or directory"],
    ["check \x1b[2J", "can't read \\x1b[2J"],
    ["check a.sql --intent b.intent", "can't read b.intent"],
    ["check a.sql --smtlib a.sql", "can't write"],
    ["check docs", "no schema files (*.sql) were found in docs"],
    ["check db", "db/seed.sql was left out (seed)"],
  ])("%j is refused", async (line, message) => {
    const { status, stdout, stderr, request } = await run(line, { files: ["a.sql", "docs/a.md", "db/seed.sql"] });
    expect({ status, stdout, request }).toEqual({ status: 2, stdout: "", request: undefined });
    expect(stderr).toContain(message);
    expect(stderr).not.toContain("internal error");
  });

  test("options reach the engine", async () => {
    expect((await run("check a.sql")).request).toEqual({
      files: [{ name: "a.sql", text: "text of a.sql" }],
      smtlib: false,
    });
    const { request } = await run("check a.sql --platform postgres --no-default-grants -v");
    expect(request).toMatchObject({ platform: "postgres", defaultGrants: false, smtlib: true });
    expect((await run("check a.sql --timeout 0.01", { hangsOnce: true })).status).toBe(0);
  });
});

describe("inputs", () => {
  const names = ({ request }) => request.files.map(({ name }) => name);

  test("paths are applied in the order given, each file once", async () => {
    const result = await run("check z.sql - db db/2.sql", { files: ["z.sql", "db/10.sql", "db/2.sql"] });
    expect(names(result)).toEqual(["z.sql", "<stdin>", "db/2.sql", "db/10.sql"]);
    expect(result.request.files[1].text).toBe("piped");
  });

  test.each([
    ["check .", true],
    ["fix .", true],
    ["init . --yes", true],
    ["answer . --question q --yes", true],
    ["test . --regressions", true],
    ["answer . --question q --yes --no-app", false],
    ["diff . .", false],
  ])("%s gives the engine the app's code: %s", async (line, isGiven) => {
    const { request } = await run(line, { files: ["db/1.sql", "src/supabase.ts"] });
    expect(JSON.stringify(request).includes("text of src/supabase.ts")).toBe(isGiven);
  });

  test("a folder's output says what was used and what was not", async () => {
    const hidden = ["node_modules/x/supabase/migrations/1.sql", ".git/a.sql", "db/._1.sql"];
    const result = await run("check .", { files: ["db/1.SQL", "db/1.down.sql", ...hidden] });
    expect(names(result)).toEqual(["db/1.SQL"]);
    expect(result.stdout).toContain("Schema: db/1.SQL\nLeft out: db/1.down.sql (rollback)\nIntent: inferred");
  });

  test("links are followed, but not round a loop", async () => {
    const cwd = project(["app/1.sql", "shared/2.sql"]);
    symlinkSync("../shared", join(cwd, "app/more"));
    symlinkSync(".", join(cwd, "app/again"));
    expect(names(await run("check app", { cwd }))).toEqual(["app/1.sql", "app/more/2.sql"]);
  });

  test.each([
    ["db/a.sql", ["db/trespass.intent", "hedgerow.intent"], "db/trespass.intent"],
    ["db/a.sql", ["db/app.intent", "db/hedgerow.intent"], "db/hedgerow.intent"],
    ["db/a.sql", ["app.intent"], "app.intent"],
    ["db", ["db/app.intent", "hedgerow.intent"], "db/app.intent"],
    ["db/migrations", ["db/app.intent", "hedgerow.intent"], "db/app.intent"],
    ["-", ["app.intent"], "app.intent"],
    ["db/a.sql --intent other.ini", ["db/app.intent", "other.ini"], "other.ini"],
  ])("the intent for %s among %j", async (args, intents, chosen) => {
    const { request, stdout } = await run(`check ${args}`, { files: ["db/a.sql", "db/migrations/1.sql", ...intents] });
    expect(request).toMatchObject({ intentName: chosen, intent: `text of ${chosen}` });
    expect(stdout).toContain(`Intent: ${chosen}\n`);
  });

  test("a project doesn't take the intent of the folder above it", async () => {
    const cwd = join(project(["app.intent", "project/a.sql"]), "project");
    expect((await run("check .", { cwd })).request.intent).toBeUndefined();
  });
});

describe("output", () => {
  test.each(["--json", "--format json"])("%s prints the report alone", async (flag) => {
    const { status, stdout, stderr } = await run(`check a.sql ${flag}`, { answer: fullReport() });
    expect(JSON.parse(stdout)).toEqual(fullReport());
    expect(stderr).toContain("Schema: a.sql");
    expect(status).toBe(1);
  });

  test("--format html is the report's page and nothing else, with the usual status", async () => {
    const { stdout, status } = await run("check a.sql --format html", { answer: fullReport() });
    expect([status, stdout]).toEqual([1, renderHtml(fullReport())]);
  });

  test("an incomplete schema says how to pass", async () => {
    const answer = sampleReport([cell("UNKNOWN", { reason: "incomplete-schema" })]);
    const hint = expect.stringContaining("--allow-incomplete");
    expect(await run("check a.sql", { answer })).toMatchObject({ status: 2, stderr: hint });
    expect(await run("check a.sql --allow-incomplete", { answer })).toMatchObject({ status: 0, stderr: "" });
    expect(await run("check a.sql --fail-on unknown", { answer })).toMatchObject({ status: 1, stderr: "" });
  });

  test.each([
    ["check a.sql", { isTTY: true }, true],
    ["check a.sql", { isTTY: true, env: { NO_COLOR: "" } }, true],
    ["check a.sql", { env: { FORCE_COLOR: "1" } }, true],
    ["check a.sql", {}, false],
    ["check a.sql --no-color", { isTTY: true, env: { FORCE_COLOR: "1" } }, false],
    ["check a.sql", { isTTY: true, env: { NO_COLOR: "1" } }, false],
    ["check a.sql", { isTTY: true, env: { TERM: "dumb" } }, false],
    ["check a.sql --json", { isTTY: true }, false],
  ])("colour for %s with %j: %s", async (line, options, colored) => {
    expect((await run(line, options)).stdout.includes("\x1b[")).toBe(colored);
  });

  test("progress goes to a terminal only, and is erased", async () => {
    expect((await run("check a.sql")).stderr).toBe("");
    const { stderr } = await run("check a.sql", { isTTY: true });
    expect(stderr).toContain("Starting Postgres");
    expect(stderr.endsWith("\r\x1b[K")).toBe(true);
  });

  test("a closed pipe is ignored, but any other failed write is an error", async () => {
    expect(await run("check a.sql", { answer: fullReport(), stdoutFails: "EPIPE" })).toMatchObject({
      status: 1,
      stderr: "",
    });
    expect(await run("check a.sql", { stdoutFails: "ENOSPC" })).toMatchObject({
      status: 2,
      stderr: "hedgerow: can't write the output: it failed\n",
    });
  });

  test("an internal error exits 2 with one line", async () => {
    const { status, stderr } = await run("check a.sql", { answer: {} });
    expect(status).toBe(2);
    expect(stderr).toMatch(/^hedgerow: internal error: .*\n$/);
  });

  test("--smtlib writes one file per proof, inside its folder whatever the tables are called", async () => {
    const tables = ["public.a", "public.A", "../../x"].map((name) => cell("ISOLATED", { table: name }));
    const { cwd, request, stdout } = await run("check a.sql --smtlib out/proofs", {
      answer: sampleReport([...tables, cell("UNKNOWN")]),
    });
    expect(request.smtlib).toBe(true);
    expect(stdout).toContain("Proofs: 3 files in out/proofs");
    expect(readdirSync(join(cwd, "out/proofs")).sort()).toEqual([
      "_._.._x.select.smt2",
      "public.A.select-2.smt2",
      "public.a.select.smt2",
    ]);
    expect(readFileSync(join(cwd, "out/proofs/public.a.select.smt2"), "utf8")).toBe("(check-sat)\n");
  });
});
