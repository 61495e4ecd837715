import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { expect, NOTES, test } from "./playground";

test("no request leaves the origin, and neither the page nor a worker could send one", async ({
  app,
  page,
  context,
}) => {
  const received: string[] = [];
  const elsewhere = createServer((request, response) => {
    received.push(request.url ?? "");
    response.writeHead(200, { "access-control-allow-origin": "*" }).end("reached");
  });
  await once(elsewhere.listen(0, "127.0.0.1"), "listening");
  const target = `http://127.0.0.1:${(elsewhere.address() as AddressInfo).port}`;

  try {
    const requests: string[] = [];
    const faults: string[] = [];
    context.on("request", (request) => requests.push(`${request.method()} ${request.url()}`));
    context.on("response", (response) => response.status() >= 400 && faults.push(response.url()));
    page.on("console", (message) => message.type() === "error" && faults.push(message.text()));

    await app.open();
    // Monaco starts its worker only when it has a use for it, such as a character that is not ASCII.
    await app.write(`create extension citext; -- café\n${NOTES}`, "");
    await expect(app.button("notes select: Isolated")).toBeVisible();
    await expect.poll(() => page.workers().length).toBe(2);

    await app.button("Share").click();
    await app.button("Copy the link").click();
    await page.keyboard.press("Escape");
    await app.download(() => app.choose("Export", "SARIF"));

    // Only workers ask for these, so their requests are in the record.
    const requestFor = (file: string) => requests.find((request) => request.endsWith(`/${file}`));
    for (const file of ["pglite.wasm", "citext.tar.gz", "editor.worker.js"]) {
      await expect.poll(() => requestFor(file)).toContain(`GET ${app.url}engine/`);
    }
    const isOwn = (request: string) =>
      request.startsWith(`GET ${app.url}`) || request.startsWith(`GET blob:${app.url.origin}/`);
    expect(requests.filter((request) => !isOwn(request))).toEqual([]);
    expect(faults).toEqual([]);

    const attempt = (url: string) =>
      new Promise((resolve) => {
        self.addEventListener("securitypolicyviolation", (event) => resolve(`blocked by ${event.effectiveDirective}`));
        fetch(url).then(
          (response) => resolve(response.text()),
          () => {},
        );
      });
    expect(await page.evaluate(attempt, `${target}/page`)).toBe("blocked by connect-src");
    for (const worker of page.workers()) {
      expect(await worker.evaluate(attempt, `${target}/worker`)).toBe("blocked by connect-src");
    }

    // The same attempt gets through from a page of our origin that has no policy.
    const unsealed = await context.newPage();
    await unsealed.goto(`${app.url}offline.js`);
    expect(await unsealed.evaluate(attempt, `${target}/control`)).toBe("reached");
    expect(received).toEqual(["/control"]);
  } finally {
    elsewhere.close().closeAllConnections();
  }
});
