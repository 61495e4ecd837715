import type { WitnessAction, WitnessArgument, WitnessColumn } from "../../core/types";
import { must, unreachable } from "../../core/unreachable";
import { permittedColumns } from "../../schema/catalog/privileges";
import type { Relation, Routine } from "../../schema/catalog/types";
import type { Term } from "../../smt/types";
import type { EncodingContext } from "../encode/context";
import type { Assigned } from "../encode/request";
import { columnIndex, columnOf } from "../encode/rows";
import { sessionOf } from "../encode/session";
import { familyOf, TYPE } from "../encode/types";
import { castTargetSql } from "../encode/uninterpreted";
import type { Tuple } from "../encode/value";
import type { EntryPoint } from "../routes/entry-points";
import { inputParameters, type SentRow, type SymbolicStep } from "../routes/step";
import type { Concrete } from "./assignment";
import { type Concretizer, untypedValue } from "./concretizer";
import { type SeedRow, typedValue } from "./seed";
import type { ReplaySession } from "./session";
import { actionSql, filterSql } from "./step-sql";

/** One statement of an attack. */
export interface AttackStep {
  readonly entry: EntryPoint;
  /** The action that `sql` is printed from. It is absent only for a statement that no witness shows. */
  readonly action?: WitnessAction;
  readonly sql: string;
  /** Whether the statement returns rows. */
  readonly isQuery: boolean;
  /** Whether the database's owner sends it, in the caller's session. */
  readonly isOwners?: boolean;
  /** The session of the user who sends it, if that is not the attacker. */
  readonly sender?: ReplaySession;
  /** Whether the statement is meant to fail, so that the text of its error is its result. */
  readonly showsError?: boolean;
  /** Replaces `sql` in the script, where the platform does more than run it. It adds the result to `into`. */
  readonly script?: (role: string, into: string) => string[];
  /** The statements that undo its local settings, as the end of its transaction would. */
  readonly resets?: readonly string[];
  /** The statements by which the server then refreshes materialized views. */
  readonly refreshViews?: readonly string[];
  /** The statements that then give the caller a new token, where the attack needs one. */
  readonly refresh?: readonly string[];
  /** The columns that it names. */
  readonly columns: readonly string[];
}

export function stepOf(entry: EntryPoint, action: WitnessAction, columns: readonly string[] = []): AttackStep {
  return { entry, action, sql: actionSql(action), isQuery: givesRows(action), columns };
}

function givesRows(action: WitnessAction): boolean {
  if (action.kind === "call") return action.form !== "procedure";
  return action.kind === "select" || action.kind === "download" || action.returning !== undefined;
}

function targetOf({ schema, name }: Relation | Routine): { schema: string; name: string } {
  return { schema, name };
}

function columnValue(
  { context }: Concretizer,
  relation: Relation,
  index: number,
  value: Concrete | null,
): WitnessColumn {
  const { name, type } = columnOf(relation, index);
  return { column: name, ...typedValue(context.catalog, type, value) };
}

/** The columns of a unique key with no predicate and no nullable column. Empty if the table has no such key. */
export function keyColumns(table: Relation): string[] {
  const isWhole = (key: Relation["uniqueKeys"][number]): boolean =>
    key.predicate === null && key.columns.every((column) => column !== null && columnOf(table, column).notNull);
  return (
    table.uniqueKeys
      .find(isWhole)
      ?.columns.flatMap((column) => (column === null ? [] : [columnOf(table, column).name])) ?? []
  );
}

/** A filter on the target row's key, limited to the key columns that `relation` has and that are in `usable`. */
export function keyFilter(
  values: Concretizer,
  relation: Relation,
  usable: readonly number[],
  target: SeedRow | null,
): WitnessColumn[] {
  if (!target) return [];
  const key = keyColumns(target.table);
  const isComparable = (index: number): boolean =>
    ["uuid", "text", "number", "enum"].includes(familyOf(values.context.catalog, columnOf(target.table, index).type));
  const names =
    key.length > 0
      ? key
      : [...target.values.keys()].filter(isComparable).map((index) => columnOf(target.table, index).name);
  return names.flatMap((name) => {
    const own = columnIndex(target.table, name);
    const value = target.values.get(own);
    const index = columnIndex(relation, name);
    const isSame = usable.includes(index) && columnOf(relation, index).type === columnOf(target.table, own).type;
    return isSame && value ? [columnValue(values, relation, index, value)] : [];
  });
}

/** `keyFilter` as a condition. Null if it has no columns. */
export function filterFor(
  values: Concretizer,
  relation: Relation,
  usable: readonly number[],
  target: SeedRow | null,
): string | null {
  return filterSql(keyFilter(values, relation, usable, target));
}

