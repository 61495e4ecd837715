/** What stands between the UNKNOWN cells and their proofs. An obstacle that many cells share is reported once. */

import { groupsOf } from "../core/collections";
import type { CellResult, Finding, Location } from "../core/types";
import { code, count, listed, sentences } from "../core/words";
import { callOf } from "../schema/catalog/display-names";
import { signatureOf } from "../schema/catalog/keys";
import { routineOf, tableName } from "../schema/catalog/lookup";
import type { Oid, Routine } from "../schema/catalog/types";
import type { CellVerifier, OpenPath } from "../verify/checks/cell-verifier";
import type { SchemaGap } from "../verify/checks/incomplete";
import { unboundedCallIn } from "../verify/checks/opaque-calls";
import type { Analysis } from "../verify/checks/types";
import type { EntryPoint } from "../verify/routes/entry-points";
import { describeGap, describeOpen, place } from "./findings/unknown";
import { notice } from "./notices/notice";

const MAX_NAMED_TABLES = 6;

export interface Obstacle {
  /** A function's signature, a statement's `file:line`, or a step such as `public.notes update`. */
  readonly name: string;
  /** Set for a function or a failed statement, which may stand in the way of many cells. */
  readonly shared?: { readonly label: string; readonly why: string; readonly location: Location | null };
}

/** Every obstacle to a cell's proof, once each. */
export function obstaclesOf(verifier: CellVerifier, gaps: readonly SchemaGap[]): Obstacle[] {
  const { analysis, cell } = verifier;
  const ofGap = (gap: SchemaGap): Obstacle => {
    const why = describeGap(analysis, gap);
    if (gap.kind === "ddl") return ofCode(analysis, gap.opaque.routine, gap.entry, why);
    const { location } = gap.failure;
    return { name: place(location), shared: { label: `the statement at ${place(location)}`, why, location } };
  };
  const ofOpen = (open: OpenPath): Obstacle => {
    const { path, cause } = open;
    if (!path) return { name: `${tableName(cell.table)} ${cell.command}` };
    const routine = cause.kind === "opaque" ? cause.opaque.routine : null;
    const entry = "first" in path ? path.first : "entry" in path ? path.entry : path.steps[0];
    return ofCode(analysis, routine, entry, describeOpen(analysis, cell, open));
  };
  const skipped = [...verifier.skipped].flatMap((entry): OpenPath[] => {
    const opaque = unboundedCallIn(analysis, entry);
    return opaque ? [{ path: { kind: "step", entry }, cause: { kind: "opaque", opaque } }] : [];
  });
  const all = [...gaps.map(ofGap), ...[...verifier.undecided, ...skipped].map(ofOpen)];
  return groupsOf(all, ({ name }) => name).map(([first]) => first);
}

/** The function that has the construct, or else the step that leads to it. */
function ofCode({ schema: { catalog } }: Analysis, oid: Oid | null, entry: EntryPoint, why: string): Obstacle {
  const ofRoutine = (routine: Routine): Obstacle => ({
    name: signatureOf(catalog, routine),
    shared: { label: callOf(routine), why, location: routine.location },
  });
  if (oid !== null) return ofRoutine(routineOf(catalog, oid));
  if (entry.kind === "call") return ofRoutine(entry.routine);
  return { name: `${tableName(entry.relation)} ${entry.kind === "download" ? "select" : entry.command}` };
}

/** One notice for each obstacle that costs cells of several tables their verdict, the costliest first. */
export function obstacleNotices(cells: readonly { result: CellResult; obstacles: readonly Obstacle[] }[]): Finding[] {
  const blocked = cells
    .filter(({ result }) => result.verdict === "UNKNOWN" && result.reason !== "needs-intent")
    .flatMap(({ result, obstacles }) =>
      obstacles.map((obstacle) => ({ table: result.table, obstacle, isOnly: obstacles.length === 1 })),
    );
  return groupsOf(blocked, ({ obstacle }) => obstacle.name)
    .sort((a, b) => b.length - a.length)
    .flatMap((group) => {
      const [{ obstacle }] = group;
      const tables = [...new Set(group.map(({ table }) => table))];
      const only = group.filter(({ isOnly }) => isOnly).length;
      if (!obstacle.shared || tables.length < 2 || only < 2) return [];
      const { label, why, location } = obstacle.shared;
      return notice("blocked-proofs", {
        id: `blocked-proofs:${obstacle.name}`,
        title: `${only} cells are UNKNOWN only because of ${label}`,
        detail: sentences(
          why,
          `It stands in the way of ${count(group.length, "cell")}, in ${listed(tables.map(code), MAX_NAMED_TABLES)}.`,
        ),
        location,
      });
    });
}
