import { qualifiedName, quoteIdent } from "../../core/sql/quote";
import { must, unreachable } from "../../core/unreachable";
import { permittedColumns } from "../../schema/catalog/privileges";
import type { Relation, Routine } from "../../schema/catalog/types";
import type { Term } from "../../smt/types";
import { typeSql } from "../encode/opaque";
import type { Assigned } from "../encode/request";
import { columnIndex, columnOf } from "../encode/rows";
import { sessionOf } from "../encode/session";
import { familyOf, TYPE } from "../encode/types";
import type { Tuple } from "../encode/value";
import { type Action, inputParameters, type SentRow } from "../routes/action";
import type { Entry } from "../routes/entries";
import type { Concrete } from "./assignment";
import { literalFor, type SeedRow } from "./seed";
import { literalOf, type Values } from "./values";

/** One statement of an attack. */
export interface Step {
  readonly entry: Entry;
  readonly sql: string;
  /** Whether it gives rows, as a SELECT does. */
  readonly isQuery: boolean;
  /** Whether the platform runs it for the caller, with its own rights and no token. */
  readonly isServer: boolean;
  /** Whether the database's owner sends it, in the caller's session. */
  readonly isOwners?: boolean;
  /** Whether it is a write that gives rows by RETURNING. */
  readonly isReturning?: boolean;
  /** The columns that it names. */
  readonly columns: readonly string[];
  readonly isUnfiltered: boolean;
}

function step(entry: Entry, sql: string, rest: Partial<Step> = {}): Step {
  return { entry, sql, isQuery: false, isServer: false, columns: [], isUnfiltered: false, ...rest };
}

/** The names of the columns that tell a table's rows apart, if it has any. */
export function keyColumns(table: Relation): string[] {
  const isWhole = (key: Relation["uniqueKeys"][number]): boolean =>
    key.predicate === null && key.columns.every((column) => column !== null && columnOf(table, column).notNull);
  return (
    table.uniqueKeys
      .find(isWhole)
      ?.columns.flatMap((column) => (column === null ? [] : [columnOf(table, column).name])) ?? []
  );
}

/** A condition on those of the key's columns that `relation` has and that are among `usable`. */
export function filterFor(
  values: Values,
  relation: Relation,
  usable: readonly number[],
  target: SeedRow | null,
): string | null {
  if (!target) return null;
  const key = keyColumns(target.table);
  const isComparable = (index: number): boolean =>
    ["uuid", "text", "number", "enum"].includes(familyOf(values.world.catalog, columnOf(target.table, index).type));
  const names =
    key.length > 0
      ? key
      : [...target.values.keys()].filter(isComparable).map((index) => columnOf(target.table, index).name);
  const tests = names.flatMap((name) => {
    const own = columnIndex(target.table, name);
    const value = target.values.get(own);
    const index = columnIndex(relation, name);
    const isSame = usable.includes(index) && columnOf(relation, index).type === columnOf(target.table, own).type;
    return isSame && value
      ? [`${quoteIdent(name)} = ${literalFor(values.world.catalog, columnOf(relation, index).type, value)}`]
      : [];
  });
  return tests.length > 0 ? tests.join(" and ") : null;
}

/** The columns that a statement names, with their values. */
export async function namedValues(values: Values, row: SentRow): Promise<Map<number, Concrete | null>> {
  const { justification } = values;
  const sent = new Map<number, Concrete | null>();
  for (const [index, { named, value }] of row) {
    const isNamed =
      named.kind === "true" ||
      ([...justification.terms].some((term) => term === named || isTwin(values, term, named)) &&
        justification.holds(named));
    if (isNamed) sent.set(index, await values.ofValue(must(value())));
  }
  return sent;
}

async function sentValues(values: Values, relation: Relation, row: SentRow): Promise<Map<number, string>> {
  const { catalog } = values.world;
  const named = [...(await namedValues(values, row))];
  return new Map(named.map(([index, value]) => [index, literalFor(catalog, columnOf(relation, index).type, value)]));
}

/** The rows of a caller's INSERT. */
export function sentRows({ justification }: Values, { rows }: Extract<Action["sent"], { kind: "insert" }>): SentRow[] {
  const ids = [...justification.rows].find(([table]) => table.name === rows.name)?.[1] ?? [];
  return ids.map((id) => rows.at(id));
}

