/**
 * The replays that confirm a difference: the step works on the subject, and no equivalent step works on the other
 * schema.
 */

import { qualifiedName, quoteIdent, quoteLiteral } from "../../core/sql/quote";
import type { Condition } from "../../program/intent/types";
import { BOOL_OID, constantExpr } from "../../program/ir/build";
import { permittedColumns } from "../../schema/catalog/privileges";
import type { Relation } from "../../schema/catalog/types";
import type { Alternative } from "../checks/violations";
import type { EncodingContext } from "../encode/context";
import { columnOf } from "../encode/rows";
import { familyOf } from "../encode/types";
import type { Concretizer } from "../replay/concretizer";
import type { ReplayGoal } from "../replay/judge";
import type { SeedRow } from "../replay/seed";
import { type AttackStep, downloadStep, filterFor, keyFilter, readStep, stepOf, withReturning } from "../replay/steps";
import { type EntryPoint, isDirect } from "../routes/entry-points";
import type { ExcessCondition } from "./excess";
import { selectedTable } from "./reads";
import { writableColumns } from "./send";

export type ReplayAttempt = Pick<ReplayGoal, "steps" | "denied" | "goal">;
export type RowJson = Readonly<Record<string, unknown>>;

export interface DifferenceTrial {
  /** Set if the trial is about one column rather than the whole row. */
  readonly column: string | null;
  readonly attempt: ReplayAttempt;
  /** Direct statements on the other schema that would give the same access. */
  readonly restated: readonly ReplayAttempt[];
}

export interface TrialContext {
  readonly excess: ExcessCondition;
  readonly alternative: Alternative;
  readonly values: Concretizer;
  readonly target: SeedRow | null;
  /** The route's statement. */
  readonly step: AttackStep;
}

/**
 * A replay counts the rows for which its `denied` conditions are not TRUE. This condition makes it count those that
 * pass `test`.
 */
export function rowsPassing(test: string, onPair: boolean): Condition {
  return { sql: `(${test}) is not true`, onPair, expr: constantExpr(BOOL_OID, null) };
}

/** A write that is only tried on the other schema. No witness shows it, so it needs no action. */
function restatedStep(entry: EntryPoint, sql: string): AttackStep {
  return { entry, sql, isQuery: false, columns: [] };
}

function targetFilter({ excess, values, target }: TrialContext): string | null {
  const { context, cell } = excess;
  const twin = context.pair.twinOf(cell.table);
  const usable = [...cell.table.columns.keys()].filter(
    (index) => !twin || context.pair.twinColumn(cell.table, index) >= 0,
  );
  return filterFor(values, cell.table, usable, target);
}

function readableNames({ catalog, caller }: EncodingContext, relation: Relation): string[] {
  return permittedColumns(catalog, caller, relation, "select").map((index) => columnOf(relation, index).name);
}

/** The whole row first, and then the one column that the solver chose. */
export function readTrials(scene: TrialContext): DifferenceTrial[] {
  const { excess, alternative, values, target, step } = scene;
  const { context, cell, setting, isColumn } = excess;
  const { table } = cell;
  const { entry } = setting;
  const filter = targetFilter(scene);
  const denied = filter ? [rowsPassing(filter, false)] : [];
  const all = table.columns.map(({ name }) => name);
  const chosen = all.find((name) => isColumn && values.justification.holds(isColumn(name)));

  const select = (
    by: EntryPoint,
    relation: Relation,
    columns: readonly string[],
    usable: readonly string[],
  ): ReplayAttempt => {
    const positions = [...relation.columns.keys()].filter((index) => usable.includes(columnOf(relation, index).name));
    const where = keyFilter(values, relation, positions, target);
    const read = stepOf(by, { kind: "select", schema: relation.schema, name: relation.name, columns, where }, columns);
    return { steps: [read], denied, goal: { kind: "read", columns } };
  };
  const attemptFor = (wanted: readonly string[]): ReplayAttempt => {
    const relation = selectedTable(entry);
    if (relation) {
      const twin = context.pair.twinOf(relation);
      const own = readableNames(context, relation);
      const inBoth = own.filter((name) => twin && readableNames(context.other, twin).includes(name));
      const usable = inBoth.length > 0 ? inBoth : own;
      const seeded = usable.filter((name) => target?.values.has(all.indexOf(name)));
      return select(entry, relation, wanted.length === 1 ? wanted : seeded.length > 0 ? seeded : usable, usable);
    }
    if (entry.kind === "download")
      return { steps: [downloadStep(entry, table, target)], denied, goal: { kind: "download", filter } };
    const { copiedTo } = alternative;
    const steps = copiedTo ? [step, readStep(values, entry, copiedTo, null, null)] : [withReturning(values, step)];
    const views = [...context.catalog.relations.values()].filter(
      (view) => view.kind === "materialized" && entry.effects.reads.has(view.oid),
    );
    return { steps, denied: [], goal: { kind: "reveal", filter, hidden: wanted, views } };
  };
  const restatedFor = (wanted: readonly string[]): ReplayAttempt[] =>
    setting.counterparts.flatMap((other) => {
      const relation = selectedTable(other);
      const usable = relation ? readableNames(context.other, relation) : [];
      const columns = usable.filter((name) => wanted.includes(name));
      return relation && columns.length > 0 ? [select(other, relation, columns, usable)] : [];
    });
  return [
    ...(setting.filter?.isByColumn ? [] : [{ column: null, attempt: attemptFor(all), restated: restatedFor(all) }]),
    ...(chosen ? [{ column: chosen, attempt: attemptFor([chosen]), restated: restatedFor([chosen]) }] : []),
  ];
}

