/** What SQL says of the columns of the tables that it uses. It reads tokens, so that it works on PL/pgSQL too. */

import { quoteIdent } from "../../../core/sql/quote";
import { isIdentifier, isSymbol, isWord, type Token, tokenize } from "../../../core/sql/tokens";
import { findWords, nameAt, type WrittenName } from "../../input/classify";
import type { LoadStep } from "../plan";
import { columnDefinitions, commaSeparated, tableItems, tableOf, writtenText } from "./definitions";

export interface ColumnUse {
  readonly table: WrittenName;
  readonly column: string;
  /** The SQL type that the use calls for, if it shows one. */
  readonly type: string | null;
  /** False for a bare name that could also be a variable, or a column of another table. */
  readonly isCertain: boolean;
  /** Whether a foreign key refers to the column, which must then be unique. */
  readonly isKey?: boolean;
}

/** The tables of one query level, by alias. */
interface QueryLevel {
  readonly sources: Map<string, WrittenName>;
  readonly outer: QueryLevel | null;
}

const COLUMN_OPTIONS = "not null default primary unique references check generated constraint collate".split(" ");
const NOT_ALIASES = ["set", "values", "default", "overriding"];
const SERIALS: Readonly<Record<string, string>> = { serial: "integer", bigserial: "bigint", smallserial: "smallint" };

/** `rowTables` are the tables whose triggers call the statement's function, and so what NEW and OLD stand for. */
export function columnUsesIn(step: LoadStep, rowTables: readonly WrittenName[] = []): ColumnUse[] {
  const { head, statement } = step;
  if (head.verb === "do" || head.object === "function") {
    const bodies = statement.tokens.filter(({ kind }) => kind === "string").map(({ value }) => tokenize(value));
    const statements = [...bodies, statement.tokens.slice(head.rest)].flatMap(atSemicolons);
    return statements.flatMap((tokens) => usesInQuery(tokens, null, rowTables, true));
  }
  const table = tableOf(step);
  const rest = statement.tokens.slice(head.object ? head.rest : 0);
  if (!table) return usesInQuery(rest, null, [], false);
  if (head.object === "table")
    return [...usesInTable(step, table), ...usesInQuery(rest, table, [], false).map(asUncertain)];
  const listed =
    head.object === "index"
      ? listAt(
          rest,
          rest.findIndex((token) => isSymbol(token, "(")),
        )
      : [];
  const updated = head.object === "trigger" ? namesBetween(rest, findWords(rest, "update", "of") + 2) : [];
  return [
    ...[...listed, ...updated].map((column) => ({ table, column, type: null, isCertain: true })),
    ...usesInQuery(rest, table, [table], false),
  ];
}

/** The type in a column definition, as written. */
export function declaredType(step: LoadStep, definition: readonly Token[]): string {
  const end = definition.findIndex((token, at) => at > 1 && isWord(token, ...COLUMN_OPTIONS));
  const type = writtenText(step, definition.slice(1, end < 0 ? undefined : end));
  return Object.hasOwn(SERIALS, type.toLowerCase()) ? (SERIALS[type.toLowerCase()] ?? type) : type;
}

function usesInTable(step: LoadStep, table: WrittenName): ColumnUse[] {
  const definitions = columnDefinitions(step);
  const typeOf = (column: string | undefined): string | null => {
    const definition = definitions.find(([name]) => name?.value === column);
    return definition ? declaredType(step, definition) : null;
  };
  const declared = definitions.flatMap(([name]) =>
    name ? { table, column: name.value, type: typeOf(name.value), isCertain: true } : [],
  );
  const others = tableItems(step).flatMap((item): ColumnUse[] => {
    const changed = isWord(item[0], "alter", "drop", "rename") ? item[isWord(item[1], "column") ? 2 : 1] : undefined;
    if (isIdentifier(changed) && !isWord(changed, "constraint", "to", "if"))
      return [{ table, column: changed.value, type: null, isCertain: true }];
    const at = findWords(item, "references");
    const target = at < 0 ? null : nameAt(item, at + 1);
    if (!target) return [];
    const foreignKey = findWords(item, "foreign", "key");
    const own =
      foreignKey >= 0
        ? listAt(item, foreignKey + 2)
        : definitions.flatMap((one) => (one.at(-1) === item.at(-1) && one[0]?.value) || []);
    const columns = listAt(item, target.next);
    return (columns.length > 0 ? columns : ["id"]).map((column, index) => ({
      table: target.name,
      column,
      type: typeOf(own[index]),
      isCertain: true,
      isKey: columns.length < 2,
    }));
  });
  return [...declared, ...others];
}

