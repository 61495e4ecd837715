import { expect, test, vi } from "vitest";
import { linkTo } from "../../lib/features/share/link";
import { Desk } from "./desk";
import type { Saved, Slot } from "./storage";
import { fromText } from "./workspace";

const LINK = new URL(linkTo("https://example.com/", fromText("theirs"))).hash;
const shown = (desk: Desk) => desk.getState().workspace.files[0]?.text;

function setUp() {
  const slots = new Map<Slot, Saved>();
  const storage = {
    load: async (slot: Slot) => slots.get(slot) ?? null,
    save: async (slot: Slot, saved: Saved) => void slots.set(slot, saved),
  };
  async function openTab(fragment = "") {
    const desk = new Desk(storage, fromText("example"));
    await desk.visit(fragment);
    return desk;
  }
  return { slots, storage, openTab };
}

test("the last of a burst of edits is saved, and edits to a link are saved apart", async () => {
  const { slots, openTab } = setUp();
  const desk = await openTab();
  expect(slots.size).toBe(0);
  for (const text of ["m", "mi", "mine"]) desk.edit(fromText(text));
  await desk.visit(LINK);
  expect(shown(desk)).toBe("theirs");
  desk.edit(fromText("theirs, changed"));
  await vi.waitUntil(() => slots.size === 2);

  expect(shown(await openTab())).toBe("mine");
  expect(shown(await openTab(LINK))).toBe("theirs, changed");
});

test("work that could not be saved is reported, and outlives a visit to a link", async () => {
  const { storage, openTab } = setUp();
  await storage.save("own", { workspace: fromText("older"), account: null, link: "" });
  const desk = await openTab();
  storage.save = (slot) => (slot === "own" ? Promise.reject(new Error("full")) : Promise.resolve(undefined));
  desk.edit(fromText("mine"));
  await vi.waitUntil(() => !desk.getState().isSaved);
  await desk.visit(LINK);
  desk.edit(fromText("theirs, changed"));
  await new Promise((resolve) => setTimeout(resolve));
  await desk.visit("");
  expect(shown(desk)).toBe("mine");
  expect(desk.getState().isSaved).toBe(false);
});

test("undo goes back step by step, and never over typing", async () => {
  const desk = await setUp().openTab();
  desk.apply("first", { intent: "a" });
  desk.apply("second", { intent: "b" });
  desk.edit({ files: fromText("typed").files });
  desk.undo();
  expect(desk.getState().workspace).toEqual(fromText("typed", "a"));
  desk.edit({ intent: "a, typed" });
  desk.undo();
  expect(desk.getState().workspace.intent).toBe("a, typed");
});

test("a tab takes up what another has saved", async () => {
  const { openTab } = setUp();
  const [first, second] = [await openTab(), await openTab()];
  second.edit(fromText("newer"));
  await first.catchUp();
  expect(shown(first)).toBe("newer");
});
