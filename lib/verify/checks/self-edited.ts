import { must } from "../../core/unreachable";
import { privilegedColumns } from "../../program/intent/infer/privileged";
import { TRUE } from "../../smt/factory";
import { columnOf } from "../encode/rows";
import { INITIAL } from "../encode/state";
import { act } from "../routes/action";
import type { Entry } from "../routes/entries";
import { anyOf, newWorld, type Question } from "./question";
import { permits } from "./rule";
import type { Analysis, Breach, Cell } from "./types";
import { writeViolations } from "./violations";

/** The columns to ask the owner about, less those that are already shown to hand out a power. */
export function doubtfulColumns({ table, command, intent }: Cell, faults: readonly Breach[]): number[] {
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
  entry: Entry,
  role: string,
): Question {
  const protection = { kind: "locked", columns, unless: null, location: null } as const;
  const asIfLocked = { ...cell, intent: { ...cell.intent, protections: [protection] } };
  const world = newWorld(analysis, role, [cell.table]);
  const action = act(world, entry, INITIAL);
  const rule = cell.intent.rules[cell.command];
  const alternatives = writeViolations(world, analysis, action, asIfLocked, false)
    .filter(({ violation, effect }) => violation.kind === "protected" && effect?.cause === "statement")
    .map((each) => {
      const isOwn = permits(world, rule, must(each.target ?? each.effect?.new));
      return { ...each, when: world.terms.and(each.when, isOwn) };
    });
  world.ownRow = alternatives[0]?.target?.id ?? null;
  return anyOf(world, asIfLocked, null, action, TRUE, alternatives);
}
