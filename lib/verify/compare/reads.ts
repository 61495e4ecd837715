import { must } from "../../core/unreachable";
import { permittedColumns } from "../../schema/catalog/privileges";
import type { Relation } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { cellCondition } from "../checks/condition";
import { readViolations } from "../checks/reading";
import type { EncodingContext } from "../encode/context";
import type { Copy } from "../encode/execution";
import { storesOf, withinBound } from "../encode/read";
import { columnIndex, columnOf, projectRow, type SymbolicRow, someStoredRow, storedTable } from "../encode/rows";
import { callerScope } from "../encode/scope";
import { familyOf } from "../encode/types";
import { choose, same, taintOf, type Value } from "../encode/value";
import type { EntryPoint } from "../routes/entry-points";
import type { ExcessCondition, RouteComparison } from "./excess";
import { isAdmitted } from "./extra-constraints";
import { keepsRow } from "./filter";
import { RowGuards } from "./guards";
import { type OtherRun, runOther } from "./other-run";
import { hasSameOutputs, isOnlyGuarded } from "./outputs";
import { ProductEncoding } from "./product-encoding";
import { type ResultValue, send, symbolicInput } from "./send";
import { isDemanded } from "./writes";

/** The relation of a SELECT on a table, a partition or an inheritance parent. */
export function selectedTable(entry: EntryPoint): Relation | null {
  return entry.kind === "statement" && entry.command === "select" && !entry.relation.view ? entry.relation : null;
}

/** Satisfiable when the route shows something of one column of one row, and the other schema doesn't. */
export function excessReads(setting: RouteComparison): ExcessCondition {
  const { cell, entry, role, equivalence, required, filter, counterparts } = setting;
  const { pair } = equivalence;
  const { table } = cell;
  const product = new ProductEncoding(pair, role);
  const { terms } = product;
  const twin = pair.twinOf(table);
  const { row: target, present } = someStoredRow(product, table, "target");
  const selector = terms.fresh("column", terms.sort("column"));
  const isColumn = (name: string): Term => terms.eq(selector, terms.constant(selector.sort, name));
  const isShared = (name: string): Term =>
    twin && columnIndex(twin, name) >= 0 && pair.twinColumn(twin, columnIndex(twin, name)) >= 0
      ? isColumn(name)
      : FALSE;
  product.watched.add(table);
  product.taintSource = { table, id: target.id, hidden: isColumn };
  product.otherTaintSource = twin ? { table: twin, id: target.id, hidden: isShared } : null;

  const guards = new RowGuards(product, equivalence);
  const selects = (context: EncodingContext, step: EntryPoint, store: Relation): Term => {
    const relation = selectedTable(step);
    if (!relation || !storesOf(context, relation, false).includes(store)) return FALSE;
    const row = projectRow(storedTable(context, store).at(target.id), store, relation);
    const judging = { relation, command: "select", kind: "using" } as const;
    const names = permittedColumns(context.catalog, role, relation, "select").map((at) => columnOf(relation, at).name);
    return terms.and(
      terms.or(...names.map(context === product ? isColumn : isShared)),
      withinBound(relation, row, callerScope(context)),
      context === product ? guards.ofSubject(judging, row) : guards.ofOther(judging, row),
    );
  };
  const message = symbolicInput(product, entry, !required.isByRoute);
  const options = { followsAll: required.isByRoute };
  const { action, shown } = send(product, entry, message, options);
  const isSelected = selects(product, entry, table);

  const runs = twin
    ? counterparts.filter((step) => !selectedTable(step)).map((step) => runOther(product, step, message, options, twin))
    : [];
  const again = runs.find((run) => run.action.entry === pair.twinEntry(entry, role));
  const isWhole = wholeValueTest(product, table, target, isColumn);
  const showsIt = (run: OtherRun, isIt: (output: ResultValue) => Term): Term =>
    terms.and(
      run.succeeds,
      run.shown(
        (outputs) => terms.or(...outputs.map((output) => terms.and(taintOf(product, output.value), isIt(output)))),
        run.context.exists,
      ),
    );
  // A mask or a digest is tainted by a column too, so in general only the column's exact value counts as giving it.
  const isFaithful = (run: OtherRun): boolean =>
    run === again && (required.isByRoute || hasSameOutputs(equivalence, entry, role));
  const givesColumn = terms.or(
    ...counterparts.map((step) => (twin ? selects(product.other, step, twin) : FALSE)),
    ...runs.map((run) => showsIt(run, ({ value }) => (isFaithful(run) ? TRUE : isWhole(value)))),
    ...runs.map(({ action: { reveals } }) => reveals),
    again && required.isByRoute && isOnlyGuarded(equivalence, entry, role) ? again.succeeds : FALSE,
  );
  const givesValue = ({ name, value }: ResultValue): Term =>
    again && product.meaningOf(value.term)?.kind !== "column"
      ? showsIt(again, (output) => (output.name === name ? areSame(product, value, output.value) : FALSE))
      : FALSE;
  // Encode the required access before `otherCastsSucceed`, since it may make the same casts.
  const isAsked = table.columns.map(({ name }, at) =>
    filter?.columns.includes(at) === false
      ? FALSE
      : terms.and(isColumn(name), required.read(product, entry, cell, target, at)),
  );
  const isStepAsked = isDemanded(product, required, action);
  const isKept = filter ? keepsRow(product, filter, table, target.id) : TRUE;
  const admitted = isAdmitted(pair, product.other, table, target.id);
  const isNew = (isGiven: Term): Term =>
    terms.not(terms.and(terms.or(givesColumn, isGiven), admitted, product.otherCastsSucceed()));

  const isShownAnew = shown((outputs) => {
    const carrying = outputs.filter(({ value }) => taintOf(product, value) !== FALSE);
    return terms.or(...carrying.map((output) => terms.and(taintOf(product, output.value), isNew(givesValue(output)))));
  }, product.exists);
  const copiesAlike = again
    ? terms.and(again.succeeds, ...action.run.copies.map((copy) => isCopied(product, copy, again)))
    : FALSE;
  const raisesAlike = again?.action.run.revealingError() ?? FALSE;
  const alternatives = readViolations({ ...action, reveals: terms.or(isSelected, action.reveals) }, target)
    // The text of an error is not access that a fix must keep.
    .filter(({ isError }) => !(isError && required.isByRoute))
    .map((one) => ({
      ...one,
      when: terms.and(one.when, isNew(one.isError ? raisesAlike : "copiedTo" in one ? copiesAlike : FALSE)),
    }));

  preferInformativeColumn(product, table, target, isColumn);
  const question = cellCondition(
    product,
    cell,
    null,
    action,
    terms.and(present, isStepAsked, isKept, terms.or(...isAsked)),
    [...alternatives, { when: isShownAnew, violation: { kind: "row" }, effect: null, target }],
  );
  return { ...question, context: product, setting, isColumn };
}

