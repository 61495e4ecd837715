/** Which writes each kind of query has to watch. Watching fewer keeps triggers and cascades out of the formula. */

import type { Command } from "../../core/types";
import type { Condition } from "../../program/intent/types";
import { SummaryBuilder } from "../../program/ir/effect-summary";
import { OLD, ROW, type WriteKinds } from "../../program/ir/types";
import { columnsRead, columnsUsed, type IrNode, WHOLE_ROW } from "../../program/ir/walk";
import { descendants, relationOf } from "../../schema/catalog/lookup";
import type { Oid, Relation } from "../../schema/catalog/types";
import { TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext } from "../encode/context";
import { tablesBehindPolicies } from "../encode/gained-access";
import { codeOf } from "../encode/read";
import { anyRow } from "../encode/rows";
import { havoc, INITIAL, type State } from "../encode/state";
import { claimSourcesOf } from "../encode/token-issuer";
import type { WriteTest } from "../encode/watchlist";
import type { EntryPoint } from "../routes/entry-points";
import { firesOn } from "../routes/routes";
import { memoized } from "./memo";
import { mayHold, permits } from "./rule";
import type { Analysis } from "./types";

/** A small share of the budget is enough to tell whether deletes can turn a condition. */
const DELETES_SHARE = 1 / 8;

/** Watches the writes by which a step may break the rule of a table's command, with or without foreign keys' actions. */
export function watchCommand(context: EncodingContext, table: Relation, command: Command, cascades = false): void {
  const family = [table, ...descendants(context.catalog, table)];
  const tests: Record<Command, WriteTest> = {
    // A write shows its rows to the table's triggers and rules. Code that reads the table is followed for its taint.
    select: (kinds) =>
      family.some((each) => each.rules.length > 0 || each.triggers.some((trigger) => firesOn(each, trigger, kinds))),
    // A row that the step inserts is judged as its later updates leave it.
    insert: () => true,
    update: (kinds, byCode) => Boolean((cascades ? kinds : byCode)?.update.size),
    delete: (kinds, byCode) => Boolean((cascades ? kinds : byCode)?.delete),
  };
  context.watched.add(table, tests[command]);
}

/** Watches the writes by which a function with the caller's rights may gain access to a table before it uses that. */
export function watchGainedAccess(context: EncodingContext, table: Relation, entry: EntryPoint): void {
  if (entry.kind !== "call" || entry.routine.securityDefiner) return;
  for (const deciding of tablesBehindPolicies(context.schema, table)) context.watched.add(deciding);
  const used = codeOf(context, table).policies.flatMap(({ using }) => (using ? [...columnsUsed(using, ROW)] : []));
  context.watched.add(table, updatesAny(table, new Set(used)));
}

/** Watches the writes that may turn a condition on the rows of `table` TRUE. */
export function watchCondition(
  analysis: Analysis,
  context: EncodingContext,
  table: Relation,
  condition: Condition,
): void {
  const { catalog, effects } = analysis.schema;
  const { reads, anything } = effects.of(condition.expr);
  for (const oid of anything ? catalog.relations.keys() : claimSourcesOf(analysis.schema, condition))
    context.watched.add(relationOf(catalog, oid));
  const used = columnsBehind(analysis, table, condition);
  for (const oid of reads) {
    const read = relationOf(catalog, oid);
    context.watched.add(
      read,
      (kinds) =>
        kinds.insert ||
        updatesAny(read, used.get(oid))(kinds) ||
        (kinds.delete && deletesMayTurn(analysis, context.caller, table, condition)),
    );
  }
}

/** Watches the updates that change what some conditions say of a row itself. */
export function watchOwnColumns(context: EncodingContext, table: Relation, conditions: readonly Condition[]): void {
  const used = conditions.flatMap(({ expr }) => [...columnsUsed(expr, ROW), ...columnsUsed(expr, OLD)]);
  context.watched.add(table, updatesAny(table, new Set(used)));
}

/** Partitions and inheritance children may number their columns differently, so there any update counts. */
function updatesAny(
  { parents, children }: Relation,
  columns: ReadonlySet<number> | undefined,
): (kinds: WriteKinds) => boolean {
  const isWhole = !columns || columns.has(WHOLE_ROW) || parents.length + children.length > 0;
  return ({ update }) => (isWhole ? update.size > 0 : [...columns].some((column) => update.has(column)));
}

/** The columns that a condition reads from each table, through its functions and views too. */
function columnsBehind(analysis: Analysis, table: Relation, { sql, expr }: Condition): Map<Oid, Set<number>> {
  return memoized(analysis, `columns behind ${table.oid} ${sql}`, () => {
    const { effects, program } = analysis.schema;
    const { reads, calls } = effects.of(expr);
    const code: IrNode[] = [
      expr,
      ...[...calls].map((oid) => program.bodies.get(oid)?.statements ?? []),
      ...[...reads].flatMap((oid) => program.relations.get(oid)?.view ?? []),
    ];
    const found = new Map<Oid, Set<number>>();
    for (const [oid, columns] of code.flatMap(columnsRead))
      found.set(oid, new Set([...(found.get(oid) ?? []), ...columns]));
    return found;
  });
}

/** Most conditions only ask for rows to exist, and so no delete makes them TRUE. */
function deletesMayTurn(analysis: Analysis, role: string, table: Relation, condition: Condition): boolean {
  const { schema } = analysis;
  return memoized(analysis, `deletes turn ${role} ${table.oid} ${condition.sql}`, () => {
    const deletes = new SummaryBuilder();
    for (const oid of schema.effects.of(condition.expr).reads) deletes.write(oid, { delete: true });
    const turns = (context: EncodingContext): Term => {
      const [row, old] = [anyRow(context, table), anyRow(context, table)];
      const holdsIn = (state: State): Term => permits(context, condition, row, state, old);
      return context.terms.and(holdsIn(havoc(context, INITIAL, TRUE, deletes)), context.terms.not(holdsIn(INITIAL)));
    };
    return mayHold(schema, role, turns, DELETES_SHARE);
  });
}
