import { must } from "../../core/unreachable";
import type { Relation } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { cellCondition } from "../checks/condition";
import { type Alternative, changesRow, effectsOn } from "../checks/violations";
import type { EncodingContext, RowBinder } from "../encode/context";
import type { Execution, RowEffect } from "../encode/execution";
import type { Assigned } from "../encode/request";
import { columnIndex, columnOf, type SymbolicRow, storedTable } from "../encode/rows";
import { rowsIn } from "../encode/state";
import { same, symbolic, type Tuple } from "../encode/value";
import { type EntryPoint, isDirect } from "../routes/entry-points";
import type { SymbolicStep } from "../routes/step";
import type { ExcessCondition, RouteComparison } from "./excess";
import { isAdmitted } from "./extra-constraints";
import { keepsWrite } from "./filter";
import { type OtherRun, runOther } from "./other-run";
import { ProductEncoding } from "./product-encoding";
import type { RequiredAccess } from "./required-access";
import { type StepInput, send, symbolicInput, writableColumns } from "./send";

/**
 * Satisfiable when the route stores a row that the other schema can't store, either by the same step or by a direct
 * statement with those values. `passesPolicies` means that the other schema's policies are already proved to admit the
 * statement.
 */
export function excessWrites(setting: RouteComparison, passesPolicies: boolean): ExcessCondition {
  const { cell, entry, role, equivalence, required, filter, counterparts } = setting;
  const { pair } = equivalence;
  const { table, command } = cell;
  const product = new ProductEncoding(pair, role);
  const { terms } = product;
  product.watched.add(table);
  const twin = pair.twinOf(table);
  const message = symbolicInput(product, entry, !required.isByRoute);
  const options = { followsAll: required.isByRoute };
  const { action } = send(product, entry, message, options);
  const effects = [false, true].flatMap((cascades) => effectsOn(product, action, cell, cascades));
  const isOwn = ({ scope }: RowEffect): boolean => scope.expanding.length === 0 && entry.kind === "statement";
  const own = action.run.rowEffects.find((effect) => isOwn(effect) && !effect.follows);

  /**
   * If the other schema's policies are waived, its execution must produce the same row that the subject's policies
   * judged.
   */
  const attempt = (step: EntryPoint, sent: StepInput): OtherRun => {
    const passedAs = passesPolicies && step === pair.twinEntry(entry, role) ? own : undefined;
    const run = runOther(product, step, sent, { ...options, passedAs }, must(twin));
    const judged = passedAs?.new && run.action.run.rowEffects.find(({ follows }) => follows === passedAs)?.new;
    if (!passedAs?.new) return run;
    return {
      ...run,
      succeeds: terms.and(run.succeeds, judged ? sharedAgree(product, passedAs.table, passedAs.new, judged) : FALSE),
    };
  };
  const twinEntry = counterparts.find((step) => step === pair.twinEntry(entry, role));
  const again = twin && twinEntry && effects.length > 0 ? [attempt(twinEntry, message)] : [];
  const statements = twin ? counterparts.filter((step) => isDirect(pair.other.schema, step, twin, command)) : [];

  const alternatives = effects.map((effect): Alternative => {
    const old = command === "insert" ? null : must(effect.old);
    const restated = statements
      .filter((step) => command !== "delete" || step !== twinEntry || !isOwn(effect))
      .map((step) => attempt(step, restating(product, step, table, old, effect.new)));
    const admitted = old ? isAdmitted(pair, product.other, table, old.id) : TRUE;
    const isNew = (row: SymbolicRow | null): Term => {
      const kept = row ? keepsNewColumns(product, effect, row, isOwn(effect)) : TRUE;
      const matches = [...again, ...restated].map((run) =>
        terms.and(run.succeeds, leaves(product, run, table, old, row)),
      );
      const changes = old && row ? changesRow(product, table, storedTable(product, table).at(old.id), row) : TRUE;
      const isKept = filter
        ? terms.and(kept, keepsWrite(product, filter, table, { effect, row, isDirect: isOwn(effect) }))
        : TRUE;
      return terms.and(
        changes,
        isKept,
        terms.not(terms.and(terms.or(...matches), kept, admitted, product.otherCastsSucceed())),
      );
    };
    const isUnread = !action.run.rowEffects.some((one) => one.new === effect.new);
    const isLeftNew = !effect.new || isUnread ? isNew(effect.new) : finalRow(action.run, table, effect.new.id, isNew);
    const isAsked = effect.follows ? TRUE : required.write(product, entry, effect);
    const violation = { kind: old ? "row" : "stored" } as const;
    return { when: terms.and(effect.guard, isAsked, isLeftNew), violation, effect, target: old };
  });
  for (const effect of effects) {
    const { new: row } = effect;
    if (row) product.preferGlobally("victim", () => keepsNewColumns(product, effect, row, isOwn(effect)));
  }
  return {
    ...cellCondition(product, cell, null, action, isDemanded(product, required, action), alternatives),
    context: product,
    setting,
  };
}

