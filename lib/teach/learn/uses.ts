/** Checks that the app still works after a mend. A proof alone would accept dropping its views, functions or rows. */
import type { CheckRequest } from "../../core/types";
import type { EngineContext } from "../../schema/engine-context";
import { mismatchIn } from "./trial";
import type { LessonSeed, Use } from "./types";

export interface UsesRequest {
  readonly schema: CheckRequest;
  readonly setting: LessonSeed;
  readonly uses: readonly Use[];
}

export interface UsesResult {
  /** For each use, null if it works, and otherwise what happened. */
  readonly mismatches: readonly (string | null)[];
  /** The platform's functions that the schema replaces. The intent's meaning depends on them. */
  readonly redefined: readonly string[];
}

const PLATFORM_SCHEMAS = ["auth", "storage"];

export async function tryUses(
  engineContext: EngineContext,
  { schema, setting, uses }: UsesRequest,
): Promise<UsesResult> {
  const { supervision } = engineContext;
  const { db, catalog } = await engineContext.load(schema);
  const mismatches: (string | null)[] = [];
  for (const [index, use] of uses.entries()) {
    const key = `use:${index}`;
    supervision.onActivity({ key, stage: "replaying", label: use.does });
    mismatches.push(supervision.abandoned.has(key) ? "It never finished." : await mismatchIn(db, setting, use));
  }
  const redefined = [...catalog.routines.values()]
    .filter(({ schema: home, origin }) => origin === "app" && PLATFORM_SCHEMAS.includes(home))
    .map(({ schema: home, name }) => `${home}.${name}()`);
  return { mismatches, redefined };
}
