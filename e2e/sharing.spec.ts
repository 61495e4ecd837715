import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { linkTo, MAX_EXPANDED_BYTES } from "../lib/features/share/link";
import { expect, LEAKY_NOTES, NOTES, NOTES_INTENT, PlaygroundPage, test, workspaceOf } from "./playground";

const fixture = (name: string) => readFileSync(`lib/features/share/fixtures/${name}`, "utf8").trim();

/** A headless browser has no print dialog, so this does what one would. */
async function print(app: PlaygroundPage) {
  await app.page.evaluate(() => {
    window.print = () => dispatchEvent(new Event("beforeprint"));
  });
  await app.choose("Export", "Print");
  await app.page.emulateMedia({ media: "print" });
  return app.page.getByRole("article", { name: "Printed report" });
}

test("a link opens on its finding, and neither it nor a crash costs the reader their work", async ({ tab, app }) => {
  await tab.chooseExample("Trip planner");
  await tab.settled();
  await tab.button(/companions delete schema\.sql:32$/).click();
  await tab.button("Share").click();
  await expect(tab.dialog).toContainText("The link contains your schema");
  await tab.button("Copy the link").click();
  const link = await tab.clipboard();
  await tab.page.keyboard.press("Escape");

  const { page } = app;
  await app.preferEditors();
  await page.goto(app.url.href);
  await app.write(NOTES, "");
  await app.follow(link);
  await expect(app.region("Problems").getByRole("button", { expanded: true })).toContainText("companions delete");
  await expect(app.region("Problems").getByRole("figure", { name: "The steps in a picture" })).toBeInViewport();
  await app.paste("Intent", "# changed by the reader");
  await app.settled();

  const crashed = page.waitForEvent("crash");
  (await page.context().newCDPSession(page)).send("Page.crash").catch(() => {});
  await crashed;
  const again = new PlaygroundPage(await page.context().newPage(), app.url);
  await again.withoutEngine();
  await again.page.goto(link);
  await expect(again.text("Intent")).toHaveText("# changed by the reader");
  await again.follow(workspaceOf(LEAKY_NOTES));
  await expect(again.text("Schema")).toContainText("create table notes");
  await again.paste("Intent", "# another link");
  await again.follow(link);
  await expect(again.text("Intent")).toHaveText("# changed by the reader");
  await expect(again.page.getByText("A shared link, with changes that you made.")).toBeVisible();
  await again.button("Revert").click();
  await expect(again.text("Intent")).toContainText("[bookings]");
  await again.button("Undo").click();
  await expect(again.text("Intent")).toHaveText("# changed by the reader");
  await again.button("Back to my work").click();
  await expect(again.text("Schema")).toContainText("create table notes");
  expect(again.page.url()).toBe(app.url.href);
  await again.page.reload();
  await expect(again.text("Schema")).toContainText("create table notes");
});

test("a link and a workspace file of format 1 still open", async ({ tab: app }) => {
  await app.follow(fixture("format-1.link.txt"));
  await expect(app.button("notes select: Vulnerable")).toBeVisible();
  await app.button("Back to my work").click();
  await expect(app.heading("Not run")).toBeVisible();

  await app.pickFiles({ "old.hedgerow.json": fixture("format-1.hedgerow.json") });
  await expect(app.button("notes select: Vulnerable")).toBeVisible();
  await app.button("Share").click();
  const saved = JSON.parse(await app.download(() => app.button("Save a workspace file").click()));
  const { files, intent, console } = JSON.parse(fixture("format-1.hedgerow.json"));
  expect(saved).toMatchObject({ files, intent, console });
  await app.button("Close").click();
});

test("a damaged, an oversized and a newer link each say so, over the reader's own work", async ({ tab: app }) => {
  await app.write(NOTES);
  const link = linkTo(app.url.href, workspaceOf(LEAKY_NOTES));
  for (const [bad, message] of [
    [link.slice(0, -20), "This link is damaged"],
    [linkTo(app.url.href, workspaceOf(" ".repeat(MAX_EXPANDED_BYTES))), "holds more than a link may"],
    [link.replace("#v1=", "#v2="), "is in format 2"],
  ]) {
    await app.follow(bad);
    await expect(app.page.getByRole("alert").filter({ hasText: message })).toBeVisible();
    await expect(app.text("Schema")).toContainText("auth.uid()");
  }
});