/**
 * Holds when the other schema must allow the step, which is when it must allow each write of the step's own statements.
 */
export function isDemanded(product: ProductEncoding, required: RequiredAccess, { entry, run }: SymbolicStep): Term {
  const { terms } = product;
  const own = run.rowEffects.filter(({ cause }) => cause === "statement");
  return terms.and(...own.map((effect) => terms.implies(effect.guard, required.write(product, entry, effect))));
}

/** Whether the execution ends with a row that passes the test: the row of this id, or with no id an inserted row. */
function someFinalRow(
  { context, state }: Execution,
  table: Relation,
  id: Term | null,
  test: (row: SymbolicRow) => Term,
): Term {
  const { terms } = context;
  const stored = storedTable(context, table);
  const via: RowBinder = (some, body) => {
    if (some !== stored) return id ? FALSE : context.exists(some, body);
    return id ? terms.and(context.present(stored, id), body(some.at(id))) : FALSE;
  };
  return rowsIn(context, state, table)(test, via);
}

function finalRow(run: Execution, table: Relation, id: Term, test: (row: SymbolicRow) => Term): Term {
  const { terms } = run.context;
  return someFinalRow(run, table, id, (row) => {
    const isIt = terms.eq(row.id, id);
    return isIt === FALSE ? FALSE : terms.and(isIt, test(row));
  });
}

/** Whether a run in the other schema leaves the row as the subject does. */
function leaves(
  product: ProductEncoding,
  { action: { run } }: OtherRun,
  table: Relation,
  old: SymbolicRow | null,
  row: SymbolicRow | null,
): Term {
  const { terms, pair } = product;
  const twin = must(pair.twinOf(table));
  const agrees = (theirs: SymbolicRow): Term => sharedAgree(product, table, must(row), theirs);
  if (!old) return someFinalRow(run, twin, null, (theirs) => terms.and(terms.not(theirs.existed), agrees(theirs)));
  const written = run.rowEffects.filter(
    (effect) => effect.table === twin && effect.command === (row ? "update" : "delete"),
  );
  return terms.and(
    terms.or(...written.map(({ guard }) => guard)),
    row ? finalRow(run, twin, old.id, agrees) : terms.not(finalRow(run, twin, old.id, () => TRUE)),
  );
}

function sharedAgree(product: ProductEncoding, table: Relation, row: Tuple, theirs: Tuple): Term {
  const columns = [...table.columns.keys()].map((index) => {
    const position = product.pair.twinColumn(table, index);
    return position < 0 || columnOf(table, index).generated
      ? TRUE
      : same(product, row.get(index), theirs.get(position));
  });
  return product.terms.and(...columns);
}

/**
 * Whether a write leaves unchanged the columns that the other schema lacks. A column that only a trigger maintains
 * doesn't count.
 */
function keepsNewColumns(
  product: ProductEncoding,
  { table, old, defaults }: RowEffect,
  row: Tuple,
  isOwn: boolean,
): Term {
  const reference = old ?? defaults;
  const columns = [...table.columns.keys()].map((index) => {
    if (product.pair.twinColumn(table, index) >= 0 || columnOf(table, index).generated) return TRUE;
    const value = row.get(index);
    const isChosen = [value.term, value.isNull].some(
      (term) => product.dependsOnCaller(term) || product.isUntraced(term),
    );
    if (!isChosen && (isOwn || !old)) return TRUE;
    return reference ? same(product, reference.get(index), value) : FALSE;
  });
  return product.terms.and(...columns);
}

/** The input of a direct statement that sets every value of a row, or for an update every changed value. */
function restating(
  product: ProductEncoding,
  step: EntryPoint,
  table: Relation,
  old: SymbolicRow | null,
  row: SymbolicRow | null,
): StepInput {
  const { terms } = product;
  const other: EncodingContext = product.other;
  const message = { args: [], skipsConflicts: false, aim: old?.id };
  if (!row || step.kind !== "statement") return { ...message, columns: new Map() };
  const { relation } = step;
  const columns = writableColumns(other, relation, old ? "update" : "insert").flatMap(
    (position): [string, Assigned][] => {
      const { name, type, notNull, default: fallback, identity } = columnOf(relation, position);
      const index = columnIndex(table, name);
      if (index >= 0) {
        const named = old ? terms.not(same(product, old.get(index), row.get(index))) : TRUE;
        return [[name, { named, value: () => row.get(index) }]];
      }
      if (old || !notNull || fallback || identity) return [];
      return [
        [name, { named: TRUE, value: () => ({ ...symbolic(other, `required ${name}`, [], type), isNull: FALSE }) }],
      ];
    },
  );
  return { ...message, columns: new Map(columns) };
}
