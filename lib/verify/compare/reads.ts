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
import { RowGuards } from "./guards";
import { isAdmitted } from "./limits";
import { type OtherRun, runOther } from "./other-run";
import { hasSameOutputs, isOnlyGuarded } from "./outputs";
import { ProductEncoding } from "./product-encoding";
import type { Excess, Setting } from "./question";
import { anyMessage, type Output, send } from "./send";

/** The relation of a SELECT on a table, a partition or an inheritance parent. */
export function selectedTable(entry: EntryPoint): Relation | null {
  return entry.kind === "statement" && entry.command === "select" && !entry.relation.view ? entry.relation : null;
}

/** Satisfiable when the route shows something of one column of one row, and the other schema doesn't. */
export function excessReads(setting: Setting): Excess {
  const { cell, entry, role, likeness, demand, counterparts } = setting;
  const { pair } = likeness;
  const { table } = cell;
  const joint = new ProductEncoding(pair, role);
  const { terms } = joint;
  const twin = pair.twinOf(table);
  const { row: target, present } = someStoredRow(joint, table, "target");
  const selector = terms.fresh("column", terms.sort("column"));
  const isColumn = (name: string): Term => terms.eq(selector, terms.constant(selector.sort, name));
  const isShared = (name: string): Term =>
    twin && columnIndex(twin, name) >= 0 && pair.twinColumn(twin, columnIndex(twin, name)) >= 0
      ? isColumn(name)
      : FALSE;
  joint.watched.add(table);
  joint.taintSource = { table, id: target.id, hidden: isColumn };
  joint.otherTaintSource = twin ? { table: twin, id: target.id, hidden: isShared } : null;

  const guards = new RowGuards(joint, likeness);
  const selects = (context: EncodingContext, step: EntryPoint, store: Relation): Term => {
    const relation = selectedTable(step);
    if (!relation || !storesOf(context, relation, false).includes(store)) return FALSE;
    const row = projectRow(storedTable(context, store).at(target.id), store, relation);
    const judging = { relation, command: "select", kind: "using" } as const;
    const names = permittedColumns(context.catalog, role, relation, "select").map((at) => columnOf(relation, at).name);
    return terms.and(
      terms.or(...names.map(context === joint ? isColumn : isShared)),
      withinBound(relation, row, callerScope(context)),
      context === joint ? guards.ofSubject(judging, row) : guards.ofOther(judging, row),
    );
  };
  const message = anyMessage(joint, entry);
  const manner = { followsAll: demand.isByRoute };
  const { action, shown } = send(joint, entry, message, manner);
  const isSelected = selects(joint, entry, table);

  const runs = twin
    ? counterparts.filter((step) => !selectedTable(step)).map((step) => runOther(joint, step, message, manner, twin))
    : [];
  const again = runs.find((run) => run.action.entry === pair.twinEntry(entry, role));
  const isWhole = wholeValueTest(joint, table, target, isColumn);
  const showsIt = (run: OtherRun, isIt: (output: Output) => Term): Term =>
    terms.and(
      run.succeeds,
      run.shown(
        (outputs) => terms.or(...outputs.map((output) => terms.and(taintOf(joint, output.value), isIt(output)))),
        run.context.exists,
      ),
    );
  // A mask or a digest carries something of a column too, so only its very value stands for all that can be read.
  const isFaithful = (run: OtherRun): boolean =>
    run === again && (demand.isByRoute || hasSameOutputs(likeness, entry, role));
  const givesColumn = terms.or(
    ...counterparts.map((step) => (twin ? selects(joint.other, step, twin) : FALSE)),
    ...runs.map((run) => showsIt(run, ({ value }) => (isFaithful(run) ? TRUE : isWhole(value)))),
    ...runs.map(({ action: { reveals } }) => reveals),
    again && demand.isByRoute && isOnlyGuarded(likeness, entry, role) ? again.succeeds : FALSE,
  );
  const givesValue = ({ name, value }: Output): Term =>
    again && joint.meaningOf(value.term)?.kind !== "column"
      ? showsIt(again, (output) => (output.name === name ? areSame(joint, value, output.value) : FALSE))
      : FALSE;
  // Before the other schema is held to its casts, since the demand may make the same ones.
  const isAsked = table.columns.map(({ name }, at) =>
    terms.and(isColumn(name), demand.read(joint, entry, cell, target, at)),
  );
  const admitted = isAdmitted(pair, joint.other, table, target.id);
  const isNew = (isGiven: Term): Term =>
    terms.not(terms.and(terms.or(givesColumn, isGiven), admitted, joint.otherCastsSucceed()));

  const isShownAnew = shown((outputs) => {
    const carrying = outputs.filter(({ value }) => taintOf(joint, value) !== FALSE);
    return terms.or(...carrying.map((output) => terms.and(taintOf(joint, output.value), isNew(givesValue(output)))));
  }, joint.exists);
  const copiesAlike = again
    ? terms.and(again.succeeds, ...action.run.copies.map((copy) => isCopied(joint, copy, again)))
    : FALSE;
  const alternatives = readViolations({ ...action, reveals: terms.or(isSelected, action.reveals) }, target).map(
    (one) => ({
      ...one,
      when: terms.and(one.when, isNew("copiedTo" in one ? copiesAlike : FALSE)),
    }),
  );

  wishForTellingColumn(joint, table, target, isColumn);
  const question = cellCondition(joint, cell, null, action, terms.and(present, terms.or(...isAsked)), [
    ...alternatives,
    { when: isShownAnew, violation: { kind: "row" }, effect: null, target },
  ]);
  return { ...question, context: joint, setting, isColumn };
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

/** Whether the other schema leaves the same copy. Who can read it there is a matter for that table's own cell. */
function isCopied(joint: ProductEncoding, { guard, into }: Copy, { action }: OtherRun): Term {
  const { terms, pair } = joint;
  const twin = into && pair.twinOf(into.table);
  const twins = action.run.copies.filter((copy) => twin && copy.into?.table === twin);
  const agrees = (copy: Copy): Term => {
    const { table, row } = must(into);
    const columns = [...table.columns.keys()].map((index) => {
      const position = pair.twinColumn(table, index);
      const isEqual = position < 0 ? FALSE : areSame(joint, row.get(index), must(copy.into).row.get(position));
      return terms.implies(taintOf(joint, row.get(index)), isEqual);
    });
    return terms.and(copy.guard, ...columns);
  };
  return terms.implies(guard, terms.or(...twins.map(agrees)));
}

/** A replay knows a row by a value that nothing else has, and a reader cares most about what a row says. */
function wishForTellingColumn(
  joint: ProductEncoding,
  table: Relation,
  row: SymbolicRow,
  isColumn: (name: string) => Term,
): void {
  const { terms, catalog, pair } = joint;
  const among = (test: (index: number) => boolean, also: (index: number) => Term = () => TRUE): Term =>
    terms.or(
      ...[...table.columns.keys()].filter(test).map((at) => terms.and(isColumn(columnOf(table, at).name), also(at))),
    );
  const family = (index: number): string => familyOf(catalog, columnOf(table, index).type);
  joint.preferGlobally("replayable", () =>
    among(
      () => true,
      (index) => terms.not(row.get(index).isNull),
    ),
  );
  joint.preferGlobally("victim", () => among((index) => pair.twinColumn(table, index) >= 0));
  joint.preferGlobally("filtered", () => among((index) => family(index) === "text" || family(index) === "uuid"));
  joint.preferGlobally("tidy", () => among((index) => family(index) === "text"));
}
