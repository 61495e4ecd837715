import { readExamples } from "../content/examples";
import { expect, LEAKY_NOTES, NOTES, test } from "./playground";

const [opening] = readExamples();

test("a finding leads to a previewed fix, the fix to a proof, and undo back to the leak", async ({ tab: app }) => {
  await app.chooseExample(opening.title);
  await app.settled();
  await app.button("bookings select: Vulnerable").click();
  await app.button("Prove a fix").click();
  await expect(app.dialog).toContainText("Proved");
  await expect(app.dialog.getByRole("deletion").first()).toBeVisible();
  await expect(app.dialog.getByRole("insertion").first()).toBeVisible();
  await expect(app.dialog).toContainText(/Sent again.*from public\.bookings/);
  expect(await app.violationsInBothThemes()).toEqual([]);

  await app.button("Copy as a prompt").click();
  expect(await app.clipboard()).toMatch(/has a problem.*It has been verified.*```sql/s);

  await app.button("Apply").click();
  await expect(app.button("bookings select: Isolated")).toBeVisible();
  await expect(app.region("Chosen cell")).toContainText("Routes closed");
  await expect(app.page.getByRole("status").filter({ hasText: "Applied the fix" })).toContainText("Sent again");
  await expect(app.region("Schema")).toContainText("1 of 2");

  await app.button("Undo").click();
  await expect(app.button("bookings select: Vulnerable")).toBeVisible();
});

test("other ways to fix a problem are ranked, each with what it gives up", async ({ tab: app }) => {
  await app.chooseExample("Image credits");
  await app.settled();
  await app.button("Prove a fix").click();
  await app.button("Other ways").click();
  const ways = app.dialog.getByRole("radio");
  await expect(ways.first()).toBeChecked();
  await ways.last().check();
  await app.button("Apply").click();
  await expect(app.button("accounts update: Isolated")).toBeVisible();
});

test("fix all gives one migration, after which nothing leaks", async ({ tab: app }) => {
  await app.chooseExample(opening.title);
  await app.settled();
  await app.button("Fix all").click();
  const migration = await app.download(() => app.button("Download the migration").click());
  await expect(app.dialog).toContainText("fixes 2 of 2 problems");
  await app.dialog.getByRole("button", { name: /^Fixed .*bookings/ }).click();
  await expect(app.dialog).toContainText("The SQL and the proof");
  await expect(app.dialog.locator("pre")).toHaveCount(0);
  await app.button("Close").click();

  // The proof is not run again, so the migration is there at once.
  await app.button("Fix all").click();
  expect(await app.button("Download the migration").count()).toBe(1);
  await app.button("Close").click();
  await app.paste("Schema", opening.schema + migration);
  await expect(app.heading("Nothing leaks")).toBeVisible();
});

test("the editor is compared with a pinned baseline", async ({ tab: app }) => {
  await app.write(NOTES);
  await app.view("Compare");
  await app.button("Pin this schema").click();
  await expect(app.heading("Nothing to compare yet")).toBeVisible();

  await app.paste("Schema", NOTES.replace("auth.uid()", "(select auth.uid())"));
  await expect(app.heading("Access is the same")).toBeVisible();

  await app.paste(
    "Schema",
    `${NOTES}revoke update on notes from authenticated; grant update (body) on notes to authenticated;`,
  );
  await expect(app.region("Lost")).toContainText("the columns id and user_id of notes");

  await app.paste("Schema", LEAKY_NOTES);
  await expect(app.heading("Access widens")).toBeVisible();
  await app
    .region("Gained")
    .getByRole("button", { name: /notes select/ })
    .click();
  await expect(app.region("Gained")).toContainText(/SELECT 1.*The baseline/);
  expect(await app.violationsInBothThemes()).toEqual([]);

  // A newer copy is compared with the pinned schema, and not with the text that it replaces.
  await app.pickFiles({ "schema.sql": `${LEAKY_NOTES}-- newer` });
  await expect(app.page.getByText("Opened a newer copy")).toBeVisible();
  await app.view("Compare");
  await app.button("Go back").click();
  await expect(app.text("Schema")).toContainText("user_id = auth.uid()");
});
