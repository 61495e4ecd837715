import { readFile } from "node:fs/promises";
import AxeBuilder from "@axe-core/playwright";
import { type Browser, test as base, expect, type FullProject, type Locator, type Page } from "@playwright/test";
import { strToU8, zipSync } from "fflate";
import { PREFERENCE_PREFIX } from "../components/ui/preferences";
import { linkTo } from "../lib/features/share/link";
import type { Workspace } from "../lib/features/share/workspace";
import { serveSite } from "../scripts/site/server";

type Editor = "Schema" | "Intent" | "Statements";

const COLOUR_RULES = ["color-contrast", "link-in-text-block"];

/** The page, as a user works it. */
export class PlaygroundPage {
  readonly results: Locator;
  readonly status: Locator;
  readonly dialog: Locator;
  /** Errors that nothing in the page caught. */
  readonly uncaught: string[] = [];

  constructor(
    readonly page: Page,
    readonly url: URL,
  ) {
    this.results = this.region("Results");
    this.status = page.getByRole("contentinfo");
    this.dialog = page.getByRole("dialog");
    page.on("pageerror", (error) => this.uncaught.push(error.message));
  }

  /** Makes every page of this browser profile start as for someone who last chose the editors and Findings. */
  async preferEditors() {
    await this.page.context().addInitScript((prefix) => {
      if (location.protocol !== "http:") return;
      localStorage.setItem(`${prefix}editors`, "shown");
      localStorage.setItem(`${prefix}view`, "findings");
    }, PREFERENCE_PREFIX);
  }

  /** Waits for the live check of the opening example, beside the editors. */
  async open() {
    await this.preferEditors();
    await this.page.goto(this.url.href);
    await expect(this.status).toContainText("Checked");
  }

  /** From the next load on, no Postgres starts. It is for steps that are only about what the browser has stored. */
  async withoutEngine() {
    await this.page.addInitScript(() => {
      Object.assign(window, {
        Worker: class extends EventTarget {
          postMessage() {}
          terminate() {}
        },
      });
    });
  }

  region(name: string) {
    return this.page.getByRole("region", { name, exact: true });
  }

  button(name: string | RegExp) {
    return this.page.getByRole("button", { name, exact: true });
  }

  heading(name: string | RegExp) {
    return this.results.getByRole("heading", { name, exact: true });
  }

  text(editor: Editor) {
    return this.region(editor).locator(".view-lines");
  }

  async focus(editor: Editor) {
    await this.region(editor).locator(".monaco-editor").first().click();
  }

  async paste(editor: Editor, text: string) {
    await this.page.evaluate((copied) => navigator.clipboard.writeText(copied), text);
    await this.focus(editor);
    await this.page.keyboard.press("ControlOrMeta+A");
    await this.page.keyboard.press(text === "" ? "Delete" : "ControlOrMeta+V");
  }

  async write(schema: string, intent?: string) {
    if (intent !== undefined) await this.paste("Intent", intent);
    await this.paste("Schema", schema);
  }

  async choose(menu: string, item: string) {
    await this.button(menu).click();
    await this.page
      .getByRole("group", { name: menu })
      .getByRole("button", { name: new RegExp(`^${item}`) })
      .click();
  }

  async empty() {
    await this.choose("Open", "Empty");
    if (await this.dialog.isVisible()) await this.button("Replace").click();
    await expect(this.heading("Not run")).toBeVisible();
  }

  chooseExample(title: string) {
    return this.choose("Examples", title);
  }

  /** Goes to a link without loading the page again, as pasting it over the address does. */
  async follow(link: string | Workspace) {
    const { hash } = new URL(typeof link === "string" ? link : linkTo(this.url.href, link));
    await this.page.evaluate((fragment) => location.assign(fragment), hash);
  }

  async pickFiles(files: Record<string, string | Uint8Array>) {
    const chooser = this.page.waitForEvent("filechooser");
    await this.choose("Open", "Files or a zip");
    await (await chooser).setFiles(
      Object.entries(files).map(([name, data]) => ({ name, mimeType: "", buffer: Buffer.from(data) })),
    );
  }

  /** The text of the file that `action` downloads. */
  async download(action: () => Promise<void>) {
    const download = this.page.waitForEvent("download");
    await action();
    return readFile(await (await download).path(), "utf8");
  }

  /** Waits until the verdicts are about the text as it stands. */
  async settled() {
    await expect(this.status).toContainText("Checked");
    await expect(this.page.locator("[data-stale]")).toHaveCount(0);
  }

  /** What axe holds to be serious or critical on the screen as it is. */
  async violations(only?: string[]) {
    // Sending axe again would cost as much as most runs of it.
    const axeSource = (await this.page.evaluate("'axe' in window")) ? ";" : undefined;
    const { violations } = await new AxeBuilder({ page: this.page, axeSource })
      .setLegacyMode()
      .options({ resultTypes: ["violations"], runOnly: only })
      .analyze();
    return violations
      .filter(({ impact }) => impact === "serious" || impact === "critical")
      .flatMap(({ id, nodes }) => nodes.map(({ html, failureSummary }) => `${id}: ${html} ${failureSummary}`));
  }

  /** The same in the light theme, after the rules about colour in the dark one. */
  async violationsInBothThemes() {
    const found: string[] = [];
    for (const [colorScheme, surface] of [
      ["dark", "rgb(20, 22, 27)"],
      ["light", "rgb(255, 255, 255)"],
    ] as const) {
      await this.page.emulateMedia({ colorScheme });
      const editor = this.page.locator(".monaco-editor").first();
      await expect((await editor.isVisible()) ? editor : this.page.locator("body")).toHaveCSS(
        "background-color",
        surface,
      );
      found.push(...(await this.violations(colorScheme === "dark" ? COLOUR_RULES : undefined)));
    }
    return found;
  }

