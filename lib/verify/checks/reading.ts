/** The ways for a step to show the caller a row. */

import { must } from "../../core/unreachable";
import type { Condition } from "../../program/intent/types";
import { referencedTables } from "../../program/vocabulary/structure";
import { relationOf } from "../../schema/catalog/lookup";
import type { Oid, Relation } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext } from "../encode/context";
import { accessIsDropped } from "../encode/gained-access";
import type { SymbolicRow } from "../encode/rows";
import { columnOf, storedTable } from "../encode/rows";
import type { State } from "../encode/state";
import { rowsIn } from "../encode/state";
import type { SymbolicStep } from "../routes/step";
import { directRead, indirectReads } from "./copy-reads";
import { permits } from "./rule";
import type { Analysis, Cell } from "./types";
import type { Alternative } from "./violations";

export const READS = { violation: { kind: "row" }, effect: null } as const;

/**
 * Makes a stored row the taint source. Each column must stay hidden unless the select rule or `visible` shows it.
 * Returns the condition that the rule denies the row.
 */
export function taintRow(context: EncodingContext, { table, intent }: Cell, target: SymbolicRow): Term {
  const { terms } = context;
  const isDenied = terms.not(permits(context, intent.rules.select, target));
  const isDeclared = intent.rules.select.source === "declared";
  const hidden = new Map<string, Term>();
  for (const [index, { name }] of table.columns.entries()) {
    const shown = intent.visible
      .filter(({ columns }) => columns.includes(index))
      .map(({ to }) => permits(context, to, target));
    hidden.set(name, terms.not(terms.or(...shown)));
  }
  // A row that is looked up by a hidden foreign key reveals that key.
  const referenced = isDeclared ? referencedTables(context.catalog, table) : [];
  const lookups = table.foreignKeys
    .filter(({ target }) => referenced.some(({ oid }) => oid === target))
    .flatMap(({ columns }) => columns.map((index) => columnOf(table, index).name));
  if (isDeclared) for (const oid of failingParents(table)) context.watched.add(relationOf(context.catalog, oid));
  context.taintSource = {
    table,
    id: target.id,
    hidden: (column) => hidden.get(column) ?? TRUE,
    taintsWholeMatch: terms.or(terms.and(...hidden.values()), ...lookups.map((name) => must(hidden.get(name)))),
    isShownByFlags: isDeclared,
    isDeclared,
    isPermittedIn: (state) => permitsRowIn(context, intent.rules.select, table, target.id, state),
  };
  return isDenied;
}

/** The tables whose writes set a NOT NULL column of this one to NULL. Effect summaries omit that, but its error quotes the row. */
export function failingParents({ foreignKeys, columns }: Relation): Set<Oid> {
  const failing = foreignKeys.filter(
    (key) => [key.onDelete, key.onUpdate].includes("set-null") && key.columns.some((index) => columns[index]?.notNull),
  );
  return new Set(failing.map(({ target }) => target));
}

/** Whether a state has the row with this id, and the condition is TRUE of it there. */
export function permitsRowIn(
  context: EncodingContext,
  condition: Condition,
  table: Relation,
  id: Term,
  state: State,
): Term {
  const { terms } = context;
  const stored = storedTable(context, table);
  return rowsIn(
    context,
    state,
    table,
  )(
    (row) => terms.and(terms.eq(row.id, id), permits(context, condition, row, state)),
    (some, body) =>
      some === stored ? terms.and(context.present(stored, id), body(some.at(id))) : context.exists(some, body),
  );
}

/** The step returns a hidden column of the taint source, puts it in an error, or copies it to where the caller gets it. */
export function readViolations(action: SymbolicStep, target: SymbolicRow): Alternative[] {
  const { context, copies } = action.run;
  const { terms } = context;
  const after = stateAfter(action);
  const alternatives: Alternative[] = [
    { ...READS, target, when: action.run.revealingError(), isError: true },
    { ...READS, target, when: action.reveals },
    ...copies.map(({ guard, into }): Alternative => {
      const read = into && directRead(context, into.table, into.row, after);
      const followUps = read ? () => [read.followUp] : undefined;
      return { ...READS, target, when: terms.and(guard, read?.when ?? TRUE), copiedTo: into?.table ?? null, followUps };
    }),
  ];
  if (after.changes.length === 0) return alternatives;
  // An error undoes the step, and with it any access that the step gained.
  const isKept = context.deferred("access is kept", () => context.taintSource?.isPermittedIn?.(after) ?? FALSE);
  const isDropped = terms.implies(accessIsDropped(context), terms.not(isKept));
  return alternatives.map((one) => (one.isError ? one : { ...one, when: terms.and(one.when, isDropped) }));
}

/** The step copies a hidden column to a table, from which the caller gets it by further steps. */
export function relayedReads(analysis: Analysis, action: SymbolicStep, target: SymbolicRow): Alternative[] {
  const { context, copies } = action.run;
  const reads = indirectReads(analysis, { reader: context, accomplice: null }, copies, stateAfter(action));
  return reads.map(({ when, table, followUps }) => ({ ...READS, target, when, copiedTo: table, followUps }));
}

/** The state that the caller's next statement finds. */
export function stateAfter({ run }: SymbolicStep): State {
  return { ...run.state, settings: new Map(), moment: undefined };
}
