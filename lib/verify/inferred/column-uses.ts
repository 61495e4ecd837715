/** What depends on a column, which says whether setting it gains a user anything. */
import { isWord, tokenize } from "../../core/sql/tokens";
import { ROW } from "../../program/ir/types";
import type { IrNode } from "../../program/ir/walk";
import { columnsRead, columnsUsed } from "../../program/ir/walk";
import { tableKind } from "../../program/vocabulary/tables";
import { relationOf } from "../../schema/catalog/lookup";
import type { Oid, Relation } from "../../schema/catalog/types";
import { memoized } from "../checks/memo";
import type { Analysis } from "../checks/types";
import { columnOf } from "../encode/rows";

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

/** Whether a trigger that writes other tables looks at the column's new value, as one that delivers a paid order does. */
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
    if (!body || ![...effects.of(body.statements).writes.keys()].some(isGrant)) return false;
    const tokens = tokenize(catalog.routines.get(trigger.routine)?.source?.text ?? "");
    return (
      trigger.updateOf.includes(column) ||
      tokens.some((token, at) => isWord(token, "new") && tokens[at + 2]?.value === name)
    );
  });
}
