/** The Action's own decisions, with a stand-in for the command. */
import { execFileSync, spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { folderWith } from "./support/folder";

const SCRIPT = fileURLToPath(new URL("../scripts/action.sh", import.meta.url));

/** Gates a checkout that adds a schema to a commit with only a README. */
function gate(command: string): { status: number | null; summary: string } {
  const cwd = folderWith({ "README.md": "" });
  const temp = folderWith({ "command.cjs": command, summary: "" });
  for (const args of ["init -q", "add .", "commit -qm Base"])
    execFileSync("git", ["-c", "user.name=test", "-c", "user.email=test@example.com", ...args.split(" ")], { cwd });
  writeFileSync(join(cwd, "schema.sql"), "");
  const env = {
    ...process.env,
    INPUT_BASE: "HEAD",
    HEDGEROW_BIN: join(temp, "command.cjs"),
    RUNNER_TEMP: temp,
    GITHUB_OUTPUT: join(temp, "output"),
    GITHUB_STEP_SUMMARY: join(temp, "summary"),
  };
  const { status } = spawnSync("bash", [SCRIPT], { cwd, env });
  return { status, summary: readFileSync(env.GITHUB_STEP_SUMMARY, "utf8") };
}

test("a repository's first schema is checked, and compared with nothing", () => {
  expect(gate('console.log("Proved"); process.exitCode = process.argv[2] === "check" ? 0 : 2;')).toEqual({
    status: 0,
    summary: expect.stringMatching(/^Proved\n.*nothing was compared/s),
  });
});

test("a check that can't start fails, with a summary", () => {
  expect(gate("process.exitCode = 2;")).toEqual({ status: 2, summary: expect.stringContaining("nothing was checked") });
});
