/** The schema's names, as an editor offers and explains them. */

import { quoteIdent } from "../../../core/sql/quote";
import { code, listed } from "../../../core/words";
import { intentName } from "../../../program/intent/names";
import { nameOf } from "../../../schema/catalog/display-names";
import type { SchemaOutline, TableOutline } from "../types";

/** A completion item. Its help puts code in backticks, and has one paragraph on each line. */
export interface Completion {
  readonly kind: "word" | "table" | "column" | "function" | "role";
  /** As it is written, quoted where it must be. */
  readonly text: string;
  /** What follows it when it is chosen. */
  readonly suffix?: string;
  readonly detail: string;
  readonly help: string;
}

/** The completions for a position. The name under the cursor runs from `start` to `end`. */
export interface Choices {
  readonly start: number;
  readonly end: number;
  readonly terms: readonly Completion[];
}

const MOST_COLUMNS = 12;
const NAME = String.raw`(?:"[^"\n]*"|[\p{L}_][\p{L}\p{N}_$]*)`;
/** No name is longer, and this keeps the search short on a line of megabytes. */
const WINDOW = 200;

export function tableTerms({ tables }: SchemaOutline, kind?: TableOutline["kind"]): Completion[] {
  return tables.filter((table) => !kind || table.kind === kind).map(tableTerm);
}

function tableTerm(table: TableOutline): Completion {
  const columns = listed(
    table.columns.map(({ name }) => code(name)),
    MOST_COLUMNS,
  );
  const policies = `${table.policies.length} ${table.policies.length === 1 ? "policy" : "policies"}`;
  const security = `Row-level security is ${table.rlsEnabled ? "on" : "off"}, with ${policies}.`;
  const help = table.kind === "view" ? `Columns: ${columns}.` : `Columns: ${columns}.\n${security}`;
  return { kind: "table", text: intentName(table), detail: table.kind, help };
}

export function columnTerms(table: TableOutline | undefined): Completion[] {
  if (!table) return [];
  return table.columns.map(({ name, type, notNull, references }) => ({
    kind: "column",
    text: quoteIdent(name),
    detail: notNull ? `${type} not null` : type,
    help: `A column of ${code(nameOf(table))}${references === null ? "" : ` that references ${code(references)}`}.`,
  }));
}

export function functionTerms({ functions }: SchemaOutline, isCalled: boolean): Completion[] {
  return functions.map((routine) => ({
    kind: "function",
    text: intentName(routine),
    suffix: !isCalled ? "" : routine.signature.startsWith("()") ? "()" : "(",
    detail: routine.signature,
    help: routine.securityDefiner ? "It runs with its owner's rights." : "It runs with its caller's rights.",
  }));
}

export function roleTerms({ roles }: SchemaOutline): Completion[] {
  return roles.map((role) => ({ kind: "role", text: quoteIdent(role), detail: "database role", help: "" }));
}

/** The names for a place in some SQL: columns of the row and of the tables that it mentions, tables and functions. */
export function sqlTerms(
  sql: string,
  qualifier: string | null,
  outline: SchemaOutline,
  row?: TableOutline,
): Completion[] {
  const mentioned = tablesIn(sql, outline);
  const objects = [...tableTerms(outline), ...functionTerms(outline, true)];
  if (qualifier === null) return [...new Set([row, ...mentioned.values()])].flatMap(columnTerms).concat(objects);
  const table = /^(?:old|new)$/i.test(qualifier)
    ? row
    : (mentioned.get(fold(qualifier)) ?? findTable(qualifier, outline));
  if (table) return columnTerms(table);
  const prefix = `${quoteIdent(fold(qualifier))}.`;
  return objects.flatMap((term) => {
    if (prefix === "public.") return term.text.includes(".") ? [] : term;
    return term.text.startsWith(prefix) ? { ...term, text: term.text.slice(prefix.length) } : [];
  });
}

/** The tables that some SQL names, by their names and their aliases. */
function tablesIn(sql: string, outline: SchemaOutline): Map<string, TableOutline> {
  const pattern = String.raw`\b(?:from|join|on|into|update|table|exists|only|references)\s+(?=(${NAME}(?:\.${NAME})?)(?:\s+(?:as\s+)?(${NAME}))?)`;
  const tables = new Map<string, TableOutline>();
  for (const [, name = "", alias] of sql.matchAll(new RegExp(pattern, "giu"))) {
    const table = findTable(name, outline);
    if (table) tables.set(table.name, table).set(fold(alias ?? name), table);
  }
  return tables;
}

export function findTable(path: string, { tables }: SchemaOutline): TableOutline | undefined {
  const [name, schema = "public"] = (path.match(new RegExp(NAME, "gu")) ?? []).map(fold).reverse();
  const inSchema = tables.filter((table) => table.schema === schema);
  return inSchema.find((table) => table.name === name) ?? inSchema.find((table) => table.name.toLowerCase() === name);
}

/** The name that touches an offset, and the name before its dot. With `isDotted`, dots are part of the name. */
export function nameAround(
  text: string,
  offset: number,
  isDotted = false,
): { start: number; end: number; qualifier: string | null } {
  const part = String.raw`[\p{L}\p{N}_$"${isDotted ? ".@" : ""}]*`;
  const before = text.slice(Math.max(0, offset - WINDOW), offset);
  const head = new RegExp(`${part}$`, "u").exec(before)?.[0] ?? "";
  const tail = new RegExp(`^${part}`, "u").exec(text.slice(offset, offset + WINDOW))?.[0] ?? "";
  const qualifier = new RegExp(`(${NAME})\\.$`, "u").exec(before.slice(0, before.length - head.length))?.[1] ?? null;
  return { start: offset - head.length, end: offset + tail.length, qualifier };
}

/** The term that the name under the cursor stands for. */
export function termAt(text: string, { start, end, terms }: Choices): Completion | undefined {
  const name = fold(text.slice(start, end).replace(/^public\./i, ""));
  return terms.find((term) => fold(term.text) === name);
}

function fold(name: string): string {
  return /^".*"$/.test(name) ? name.slice(1, -1) : name.toLowerCase();
}
