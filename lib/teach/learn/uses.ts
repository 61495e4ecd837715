/** Checks that the app still works after a mend. A proof alone would accept dropping its views, functions or rows. */

import type { CheckRequest } from "../../core/types";
import { appRoutines } from "../../schema/catalog/lookup";
import type { Database, TextRow } from "../../schema/connection";
import type { EngineContext } from "../../schema/engine-context";
import { mismatchIn, scriptOf } from "./trial";
import type { LessonSeed, Use } from "./types";
import { seedOf } from "./users";

export interface UsesRequest {
  readonly schema: CheckRequest;
  readonly setting: LessonSeed;
  readonly uses: readonly Use[];
}

export interface UsesResult {
  /** For each use, null if it works, and otherwise what happened. */
  readonly mismatches: readonly (string | null)[];
  /** The tables that don't hold the lesson's rows after they were inserted. */
  readonly altered: readonly string[];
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
  const redefined = appRoutines(catalog)
    .filter(({ schema: home }) => PLATFORM_SCHEMAS.includes(home))
    .map(({ schema: home, name }) => `${home}.${name}()`);
  return { mismatches, redefined, altered: await alteredTables(db, setting) };
}

/** Compares the seeded rows with those that the same inserts leave while triggers and rules are suspended. */
async function alteredTables(db: Database, setting: LessonSeed): Promise<string[]> {
  const altered: string[] = [];
  for (const table of new Set([...setting.rows.matchAll(/insert into ([\w.]+)/g)].map(([, name = ""]) => name))) {
    const rowsWith = async (mode: string): Promise<readonly TextRow[]> => {
      const outcome = await db.trial(
        scriptOf([`set local session_replication_role = ${mode}`, seedOf(setting), `table ${table}`]),
      );
      return outcome.ok ? outcome.rows : [];
    };
    const [plain, stored] = [await rowsWith("replica"), await rowsWith("origin")];
    // Only the values that the lesson writes out are compared. Defaults may differ from run to run.
    const isKept = (row: TextRow): boolean =>
      stored.some((other) =>
        Object.entries(row).every(
          ([column, value]) => (value !== null && !setting.rows.includes(value)) || other[column] === value,
        ),
      );
    if (!plain.every(isKept)) altered.push(table);
  }
  return altered;
}
