/** What depends on a column, which says whether setting it gains a user anything. */
import { isWord, tokenize } from "../../core/sql/tokens";
import type { Expr, Slot, SourceId, Statement } from "../../program/ir/types";
import { ROW } from "../../program/ir/types";
import type { IrNode } from "../../program/ir/walk";
import {
  assignedTargets,
  columnsRead,
  columnsUsed,
  variablesUsed,
  visitExprs,
  visitStatements,
  walkIr,
} from "../../program/ir/walk";
import { tableKind } from "../../program/vocabulary/tables";
import { relationOf } from "../../schema/catalog/lookup";
import type { Oid, Relation } from "../../schema/catalog/types";
import { memoized } from "../checks/memo";
import type { Analysis } from "../checks/types";
import { columnOf } from "../encode/rows";

/** The functions behind `-` on numbers. */
const SUBTRACTION = /^((int|float)\d+mi|numeric_sub)$/;

function keyOf(table: Oid, column: number): string {
  return `${table} ${column}`;
}

/** The columns that some code reads from the tables in its FROM clauses, and those that it updates. */
function columnsNamedIn({ schema }: Analysis, code: IrNode): string[] {
  const found = columnsRead(code).flatMap(([oid, columns]) => [...columns].map((index) => keyOf(oid, index)));
  for (const [oid, { update }] of schema.effects.of(code).writes)
    found.push(...[...update].map((index) => keyOf(oid, index)));
  return found;
}

/** Whether a policy reads the column, itself or through a helper. */
export function decidesAccess(analysis: Analysis, table: Relation, column: number): boolean {
  const { program, effects } = analysis.schema;
  const read = memoized(analysis, "columns that policies read", () => {
    const own = [...program.relations].flatMap(([oid, { policies }]) =>
      policies.flatMap(({ using }) => (using ? [...columnsUsed(using, ROW)].map((index) => keyOf(oid, index)) : [])),
    );
    const clauses = [...program.relations.values()].flatMap(({ policies }) =>
      policies.flatMap(({ using, withCheck }) => [using, withCheck].filter((each) => each !== null)),
    );
    const helpers = [...new Set(clauses.flatMap((expr) => [...effects.of(expr).calls]))].map(
      (oid) => program.bodies.get(oid)?.statements ?? [],
    );
    return new Set([...own, ...[...clauses, ...helpers].flatMap((code) => columnsNamedIn(analysis, code))]);
  });
  return read.has(keyOf(table.oid, column));
}

/** Whether a function that runs with its owner's rights reads or sets the column. */
export function isUsedByServer(analysis: Analysis, table: Relation, column: number): boolean {
  const { catalog, program } = analysis.schema;
  const used = memoized(analysis, "columns that definer functions use", () => {
    const bodies = [...program.bodies].filter(([oid]) => catalog.routines.get(oid)?.securityDefiner);
    return new Set(bodies.flatMap(([, { statements }]) => columnsNamedIn(analysis, statements)));
  });
  return used.has(keyOf(table.oid, column));
}

/** Whether a view picks its rows by the column, as a list of approved entries does. */
export function filtersView({ schema: { program } }: Analysis, table: Relation, column: number): boolean {
  return [...program.relations.values()].some(({ view }) => {
    if (view?.kind !== "select" || !view.where) return false;
    const sources: SourceId[] = [];
    walkIr(view, {
      from: (from) => from.kind === "relation" && from.relation === table.oid && sources.push(from.source),
    });
    const { where } = view;
    return sources.some((source) => columnsUsed(where, source).has(column));
  });
}

/** Whether a function that runs with its owner's rights pays for something out of the column. */
export function isSpent({ schema: { catalog, program, effects } }: Analysis, table: Relation, column: number): boolean {
  return [...program.bodies].some(([oid, { statements }]) => {
    if (
      !catalog.routines.get(oid)?.securityDefiner ||
      !effects.of(statements).writes.get(table.oid)?.update.has(column)
    )
      return false;
    let subtracts = false;
    visitExprs(statements, (expr) => {
      subtracts ||= expr.kind === "call" && SUBTRACTION.test(catalog.routines.get(expr.routine)?.name ?? "");
    });
    return subtracts;
  });
}

/**
 * Whether a trigger acts on the column's new value: by writing other tables, as one that delivers a paid order does, or
 * by giving the row a unique code, as one that numbers a certificate does.
 */
export function setsOffWrites(
  { schema: { catalog, program, effects } }: Analysis,
  table: Relation,
  column: number,
): boolean {
  const { name } = columnOf(table, column);
  return table.triggers.some((trigger, index) => {
    const body = program.relations.get(table.oid)?.triggers[index]?.body;
    const isGrant = (oid: Oid): boolean =>
      oid !== table.oid && !["log", "notification"].includes(tableKind(catalog, relationOf(catalog, oid)) ?? "");
    const issuesCode = (statement: Statement): boolean =>
      statement.kind === "if" &&
      readsField(statement.condition, body?.special.new, column) &&
      assignedTargets(statement.consequent).some(
        ({ slot, field }) =>
          slot === body?.special.new &&
          field !== null &&
          field !== column &&
          table.uniqueKeys.some(({ columns }) => columns.length === 1 && columns[0] === field),
      );
    let issues = false;
    visitStatements(body?.statements ?? [], (statement) => {
      issues ||= issuesCode(statement);
    });
    if (issues) return true;
    if (!body || ![...effects.of(body.statements).writes.keys()].some(isGrant)) return false;
    const tokens = tokenize(catalog.routines.get(trigger.routine)?.source?.text ?? "");
    return (
      trigger.updateOf.includes(column) ||
      tokens.some((token, at) => isWord(token, "new") && tokens[at + 2]?.value === name)
    );
  });
}

function readsField(condition: Expr, row: Slot | undefined, column: number): boolean {
  let reads = false;
  visitExprs(condition, (expr) => {
    reads ||= expr.kind === "field" && expr.index === column && variablesUsed(expr).has(row ?? -1);
  });
  return reads;
}