/** The same symbol on equal arguments. */
function isTwin({ classes }: Values, a: Term, b: Term): boolean {
  return (
    a.kind === "apply" &&
    b.kind === "apply" &&
    a.symbol === b.symbol &&
    a.args.every((arg, index) => classes.of(arg) === classes.of(must(b.args[index])))
  );
}

function insertSql(
  relation: Relation,
  rows: readonly ReadonlyMap<number, string>[],
): { sql: string; columns: string[] } {
  const indexes = [...relation.columns.keys()].filter((index) => rows.some((row) => row.has(index)));
  const columns = indexes.map((index) => columnOf(relation, index).name);
  if (indexes.length === 0) return { sql: `insert into ${qualifiedName(relation)} default values`, columns };
  const overriding = indexes.some((index) => columnOf(relation, index).identity === "always")
    ? " overriding system value"
    : "";
  const tuples = rows.map((row) => `(${indexes.map((index) => row.get(index) ?? "default").join(", ")})`);
  return {
    sql: `insert into ${qualifiedName(relation)} (${columns.map(quoteIdent).join(", ")})${overriding} values ${tuples.join(", ")}`,
    columns,
  };
}

function assignments(relation: Relation, sent: ReadonlyMap<number, string>): string {
  return [...sent].map(([index, sql]) => `${quoteIdent(columnOf(relation, index).name)} = ${sql}`).join(", ");
}

async function callSql(
  values: Values,
  routine: Routine,
  args: Extract<Action["sent"], { kind: "call" }>["args"],
): Promise<string> {
  const { world } = values;
  const isOverloaded = [...world.catalog.routines.values()].some(
    (other) => other !== routine && other.name === routine.name && other.schema === routine.schema,
  );
  const list: string[] = [];
  for (const [index, { type, mode }] of inputParameters(routine).entries()) {
    const literal = literalOf(await values.ofValue(must(args[index])));
    const isPolymorphic = world.catalog.types.get(type)?.shape.kind === "pseudo";
    const cast = isPolymorphic ? "::text" : isOverloaded || mode === "variadic" ? `::${typeSql(world, type)}` : "";
    list.push(
      `${mode === "variadic" ? "variadic " : ""}${literal.startsWith("'") || literal === "null" ? literal : `(${literal})`}${cast}`,
    );
  }
  const call = `${qualifiedName(routine)}(${list.join(", ")})`;
  if (routine.kind === "procedure") return `call ${call}`;
  const hasColumns =
    routine.returnType !== TYPE.record || routine.parameters.some(({ mode }) => mode !== "in" && mode !== "variadic");
  return hasColumns && (routine.returnsSet || familyOf(world.catalog, routine.returnType) === "record")
    ? `select * from ${call}`
    : `select ${call}`;
}

export function readStep(
  values: Values,
  entry: Entry,
  relation: Relation,
  target: SeedRow | null,
  only: readonly string[] | null,
  isUnbound = false,
): Step {
  const { catalog, caller } = values.world;
  const permitted = permittedColumns(catalog, caller, relation, "select");
  const readable = isUnbound && permitted.length === 0 ? [...relation.columns.keys()] : permitted;
  const names = readable.map((index) => columnOf(relation, index).name);
  const wanted = only && names.filter((name) => only.includes(name));
  const columns = wanted?.length ? wanted : names;
  const list = !wanted?.length && names.length === relation.columns.length ? "*" : columns.map(quoteIdent).join(", ");
  // A view's column may bear a key's name and hold something else.
  const filter = relation.view ? null : filterFor(values, relation, readable, target);
  return step(entry, `select ${list} from ${qualifiedName(relation)}${filter ? ` where ${filter}` : ""}`, {
    isQuery: true,
    columns,
  });
}

