/** If another route keeps a cell UNKNOWN, a finding's own route must still be proved closed. */

import type { Oid } from "../../../schema/catalog/types";
import { checkCascade } from "../../../verify/checks/cascades";
import { checkCell } from "../../../verify/checks/cell";
import { CellVerifier } from "../../../verify/checks/cell-verifier";
import { memoized } from "../../../verify/checks/memo";
import type { Analysis, Cell, Counterexample } from "../../../verify/checks/types";
import type { EntryPoint } from "../../../verify/routes/entry-points";
import { Routes } from "../../../verify/routes/routes";
import type { Counterparts } from "./counterparts";
import { cellKey } from "./patch-verifier";

/** Routes in which only the step `first`, if there is one, may write the tables that rules read. */
class OneWriter extends Routes {
  constructor(
    { schema, intent }: Analysis,
    private readonly first: EntryPoint | null,
  ) {
    super(schema, intent.callers.roles);
  }

  override writing(tables: ReadonlySet<Oid>): EntryPoint[] {
    return super.writing(tables).filter((entry) => isSameStep(entry, this.first));
  }
}

/** Checks a cell as if one step alone reached its rows. */
class OneStepVerifier extends CellVerifier {
  constructor(
    analysis: Analysis,
    cell: Cell,
    private readonly last: EntryPoint | null,
  ) {
    super(analysis, cell);
  }

  override async *routes(): ReturnType<CellVerifier["routes"]> {
    for await (const route of super.routes()) if (isSameStep(route.entry, this.last)) yield route;
  }
}

function isSameStep(a: EntryPoint, b: EntryPoint | null): boolean {
  const parts = (entry: EntryPoint): unknown[] => [
    entry.kind,
    entry.kind === "call" ? entry.routine : entry.relation,
    "command" in entry && entry.command,
  ];
  return b !== null && parts(a).every((part, index) => part === parts(b)[index]);
}

export async function isRouteDecided(
  analysis: Analysis,
  cell: Cell,
  { entry, setup, escalation, cause }: Counterexample,
  forward: Counterparts,
): Promise<boolean> {
  const [last, first] = [forward.entry(entry), escalation && forward.entry(escalation.entry)];
  const [lastAt, firstAt] = [last, first].map((step) => step && analysis.routes.positionOf(step));
  // Cells share the facts that follow from a first step, such as who can obtain a role.
  const restricted = memoized(
    analysis,
    `fix writer ${firstAt}`,
    (): Analysis => ({ ...analysis, routes: new OneWriter(analysis, first), memo: new Map() }),
  );
  const verifier = await memoized(
    restricted,
    `fix route ${cellKey(cell)} ${lastAt} ${cause === "cascade"}`,
    async () => {
      const own = new OneStepVerifier(restricted, cell, last);
      if (cause !== "cascade") await checkCell(own);
      else if (last) await checkCascade(own, last);
      return own;
    },
  );
  // An undecided copy by another user's step is a separate route, so it doesn't keep a plain read open.
  const isPlainRead =
    entry.effects.writes.size === 0 && !entry.effects.anything && (setup.length === 0 || escalation !== null);
  return !verifier.fault && verifier.undecided.every(({ path }) => isPlainRead && path?.kind === "copy");
}
