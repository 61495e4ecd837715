import { must } from "../../core/unreachable";
import { privilegedColumns } from "../../program/intent/infer/privileged";
import { TRUE } from "../../smt/factory";
import { columnOf } from "../encode/rows";
import { INITIAL } from "../encode/state";
import type { EntryPoint } from "../routes/entry-points";
import { encodeStep } from "../routes/step";
import { type CellCondition, cellCondition, newContext } from "./condition";
import { permits } from "./rule";
import type { Analysis, Cell, Counterexample } from "./types";
import { writeViolations } from "./violations";

/** The columns to ask the owner about, less those that are already shown to hand out a power. */
export function doubtfulColumns({ table, command, intent }: Cell, faults: readonly Counterexample[]): number[] {
  if ((command !== "update" && command !== "insert") || intent.rules[command].source === "declared") return [];
  const isSettled = (column: number): boolean =>
    intent.protections.some(({ columns }) => columns.includes(column)) ||
    faults.some(
      ({ escalation }) => escalation?.table === table && escalation.columns.includes(columnOf(table, column).name),
    );
  // With no default, whoever inserts the row has to choose.
  return privilegedColumns(table, intent.ownership).filter(
    (column) => !isSettled(column) && (command === "update" || columnOf(table, column).default !== null),
  );
}

/** Satisfiable when users can set one of these columns in their own row. It has no part in a proof. */
export function selfEdited(
  analysis: Analysis,
  cell: Cell,
  columns: readonly number[],
  entry: EntryPoint,
  role: string,
): CellCondition {
  const protection = { kind: "locked", columns, unless: null, location: null } as const;
  const asIfLocked = { ...cell, intent: { ...cell.intent, protections: [protection] } };
  const context = newContext(analysis, role, [cell.table]);
  const action = encodeStep(context, entry, INITIAL);
  const rule = cell.intent.rules[cell.command];
  const alternatives = writeViolations(context, analysis, action, asIfLocked, false)
    .filter(({ violation, effect }) => violation.kind === "protected" && effect?.cause === "statement")
    .map((each) => {
      const isOwn = permits(context, rule, must(each.target ?? each.effect?.new));
      return { ...each, when: context.terms.and(each.when, isOwn) };
    });
  context.ownRow = alternatives[0]?.target?.id ?? null;
  return cellCondition(context, asIfLocked, null, action, TRUE, alternatives);
}