/** An attempt that succeeds if the step writes the row at all. */
export function anyWrite(scene: TrialContext): ReplayAttempt {
  const { command } = scene.excess.cell;
  const filter = targetFilter(scene);
  const goal: ReplayGoal["goal"] =
    command === "update"
      ? { kind: command, judged: "old", column: null }
      : command === "insert"
        ? { kind: command, column: null }
        : { kind: "delete" };
  return { steps: [scene.step], denied: filter ? [rowsPassing(filter, false)] : [], goal };
}

/** Trials for any write of the row, and then for each value stored. `row` is the row that `anyWrite` stored. */
export function writeTrials(scene: TrialContext, row: RowJson): DifferenceTrial[] {
  const { excess, step, target } = scene;
  const { context, cell, setting } = excess;
  const { table, command } = cell;
  const twin = context.pair.twinOf(table);
  const whole = anyWrite(scene);
  const filter = targetFilter(scene);
  const statements = setting.counterparts.filter(
    (other) => twin && isDirect(context.other.schema, other, twin, command),
  );
  // The clock differs between two runs, and so between the schemas.
  const steady = table.columns
    .filter(
      ({ name, type, generated }) =>
        !generated && (step.columns.includes(name) || familyOf(context.catalog, type) !== "time"),
    )
    .map(({ name }) => name);
  const stored = (name: string): Condition =>
    rowsPassing(`to_jsonb(new.*) -> ${quoteLiteral(name)} = ${quoteLiteral(JSON.stringify(row[name] ?? null))}`, true);

  const restated = (name: string | null): ReplayAttempt[] =>
    statements.flatMap((other) => {
      if (other.kind !== "statement" || (other.command !== "insert" && !filter)) return [];
      const relation = qualifiedName(other.relation);
      const denied = [...whole.denied, ...(name === null ? [] : [stored(name)])];
      if (other.command === "delete" || other.command === "select")
        return [{ ...whole, steps: [restatedStep(other, `delete from ${relation} where ${filter}`)] }];
      const names = writableColumns(context.other, other.relation, other.command)
        .map((index) => columnOf(other.relation, index).name)
        .filter((column) => column in row);
      const changed =
        other.command === "insert" ? names : names.filter((column) => differs(table, target, row, column));
      const list = changed.map(quoteIdent).join(", ");
      const given = `select ${list} from jsonb_populate_record(null::${relation}, ${quoteLiteral(JSON.stringify(row))})`;
      const sql =
        other.command === "insert"
          ? `insert into ${relation} (${list}) overriding system value ${given}`
          : `update ${relation} set (${list}) = (${given}) where ${filter}`;
      return changed.length > 0 ? [{ ...whole, denied, steps: [restatedStep(other, sql)] }] : [];
    });
  const isAdded = (name: string): boolean => !twin?.columns.some((column) => column.name === name);
  // A new column that keeps its NULL shows nothing.
  const telling =
    command === "delete"
      ? []
      : steady.filter((name) => !isAdded(name) || row[name] !== null || step.columns.includes(name));
  const rank = (name: string): number => Number(!step.columns.includes(name)) * 2 + Number(!isAdded(name));
  const byColumn = telling
    .toSorted((a, b) => rank(a) - rank(b))
    .map((name) => ({
      column: name,
      attempt: { ...whole, denied: [...whole.denied, stored(name)] },
      restated: restated(name),
    }));
  return [{ column: null, attempt: whole, restated: restated(null) }, ...byColumn];
}

/** Whether a column may have another value than it was seeded with. */
function differs(table: Relation, target: SeedRow | null, row: RowJson, name: string): boolean {
  const index = table.columns.findIndex((column) => column.name === name);
  const value = row[name];
  return (
    (target?.values.get(index)?.text ?? null) !==
    (value === null ? null : typeof value === "string" ? value : JSON.stringify(value))
  );
}
