import { strToU8, zipSync } from "fflate";
import { expect, test } from "vitest";
import { readWorkspace, writeWorkspace } from "../../lib/features/share/workspace";
import { openProject } from "../../lib/schema/input/project";
import { hedgerow } from "../support/cli";
import { folderWith } from "../support/folder";

const KEY = "sb_secret_0123456789abcdefghij";
const PROJECT = {
  "supabase/migrations/1.sql": "create table notes (id int primary key); alter table notes enable row level security;",
  "src/admin.ts": `import { createClient } from "@supabase/supabase-js";\nexport const admin = createClient(url, "${KEY}");`,
  "src/broken.ts": `admin.from("notes").select(; "${KEY}"`,
  "src/admin.test.ts": "supabase",
  "node_modules/x/index.js": "supabase",
  "dist/index.js": "supabase",
};

test("a zip gives the app's own code, without its tests, packages and build output", () => {
  const bytes = zipSync(Object.fromEntries(Object.entries(PROJECT).map(([path, text]) => [path, strToU8(text)])));
  expect(openProject([{ path: "app.zip", bytes }])).toMatchObject({
    sources: [{ name: "src/admin.ts" }, { name: "src/broken.ts" }],
  });
});

test("the command line reads a folder's code, and never prints a key", async () => {
  const cwd = folderWith(PROJECT);
  const { stdout, stderr } = await hedgerow(["check", ".", "-v"], { cwd });
  expect(stdout).toContain("The service key is in code that runs in the browser");
  expect(stdout).toContain("src/admin.ts:2");
  expect(stdout).toContain("src/broken.ts:1");
  expect(stdout + stderr).not.toContain(KEY);
  expect((await hedgerow(["check", ".", "-v", "--no-app"], { cwd })).stdout).not.toContain("src/");
});

test("a link or a workspace file holds the app's code only if the user adds it", () => {
  const workspace = { files: [], sources: [{ name: "src/a.ts", text: "private()" }] };
  expect(writeWorkspace(workspace)).not.toContain("private");
  const opened = readWorkspace(writeWorkspace({ ...workspace, sharesSources: true }), "The file");
  expect(opened.sources).toEqual(workspace.sources);
  expect(writeWorkspace(opened)).not.toContain("private");
});
