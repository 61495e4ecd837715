/** Takes the README's picture of the built site, as it opens. */
import { chromium } from "@playwright/test";
import { chromiumOptions } from "./chromium";
import { serveSite } from "./site/server";

const { url, server } = await serveSite();
const browser = await chromium.launch(chromiumOptions());
try {
  const page = await browser.newPage({ viewport: { width: 1440, height: 960 }, deviceScaleFactor: 2 });
  await page.goto(url.href);
  await page.getByRole("contentinfo").getByText("Checked").waitFor();
  await page.screenshot({ path: "docs/playground.png" });
} finally {
  await browser.close();
  server.close();
}
