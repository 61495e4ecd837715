/** Work kept in the browser. IndexedDB, because a real project outgrows localStorage. */
import { createStore, get, set } from "idb-keyval";
import * as v from "valibot";
import { readWorkspace, WORKSPACE_VERSION, type Workspace, writeWorkspace } from "../../lib/features/share/workspace";

const AccountSchema = v.object({
  config: v.optional(v.string()),
  leftOut: v.array(v.object({ path: v.string(), why: v.string() })),
});

/** Which settings were used and which files were left out. It names local paths, so it is never shared. */
export type OpenSummary = v.InferOutput<typeof AccountSchema>;

export interface Work {
  readonly workspace: Workspace;
  readonly account: OpenSummary | null;
}

export interface Saved extends Work {
  /** The fragment of the link that it started from, or empty for the user's own work. */
  readonly link: string;
}

/** `own` holds the user's work, `previous` the work that it replaced, and a link's fragment their changes to that link. */
export type StorageSlot = "own" | "previous" | `#${string}`;

export interface WorkStorage {
  /** Null if nothing readable is there, or if the browser forbids storage. */
  load(slot: StorageSlot): Promise<Saved | null>;
  /** Rejects if the browser's storage is full or forbidden. */
  save(slot: StorageSlot, saved: Saved): Promise<void>;
}

const RecordSchema = v.object({ workspace: v.string(), account: v.nullable(AccountSchema), link: v.string() });

/** Each format has keys of its own, so an older page never writes over what a newer one saved. */
export function browserStorage(): WorkStorage {
  const store = createStore("hedgerow", "work");
  const keyOf = (slot: string): string => `${slot}.${WORKSPACE_VERSION}`;
  return {
    async load(slot): Promise<Saved | null> {
      try {
        // Earlier releases kept the changes to one link only, under `link`.
        const isLink = slot.startsWith("#");
        const record = v.parse(
          RecordSchema,
          (await get(keyOf(slot), store)) ?? (isLink && (await get(keyOf("link"), store))),
        );
        if (isLink && record.link !== slot) return null;
        return { ...record, workspace: readWorkspace(record.workspace, "The saved work") };
      } catch {
        return null;
      }
    },
    async save(slot, saved): Promise<void> {
      // The app's code stays on this device, so it is kept with the rest.
      const workspace = writeWorkspace({ ...saved.workspace, sharesSources: true });
      await set(keyOf(slot), { ...saved, workspace }, store);
    },
  };
}
