/** From a model of a verification condition to the rows that the database must hold. Checks, diffs and tests all start from them. */

import { must } from "../../core/unreachable";
import { findRelation } from "../../schema/catalog/lookup";
import type { Term } from "../../smt/types";
import { columnIndex, storedTable } from "../encode/rows";
import { sessionOf } from "../encode/session";
import type { Concretizer } from "../replay/concretizer";
import { type SeedRow, seedRows } from "../replay/seed";
import type { SymbolicStep } from "../routes/step";
import type { CellCondition } from "./condition";
import type { Alternative } from "./violations";

export interface ModelRows {
  /** The way in which the model breaks the rule. */
  readonly alternative: Alternative;
  readonly seed: readonly SeedRow[];
  /** The seeded row that the alternative reaches. */
  readonly target: SeedRow | null;
  /** The seeded row that a step is aimed at. */
  readonly aimOf: (action: SymbolicStep) => SeedRow | null;
}

/** `usersOf` gives the classes that get the ids of the victim and of other users. */
export async function extractRows<Q extends CellCondition>(
  question: Q,
  values: Concretizer,
  usersOf: (question: Q, values: Concretizer, alternative: Alternative) => Term[] = usersIn,
): Promise<ModelRows> {
  const { justification, classes } = values;
  const holding = question.alternatives.filter(({ when }) => justification.holds(when));
  const alternative = must(holding.find(({ when }) => justification.terms.has(when)) ?? holding[0], "a violation");
  const targetId = alternative.target && classes.of(alternative.target.id);
  values.users = usersOf(question, values, alternative);
  const seed = await seedRows(values, targetId);
  const seeded = (wanted: Term | null): SeedRow | null => seed.find(({ id }) => id === wanted) ?? null;
  return { alternative, seed, target: seeded(targetId), aimOf: (action) => seeded(aimedRowId(values, action)) };
}

/** The class of the row that a step's own UPDATE or DELETE is aimed at. */
export function aimedRowId({ justification, classes }: Concretizer, { run }: SymbolicStep): Term | null {
  const own = run.rowEffects.find(
    ({ scope, follows, guard }) => scope.triggerDepth === 0 && !follows && justification.holds(guard),
  );
  return own?.old ? classes.of(own.old.id) : null;
}

/** The classes that are other people's ids, the owner of the row first. */
function usersIn(
  { context, cell }: CellCondition,
  { classes, justification }: Concretizer,
  { effect, target, violation }: Alternative,
): Term[] {
  const users = findRelation(context.catalog, "auth", "users");
  const table = users && storedTable(context, users);
  const accounts =
    table && users
      ? (justification.rows.get(table) ?? []).map((id) => classes.of(table.at(id).get(columnIndex(users, "id")).term))
      : [];
  const row = violation.kind === "stored" ? effect?.new : target;
  const { ownership } = cell.intent;
  const owners =
    row && ownership?.identity === "uid"
      ? ownership.columns
          .map((index) => row.get(index).term)
          .filter((term) => term.sort.name === "uuid")
          .map((term) => classes.of(term))
      : [];
  const { uid } = sessionOf(context);
  return [...new Set([...owners, ...accounts])].filter(
    (user) => user.kind !== "constant" && user !== classes.of(uid.term),
  );
}
