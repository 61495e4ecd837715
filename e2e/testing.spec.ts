import { expect, LEAKY_NOTES, NOTES, NOTES_INTENT, test } from "./playground";

test("tests are run, a failure opens in the console, and earlier runs are kept", async ({ tab: app }) => {
  const tests = app.region("Tests");
  await app.write(LEAKY_NOTES, NOTES_INTENT);
  await app.settled();
  await app.view("Tests");
  await tests.getByLabel("Table").selectOption("notes");
  await tests.getByLabel("Level").selectOption("basic");
  await app.button("Run tests").click();
  await expect(app.heading("2 passed, 2 failed, of 4 tests")).toBeVisible();
  expect(await app.violations()).toEqual([]);
  expect(await app.download(() => app.button("Download pgTAP").click())).toContain("select plan(4);");

  await app.button("Open in console").click();
  await app.button("Run").click();
  await expect(app.region("Answers to caller")).toContainText("SELECT 1");

  await app.view("Tests");
  await app.paste("Schema", NOTES);
  await expect(app.heading(/^Out of date: 2 passed/)).toBeVisible();
  await app.button("Run this suite again").click();
  await expect(tests).toContainText("Since the run before: 2 now passing.");
  await app
    .region("Runs")
    .getByRole("button", { name: /2 failed/ })
    .click();
  await expect(app.heading("Out of date: 2 passed, 2 failed, of 4 tests")).toBeVisible();

  await app.button("Ask a model").click();
  await app.button("Copy the prompt").click();
  expect(await app.clipboard()).toContain("create table public.notes");
  const reply = [{ description: "Anyone may add", method: "POST", path: "/missing", body: {}, expectedStatus: 201 }];
  await app.dialog.getByLabel("The model's reply").fill(JSON.stringify(reply));
  await app.button("Run with these cases").click();
  await expect(app.button(/TODO Anyone may add \(from a model\)/)).toBeVisible();

  await app.paste("Schema", "create table others (id int);");
  await expect(app.region("Runs")).toBeHidden();
  await app.paste("Schema", NOTES);
  await expect(app.heading("Runs (3)")).toBeVisible();
});