/** The columns that a statement names, with their values. */
export async function namedValues(values: Concretizer, row: SentRow): Promise<Map<number, Concrete | null>> {
  const { justification } = values;
  // Code may have met the row under another id, which the model makes equal to this one.
  const relied = (term: Term): Term | undefined =>
    justification.terms.has(term) ? term : [...justification.terms].find((other) => isCongruent(values, other, term));
  const sent = new Map<number, Concrete | null>();
  for (const [index, { named, value }] of row) {
    const known = named.kind === "true" ? named : relied(named);
    if (!known || !justification.holds(known)) continue;
    const { term, isNull, ...rest } = must(value());
    sent.set(index, await values.ofValue({ ...rest, term: relied(term) ?? term, isNull: relied(isNull) ?? isNull }));
  }
  return sent;
}

async function sentValues(values: Concretizer, relation: Relation, row: SentRow): Promise<WitnessColumn[]> {
  return [...(await namedValues(values, row))].map(([index, value]) => columnValue(values, relation, index, value));
}

/** The rows of a caller's INSERT. */
export function sentRows(
  { justification }: Concretizer,
  { rows }: Extract<SymbolicStep["sent"], { kind: "insert" }>,
): SentRow[] {
  const ids = [...justification.rows].find(([table]) => table.name === rows.name)?.[1] ?? [];
  return ids.map((id) => rows.at(id));
}

/** Whether both terms apply one symbol to arguments that are equal in the model. */
function isCongruent({ classes }: Concretizer, a: Term, b: Term): boolean {
  return (
    a.kind === "apply" &&
    b.kind === "apply" &&
    a.symbol === b.symbol &&
    a.args.every((arg, index) => classes.of(arg) === classes.of(must(b.args[index])))
  );
}

function insertAction(
  relation: Relation,
  rows: readonly (readonly WitnessColumn[])[],
): Extract<WitnessAction, { kind: "insert" }> {
  const named = relation.columns.filter(({ name }) => rows.flat().some(({ column }) => column === name));
  const columns = named.map(({ name }) => name);
  const inOrder = rows.map((row) => row.toSorted((a, b) => columns.indexOf(a.column) - columns.indexOf(b.column)));
  return {
    kind: "insert",
    ...targetOf(relation),
    columns,
    // DEFAULT VALUES stores exactly one row.
    rows: columns.length > 0 ? inOrder : [[]],
    ...(named.some(({ identity }) => identity === "always") && { overrides_identity: true }),
  };
}

async function callAction(
  values: Concretizer,
  routine: Routine,
  sent: Extract<SymbolicStep["sent"], { kind: "call" }>["args"],
): Promise<WitnessAction> {
  const { context } = values;
  const isOverloaded = [...context.catalog.routines.values()].some(
    (other) => other !== routine && other.name === routine.name && other.schema === routine.schema,
  );
  const args: WitnessArgument[] = [];
  for (const [index, { type, mode }] of inputParameters(routine).entries()) {
    const value = untypedValue(await values.ofValue(must(sent[index])));
    const isPolymorphic = context.catalog.types.get(type)?.shape.kind === "pseudo";
    const cast = isPolymorphic ? "text" : isOverloaded || mode === "variadic" ? castTargetSql(context, type) : null;
    args.push({ ...value, ...(cast !== null && { cast }), ...(mode === "variadic" && { variadic: true }) });
  }
  const hasColumns =
    routine.returnType !== TYPE.record || routine.parameters.some(({ mode }) => mode !== "in" && mode !== "variadic");
  const isTable = hasColumns && (routine.returnsSet || familyOf(context.catalog, routine.returnType) === "record");
  const form = routine.kind === "procedure" ? "procedure" : isTable ? "table" : "scalar";
  return { kind: "call", ...targetOf(routine), form, args };
}

/** A request for the file that a row of `storage.objects` describes. */
export function downloadStep(entry: EntryPoint, objects: Relation, target: SeedRow | null): AttackStep {
  const textIn = (name: string): string => target?.values.get(columnIndex(objects, name))?.text ?? "";
  return stepOf(entry, { kind: "download", bucket: textIn("bucket_id"), path: textIn("name") });
}

export function readStep(
  values: Concretizer,
  entry: EntryPoint,
  relation: Relation,
  target: SeedRow | null,
  only: readonly string[] | null,
  ignoresAccessRules = false,
): AttackStep {
  const { catalog, caller } = values.context;
  const permitted = permittedColumns(catalog, caller, relation, "select");
  const readable = ignoresAccessRules && permitted.length === 0 ? [...relation.columns.keys()] : permitted;
  const names = readable.map((index) => columnOf(relation, index).name);
  const wanted = only && names.filter((name) => only.includes(name));
  const columns = wanted?.length ? wanted : names;
  const isStar = !wanted?.length && names.length === relation.columns.length;
  // A view's column may have a key's name but hold another value.
  const where = relation.view ? [] : keyFilter(values, relation, readable, target);
  return stepOf(entry, { kind: "select", ...targetOf(relation), columns: isStar ? null : columns, where }, columns);
}

