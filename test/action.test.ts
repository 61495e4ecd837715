import { execFileSync, spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { folderWith } from "./support/folder";
import { installedPackage, ROOT } from "./support/installed-package";

const { bin } = installedPackage();
const action = parse(readFileSync(join(ROOT, "action.yml"), "utf8"));
const gate = action.runs.steps.find(({ id }) => id === "gate");

const NOTES = `create table notes (user_id uuid not null references auth.users);
alter table notes enable row level security;
create policy own on notes using (user_id = auth.uid());\n`;
const OPEN = `${NOTES}create policy open on notes for select using (true);\n`;

/** A pull request that changes one file, checked out shallowly, and the gate's step run on it as a runner would. */
function pullRequest(change, inputs) {
  const origin = folderWith({ "my db/schema.sql": NOTES, "my db/app.intent": "[notes]\ntenant = user_id\n" });
  const git = (cwd, ...args) =>
    execFileSync("git", ["-c", "user.name=test", "-c", "user.email=test@example.com", ...args], {
      cwd,
      encoding: "utf8",
    }).trim();
  git(origin, "init", "-q");
  git(origin, "add", ".");
  git(origin, "commit", "-qm", "Base");
  const base = git(origin, "rev-parse", "HEAD");
  for (const [name, text] of Object.entries(change)) writeFileSync(join(origin, "my db", name), text);
  git(origin, "commit", "-qam", "Change");
  const temp = folderWith({ output: "", summary: "" });
  git(temp, "clone", "-q", "--depth=1", `file://${origin}`, "checkout");

  const given = { base, path: "my db", ...inputs };
  const env = Object.entries(gate.env).map(([name, text]) => {
    const [, input] = /inputs\.([\w-]+)/.exec(text);
    return [name, given[input] ?? action.inputs[input].default];
  });
  const runner = {
    GITHUB_ACTION_PATH: ROOT,
    RUNNER_TEMP: temp,
    GITHUB_OUTPUT: join(temp, "output"),
    GITHUB_STEP_SUMMARY: join(temp, "summary"),
  };
  const { status, stderr } = spawnSync("bash", ["-c", gate.run], {
    cwd: join(temp, "checkout"),
    env: { ...process.env, ...Object.fromEntries(env), ...runner, HEDGEROW_BIN: bin },
    encoding: "utf8",
  });
  const read = (name) => readFileSync(join(temp, name), "utf8");
  return { status, stderr, read };
}

test("the Action fails a pull request that widens access, even if the intent is widened with it", () => {
  const { status, stderr, read } = pullRequest({
    "schema.sql": OPEN,
    "app.intent": "[notes]\ntenant = user_id\nselect = public\n",
  });
  expect([status, read("output")], stderr).toEqual([
    1,
    expect.stringMatching(/^check-status=0\ndiff-status=1\nreport=/),
  ]);
  expect(read("summary")).toContain("access widens");
});

test("the Action fails on a leak, with a link to it and SARIF", () => {
  const { status, read } = pullRequest(
    { "schema.sql": OPEN },
    { base: "", sarif: "out.sarif", playground: "https://example.com/play/" },
  );
  expect([status, read("output")]).toEqual([1, expect.stringMatching(/^check-status=1\ndiff-status=\n/)]);
  expect(read("summary")).toContain("https://example.com/play/#v1=");
  expect(JSON.parse(read("checkout/out.sarif")).runs[0].results[0].locations[0].physicalLocation).toMatchObject({
    artifactLocation: { uri: "my%20db/schema.sql" },
    region: { startLine: 4 },
  });
});

test("the Action passes a rewrite that changes no access", () => {
  const { status, stderr, read } = pullRequest({ "schema.sql": NOTES.replace("auth.uid()", "(select auth.uid())") });
  expect([status, read("output")], stderr).toEqual([0, expect.stringMatching(/^check-status=0\ndiff-status=0\n/)]);
});