function usesInQuery(
  tokens: readonly Token[],
  own: WrittenName | null,
  rowTables: readonly WrittenName[],
  hasVariables: boolean,
): ColumnUse[] {
  const { levels, tablePositions, uses } = readSources(tokens, own);
  // In a subquery that qualifies its own columns, a bare name is likely the outer query's.
  const qualifying = new Set(
    levels.filter(
      ({ outer, sources }, at) =>
        outer && !tablePositions.has(at) && sources.has(tokens[at]?.value ?? "") && isSymbol(tokens[at + 1], "."),
    ),
  );
  for (let at = 0; at < tokens.length; at++) {
    const found = nameAt(tokens, at);
    const level = levels[at];
    if (!found || !level) continue;
    const start = at;
    at = found.next - 1;
    const isNoColumn =
      tablePositions.has(start) ||
      isSymbol(tokens[found.next], "(") ||
      isSymbol(tokens[start - 1], ":") ||
      isWord(tokens[start - 1], "as", "into");
    if (isNoColumn) continue;
    const { schema: qualifier, name: column } = found.name;
    const type = typeAround(tokens, start, found.next);
    if (qualifier !== null) {
      const source = sourceNamed(level, qualifier);
      const tables = source ? [source] : ["new", "old"].includes(qualifier) ? rowTables : [];
      uses.push(...tables.map((table) => ({ table, column, type, isCertain: true })));
    } else if (tokens[start]?.kind === "name" || quoteIdent(column) === column) {
      const isCertain =
        new Set(level.sources.values()).size === 1 &&
        !qualifying.has(level) &&
        isOwnColumn(tokens, start, level, hasVariables);
      for (let scope: QueryLevel | null = level; scope; scope = scope.outer) {
        for (const table of scope.sources.values())
          uses.push({ table, column, type, isCertain: isCertain && scope === level });
      }
    }
  }
  return uses;
}

/** Gives each token its query level, and collects the columns that INSERT lists. */
function readSources(
  tokens: readonly Token[],
  own: WrittenName | null,
): { levels: QueryLevel[]; tablePositions: Set<number>; uses: ColumnUse[] } {
  let level: QueryLevel = { sources: new Map(own ? [[own.name, own]] : []), outer: null };
  const enclosing: QueryLevel[] = [];
  const levels: QueryLevel[] = [];
  const tablePositions = new Set<number>();
  const uses: ColumnUse[] = [];
  let nextInList = -1;
  for (const [at, token] of tokens.entries()) {
    if (isSymbol(token, "(")) {
      enclosing.push(level);
      if (isWord(tokens[at + 1], "select", "with")) level = { sources: new Map(), outer: level };
    } else if (isSymbol(token, ")")) level = enclosing.pop() ?? level;
    levels.push(level);
    const previous = tokens[at - 1];
    const isInsert = isWord(token, "into") && isWord(previous, "insert");
    // FROM also occurs in IS DISTINCT FROM, and in calls such as `extract(epoch from …)`.
    const isFrom = isWord(token, "from") && !isWord(previous, "distinct") && enclosing.at(-1) !== level;
    const isUpdate = isWord(token, "update") && !isWord(previous, "for", "on", "or", "do", "before", "after");
    const startsSource = isInsert || isFrom || isUpdate || isWord(token, "join") || at === nextInList;
    const source = startsSource ? nameAt(tokens, at + 1) : null;
    if (!source || (!isInsert && isSymbol(tokens[source.next], "("))) continue;
    const aliasAt = source.next + Number(isWord(tokens[source.next], "as"));
    const alias = tokens[aliasAt];
    const hasAlias = isIdentifier(alias) && quoteIdent(alias.value) === alias.value && !isWord(alias, ...NOT_ALIASES);
    const end = hasAlias ? aliasAt + 1 : source.next;
    tablePositions.add(at + 1).add(hasAlias ? aliasAt : at + 1);
    if (isInsert)
      uses.push(...listAt(tokens, end).map((column) => ({ table: source.name, column, type: null, isCertain: true })));
    else level.sources.set(hasAlias ? alias.value : source.name.name, source.name);
    if (!isInsert && isSymbol(tokens[end], ",")) nextInList = end;
  }
  return { levels, tablePositions, uses };
}

function sourceNamed(level: QueryLevel | null, alias: string): WrittenName | undefined {
  return level ? (level.sources.get(alias) ?? sourceNamed(level.outer, alias)) : undefined;
}

/**
 * Whether a bare name is surely a column of its level's only table. In `id = product_id`, either name may belong to the
 * outer query, and giving it to the inner table would change what the subquery means.
 */