/** A step that writes or calls. `aimedAt` is the seeded row that an UPDATE or DELETE targets. */
export async function writeStep(
  values: Concretizer,
  { entry, sent, run: { context } }: SymbolicStep,
  aimedAt: SeedRow | null,
  mayFilter: boolean,
): Promise<AttackStep> {
  const { justification } = values;
  if (entry.kind === "call" && entry.rowsOf)
    return stepOf(entry, {
      kind: "call",
      ...targetOf(entry.routine),
      form: "scalar",
      args: [],
      rows_of: targetOf(entry.rowsOf),
    });
  if (entry.kind === "call" && sent.kind === "call")
    return stepOf(entry, await callAction(values, entry.routine, sent.args));
  if (entry.kind === "call") throw new Error("A call sends its arguments");
  const { relation } = entry;
  switch (sent.kind) {
    case "read":
    case "call":
      return readStep(values, entry, relation, null, null);
    case "insert": {
      const rows: WitnessColumn[][] = [];
      for (const row of sentRows(values, sent)) rows.push(await sentValues(values, relation, row));
      const insert = insertAction(relation, rows);
      return stepOf(entry, sent.skipsConflicts ? { ...insert, skips_conflicts: true } : insert, insert.columns);
    }
    case "change": {
      const readable = permittedColumns(context.catalog, context.caller, relation, "select");
      const isFiltered = mayFilter && justification.holds(sent.canFilter);
      const byKey = isFiltered ? keyFilter(values, relation, readable, aimedAt) : [];
      const where =
        isFiltered && byKey.length === 0 ? await filterByValue(values, relation, readable, sent.old) : byKey;
      if ("command" in entry && entry.command === "delete")
        return stepOf(entry, { kind: "delete", ...targetOf(relation), where });
      const set = await sentValues(values, relation, sent.columns);
      const [fallback] = sent.columns.keys();
      // An update that is sent only for its triggers must still set something.
      if (set.length === 0 && fallback !== undefined && sent.old)
        set.push(columnValue(values, relation, fallback, await values.ofValue(sent.old.get(fallback))));
      const columns = set.map(({ column }) => column);
      return stepOf(entry, { kind: "update", ...targetOf(relation), set, where }, columns);
    }
    case "account":
      return accountStep(values, context, entry, relation, sent.columns);
    default:
      return unreachable(sent);
  }
}

/** Adds RETURNING to a write on a view. */
export function withReturning({ context }: Concretizer, write: AttackStep): AttackStep {
  const { entry, action } = write;
  const isWrite = action?.kind === "insert" || action?.kind === "update" || action?.kind === "delete";
  if (!isWrite || entry.kind !== "statement") return write;
  if (!entry.relation.view && !entry.relation.rules.some(({ instead }) => instead)) return write;
  const readable = permittedColumns(context.catalog, context.caller, entry.relation, "select");
  const returning = readable.map((index) => columnOf(entry.relation, index).name);
  return returning.length > 0 ? stepOf(entry, { ...action, returning }, write.columns) : write;
}

/** A filter on one readable column, for a view that hides the key or a row that an earlier step inserted. */
async function filterByValue(
  values: Concretizer,
  relation: Relation,
  readable: readonly number[],
  old: Tuple | null,
): Promise<WitnessColumn[]> {
  const { justification, context } = values;
  const index = readable.find(
    (column) =>
      old &&
      justification.terms.has(old.get(column).term) &&
      ["uuid", "number", "text"].includes(familyOf(context.catalog, columnOf(relation, column).type)),
  );
  const value = old && index !== undefined ? await values.ofValue(old.get(index)) : null;
  return value && index !== undefined ? [columnValue(values, relation, index, value)] : [];
}

async function accountStep(
  values: Concretizer,
  context: EncodingContext,
  entry: EntryPoint,
  users: Relation,
  columns: SentRow,
): Promise<AttackStep> {
  const { justification } = values;
  const matters = ([index, { named, value }]: [number, Assigned]): boolean => {
    if (named.kind !== "true") return true;
    const { term, isNull } = must(value());
    const { name, default: fallback } = columnOf(users, index);
    if (["id", "email", "raw_user_meta_data"].includes(name)) return true;
    // Other Supabase versions lack many of these columns, so only those that the attack relies on are named.
    return (
      fallback === null && justification.terms.has(term) && term.kind !== "constant" && !justification.holds(isNull)
    );
  };
  const sent = await sentValues(values, users, new Map([...columns].filter(matters)));
  if ("command" in entry && entry.command === "insert")
    return stepOf(entry, { ...insertAction(users, [sent]), by_platform: true });
  const where = [{ column: "id", ...untypedValue(await values.ofValue(sessionOf(context).uid)) }];
  return stepOf(entry, { kind: "update", ...targetOf(users), set: sent, where, by_platform: true });
}
