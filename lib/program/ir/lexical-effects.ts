import { hasHole, mayName } from "../../core/sql/templates";
import { appRoutines } from "../../schema/catalog/lookup";
import type { Catalog, Oid, Relation, Routine } from "../../schema/catalog/types";
import { isRowType } from "./build";
import { ddlEffects } from "./ddl-effects";
import { domainEffects, SummaryBuilder, statisticsReads } from "./effect-summary";
import { isSqlRunnerName } from "./hazards";
import { schemasOn, searchPathOf } from "./search-path";
import { dottedName, isIdentifierToken, isOneOf, isQueryOrWrite, type Tokens, tokensOf } from "./tokens";
import type { EffectSummary } from "./types";

/** A catalog with a search path. */
export interface Lookup {
  readonly catalog: Catalog;
  /** The search path. */
  readonly schemas: readonly string[];
}

interface ObjectsByName {
  readonly relations: ReadonlyMap<string, readonly Relation[]>;
  readonly routines: ReadonlyMap<string, readonly Routine[]>;
  readonly domains: ReadonlyMap<string, readonly { readonly oid: Oid }[]>;
  readonly operators: readonly { readonly name: string; readonly routine: Oid }[];
  /** The routines that make temporary tables. */
  readonly tempTableCreators: readonly Routine[];
  /** The bodies of the app's routines that make permanent tables, in lower case. */
  readonly tableCreators: readonly string[];
}

const indexes = new WeakMap<Catalog, ObjectsByName>();

function byName<T extends { readonly name: string }>(items: Iterable<T>): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) groups.set(item.name, [...(groups.get(item.name) ?? []), item]);
  return groups;
}

export function objectsByName(catalog: Catalog): ObjectsByName {
  const names = indexes.get(catalog) ?? {
    relations: byName(catalog.relations.values()),
    routines: byName([...catalog.routines.values()].filter(({ schema }) => schema !== "pg_catalog")),
    domains: byName([...catalog.types.values()].filter(({ shape }) => shape.kind === "domain")),
    operators: [...catalog.operators.values()].filter(({ routine }) => catalog.routines.get(routine)?.origin === "app"),
    tempTableCreators: [...catalog.routines.values()].filter(({ source }) =>
      /\bcreate\s+(\w+\s+)?temp/i.test(source?.text ?? ""),
    ),
    tableCreators: appRoutines(catalog)
      .flatMap(({ source }) => source?.text.toLowerCase() ?? [])
      .filter((text) => /\bcreate\b/.test(text) && /(?<!\btemp\s+|\btemporary\s+)\btable\b/.test(text)),
  };
  indexes.set(catalog, names);
  return names;
}

/** Commands that change no row and no right. */
const HARMLESS = [
  ...["analyze", "analyse", "checkpoint", "close", "cluster", "comment", "commit", "listen", "lock", "notify"],
  ...["reindex", "release", "rollback", "savepoint", "show", "unlisten", "vacuum"],
];

/**
 * An upper bound on the effects of a statement that could not be compiled, from the names that occur in it. With
 * `anyColumn`, an update may set columns that it doesn't name. A name may be a pattern, as `mayName` reads it.
 */
export function lexicalEffects(lookup: Lookup, tokens: Tokens, anyColumn = false): EffectSummary {
  const found = new SummaryBuilder();
  if (isOneOf(tokens[0], ...HARMLESS)) return found;
  if (isOneOf(tokens[0], "set", "reset")) return addSetting(lookup, found, tokens);
  const named = lexicalReads(lookup, tokens);
  const isDml = isQueryOrWrite(tokens) || isOneOf(tokens[0], "call", "explain", "truncate");
  if (!isDml && !isHarmlessDdl(lookup, tokens)) {
    // CREATE TABLE AS may have a WITH clause that writes.
    if (tokens.some((token) => isOneOf(token, "as"))) addWrites(lookup, found, tokens, anyColumn);
    return found.add(ddlEffects(lookup, tokens, named));
  }
  found.add(named);
  if (isOneOf(tokens[0], "truncate")) addTruncation(lookup, found, tokens);
  else addWrites(lookup, found, tokens, anyColumn);
  return found;
}

