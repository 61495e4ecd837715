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
import { isAdmitted } from "./limits";
import { type OtherRun, runOther } from "./other-run";
import { ProductEncoding } from "./product-encoding";
import type { Excess, Setting } from "./question";
import { anyMessage, type Message, send, writableColumns } from "./send";

/**
 * Satisfiable when the route leaves a row as the other schema can't: neither by the same step, nor by a statement
 * that spells the row out. `passesPolicies` says that a statement's own policies are proved to be no obstacle there.
 */
export function excessWrites(setting: Setting, passesPolicies: boolean): Excess {
  const { cell, entry, role, likeness, demand, counterparts } = setting;
  const { pair } = likeness;
  const { table, command } = cell;
  const joint = new ProductEncoding(pair, role);
  const { terms } = joint;
  joint.watched.add(table);
  const twin = pair.twinOf(table);
  const message = anyMessage(joint, entry);
  const manner = { followsAll: demand.isByRoute };
  const { action } = send(joint, entry, message, manner);
  const effects = [false, true].flatMap((cascades) => effectsOn(joint, action, cell, cascades));
  const isOwn = ({ scope }: RowEffect): boolean => scope.expanding.length === 0 && entry.kind === "statement";
  const own = action.run.rowEffects.find((effect) => isOwn(effect) && !effect.follows);

  /** A run with its policies waived must come to the very row that the subject's policies judged. */
  const attempt = (step: EntryPoint, sent: Message): OtherRun => {
    const passedAs = passesPolicies && step === pair.twinEntry(entry, role) ? own : undefined;
    const run = runOther(joint, step, sent, { ...manner, passedAs }, must(twin));
    const judged = passedAs?.new && run.action.run.rowEffects.find(({ follows }) => follows === passedAs)?.new;
    if (!passedAs?.new) return run;
    return {
      ...run,
      succeeds: terms.and(run.succeeds, judged ? sharedAgree(joint, passedAs.table, passedAs.new, judged) : FALSE),
    };
  };
  const twinEntry = counterparts.find((step) => step === pair.twinEntry(entry, role));
  const again = twin && twinEntry && effects.length > 0 ? [attempt(twinEntry, message)] : [];
  const statements = twin ? counterparts.filter((step) => isDirect(pair.other.schema, step, twin, command)) : [];

  const alternatives = effects.map((effect): Alternative => {
    const old = command === "insert" ? null : must(effect.old);
    const restated = statements
      .filter((step) => command !== "delete" || step !== twinEntry || !isOwn(effect))
      .map((step) => attempt(step, restating(joint, step, table, old, effect.new)));
    const admitted = old ? isAdmitted(pair, joint.other, table, old.id) : TRUE;
    const isNew = (row: SymbolicRow | null): Term => {
      const kept = row ? keepsNewColumns(joint, effect, row, isOwn(effect)) : TRUE;
      const matches = [...again, ...restated].map((run) =>
        terms.and(run.succeeds, leaves(joint, run, table, old, row)),
      );
      const changes = old && row ? changesRow(joint, table, storedTable(joint, table).at(old.id), row) : TRUE;
      return terms.and(changes, terms.not(terms.and(terms.or(...matches), kept, admitted, joint.otherCastsSucceed())));
    };
    const isUnread = !action.run.rowEffects.some((one) => one.new === effect.new);
    const isLeftNew = !effect.new || isUnread ? isNew(effect.new) : finalRow(action.run, table, effect.new.id, isNew);
    const isAsked = effect.follows ? TRUE : demand.write(joint, entry, effect);
    const violation = { kind: old ? "row" : "stored" } as const;
    return { when: terms.and(effect.guard, isAsked, isLeftNew), violation, effect, target: old };
  });
  // A step is demanded only if all that it writes by itself is.
  const isDemanded = action.run.rowEffects
    .filter(({ cause }) => cause === "statement")
    .map((effect) => terms.implies(effect.guard, demand.write(joint, entry, effect)));
  for (const effect of effects) {
    const { new: row } = effect;
    if (row) joint.preferGlobally("victim", () => keepsNewColumns(joint, effect, row, isOwn(effect)));
  }
  return {
    ...cellCondition(joint, cell, null, action, terms.and(...isDemanded), alternatives),
    context: joint,
    setting,
  };
}

/** Whether the run ends with a row that passes the test: that of this id, or one that it inserted. */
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
  joint: ProductEncoding,
  { action: { run } }: OtherRun,
  table: Relation,
  old: SymbolicRow | null,
  row: SymbolicRow | null,
): Term {
  const { terms, pair } = joint;
  const twin = must(pair.twinOf(table));
  const agrees = (theirs: SymbolicRow): Term => sharedAgree(joint, table, must(row), theirs);
  if (!old) return someFinalRow(run, twin, null, (theirs) => terms.and(terms.not(theirs.existed), agrees(theirs)));
  const written = run.rowEffects.filter(
    (effect) => effect.table === twin && effect.command === (row ? "update" : "delete"),
  );
  return terms.and(
    terms.or(...written.map(({ guard }) => guard)),
    row ? finalRow(run, twin, old.id, agrees) : terms.not(finalRow(run, twin, old.id, () => TRUE)),
  );
}

function sharedAgree(joint: ProductEncoding, table: Relation, row: Tuple, theirs: Tuple): Term {
  const columns = [...table.columns.keys()].map((index) => {
    const position = joint.pair.twinColumn(table, index);
    return position < 0 || columnOf(table, index).generated ? TRUE : same(joint, row.get(index), theirs.get(position));
  });
  return joint.terms.and(...columns);
}

/** Whether it leaves alone the columns that the other schema lacks. One that a trigger keeps up is no access. */
function keepsNewColumns(
  joint: ProductEncoding,
  { table, old, defaults }: RowEffect,
  row: Tuple,
  isOwn: boolean,
): Term {
  const reference = old ?? defaults;
  const columns = [...table.columns.keys()].map((index) => {
    if (joint.pair.twinColumn(table, index) >= 0 || columnOf(table, index).generated) return TRUE;
    const value = row.get(index);
    const isChosen = [value.term, value.isNull].some((term) => joint.dependsOnCaller(term) || joint.isUntraced(term));
    if (!isChosen && (isOwn || !old)) return TRUE;
    return reference ? same(joint, reference.get(index), value) : FALSE;
  });
  return joint.terms.and(...columns);
}

/** The statement that names each value of a row, or for an update each that changes. */
function restating(
  joint: ProductEncoding,
  step: EntryPoint,
  table: Relation,
  old: SymbolicRow | null,
  row: SymbolicRow | null,
): Message {
  const { terms } = joint;
  const other: EncodingContext = joint.other;
  const message = { args: [], skipsConflicts: false, aim: old?.id };
  if (!row || step.kind !== "statement") return { ...message, columns: new Map() };
  const { relation } = step;
  const columns = writableColumns(other, relation, old ? "update" : "insert").flatMap(
    (position): [string, Assigned][] => {
      const { name, type, notNull, default: fallback, identity } = columnOf(relation, position);
      const index = columnIndex(table, name);
      if (index >= 0) {
        const named = old ? terms.not(same(joint, old.get(index), row.get(index))) : TRUE;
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
