import { quoteIdent } from "../../core/sql/quote";
import { must } from "../../core/unreachable";
import type { Catalog, Relation, Routine, TypeInfo } from "../../schema/catalog/types";
import { didYouMean, type IntentError, shown } from "./errors";
import { columnNamesOf, type IntentIdentifier, lookUp, type Path, reportName, spelling, unknownColumn } from "./names";
import { enclosing, type FromEntry, type NameSite, SEARCH_PATH } from "./sites";

/** A row that a rule is about, and its alias in the generated SQL. */
export interface Row {
  readonly table: Relation;
  readonly alias: string;
}

export type Reference =
  /** `column` is null for the whole row. */
  | { readonly kind: "row"; readonly row: Row; readonly column: string | null }
  | { readonly kind: "inner"; readonly binding: FromEntry; readonly column: string | null }
  /** The name may bind to a subquery's column or to the row's, depending on columns that can't be listed. */
  | { readonly kind: "uncertain" }
  | { readonly kind: "mistake"; readonly problem: IntentError };

/** Resolves an unqualified name as SQL does, to a column of the innermost table that has one of that name. */
export function resolveBare(
  site: NameSite,
  name: IntentIdentifier,
  rows: readonly Row[],
  words: readonly string[],
): Reference {
  const scopes = enclosing(site.scope);
  const bindings = scopes.flatMap((scope) => scope.bindings);
  const isOpen = bindings.some((binding) => binding.open);
  const visible = [...bindings.flatMap(({ columns }) => columns), ...rows.flatMap(({ table }) => columnNamesOf(table))];
  const column = (isOpen ? null : spelling(name, visible)) ?? name.value;

  for (const scope of scopes) {
    const [binding, rival] = scope.bindings.filter(({ columns }) => columns.includes(column));
    if (rival !== undefined || scope.outputs.includes(name.value)) return { kind: "uncertain" };
    if (binding !== undefined) return { kind: "inner", binding, column };
    const open = scope.bindings.filter((candidate) => candidate.open);
    // A function's alias is also the name of its one column.
    const named = open.find((candidate) => candidate.name === column);
    if (named !== undefined) return { kind: "inner", binding: named, column: null };
    if (open.length > 0) return { kind: "uncertain" };
  }
  const row = rows.find(({ table }) => columnNamesOf(table).includes(column));
  if (row !== undefined) return { kind: "row", row, column };

  const wholeBinding = bindings.find((binding) => binding.name === column);
  if (wholeBinding !== undefined) return { kind: "inner", binding: wholeBinding, column: null };
  const wholeRow = rows.find(({ table }) => table.name === column);
  if (wholeRow !== undefined) return { kind: "row", row: wholeRow, column: null };

  if (name.quoted && words.includes(name.value.toLowerCase())) {
    const message = `Double quotes make a column's name. Write ${shown(name.value)} without them.`;
    return { kind: "mistake", problem: { at: name.at, message } };
  }
  const hint = didYouMean(name.value, [...visible.map(quoteIdent), ...words]);
  const isWord = hint !== "" && hint === didYouMean(name.value, words);
  const table = bindings[0]?.relation ?? rows[0]?.table;
  const problem: IntentError = {
    at: name.at,
    message: `${shown(name.value)} is not a column, a role or a word of the intent language.${hint}`,
    ...(isWord ? {} : { missing: { kind: "column", table: table ? reportName(table) : null } }),
  };
  return { kind: "mistake", problem };
}

/** Resolves `table.column` or `schema.table.column`. Null if no table in scope has that name. */
export function resolveQualified(site: NameSite, rows: readonly Row[]): Reference | null {
  const [name, qualifier, schema] = site.parts.toReversed();
  const inSchema = (relation: Relation | null): boolean =>
    schema === undefined || (relation !== null && spelling(schema, [relation.schema]) !== null);
  const bindings = enclosing(site.scope).flatMap((scope) =>
    scope.bindings.filter(({ relation }) => inSchema(relation)),
  );
  const outer = rows.filter(({ table }) => inSchema(table));
  const wanted = spelling(must(qualifier), [...bindings.map((b) => b.name), ...outer.map(({ table }) => table.name)]);

  const binding = bindings.find((candidate) => candidate.name === wanted);
  if (binding !== undefined) return columnOfBinding(binding, must(name));
  const row = outer.find(({ table }) => table.name === wanted);
  return row === undefined ? null : columnOfRow(row, must(name));
}

export function columnOfRow(row: Row, name: IntentIdentifier): Reference {
  const column = isStar(name) ? "*" : spelling(name, columnNamesOf(row.table));
  return column === null ? { kind: "mistake", problem: unknownColumn(name, row.table) } : { kind: "row", row, column };
}

function columnOfBinding(binding: FromEntry, name: IntentIdentifier): Reference {
  const column = isStar(name) ? "*" : spelling(name, binding.columns);
  if (column !== null || binding.relation === null) return { kind: "inner", binding, column: column ?? name.value };
  return { kind: "mistake", problem: unknownColumn(name, binding.relation) };
}

export function isStar(name: IntentIdentifier): boolean {
  return name.value === "*" && !name.quoted;
}

export function unknownQualifier(site: NameSite, rows: readonly Row[]): IntentError {
  const written = site.parts
    .slice(0, -1)
    .map(({ value }) => value)
    .join(".");
  const bindings = enclosing(site.scope).flatMap((scope) => scope.bindings);
  const known = [...bindings.map(({ name }) => name), ...rows.map(({ table }) => table.name)].map(quoteIdent);
  return {
    at: must(site.parts[0]).at,
    message: `No table or alias here is called ${shown(written)}.${didYouMean(written, [...known, "old", "new"])}`,
  };
}

const callables = new WeakMap<Catalog["routines"], Map<string, (Routine | TypeInfo)[]>>();

/** Whether a path names a function, or a type, whose name can be called as a cast. */
export function isFunction(path: Path, { routines, types }: Catalog): boolean {
  const searchPath = ["pg_catalog", ...SEARCH_PATH];
  let byName = callables.get(routines);
  if (!byName) {
    byName = new Map();
    for (const object of [...routines.values(), ...types.values()]) {
      const name = object.name.toLowerCase();
      byName.set(name, [...(byName.get(name) ?? []), object]);
    }
    callables.set(routines, byName);
  }
  return lookUp(path, byName.get(path.name.value.toLowerCase()) ?? [], searchPath).length > 0;
}