  /** Shows a view of the result pane. */
  view(name: "Report" | "Findings" | "Console" | "Compare" | "Tests") {
    return this.page
      .getByRole("navigation", { name: /^(Views|Panes)$/ })
      .getByRole("button", { name })
      .click();
  }

  /** Moves the focus to a button with the Tab key alone. */
  async tabTo(button: Locator, key = "Tab") {
    await expect(button).toBeEnabled();
    // Finding it by its role again after each key would take most of a test's time.
    const element = await button.elementHandle();
    for (let presses = 0; element && presses < 60; presses++) {
      const [isThere, isInEditor] = await element.evaluate((wanted) => [
        wanted === document.activeElement,
        Boolean(document.activeElement?.closest(".monaco-editor")),
      ]);
      if (isThere) return;
      if (isInEditor) await this.page.keyboard.press("Escape"); // lets Tab leave it
      await this.page.keyboard.press(key);
    }
    throw new Error(`The keyboard never reached ${button}`);
  }

  clipboard() {
    return this.page.evaluate(() => navigator.clipboard.readText());
  }

  /** The numbers of the visible lines on which the editor draws `selector`. */
  linesWith(editor: Editor, selector: string) {
    return this.region(editor).evaluate((pane, drawn) => {
      const marks = [...pane.querySelectorAll(drawn)].map((mark) => mark.getBoundingClientRect());
      return [...pane.querySelectorAll(".line-numbers")]
        .filter((number) => {
          const { top, bottom } = number.getBoundingClientRect();
          return marks.some((mark) => top < mark.top + mark.height / 2 && mark.top + mark.height / 2 < bottom);
        })
        .map((number) => Number(number.textContent))
        .filter((line) => line > 0) // the rest of a wrapped line has no number
        .sort((a, b) => a - b);
    }, selector);
  }
}

/** A page in a new browser profile, for more than one test. */
export async function newPlayground(browser: Browser, url: URL, { use }: FullProject) {
  const { contextOptions, permissions, serviceWorkers, viewport } = use;
  const context = await browser.newContext({ ...contextOptions, permissions, serviceWorkers, viewport });
  return new PlaygroundPage(await context.newPage(), url);
}

/**
 * `app` is a new page in a new browser profile. `tab` is one page for many tests, which spares each a start of Postgres:
 * it begins empty, wide and light.
 */
export const test = base.extend<
  { app: PlaygroundPage; tab: PlaygroundPage },
  { siteUrl: URL; running: PlaygroundPage }
>({
  siteUrl: [
    // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
    async ({}, use) => {
      const { url, server } = await serveSite();
      await use(url);
      server.close().closeAllConnections();
    },
    { scope: "worker" },
  ],
  app: async ({ page, siteUrl }, use) => {
    const app = new PlaygroundPage(page, siteUrl);
    await use(app);
    expect(app.uncaught).toEqual([]);
  },
  running: [
    async ({ browser, siteUrl }, use, { project }) => {
      const app = await newPlayground(browser, siteUrl, project);
      await app.open();
      await use(app);
      await app.page.context().close();
    },
    { scope: "worker" },
  ],
  tab: async ({ running: tab, viewport }, use) => {
    if (viewport) await tab.page.setViewportSize(viewport);
    await tab.page.emulateMedia({ colorScheme: "light", media: "screen" });
    await tab.empty();
    await tab.view("Findings");
    await use(tab);
    expect(tab.uncaught.splice(0)).toEqual([]);
  },
});

export { expect };

export const NOTES = `create table notes (id uuid primary key, user_id uuid not null references auth.users, body text);
alter table notes enable row level security;
create policy "own notes" on notes for all to authenticated using (user_id = auth.uid());
`;

export const NOTES_INTENT = "[notes]\ntenant = user_id\n";

export const LEAKY_NOTES = NOTES.replace("user_id = auth.uid()", "true");

export function workspaceOf(schema: string, intent = ""): Workspace {
  return { files: [{ name: "schema.sql", text: schema }], intent };
}

export function zipOf(files: Record<string, string>) {
  return zipSync(Object.fromEntries(Object.entries(files).map(([path, text]) => [path, strToU8(text)])));
}

/** A small app with two leaks, a question, an assumption, and calls that work and that are refused. */
export const SHOP = {
  "shop/supabase/migrations/1_init.sql": `create table orders (id uuid primary key, user_id uuid not null references auth.users, item text);
create table carts (id uuid primary key, user_id uuid not null references auth.users, item text);
create table wishes (id uuid primary key, user_id uuid not null references auth.users, item text);
create table reviews (id uuid primary key, user_id uuid not null references auth.users, is_published boolean not null);
alter table carts enable row level security;
alter table wishes enable row level security;
alter table reviews enable row level security;
create policy "own orders" on orders for all to authenticated using (user_id = auth.uid());
create policy "own carts" on carts for select to authenticated using (user_id = auth.uid());
create policy "empty carts" on carts for delete to authenticated using (true);
create policy "browse wishes" on wishes for select to authenticated using (true);
create policy "published" on reviews for select using (is_published);
`,
  "shop/src/shop.ts": `import { createClient } from "@supabase/supabase-js";
const supabase = createClient(import.meta.env.VITE_SUPABASE_URL, import.meta.env.VITE_SUPABASE_ANON_KEY);
export const cart = () => supabase.from("carts").select("item");
export const wish = (item, user_id) => supabase.from("wishes").insert({ item, user_id });
`,
};
