import { mkdir, readdir, readFile, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setFlagsFromString } from "node:v8";
import { DATA_DIR_FILE } from "../lib/schema/database/assets";
import { WITHOUT_SUPABASE } from "../lib/schema/database/platform/supabase";
import { CATALOG_QUERY } from "../lib/schema/input/catalog-query";
import { SITE } from "../scripts/site/server";
import { expect, LEAKY_NOTES, NOTES, NOTES_INTENT, test, zipOf } from "./playground";

const MIGRATIONS = "app/supabase/migrations";

/** More files than a browser lists in one go. The leak is in the last, which sorts last only by number. */
const PROJECT: Record<string, string> = {
  [`${MIGRATIONS}/1_notes.sql`]: NOTES,
  ...Object.fromEntries(Array.from({ length: 208 }, (_, n) => [`${MIGRATIONS}/${n + 2}_idle.sql`, `-- step ${n}\n`])),
  [`${MIGRATIONS}/1000_open.sql`]: '\ncreate policy "for support" on notes for select using (true);\n',
  "app/supabase/tests/notes.sql": "drop table notes;",
  "app/supabase/functions/send-mail/index.ts": "",
  "app/node_modules/other/schema.sql": "drop table notes;",
  "app/hedgerow.intent": NOTES_INTENT,
};

test("a dropped folder of hundreds of migrations is checked, and can be browsed", async ({ tab: app }, testInfo) => {
  for (const [path, text] of Object.entries(PROJECT)) {
    await mkdir(dirname(testInfo.outputPath(path)), { recursive: true });
    await writeFile(testInfo.outputPath(path), text);
  }
  const browser = await app.page.context().newCDPSession(app.page);
  const data = { items: [], files: [join(testInfo.outputDir, "app")], dragOperationsMask: 1 };
  const drag = (type: "dragEnter" | "dragOver" | "drop") =>
    browser.send("Input.dispatchDragEvent", { type, x: 300, y: 300, data });
  await drag("dragEnter");
  await drag("dragOver");
  await expect(app.page.getByText("Drop a folder, a zip or SQL files")).toBeVisible();
  await drag("drop");

  await expect(app.button("notes select: Vulnerable")).toBeVisible();
  const account = app.region("What was checked");
  await expect(account).toContainText("210 files of SQL");
  await expect(account).toContainText("tests/notes.sql");
  await expect(account).toContainText("send-mail");

  await app.button("1000_open.sql:2").click();
  await expect(app.region("Schema")).toContainText("210 of 210");
  await expect.poll(() => app.linesWith("Schema", ".marked-line")).toEqual([2]);

  await app.button("Files: 1000_open.sql").click();
  await app.page.getByRole("searchbox", { name: "Find files by name or text" }).fill("create table");
  await app.button("1_notes.sql").click();
  await expect(app.text("Schema")).toContainText("create table notes");

  await app.button("1000_open.sql:2").click();
  await app.choose("Files: 1000_open.sql", "Remove this file");
  await expect(app.heading("Nothing leaks")).toBeVisible();
  await app.button("Undo").click();
  await expect(app.button("notes select: Vulnerable")).toBeVisible();
});

test("a zip, files and an intent can be picked, and what can't be used loses nothing", async ({ tab: app }) => {
  const zip = zipOf(PROJECT);
  await app.pickFiles({ "app.zip": zip });
  await expect(app.button("notes select: Vulnerable")).toBeVisible();

  await app.pickFiles({ "ours.intent": `${NOTES_INTENT}select = public\n` });
  await expect(app.button("notes select: Isolated")).toBeVisible();

  await app.pickFiles({ "cut.zip": zip.slice(0, 300) });
  await expect(app.page.getByRole("alert").filter({ hasText: "Nothing was opened" })).toContainText("cut.zip");
  await expect(app.region("Schema")).toContainText("1 of 210");

  await app.pickFiles({ "windows.sql": Buffer.from(`\ufeff${LEAKY_NOTES.replaceAll("\n", "\r\n")}`, "utf16le") });
  await expect(app.button("notes delete: Vulnerable")).toBeVisible();
});

test("the guide gives the catalog query, and checks what is pasted back", async ({ tab: app }) => {
  await app.button("Check my app").click();
  await app.button("Copy the query").click();
  expect(await app.clipboard()).toBe(CATALOG_QUERY);

  setFlagsFromString("--liftoff-only"); // optimising Postgres would take longer than this one query
  const { PGlite } = await import("@electric-sql/pglite");
  // The site's data directory spares a run of initdb.
  const [version] = await readdir(join(SITE, "engine"));
  const dataDir = await readFile(join(SITE, "engine", version, DATA_DIR_FILE));
  const database = await PGlite.create({ loadDataDir: new Blob([dataDir]) });
  await database.exec(WITHOUT_SUPABASE);
  await database.exec(`create role app_user; create table notes (id int primary key, user_id uuid, email text);
    grant select on notes to app_user; alter table notes enable row level security, force row level security;
    create policy own on notes using (user_id = current_setting('app.user_id', true)::uuid or user_id is null)`);
  const { rows } = await database.query(CATALOG_QUERY);
  await database.close();

  await app.dialog.getByRole("textbox").fill(JSON.stringify(rows, null, 2));
  await app.button("Check my schema").click();
  await expect(app.button("notes select: Vulnerable")).toBeVisible();
  await expect(app.button("notes delete: Isolated")).toBeVisible();
});

test("SQL pasted over a fixed example is checked alone, and is not lost to the next", async ({ tab: app }) => {
  await app.chooseExample("Trip planner");
  await app.settled();
  await app.button("Prove a fix").click();
  await app.button("Apply").click();
  await app.paste("Schema", NOTES);
  await expect(app.status).toContainText("Checked 1 table");
  await expect(app.heading("Nothing leaks")).toBeVisible();

  await app.chooseExample("Help desk");
  await app.button("Keep my work").click();
  await expect(app.text("Schema")).toContainText("create table notes");
  await app.chooseExample("Help desk");
  await app.button("Replace").click();
  await expect(app.text("Schema")).toContainText("tickets");
  await app.button("Undo").click();
  await expect(app.text("Schema")).toContainText("create table notes");
});

test("typing goes to the file that was chosen, wherever the pointer rests", async ({ tab: app }) => {
  const open = 'create policy "for support" on notes for select using (true);';
  await app.pickFiles({ "1_notes.sql": NOTES, "2_open.sql": open, "hedgerow.intent": NOTES_INTENT });
  await expect(app.button("notes select: Vulnerable")).toBeVisible();
  await app.settled();
  await app.focus("Schema");
  await app.button(/notes select 2_open\.sql:1$/).hover();
  await expect(app.region("Intent").locator(".lit-line").first()).toBeVisible();
  await app.page.keyboard.insertText("-- mine");
  await expect(app.text("Schema")).toContainText(/create.table.notes.*--.mine/);
  await app.button("Next file").click();
  await expect(app.text("Schema")).toHaveText(open);
});
