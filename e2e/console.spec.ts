import { readExamples } from "../content/examples";
import { expect, LEAKY_NOTES, NOTES, NOTES_INTENT, type PlaygroundPage, test } from "./playground";

const [opening] = readExamples();

async function ready(app: PlaygroundPage) {
  await expect(app.region("Console")).toContainText("Ready, on a scratch database");
}

async function run(app: PlaygroundPage, sql: string) {
  await app.paste("Statements", sql);
  await ready(app);
  await app.page.keyboard.press("ControlOrMeta+Enter");
}

test("sample rows are read and written as each caller, with the reasons", async ({ tab: app }) => {
  const answers = app.page.getByRole("region", { name: /^Answers to/ });
  const runAs = app.page.getByRole("combobox", { name: "Run as" });
  await app.write(`${NOTES}create table inbox (body text); alter table inbox enable row level security;
create policy "anyone writes" on inbox for insert with check (true);`);
  await app.settled();
  await app.view("Console");
  await run(app, "insert into notes values (gen_random_uuid(), auth.uid())");
  await expect(answers).toContainText("The user has no account in the scratch database");
  await app.button("Sample rows").click();
  await expect(app.region("Console")).toContainText("for alice and bob");

  await run(app, "select * from notes");
  await expect(answers.getByRole("table", { name: "Result" })).toContainText("alice");
  await expect(answers.getByRole("table", { name: "Result" })).not.toContainText("bob");
  await expect(app.region("Why")).toContainText("hidden from alice");
  await expect(app.region("Why").locator("mark")).toHaveText("user_id = auth.uid() FALSE");
  await expect(app.region("Why")).toContainText(/user_id is bob.*auth\.uid\(\) is alice/);
  expect(await app.violationsInBothThemes()).toEqual([]);

  await run(app, "insert into inbox values ('hello') returning *");
  await expect(answers).toContainText("violates row-level security policy");
  await expect(app.region("Why")).toContainText(/may be stored, but.*RETURNING/);

  await app.button("Claims").click();
  const claims = app.dialog.getByRole("textbox", { name: /Claims/ });
  await claims.fill("{");
  await expect(app.dialog).toContainText("not valid JSON");
  await claims.fill("{}");
  await app.dialog.getByRole("textbox", { name: "Name" }).fill("carol");
  await app.button("Save as a new user").click();
  await run(app, "update notes set body = 'x'");
  await expect(answers).toContainText("UPDATE 0");
  await expect(app.region("Why").locator("mark")).toHaveText("user_id = auth.uid() NULL");

  await app.button("Side by side").click();
  await app.page.getByRole("combobox", { name: "Caller on the left" }).selectOption("bob");
  await app.page.getByRole("combobox", { name: "Caller on the right" }).selectOption("anon (not signed in)");
  await expect(app.region("On the left").getByRole("table", { name: "Result" })).toContainText("bob");
  await expect(app.region("On the right")).toContainText("No rows");
  await app.button("Run SQL").click();

  await runAs.selectOption("the owner (no RLS)");
  await run(app, "alter table notes disable row level security; drop table inbox");
  await expect(answers).toContainText("DROP TABLE");
  await app.button("Check").click();
  await app.view("Findings");
  await app.settled();
  await expect(app.button("notes select: Isolated")).toBeVisible();

  await app.view("Console");
  await app.button("Reset").click();
  await run(app, "select * from inbox");
  await expect(answers).toContainText("SELECT 0");
});

test("a finding opens in the console, where its fix refuses the same attack", async ({ tab: app }) => {
  const answers = app.region("Answers to attacker");
  await app.chooseExample(opening.title);
  await app.settled();
  await app.button("bookings select: Vulnerable").click();
  await app.button("Open in console").click();
  await ready(app);
  await app.button("Run").click();
  await expect(answers).toContainText("SELECT 1");
  await expect(app.region("Why")).toContainText("Companions see bookings");

  await app.view("Findings");
  await app.button("Prove a fix").click();
  await app.button("Apply").click();
  await app.settled();
  await app.view("Console");
  await ready(app);
  await app.button("Run").click();
  await expect(answers).toContainText("SELECT 0");

  await run(app, "do $$ begin loop end loop; end $$");
  await app.button("Stop the console").click();
  await run(app, "reset role; select count(*) as kept from bookings");
  await expect(answers.getByRole("table", { name: "Result" })).toHaveText("kept1");
});

test("rows and SQL outlive a typo in the schema, a rebuild and a finding", async ({ tab: app }) => {
  const schema = `${LEAKY_NOTES}create table teams (id uuid primary key default gen_random_uuid());
create table tasks (team uuid references teams);`;
  const result = app.page.getByRole("table", { name: "Result" });
  await app.write(schema, NOTES_INTENT);
  await app.settled();
  await app.view("Console");
  await run(app, "insert into teams default values returning id");
  const id = await result.locator("td [title]").getAttribute("title");
  await run(app, `insert into tasks values ('${id}')`);
  await expect(app.region("Console")).toContainText("INSERT 0 1");
  await app.paste("Statements", "select count(*) as kept from tasks");

  await app.paste("Schema", schema.replace("table tasks", "table taks"));
  await expect(app.region("Console")).toContainText("don't fit the schema");
  await app.paste("Schema", schema);
  await expect(app.region("Console")).not.toContainText("don't fit the schema");

  await app.view("Findings");
  await app.button("notes select: Vulnerable").click();
  await app.button("Open in console").click();
  await expect(app.text("Statements")).toContainText("notes");
  await app.button("My earlier rows and SQL").click();
  await ready(app);
  await app.button("Run").click();
  await expect(result).toHaveText("kept1");
});

test("the next workspace's console keeps the worker, and nothing of the last database", async ({ tab: app }) => {
  const openConsole = async () => {
    await app.write("create table marks (id int);");
    await app.view("Console");
  };
  await openConsole();
  await run(app, "begin; insert into marks values (1)");
  await expect(app.region("Console")).toContainText("A transaction is open");
  const workers = app.page.workers();

  await app.empty();
  await openConsole();
  await run(app, "select count(*) as kept from marks");
  await expect(app.page.getByRole("table", { name: "Result" })).toHaveText("kept0");
  expect(workers.filter((worker) => !app.page.workers().includes(worker))).toEqual([]);
});