/** Reads of the relations, and calls of the routines, whose names occur in the tokens. */
export function lexicalReads(lookup: Lookup, tokens: Tokens): EffectSummary {
  const { catalog } = lookup;
  const names = objectsByName(catalog);
  const found = new SummaryBuilder();
  tokens.forEach((token, index) => {
    if (!isIdentifierToken(token)) return;
    for (const { oid } of relationsNamed(lookup, tokens, index)) found.reads.add(oid);
    for (const { oid } of names.domains.get(token.value) ?? []) found.add(domainEffects(catalog, oid));
    if (/^pg_(statistic|stats)(_ext\w*)?$/.test(token.value)) found.add(statisticsReads(catalog));
    const isCall = isOneOf(tokens[index + 1], "(");
    // `row.name` is another way to write `name(row)`.
    const isField = isOneOf(tokens[index - 1], ".");
    for (const { oid, parameters } of matching(catalog, names.routines, tokens, index)) {
      if (isCall || (isField && isRowType(catalog, parameters[0]?.type ?? 0))) found.call(catalog, oid);
    }
    if (isCall && isSqlRunnerName(token.value)) found.anything = true;
    if (isCall && token.value === "set_config") {
      const name = tokens[index + 2];
      const isPlain = name?.kind === "string" && /^'[\w.]+'$/.test(name.text) && isOneOf(tokens[index + 3], ",");
      found.set(isPlain ? name.value : null);
    }
  });
  const symbols = tokens.map((token) => (token.kind === "symbol" ? token.value : " ")).join("");
  for (const { name, routine } of names.operators) if (symbols.includes(name)) found.call(catalog, routine);
  return found;
}

const tempSources = new WeakMap<Catalog, readonly Oid[]>();

/** The relations whose rows some function may have put in a temporary table. */
export function tempTableSources(catalog: Catalog): readonly Oid[] {
  const reads =
    tempSources.get(catalog) ??
    objectsByName(catalog).tempTableCreators.flatMap((creator) => {
      const lookup = { catalog, schemas: schemasOn(searchPathOf(creator)) };
      return [...lexicalReads(lookup, tokensOf(creator.source?.text ?? "")).reads];
    });
  tempSources.set(catalog, reads);
  return reads;
}

/** The objects that a name may refer to. A schema qualifier narrows them, but any other qualifier may be an alias. */
function matching<T extends { readonly schema: string }>(
  catalog: Catalog,
  index: ReadonlyMap<string, readonly T[]>,
  tokens: Tokens,
  position: number,
): readonly T[] {
  const name = tokens[position]?.value ?? "";
  const all = hasHole(name)
    ? [...index].flatMap(([other, items]) => (mayName(name, other) ? items : []))
    : (index.get(name) ?? []);
  const qualifier = isOneOf(tokens[position - 1], ".") ? tokens[position - 2]?.value : undefined;
  return qualifier && catalog.schemas.has(qualifier) ? all.filter(({ schema }) => schema === qualifier) : all;
}

/** A bare name that the search path doesn't find may still be found under a caller's. */
function relationsNamed({ catalog, schemas }: Lookup, tokens: Tokens, position: number): readonly Relation[] {
  const all = matching(catalog, objectsByName(catalog).relations, tokens, position);
  const isComputed = [tokens[position], tokens[position - 2]].some((token) => hasHole(token?.value ?? ""));
  const onPath = isComputed ? [] : all.filter(({ schema }) => schemas.includes(schema));
  return onPath.length > 0 ? onPath : all;
}

function relationsAt(lookup: Lookup, tokens: Tokens, start: number): readonly Relation[] {
  let position = start;
  while (isOneOf(tokens[position], "only", "(")) position++;
  const last = position + 2 * (dottedName(tokens, position).length - 1);
  return last < position ? [] : relationsNamed(lookup, tokens, last);
}

