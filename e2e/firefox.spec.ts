import { firefox } from "@playwright/test";
import which from "which";
import { expect, Playground, SHOP, test, zipOf } from "./playground";

const executablePath = which.sync(process.env.FIREFOX_PATH || "firefox-esr", { nothrow: true });

test("the main job works in Firefox", async ({ siteUrl }) => {
  test.skip(executablePath === null && !process.env.CI, "firefox-esr was not found.");
  // This channel drives a stock Firefox, over WebDriver BiDi.
  const browser = await firefox.launch({
    channel: "moz-firefox",
    executablePath: executablePath ?? "firefox-esr",
    args: [],
  });
  try {
    const context = await browser.newContext({ permissions: [] });
    const app = new Playground(await context.newPage(), siteUrl);
    await app.page.goto(siteUrl.href);
    await expect(app.status).toContainText("Checked");
    await app.page
      .locator("input[type=file][multiple]")
      .setInputFiles({ name: "shop.zip", mimeType: "", buffer: Buffer.from(zipOf(SHOP)) });
    await expect(app.region("Problems")).toContainText("switched off for orders");

    await app.button("Fix all").click();
    const migration = await app.download(() => app.button("Download the migration").click());
    expect(migration).toMatch(/public\.orders enable row level security/);
    await app.button("Apply").click();
    await expect(app.heading(/^No leak is certain/)).toBeVisible();
    await app.button("Show the SQL").click();
    await expect(app.text("Schema")).toContainText(/create.table.orders/);
    expect(app.uncaught).toEqual([]);
  } finally {
    await browser.close();
  }
});
