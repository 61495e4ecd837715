/** The page while its engine loads, hangs or dies. Each test costs a worker, so they take turns on a page of their own. */
import {
  expect,
  LEAKY_NOTES,
  NOTES,
  NOTES_INTENT,
  newPlayground,
  type PlaygroundPage,
  test,
  workspaceOf,
} from "./playground";

const SILENCE_MS = 10_000;
const ENDLESS = "do $$ begin loop end loop; alter table notes disable row level security; end $$;\n";

test.describe.configure({ mode: "serial" });

let app: PlaygroundPage;
test.beforeAll(async ({ browser, siteUrl }, { project }) => {
  app = await newPlayground(browser, siteUrl, project);
  // Lets a test end the wait for a silent step. Playwright's own clock breaks Monaco.
  await app.page.addInitScript((limitMs) => {
    const start = window.setTimeout;
    const remembering = (action, delayMs, ...rest) => {
      if (delayMs === limitMs) Object.assign(window, { endSilence: action });
      return start(action, delayMs, ...rest);
    };
    Object.assign(window, { setTimeout: remembering });
  }, SILENCE_MS);
});
test.afterEach(() => expect(app.uncaught.splice(0)).toEqual([]));
test.afterAll(() => app.page.context().close());

test("an engine that fails to load says so, and can be tried again while the editor takes typing", async () => {
  const { page } = app;
  await page.context().route("**/pglite.wasm", (route) => route.fulfill({ status: 503 }));
  await app.preferEditors();
  await page.goto(app.url.href);
  await expect(app.heading("The check failed")).toBeVisible();
  await expect(app.region("Errors and warnings")).toContainText("pglite.wasm could not be loaded: HTTP 503");

  let release = () => {};
  const held = new Promise<void>((resolve) => {
    release = resolve;
  });
  await page.context().route(/\.wasm$/, (route) => held.then(() => route.continue()));
  await app.button("Try again").click();
  await expect(app.button("Stop")).toBeVisible();
  await app.focus("Schema");
  await page.keyboard.press("ControlOrMeta+A");
  await page.keyboard.type("create table early (id int);");
  await expect(app.text("Schema")).toContainText("create table early");
  await expect(app.status).not.toContainText("Checked");
  release();
  await app.settled();
  await expect(app.button("early")).toBeVisible();
  await page.context().unrouteAll();
});

test("a worker that dies is replaced, and the text is as it was", async () => {
  await app.write(NOTES, NOTES_INTENT);
  await app.settled();
  for (const worker of app.page.workers()) {
    await worker.evaluate(() => {
      if (self.name !== "engine") return;
      setTimeout(() => {
        reportError(new Error("out of memory"));
        self.close();
      });
    });
  }
  await app.paste("Schema", LEAKY_NOTES);
  await expect(app.button("notes select: Vulnerable")).toBeVisible();
  await expect(app.text("Intent")).toContainText("tenant = user_id");
  expect(app.uncaught.splice(0).filter((message) => !message.includes("out of memory"))).toEqual([]);
});

test("an endless statement in a shared link leaves the page responsive, can be stopped, and is otherwise given up on and named", async () => {
  const { page } = app;
  await app.follow(workspaceOf(NOTES + ENDLESS, NOTES_INTENT));
  await expect(app.status).toContainText("loop end loop");

  await app.button("Stop").click();
  await expect(app.heading("Stopped")).toBeVisible();
  await expect(app.button("schema.sql:4")).toBeVisible();

  await page.keyboard.press("ControlOrMeta+Enter");
  await expect(app.status).toContainText("loop end loop");
  await app.button("Options").click();
  await expect(page.getByRole("radio", { name: "Plain Postgres" })).toBeVisible();
  await page.keyboard.press("Escape");
  await expect(app.button("Stop")).toBeEnabled();

  await page.evaluate("endSilence()");
  await expect(
    app.region("Errors and warnings").getByRole("button", { name: /stopped.*schema\.sql:4/is }),
  ).toBeVisible();
  await expect(app.button("notes select: Unknown")).toBeVisible();
});

test("a problem shows as soon as it is replayed, and stopping keeps it", async () => {
  // Storing a row in `stuck` never ends, so the check hangs at that table's replay.
  const stuck = `create function never(n int) returns boolean language plpgsql as $$ begin loop end loop; end $$;
    create table stuck (user_id uuid not null references auth.users, n int not null check (never(n)));
    alter table stuck enable row level security;
    create policy open on stuck for select to authenticated using (true);`;
  await app.follow(workspaceOf(`${LEAKY_NOTES}${stuck}`, `${NOTES_INTENT}[stuck]\ntenant = user_id\n`));
  await expect(app.text("Schema")).toContainText("stuck");
  await app.view("Report");
  const found = app.region("Found so far");
  const story = /other people's notes.*Who.*What they get.*Why.*“own notes” has no condition/;
  await expect(found).toContainText(story);
  await expect(app.heading("Checking your app…")).toBeVisible();

  await app.button("Stop").click();
  await expect(app.region("Summary")).toContainText(/Stopped.*Leaks found in 1 table.*more may remain/);
  await expect(found).toContainText(story);
  expect(await app.violations()).toEqual([]);
  await app.view("Findings");
  await expect(found).toContainText(story);
  await expect(app.button("notes select: Vulnerable")).toBeVisible();
});
