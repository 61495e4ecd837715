import { cp, readFile, writeFile } from "node:fs/promises";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { buildOfflineWorker } from "../scripts/site/offline";
import { SITE, serveSite } from "../scripts/site/server";
import { expect, NOTES, PlaygroundPage, test } from "./playground";

test.use({ serviceWorkers: "allow" });

/**
 * Solver workers start only once a check has taken a second, and the engine never waits for them. In the engine's worker,
 * this makes the next check seem that long, and holds it until a solver has answered. `solved` counts the answers.
 */
function waitForSolver() {
  if (self.name !== "engine") return;
  const { now } = Date;
  const later = self.setTimeout.bind(self);
  const held = [];
  let skipped = 0;
  Date.now = () => now() + 1000 * skipped++;
  self.solved = 0;
  self.Worker = class extends Worker {
    constructor(...args) {
      super(...args);
      Date.now = now;
      self.setTimeout = (action, ms) => (ms === undefined && self.solved === 0 ? held.push(action) : later(action, ms));
      this.addEventListener("message", ({ data }) => {
        if (Array.isArray(data.value)) self.solved += data.value.length;
        if (self.solved > 0) for (const action of held.splice(0)) action();
      });
    }
  };
}

test("after one visit it works offline, with its solver workers, and an update comes whole or not at all", async ({
  page,
}, testInfo) => {
  const site = testInfo.outputPath("site");
  await cp(SITE, site, { recursive: true });
  const { url, server } = await serveSite(undefined, site);
  const app = new PlaygroundPage(page, url);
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
    await app.write(NOTES, "");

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
  await app.settled();
  for (const worker of page.workers()) await worker.evaluate(waitForSolver);
  const drafts = NOTES.replaceAll("notes", "drafts");
  await app.paste("Schema", `create extension citext;\n${NOTES}${drafts}alter table notes disable row level security;`);
  await expect(app.button("notes select: Vulnerable")).toBeVisible();
  await expect(app.button(/^drafts \w+: Isolated$/)).toHaveCount(4);
  const solved = await Promise.all(page.workers().map((worker) => worker.evaluate("self.solved ?? 0").catch(() => 0)));
  if (availableParallelism() > 1) expect(Math.max(...solved)).toBeGreaterThan(0);
  await expect(app.region("Errors and warnings")).toBeHidden();
  await page.goto(`${url}learn`);
  await expect(page.getByRole("link", { name: "Start the first lesson" })).toBeVisible();
});