/** The SQL of a step that writes or calls. `aimedAt` finds the seeded row that an UPDATE or DELETE is for. */
export async function writeStep(
  values: Values,
  { entry, sent }: Action,
  aimedAt: SeedRow | null,
  mayFilter: boolean,
): Promise<Step> {
  const { justification, world } = values;
  if (entry.kind === "call" && sent.kind === "call")
    return step(entry, await callSql(values, entry.routine, sent.args), {
      isQuery: entry.routine.kind !== "procedure",
    });
  if (entry.kind === "call") throw new Error("A call sends its arguments");
  const { relation } = entry;
  switch (sent.kind) {
    case "read":
    case "call":
      return readStep(values, entry, relation, null, null);
    case "insert": {
      const rows: Map<number, string>[] = [];
      for (const row of sentRows(values, sent)) rows.push(await sentValues(values, relation, row));
      const { sql, columns } = insertSql(relation, rows);
      return step(entry, sql + (sent.skipsConflicts ? " on conflict do nothing" : ""), { columns });
    }
    case "change": {
      const readable = permittedColumns(world.catalog, world.caller, relation, "select");
      const filter =
        mayFilter && justification.holds(sent.canFilter)
          ? (filterFor(values, relation, readable, aimedAt) ??
            (await filterByValue(values, relation, readable, sent.old)))
          : null;
      const where = filter ? ` where ${filter}` : "";
      if ("command" in entry && entry.command === "delete")
        return step(entry, `delete from ${qualifiedName(relation)}${where}`, { isUnfiltered: !filter });
      const set = await sentValues(values, relation, sent.columns);
      const [fallback] = sent.columns.keys();
      // An update that is sent only for its triggers must still set something.
      if (set.size === 0 && fallback !== undefined && sent.old)
        set.set(
          fallback,
          literalFor(world.catalog, columnOf(relation, fallback).type, await values.ofValue(sent.old.get(fallback))),
        );
      const columns = [...set.keys()].map((index) => columnOf(relation, index).name);
      return step(entry, `update ${qualifiedName(relation)} set ${assignments(relation, set)}${where}`, {
        columns,
        isUnfiltered: !filter,
      });
    }
    case "account":
      return accountStep(values, entry, relation, sent.columns);
    default:
      return unreachable(sent);
  }
}

/** Makes a write to a view give back the row as it was left. */
export function withReturning({ world }: Values, write: Step): Step {
  const { entry } = write;
  if (entry.kind !== "statement" || entry.command === "select" || !entry.relation.view) return write;
  const readable = permittedColumns(world.catalog, world.caller, entry.relation, "select");
  const list = readable.map((index) => quoteIdent(columnOf(entry.relation, index).name)).join(", ");
  return list ? { ...write, sql: `${write.sql} returning ${list}`, isQuery: true, isReturning: true } : write;
}

/** For a view that hides the key, or a row that an earlier step inserted. */
async function filterByValue(
  values: Values,
  relation: Relation,
  readable: readonly number[],
  old: Tuple | null,
): Promise<string | null> {
  const { justification, world } = values;
  const index = readable.find(
    (column) =>
      old &&
      justification.terms.has(old.get(column).term) &&
      ["uuid", "number", "text"].includes(familyOf(world.catalog, columnOf(relation, column).type)),
  );
  const value = old && index !== undefined ? await values.ofValue(old.get(index)) : null;
  if (!value || index === undefined) return null;
  return `${quoteIdent(columnOf(relation, index).name)} = ${literalFor(world.catalog, columnOf(relation, index).type, value)}`;
}

async function accountStep(values: Values, entry: Entry, users: Relation, columns: SentRow): Promise<Step> {
  const { justification } = values;
  const matters = ([index, { named, value }]: [number, Assigned]): boolean => {
    if (named.kind !== "true") return true;
    const { term, isNull } = must(value());
    const { name, default: fallback } = columnOf(users, index);
    if (["id", "email", "raw_user_meta_data"].includes(name)) return true;
    // Other servers lack many of these columns, so only those that the attack rests on are named.
    return (
      fallback === null && justification.terms.has(term) && term.kind !== "constant" && !justification.holds(isNull)
    );
  };
  const sent = await sentValues(values, users, new Map([...columns].filter(matters)));
  if ("command" in entry && entry.command === "insert")
    return step(entry, insertSql(users, [sent]).sql, { isServer: true });
  const id = literalOf(await values.ofValue(sessionOf(values.world).uid));
  return step(entry, `update ${qualifiedName(users)} set ${assignments(users, sent)} where id = ${id}`, {
    isServer: true,
  });
}
