import { GRANTS } from "../content/lessons/grants";
import { NULL } from "../content/lessons/null";
import { WITH_CHECK } from "../content/lessons/with-check";
import { readShippedResults } from "../content/shipped-results";
import { mendedSchema } from "../lib/teach/learn/schema";
import { LEAKING, PASSING, sampleResult } from "../test/support/sample-results";
import { expect, test } from "./playground";

const MARKUP = "<img src=x onerror=alert(1)>";

test("a lesson is completed, and a reload keeps it", async ({ app, page }) => {
  const link = (name: string | RegExp) => page.getByRole("link", { name });
  const lesson = app.region("Lesson");
  const requirements = page.getByRole("list", { name: "Requirements" });

  await page.goto(new URL("learn/", app.url).href);
  await app.region("Truth table").getByRole("textbox").fill("not a");
  await expect(app.region("Truth table").getByRole("row").last()).toHaveText(/^NULLNULLdeniesallowsskips$/);
  await link("Start the first lesson").click();

  await expect(app.button("Run")).toBeEnabled();
  await app.button("0: the visitor owns none").click();
  await expect(app.region("Predict")).toContainText("Not so.");
  await app.button("Put in console").press("Enter");
  await expect(app.button("Run")).toBeFocused();
  await page.getByRole("combobox", { name: "Run as" }).selectOption("owner");
  await app.paste("Statements", "select body from notes;");
  await app.button("Run").click();
  await expect(page.getByRole("alert").filter({ hasText: "no break-in" })).toBeVisible();
  await expect(lesson).toContainText("1 of 3 steps done");
  await page.getByRole("combobox", { name: "Run as" }).selectOption("anon");
  await app.focus("Statements");
  await page.keyboard.press("ControlOrMeta+Enter");
  await expect(lesson).toContainText("2 of 3 steps done");
  await app.button("See the findings").click();
  await expect(app.results).toBeFocused();
  await expect(app.button("notes select: Vulnerable")).toBeVisible();

  await app.focus("Schema");
  await page.keyboard.press("ControlOrMeta+End");
  await page.keyboard.insertText(
    "alter table notes enable row level security; revoke all on notes from authenticated;",
  );
  await expect(
    requirements.getByRole("listitem").filter({ hasText: "Nobody is locked out" }).getByText("No", { exact: true }),
  ).toBeVisible();
  await page.keyboard.insertText(" grant all on notes to authenticated;");
  await expect(page.getByText("Lesson complete.")).toBeVisible();
  await expect(requirements.getByText("No", { exact: true })).toHaveCount(0);
  await app.view("Console");
  await expect(page.getByText("The database has changed since this answer.")).toBeVisible();
  expect(await app.violations()).toEqual([]);

  await app.withoutEngine();
  await page.reload();
  await expect(lesson).toContainText("3 of 3 steps done");
  await expect(app.region("Schema")).toContainText(/enable\srow\slevel\ssecurity/);
  // The playground keeps its workspace there.
  expect(await page.evaluate(() => indexedDB.databases())).toEqual([]);
  await link("Learn").click();
  await expect(link(/^RLS is off .* Done$/)).toBeVisible();
});

