import { readExamples } from "../content/examples";
import { expect, NOTES, NOTES_INTENT, test } from "./playground";

const [opening] = readExamples();

test.describe("before any script has run", () => {
  test.use({ javaScriptEnabled: false });

  test("the page shows the example with its verdicts", async ({ app, page }) => {
    await page.goto(app.url.href);
    await expect(app.region("About Hedgerow")).toContainText(/Hedgerow proves.*Check my app.*Example.*Trip planner/);
    await expect(app.heading(/^2 problems let people/)).toBeVisible();
    await expect(app.button(/^bookings, Any user Some rows read \(Open\)/)).toBeVisible();
  });

  test("the page names its icon", async ({ app, page }) => {
    await page.goto(app.url.href);
    await expect(page.locator("link[rel=icon]")).toHaveAttribute("href", new RegExp(`^${app.url.pathname}icon\\.svg`));
    expect(await (await page.request.get(`${app.url}icon.svg`)).text()).toContain("<svg");
  });
});

test("a finding shows its attack, and leads to its policy and its rule", async ({ tab: app }) => {
  await app.chooseExample(opening.title);
  await app.settled();
  await expect.poll(() => app.linesWith("Schema", ".marked-line")).toEqual(expect.arrayContaining([17, 20]));

  await app.button(/bookings select schema\.sql:17$/).hover();
  await expect.poll(() => app.linesWith("Schema", ".lit-line")).toEqual([17, 18, 19, 20]);
  await expect.poll(() => app.linesWith("Intent", ".lit-line")).toContain(4);

  await app.button("bookings select: Vulnerable").click();
  await expect(app.page.locator(".lit-line")).toHaveCount(0);
  const cell = app.region("Chosen cell");
  await expect(cell).toContainText("Declared in the intent");
  await expect(cell).toContainText("Companions see bookings");
  await expect(cell.getByRole("table", { name: "bookings" })).toContainText("target");
  await expect(cell.getByRole("figure", { name: "The steps in a picture" })).toContainText(
    /attacker.*1 reads.*bookings.*door_code.*via trips.*victim/,
  );

  await expect(cell).toContainText("SELECT 1");

  await app.button("Copy the reproduction").click();
  expect(await app.clipboard()).toMatch(/begin;.*rollback;/is);
  await app.button("Copy the supabase-js call").click();
  expect(await app.clipboard()).toMatch(/\.from\(.bookings.\)\s*\.select/);

  await app.button("schema.sql:17").click();
  await app.page.keyboard.press("ControlOrMeta+C");
  expect(await app.clipboard()).toMatch(/^create policy "Companions see bookings".*auth\.uid\(\)\)\);?$/s);

  await app.button("trips").click();
  await expect(app.region("Chosen table")).toContainText(
    "Signed-in users can read rows where organiser_id is their user id.",
  );
});

test("mending the policies gives a proof that can be inspected", async ({ tab: app }) => {
  const mended = opening.schema
    .replace("c.trip_id = trip_id", "c.trip_id = bookings.trip_id")
    .replace("user_id is not null", "user_id = auth.uid()");
  await app.write(mended, opening.intent);
  await expect(app.heading("Nothing leaks")).toBeVisible();

  await app.button("bookings select: Isolated").click();
  await expect(app.region("Chosen cell")).toContainText("Routes closed");
  await expect(app.region("Chosen cell")).toContainText("service key");
  await app.button("Show SMT-LIB").click();
  expect(await app.download(() => app.button("Download").click())).toContain("(check-sat)");
});

test("an escalation is one problem, told in numbered steps", async ({ tab: app }) => {
  await app.chooseExample("Team wiki");
  const problems = app.region("Problems");
  await expect(problems.locator("[data-cause]")).toHaveCount(1);
  await problems.getByRole("combobox").waitFor();

  await app.button("pages select: Vulnerable").click();
  await expect(app.page.getByRole("figure", { name: "The steps in a picture" })).toContainText(
    /1 adds.*team_members.*2 reads.*pages/,
  );
  await expect(app.button("Copy step 2")).toBeVisible();
});

test("lock-outs and notices are listed apart from leaks", async ({ tab: app }) => {
  const helper = "create function greet() returns text language sql security definer as $$ select 'hi' $$;";
  await app.write(NOTES.replace("for all", "for select") + helper, NOTES_INTENT);
  await expect(app.region("Notices")).toContainText("greet");
  await app
    .region("Lock-outs")
    .getByRole("button", { name: /notes insert/ })
    .click();
  await expect(app.region("Lock-outs").getByRole("figure", { name: "The steps in a picture" })).toContainText(
    "refused",
  );
  await expect(app.region("Problems")).toBeHidden();
});

test("one click answers a question in the intent, and can be undone", async ({ tab: app }) => {
  await app.chooseExample("Recipe box");
  await app.paste("Intent", "# Our rules\n");
  await app.settled();
  await app.button("Yes, that's meant").click();
  await expect(app.button("meal_plans select: Isolated")).toBeVisible();
  await expect(app.region("Questions")).toBeHidden();
  expect(await app.download(() => app.choose("Export", "Intent file"))).toMatch(/^# Our rules\n.*\[@answers\]/s);

  await app.button("Undo").click();
  await expect(app.text("Intent")).toHaveText("# Our rules");
  await app.button("No, it isn't").click();
  await expect(app.button("meal_plans select: Vulnerable")).toBeVisible();
});

test("the options reach the engine", async ({ tab: app }) => {
  await app.write("create table notes (id int primary key, user_id uuid references auth.users);", NOTES_INTENT);
  await expect(app.button("notes select: Vulnerable")).toBeVisible();

  await app.button("Options").click();
  await app.page.getByRole("checkbox", { name: "Default grants" }).uncheck();
  await expect(app.button("notes select: Isolated")).toBeVisible();
  await app.page.getByRole("radio", { name: "Plain Postgres" }).check();
  await expect(app.region("Errors and warnings")).toContainText('schema "auth" does not exist');
});

test("a long grid shows the worst first, and can be searched and filtered", async ({ tab: app }) => {
  const tables = Array.from({ length: 45 }, (_, n) => `create table log_${n} (id int);`);
  const revoke = "revoke all on all tables in schema public from anon, authenticated;";
  await app.write([...tables, revoke, NOTES, "alter table notes disable row level security;"].join("\n"));
  await expect(app.status).toContainText("Checked 46 tables");
  const names = app.region("Verdicts").getByRole("rowheader");
  await expect(names.first()).toHaveText("notes");
  await expect(names).toHaveCount(40);
  await names.last().scrollIntoViewIfNeeded();
  await names.last().hover();
  await app.page.mouse.wheel(0, 200);
  await expect(names).toHaveCount(46);

  await app.page.getByRole("searchbox", { name: "Find a table" }).fill("LOG_44");
  await expect(names).toHaveText(["log_44"]);
  await expect(app.heading(/^Problems \(0 of \d\)$/)).toBeVisible();
  await app.page.getByRole("searchbox", { name: "Find a table" }).clear();
  await app.page.getByRole("combobox", { name: "Show tables" }).selectOption("Vulnerable");
  await expect(names).toHaveText(["notes"]);
});
