/** The package as users get it: installed by npm outside the checkout, from a tarball and from a git URL. */

import { execFile } from "node:child_process";
import { cpSync, existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { folderWith } from "./support/folder";
import { ROOT } from "./support/installed-package";
import { IS_FULL_SWEEP } from "./support/sweep";

// The npm that runs the tests passes on where its own project is.
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(package|lifecycle|config_local_prefix)/.test(name)),
);
const run = async (cwd, program, ...args) =>
  (await promisify(execFile)(program, args, { cwd, env, maxBuffer: 1e8 })).stdout;

const PROGRAM = `import { createAnalyzer } from "hedgerow";
const analyzer = await createAnalyzer();
const { failed, total } = await analyzer.runTests({ files: [{ name: "a.sql", text: process.argv[2] }], coverage: "basic" });
console.log(failed, total);`;
const LEAK = "create table notes (id int primary key, user_id uuid not null references auth.users);";

async function installFrom(source) {
  const project = folderWith({ "package.json": "{}", "schema.sql": LEAK, "main.mjs": PROGRAM });
  await run(project, "npm", "install", "--prefer-offline", "--no-audit", "--no-fund", source);
  const modules = join(project, "node_modules");
  expect(["next", "react", "esbuild", "typescript"].filter((name) => existsSync(join(modules, name)))).toEqual([]);
  expect(readdirSync(join(modules, "hedgerow")).sort()).toEqual(["LICENSE", "README.md", "dist", "package.json"]);
  expect(existsSync(join(modules, "hedgerow/dist/types/cli/index.d.ts"))).toBe(true);
  const report = await run(project, join(modules, ".bin/hedgerow"), "check", "schema.sql", "--json", "--fail-on=never");
  expect(JSON.parse(report).counts.vulnerable).toBe(4);
  return project;
}

test("from npm pack", async () => {
  const folder = folderWith({});
  const name = (await run(ROOT, "npm", "pack", "--silent", `--pack-destination=${folder}`)).trim();
  const project = await installFrom(join(folder, name));
  expect(await run(project, process.execPath, "main.mjs", LEAK)).toBe("2 4\n");
});

test.runIf(IS_FULL_SWEEP)("from a git URL", { timeout: 900_000 }, async () => {
  const repository = folderWith({});
  const files = (await run(ROOT, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")).split("\0");
  for (const file of files.filter((name) => name !== "" && existsSync(join(ROOT, name))))
    cpSync(join(ROOT, file), join(repository, file));
  await run(repository, "git", "init", "-q");
  await run(repository, "git", "add", ".");
  await run(repository, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-qm", "All");
  await installFrom(`git+file://${repository}`);
});
