/** Queries about whether some writes can turn a cell's rule TRUE, whatever step then reaches the row. */

import { tableName } from "../../schema/catalog/lookup";
import type { EntryPoint } from "../routes/entry-points";
import type { VerificationCondition } from "../solve";
import { budgetOf } from "./budget";
import { CellVerifier } from "./cell-verifier";
import { newContext } from "./condition";
import { conditionsOf, tablesDeciding, turnsRule } from "./escalation";
import type { TurnKind } from "./forgery";
import { memoized } from "./memo";
import type { AttackPath, ProofGoal } from "./proof";
import type { Chain } from "./setup";
import { encodeSetup, NO_SETUP } from "./setup";
import type { Cell, CheckOutcome } from "./types";

/** What tells the queries about one list of steps apart. */
export function variantOf({ otherRole, turnedBy, forges }: Chain): string {
  return [otherRole, turnedBy, forges].join();
}

/**
 * Null if the write, after the steps `before` it, may turn the rule TRUE. Select and delete judge only the row that is
 * there, so under one rule they share the query.
 */
export function refuteTurn(
  verifier: CellVerifier,
  cell: Cell,
  write: EntryPoint,
  role: string,
  path: AttackPath,
  before: Chain = NO_SETUP,
  asks: TurnKind = "unmeant",
): CheckOutcome | null {
  const { analysis } = verifier;
  const { table, command } = cell;
  const idle =
    write.kind === "call" && before.steps.length === 0 ? refuteWrites(verifier, cell, write, role, path) : null;
  if (idle) return idle;
  const steps = [...before.steps, write];
  const conditions = conditionsOf(cell).map(({ sql }) => sql);
  const name = `turns ${asks} ${variantOf(before)} ${conditions.join(" | ")}`;
  const positions = steps.map((step) => analysis.routes.entries.indexOf(step));
  const key = `${budgetOf(analysis).round} ${name} ${table.oid} ${command === "select" ? "delete" : command} ${positions.join()} ${role}`;
  const { outcome, touched } = memoized(analysis, key, () => {
    const own = new CellVerifier(analysis, cell);
    own.undecided.push(...verifier.undecided);
    const encode = (): VerificationCondition => turnsRule(analysis, cell, write, role, before, asks);
    return { outcome: own.prove({ name, path, steps, role, encode }), touched: own.touched };
  });
  for (const oid of touched) verifier.touched.add(oid);
  return outcome;
}

/** Asks whether a write can turn the rule TRUE in a way that isn't meant, and records the answer unless it can. */
export function provesNoTurn(
  verifier: CellVerifier,
  cell: Cell,
  write: EntryPoint,
  role: string,
  path: AttackPath,
  before: Chain = NO_SETUP,
): boolean {
  const outcome = refuteTurn(verifier, cell, write, role, path, before);
  const goal: ProofGoal =
    path.kind === "chain" ? { kind: "breaks-rule", path } : { kind: "turns-rule", entry: write, table: cell.table };
  if (outcome) verifier.record({ path, role }, outcome, goal);
  return outcome !== null;
}

/** The proof that a call changes nothing for this role, as one that turns visitors away doesn't. Cells share it. */
function refuteWrites(
  verifier: CellVerifier,
  cell: Cell,
  call: EntryPoint,
  role: string,
  path: AttackPath,
): CheckOutcome | null {
  const { analysis } = verifier;
  const deciding = [...tablesDeciding(analysis, cell)]
    .sort((a, b) => a - b)
    .flatMap((oid) => analysis.schema.catalog.relations.get(oid) ?? []);
  const name = `changes ${deciding.map(tableName).join()}`;
  const { outcome, touched } = memoized(
    analysis,
    `${budgetOf(analysis).round} ${name} ${analysis.routes.entries.indexOf(call)} ${role}`,
    () => {
      const own = new CellVerifier(analysis, cell);
      own.touched.clear();
      const encode = (): VerificationCondition => {
        const context = newContext(analysis, role, deciding);
        const { after, succeeds } = encodeSetup(context, [call]);
        return {
          context,
          formula: context.terms.and(succeeds, context.terms.or(...after.changes.map(({ guard }) => guard))),
        };
      };
      return { outcome: own.prove({ name, path, steps: [call], role, encode }), touched: own.touched };
    },
  );
  if (outcome?.kind !== "proved") return null;
  for (const oid of touched) verifier.touched.add(oid);
  return outcome;
}
