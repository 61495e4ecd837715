import { cp, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { buildOfflineWorker } from "../scripts/site/offline";
import { SITE, serveSite } from "../scripts/site/server";
import { expect, NOTES, Playground, test } from "./playground";

test.use({ serviceWorkers: "allow" });

test("after one visit it works offline, and an update comes whole or not at all", async ({ page }, testInfo) => {
  const site = testInfo.outputPath("site");
  await cp(SITE, site, { recursive: true });
  const { url, server } = await serveSite(undefined, site);
  const app = new Playground(page, url);
  const html = await readFile(join(site, "index.html"), "utf8");
  const deploy = (name: string) => writeFile(join(site, "index.html"), html.replace("<body", `<body id="${name}"`));
  const lookForUpdate = () =>
    page.evaluate(async () => {
      const registration = await navigator.serviceWorker.ready;
      await registration.update();
      const worker = registration.installing ?? registration.waiting;
      while (worker?.state === "installing")
        await new Promise((changed) => worker.addEventListener("statechange", changed));
      return worker?.state;
    });

  try {
    await app.open();
    await expect(app.status).toContainText("offline too");
    await app.write(NOTES);

    // The host has the service worker of one version, and already the page of the next.
    await deploy("second");
    await buildOfflineWorker(site);
    await deploy("third");
    expect(await lookForUpdate()).toBe("redundant");
    expect(await page.evaluate(async () => (await fetch("./")).text())).toBe(html);

    await buildOfflineWorker(site);
    expect(await lookForUpdate()).toBe("installed");
    expect(await page.evaluate(async () => (await fetch("./")).text())).toBe(html);
  } finally {
    server.close().closeAllConnections();
  }

  await app.button("Reload").click();
  await expect(page.locator("body")).toHaveId("third");
  await expect(app.button("notes select: Isolated")).toBeVisible();
  await app.paste("Schema", `create extension citext;\n${NOTES}alter table notes disable row level security;`);
  await expect(app.button("notes select: Vulnerable")).toBeVisible();
  await expect(app.region("Errors and warnings")).toBeHidden();
  await page.goto(`${url}learn`);
  await expect(page.getByRole("link", { name: "Start the first lesson" })).toBeVisible();
});