test("a leaderboard entry opens down to its exploit", async ({ app, page }) => {
  await page.setViewportSize({ width: 390, height: 800 });
  await page.emulateMedia({ colorScheme: "dark" });
  await page.goto(new URL("evals/", app.url).href);
  const entry = app.region("Entry");
  const shipped = readShippedResults();

  const undecided = { name: "nobody is locked out", passed: false, unknown: true, notes: MARKUP };
  const mine = sampleResult({ agent: MARKUP, scenario: "not-published" }, [LEAKING, undecided], [PASSING]);
  const chooser = page.waitForEvent("filechooser");
  await app.button("Add result files").click();
  await (await chooser).setFiles([
    { name: "mine.json", mimeType: "", buffer: Buffer.from(JSON.stringify(mine)) },
    { name: "bad.json", mimeType: "", buffer: Buffer.from(JSON.stringify({ ...mine, suite: undefined })) },
    ...[1, 2, 3, 4, 5].map((n) => ({ name: `other${n}.json`, mimeType: "", buffer: Buffer.from("{") })),
  ]);
  await expect(page.getByRole("alert").filter({ hasText: "bad.json was left out. suite is missing." })).toBeVisible();
  await app.button("Show more (2 left)").click();
  await expect(page.getByRole("alert").filter({ hasText: "was left out" })).toHaveCount(6);

  await page.reload();
  const row = page.getByRole("row").filter({ hasText: "Yours" });
  await expect(row).toContainText(shipped.length > 0 ? "Partial run" : "Not scored");
  await expect(row).not.toContainText("%");
  await app.button(MARKUP).click();
  await entry.getByRole("button", { name: /^Passed Private notes not-published/ }).click();
  await expect(app.region("Attempt 1").getByRole("listitem").last()).toHaveText(
    /^Unknown nobody is locked out.*<img src=x/,
  );
  await app.button("The exploit").click();
  await expect(entry.getByText("select * from notes;")).toBeVisible();
  await expect(page.locator("img")).toHaveCount(0);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);
  expect(await app.violations()).toEqual([]);
  await app.button("Remove").click();
  await expect(row).toHaveCount(0);
  await app.button("Undo").click();
  await expect(row).toContainText(MARKUP);

  const failed = shipped.find(({ checks }) => checks.some(({ exploit }) => exploit !== undefined));
  if (failed) {
    await app.button(failed.agent).click();
    await entry
      .getByRole("button")
      .filter({ has: page.getByText(failed.scenario, { exact: true }) })
      .click();
    await app.button("Copy a link").click();
    const link = await app.clipboard();
    await page.goto("about:blank");
    await page.goto(link);
    await expect(app.button("The exploit").first()).toBeInViewport();
    await entry.getByLabel("Scenarios to show").selectOption("Difficulty: Hard");
    const hard = shipped.filter((result) => result.agent === failed.agent && result.hard);
    await expect(entry.getByText("Hard", { exact: true })).toHaveCount(hard.length);
  }
});

test("on a phone, a lesson keeps its secret and says why a mend that discards rows is refused", async ({
  app,
  page,
}) => {
  await page.setViewportSize({ width: 390, height: 800 });
  const pane = (name: string) => page.getByRole("navigation", { name: "Panes" }).getByRole("button", { name }).click();
  const send = async () => {
    await expect(app.region("Console")).toContainText("Ready");
    await app.button("Run").click();
  };
  await page.goto(new URL("learn/null/", app.url).href);
  await app.button("Show me").first().click();
  await app.button("Put in console").first().click();
  await send();
  await expect(app.region("Answers to the owner")).toContainText("SELECT 1");
  await expect(page.getByText("no break-in")).toBeHidden();
  await page.getByRole("combobox", { name: "Run as" }).selectOption("alice");
  await app.paste("Statements", "select * from orders");
  await send();
  await expect(app.region("Why")).toContainText("???");
  await expect(app.region("Console")).not.toContainText("Hazel Close");

  await pane("Schema");
  await app.paste(
    "Schema",
    `${mendedSchema(NULL)}create function drop_guests() returns trigger language plpgsql as $$
begin if new.user_id is null then return null; end if; return new; end $$;
create trigger drop_guests before insert on orders for each row execute function drop_guests();`,
  );
  await pane("Console");
  await page.getByRole("combobox", { name: "Run as" }).selectOption("anon");
  await send();
  await expect(page.getByText(/judged on the schema as the lesson began.*Not mended yet: A trigger/)).toBeVisible();
});

for (const [lesson, table, use] of [
  [GRANTS, "accounts", "alice renames her account"],
  [WITH_CHECK, "reviews", "alice edits her review"],
] as const) {
  test(`a mend that discards edits to ${table} is refused, though Postgres answers UPDATE 1`, async ({ app, page }) => {
    const text = `${lesson.schema}create function discard() returns trigger language plpgsql as $$ begin return old; end $$;
create trigger discard before update on ${table} for each row execute function discard();`;
    const saved = {
      progress: { predicted: 0, hasBrokenIn: true, hasMended: false, breakInHints: 0, mendHints: 0 },
      edits: { files: [{ name: "schema.sql", text }], console: { sql: "", runAs: { kind: "anon" }, users: [] } },
    };
    // A learner who comes back on a phone loads no editor, and has only the mend checked.
    await page.setViewportSize({ width: 390, height: 800 });
    await page.addInitScript(
      ([id, parts]) => {
        for (const [part, value] of Object.entries(parts))
          localStorage.setItem(`hedgerow.learn.1.${id}.${part}`, JSON.stringify(value));
      },
      [lesson.id, saved] as const,
    );
    await page.goto(new URL(`learn/${lesson.id}/`, app.url).href);

    const requirements = page.getByRole("list", { name: "Requirements" }).getByRole("listitem");
    await expect(requirements.filter({ hasText: new RegExp(`^${use}`) })).toHaveText(/ No$/);
    await expect(page.getByText("Not mended yet")).toBeVisible();
    await expect(app.region("Lesson")).toContainText("2 of 3 steps done");
  });
}