function addWrites(lookup: Lookup, found: SummaryBuilder, tokens: Tokens, anyColumn: boolean): void {
  const words = new Set(tokens.filter(isIdentifierToken).map(({ value }) => value));
  tokens.forEach((token, index) => {
    if (!isOneOf(token, "insert", "update", "delete", "merge")) return;
    const verb = token.value;
    if (verb !== "update" && !isOneOf(tokens[index + 1], "into", "from")) return;
    const may = (command: string): boolean => verb === command || (verb === "merge" && words.has(command));
    const updates = may("update") || (verb === "insert" && words.has("update"));
    const start = index + (verb === "update" ? 1 : 2);
    const targets = relationsAt(lookup, tokens, start);
    const name = dottedName(tokens, isOneOf(tokens[start], "only") ? start + 1 : start).at(-1);
    const stores = verb !== "delete" && !isOneOf(tokens[index - 1], "for", "key", "do", "on") && name !== "set";
    if (stores && name !== undefined && (targets.length === 0 || hasHole(name)))
      found.writesUnlisted ||= mayBeCreated(lookup.catalog, name);
    for (const { oid, columns } of targets) {
      const named = columns.flatMap(({ name }, column) => (anyColumn || words.has(name) ? [column] : []));
      found.write(oid, { insert: may("insert"), delete: may("delete"), update: new Set(updates ? named : []) });
    }
  });
}

/** Whether some function may create a permanent table of this name. */
function mayBeCreated(catalog: Catalog, name: string): boolean {
  return objectsByName(catalog).tableCreators.some(
    (text) => hasHole(name) || text.includes(name.toLowerCase()) || /\bexecute\b/.test(text),
  );
}

function addTruncation({ catalog }: Lookup, found: SummaryBuilder, tokens: Tokens): void {
  const emptied = new Set(found.reads);
  if (isOneOf(tokens.at(-1), "cascade")) {
    for (const oid of emptied) {
      for (const child of catalog.relations.get(oid)?.children ?? []) emptied.add(child);
      for (const other of catalog.relations.values()) {
        if (other.foreignKeys.some(({ target }) => target === oid)) emptied.add(other.oid);
      }
    }
  }
  for (const oid of emptied) found.write(oid, { truncate: true });
}

function addSetting({ catalog }: Lookup, found: SummaryBuilder, tokens: Tokens): EffectSummary {
  const start = isOneOf(tokens[1], "local", "session") && !isOneOf(tokens[2], "authorization", ".") ? 2 : 1;
  const name = dottedName(tokens, start).join(".");
  if (name === "search_path" && isOneOf(tokens[0], "set")) {
    const schemas = tokens.slice(start + 2).flatMap((token) => (isOneOf(token, ",") ? [] : [token.value]));
    return found.switchPath(catalog, schemas);
  }
  if (name === "session") return found.set(isOneOf(tokens[start + 1], "authorization") ? "role" : name);
  return found.set(name === "all" || name === "" ? null : name === "schema" ? "search_path" : name);
}

/** Whether the DDL only creates or drops a private object, which neither shadows nor exposes an existing one. */
function isHarmlessDdl(lookup: Lookup, tokens: Tokens): boolean {
  let position = 1;
  while (isOneOf(tokens[position], "temp", "temporary", "local", "global", "unique")) position++;
  const isTemporary = tokens.slice(1, position).some((token) => isOneOf(token, "temp", "temporary"));
  const object = tokens[position++];
  if (isOneOf(tokens[0], "refresh")) return true;
  if (isOneOf(object, "sequence")) return isOneOf(tokens[0], "create", "alter");
  if (isOneOf(object, "index")) return isOneOf(tokens[0], "create");
  if (!isOneOf(object, "table")) return false;
  while (isOneOf(tokens[position], "if", "not", "exists")) position++;
  if (isOneOf(tokens[0], "drop")) return lexicalReads(lookup, tokens).reads.size === 0;
  const inherits = tokens.some((token) => isOneOf(token, "inherits"));
  return isOneOf(tokens[0], "create") && isTemporary && !inherits && relationsAt(lookup, tokens, position).length === 0;
}
