import { expect, test, vi } from "vitest";
import { linkTo } from "../../lib/features/share/link";
import type { Saved, StorageSlot } from "./storage";
import { fromText } from "./workspace";
import { WorkspaceStore } from "./workspace-store";

const LINK = new URL(linkTo("https://example.com/", fromText("theirs"))).hash;
const shown = (store: WorkspaceStore) => store.getState().workspace.files[0]?.text;

function setUp() {
  const slots = new Map<StorageSlot, Saved>();
  const storage = {
    load: async (slot: StorageSlot) => slots.get(slot) ?? null,
    save: async (slot: StorageSlot, saved: Saved) => void slots.set(slot, saved),
  };
  async function openTab(fragment = "") {
    const store = new WorkspaceStore(storage, fromText("example"), ({ files }) => files[0]?.text !== "example");
    await store.visit(fragment);
    return store;
  }
  return { slots, storage, openTab };
}

test("the last of a burst of edits is saved, and edits to a link are saved apart", async () => {
  const { slots, openTab } = setUp();
  const store = await openTab();
  expect(slots.size).toBe(0);
  for (const text of ["m", "mi", "mine"]) store.edit(fromText(text));
  await store.visit(LINK);
  expect(shown(store)).toBe("theirs");
  store.edit(fromText("theirs, changed"));
  await vi.waitUntil(() => slots.size === 2);

  expect(shown(await openTab())).toBe("mine");
  expect(shown(await openTab(LINK))).toBe("theirs, changed");
});

test("work that could not be saved is reported, and outlives a visit to a link", async () => {
  const { storage, openTab } = setUp();
  await storage.save("own", { workspace: fromText("older"), account: null, link: "" });
  const store = await openTab();
  storage.save = (slot) => (slot === "own" ? Promise.reject(new Error("full")) : Promise.resolve(undefined));
  store.edit(fromText("mine"));
  await vi.waitUntil(() => !store.getState().isSaved);
  await store.visit(LINK);
  store.edit(fromText("theirs, changed"));
  await new Promise((resolve) => setTimeout(resolve));
  await store.visit("");
  expect(shown(store)).toBe("mine");
  expect(store.getState().isSaved).toBe(false);
});

test("undo goes back step by step, and never over typing", async () => {
  const store = await setUp().openTab();
  store.apply("first", { intent: "a" });
  store.apply("second", { intent: "b" });
  store.edit({ files: fromText("typed").files });
  store.undo();
  expect(store.getState().workspace).toEqual(fromText("typed", "a"));
  store.edit({ intent: "a, typed" });
  store.undo();
  expect(store.getState().workspace.intent).toBe("a, typed");
});

test("a tab loads what another tab has saved", async () => {
  const { openTab } = setUp();
  const [first, second] = [await openTab(), await openTab()];
  second.edit(fromText("newer"));
  await first.catchUp();
  expect(shown(first)).toBe("newer");
});

test("each link keeps its own edits, which can be reverted and brought back", async () => {
  const { openTab } = setUp();
  const store = await openTab(LINK);
  store.edit({ ...fromText("theirs, changed"), useIntent: false });
  await store.visit(new URL(linkTo("https://example.com/", fromText("another"))).hash);
  store.edit(fromText("another, changed"));

  const again = await openTab(LINK);
  expect(shown(again)).toBe("theirs, changed");
  again.revertLink();
  expect(again.getState().workspace).toEqual(fromText("theirs"));
  again.undo();
  expect(shown(again)).toBe("theirs, changed");
});

test("work that was replaced comes back after a reload, and swapping loses neither", async () => {
  const { slots, openTab } = setUp();
  const store = await openTab();
  store.edit(fromText("first"));
  store.open({ workspace: fromText("second"), account: null }, "opened");
  store.edit(fromText("second, changed"));
  store.undo();
  expect(shown(store)).toBe("first");
  await vi.waitUntil(() => slots.get("previous")?.workspace.files[0]?.text === "second, changed");

  const again = await openTab();
  again.reopenPrevious();
  expect(shown(again)).toBe("second, changed");
});