function areSame(context: EncodingContext, a: Value, b: Value): Term {
  return a.term.sort === b.term.sort && !a.fields && !b.fields ? same(context, a, b) : FALSE;
}

/** Tests whether a value is that of the chosen column. */
function wholeValueTest(
  context: EncodingContext,
  table: Relation,
  row: SymbolicRow,
  isColumn: (name: string) => Term,
): (value: Value) => Term {
  return (value) => {
    const { sort } = value.term;
    const chosen = context.cached(`chosen column ${sort.name}`, () => {
      const columns = [...table.columns.entries()].filter(([index]) => row.get(index).term.sort === sort);
      const values = columns.map(([index, { name }]) => ({ when: isColumn(name), value: row.get(index) }));
      return values.length === 0
        ? null
        : values.reduce((a, b) => ({
            when: context.terms.or(a.when, b.when),
            value: choose(context, b.when, b.value, a.value),
          }));
    });
    return chosen ? context.terms.and(chosen.when, areSame(context, chosen.value, value)) : FALSE;
  };
}

/** Whether the other schema stores the same copy. Who can read the copy is decided by that table's own cell. */
function isCopied(product: ProductEncoding, { guard, into }: Copy, { action }: OtherRun): Term {
  const { terms, pair } = product;
  const twin = into && pair.twinOf(into.table);
  const twins = action.run.copies.filter((copy) => twin && copy.into?.table === twin);
  const agrees = (copy: Copy): Term => {
    const { table, row } = must(into);
    const columns = [...table.columns.keys()].map((index) => {
      const position = pair.twinColumn(table, index);
      const isEqual = position < 0 ? FALSE : areSame(product, row.get(index), must(copy.into).row.get(position));
      return terms.implies(taintOf(product, row.get(index)), isEqual);
    });
    return terms.and(copy.guard, ...columns);
  };
  return terms.implies(guard, terms.or(...twins.map(agrees)));
}

/**
 * Prefers a non-null text or uuid column: a replay recognises a row by a unique value, and text makes the clearest
 * example.
 */
function preferInformativeColumn(
  product: ProductEncoding,
  table: Relation,
  row: SymbolicRow,
  isColumn: (name: string) => Term,
): void {
  const { terms, catalog, pair } = product;
  const among = (test: (index: number) => boolean, also: (index: number) => Term = () => TRUE): Term =>
    terms.or(
      ...[...table.columns.keys()].filter(test).map((at) => terms.and(isColumn(columnOf(table, at).name), also(at))),
    );
  const family = (index: number): string => familyOf(catalog, columnOf(table, index).type);
  product.preferGlobally("replayable", () =>
    among(
      () => true,
      (index) => terms.not(row.get(index).isNull),
    ),
  );
  product.preferGlobally("victim", () => among((index) => pair.twinColumn(table, index) >= 0));
  product.preferGlobally("filtered", () => among((index) => family(index) === "text" || family(index) === "uuid"));
  product.preferGlobally("tidy", () => among((index) => family(index) === "text"));
}