function isOwnColumn(tokens: readonly Token[], at: number, level: QueryLevel, hasVariables: boolean): boolean {
  const [before, after] = [tokens[at - 1], tokens[at + 1]];
  if (isWord(before, "select") && (isWord(after, "from", "into") || isSymbol(after, ","))) return true;
  const isLeft = isComparison(after) || isWord(after, "in", "is", "like", "ilike");
  if (hasVariables) return isLeft && (isWord(before, "where", "and", "or", "set") || isSymbol(before, ","));
  if (!isLeft && !isComparison(before)) return false;
  if (!level.outer) return true;
  const other = operandBeside(tokens, at, at + 1);
  const isName =
    other.length > 0 && other.every((token) => isIdentifier(token) || isSymbol(token, ".")) && !typeOfOperand(other);
  return !isName || (other.length > 1 && !level.sources.has(other.at(-3)?.value ?? ""));
}

function isComparison(token: Token | undefined): boolean {
  return token?.kind === "symbol" && "=<>!".includes(token.value);
}

/** The other operand of the comparison in which the tokens from `start` to `end` stand. */
function operandBeside(tokens: readonly Token[], start: number, end: number): Token[] {
  const step = isComparison(tokens[end]) ? 1 : isComparison(tokens[start - 1]) ? -1 : 0;
  if (step === 0) return [];
  let at = step > 0 ? end : start - 1;
  while (isComparison(tokens[at])) at += step;
  const operand: Token[] = [];
  let depth = 0;
  for (let token = tokens[at]; token; at += step, token = tokens[at]) {
    depth += step * (Number(isSymbol(token, "(")) - Number(isSymbol(token, ")")));
    const endsOperand =
      isSymbol(token, ",") || isWord(token, "and", "or", "not", "where", "on", "when", "then", "limit", "set", "if");
    if (depth < 0 || (depth === 0 && endsOperand)) break;
    operand.push(token);
  }
  return step > 0 ? operand : operand.reverse();
}

function typeAround(tokens: readonly Token[], start: number, end: number): string | null {
  const [before, after] = [tokens[start - 1], tokens[end]];
  if (isSymbol(after, ":")) return null;
  if ((isSymbol(after, "-") && isSymbol(tokens[end + 1], ">")) || isSymbol(after, "?")) return "jsonb";
  if (isSymbol(before, "(") && isWord(tokens[start - 2], "any") && isSymbol(after, ")"))
    return `${typeOfOperand(operandBeside(tokens, start - 2, tokens.length)) ?? "text"}[]`;
  if (after?.kind === "symbol" && "+-*/".includes(after.value))
    return isWord(tokens[end + 1], "interval") ? "timestamptz" : "numeric";
  const opensCondition =
    isWord(before, "where", "and", "or", "not") ||
    (isSymbol(before, "(") && isWord(tokens[start - 2], "using", "check"));
  if (opensCondition && (!after || isWord(after, "and", "or") || isSymbol(after, ")"))) return "boolean";
  if (isWord(after, "is") && tokens.slice(end + 1, end + 3).some((token) => isWord(token, "true", "false")))
    return "boolean";
  return typeOfOperand(operandBeside(tokens, start, end));
}

function typeOfOperand(operand: readonly Token[]): string | null {
  const text = operand.map((token) => (token.kind === "string" ? "''" : token.value)).join("");
  const cast = /::([a-z_][\w.]*)\)*$/.exec(text)?.[1];
  if (cast) return cast;
  if (/^\(*(select)?auth\.uid\(\)(asuid)?\)*$/.test(text)) return "uuid";
  if (/^(true|false)$/.test(text)) return "boolean";
  if (/^-?\d[\d.]*$/.test(text)) return "numeric";
  if (/^\(*(now\(\)|current_timestamp|current_date)/.test(text)) return "timestamptz";
  return /->>''\)*$/.test(text) ? "text" : null;
}

/** The plain names in the bracketed list that opens at a position. */
function listAt(tokens: readonly Token[], open: number): string[] {
  if (!isSymbol(tokens[open], "(") || isWord(tokens[open + 1], "select", "with")) return [];
  const close = tokens.findIndex((token, at) => at > open && isSymbol(token, ")"));
  const items = commaSeparated(tokens.slice(open + 1, close));
  return items.flatMap(([name, next]) => (isIdentifier(name) && next?.kind !== "symbol" ? name.value : []));
}

/** The comma-separated names from a position on. The position is 1 if the words before the list weren't found. */
function namesBetween(tokens: readonly Token[], from: number): string[] {
  const name = tokens[from];
  if (from < 2 || !isIdentifier(name)) return [];
  return [name.value, ...(isSymbol(tokens[from + 1], ",") ? namesBetween(tokens, from + 2) : [])];
}

function atSemicolons(tokens: readonly Token[]): Token[][] {
  const statements: Token[][] = [[]];
  for (const token of tokens) {
    if (isSymbol(token, ";") || isWord(token, "begin")) statements.push([]);
    else statements.at(-1)?.push(token);
  }
  return statements;
}

function asUncertain(use: ColumnUse): ColumnUse {
  return { ...use, isCertain: false };
}