test("a key holds the link back, and a link too long for chat offers the finding alone", async ({ tab: app }) => {
  const noise = Array.from({ length: 120 }, (_, n) => createHash("sha256").update(`${n}`).digest("hex")).join("\n");
  const key = `sb_secret_${"x".repeat(24)}`;
  await app.write(`${LEAKY_NOTES}create table jobs (key text default '${key}');\n/* ${noise} */`, NOTES_INTENT);
  await app.settled();
  await app.button("notes select: Vulnerable").click();
  await app.button("Share this finding").click();
  await expect(app.dialog.getByRole("alert")).toContainText(/Supabase key.*schema\.sql:4/s);
  await expect(app.button("Copy the link")).toBeHidden();
  await app.button("Share it anyway").click();
  await expect(app.dialog).toContainText("too long for most chat tools");

  await app.button("Make a short link").click();
  await app.button("Copy the short link").click();
  const link = await app.clipboard();
  expect(link.length).toBeLessThan(1000);
  await app.follow(link);
  await expect(app.status).toContainText("Checked 1 table");
  await expect(app.text("Schema")).not.toContainText("jobs");
  await expect(app.region("Problems").locator("[data-selected]")).toContainText("notes select");
});

test("every export and the printed page hold every finding", async ({ tab: app }) => {
  const second = 'create policy "second" on notes for delete to authenticated using (true);';
  const first = 'create policy "first" on notes for select to authenticated using (true);';
  const wide = Array.from({ length: 24 }, (_, n) => `wide_${n} text not null`).join(", ");
  await app.write(`${NOTES.replace("body text", wide)}${first}\n${second}`, NOTES_INTENT);
  await expect(app.button("notes delete: Vulnerable")).toBeVisible();
  await app.settled();
  const exported = (format: string) => app.download(() => app.choose("Export", format));
  expect(JSON.parse(await exported("JSON")).counts.vulnerable).toBe(2);
  expect(JSON.stringify(JSON.parse(await exported("SARIF")).runs[0].results)).toContain('"startLine":4');
  for (const format of ["Markdown", "HTML"]) {
    const text = await exported(format);
    for (const line of [4, 5]) expect(text).toContain(`schema.sql:${line}`);
  }

  const printed = await print(app);
  for (const sent of [/^select .* from public\.notes/, /^delete from public\.notes/])
    await expect(printed.getByText(sent)).toBeVisible();
  // A wide row wraps between its values, and none of them is squeezed onto several lines.
  expect(
    (await printed.getByText("wide_23", { exact: true }).first().locator("..").boundingBox())?.height,
  ).toBeLessThan(24);
  await expect(printed.getByRole("heading", { name: "Who can do what" })).toBeVisible();
  await expect(app.region("Schema")).toBeHidden();
  await app.page.evaluate(() => dispatchEvent(new Event("afterprint")));
});

test("Markdown and the printed page hold 60 problems, beyond the size of a comment", async ({ tab: app }) => {
  const tables = Array.from({ length: 60 }, (_, n) => `t${n}`);
  const schema = tables.map(
    (table) => `create table ${table} (user_id uuid not null); alter table ${table} enable row level security;
create policy open on ${table} for select using (true);`,
  );
  const intent = tables.map((table) => `[${table}]\ntenant = user_id\nall = nobody\nselect = owner`);
  await app.write(schema.join("\n"), intent.join("\n"));
  await expect(app.status).toContainText("Checked 60 tables");
  const attacked = (text: string) => new Set(text.match(/(?<=select user_id from public\.)t\d+/g));

  const markdown = await app.download(() => app.choose("Export", "Markdown"));
  expect(markdown.length).toBeGreaterThan(60_000);
  expect(attacked(markdown)).toEqual(new Set(tables));

  const printed = await print(app);
  expect(attacked((await printed.locator("pre:visible").allTextContents()).join("\n"))).toEqual(new Set(tables));
  await app.page.evaluate(() => dispatchEvent(new Event("afterprint")));
});
