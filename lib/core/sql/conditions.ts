/** Conditions as text. Every rewrite goes token by token, so that strings and quoted names stay as they are. */
import { findRelation } from "../../schema/catalog/lookup";
import type { Catalog, Relation } from "../../schema/catalog/types";
import { quoteIdent } from "./quote";
import { isIdentifier, isSymbol, isWord, type Token, tokenize } from "./tokens";

/** An OR of ANDs of SQL conditions. `[]` is false and `[[]]` is true. */
export type Ways = readonly (readonly string[])[];

interface Word extends Token {
  readonly text: string;
  readonly spaced: boolean;
}

const QUERY = ["select", "with", "values"];
const CONNECTIVES = ["where", "on", "and", "or"];

function wordsOf(sql: string): Word[] {
  return tokenize(sql).map((token, index, tokens) => ({
    ...token,
    text: token.kind === "word" ? token.value : sql.slice(token.start, token.end),
    spaced: token.start > (tokens[index - 1]?.end ?? token.start),
  }));
}

function textOf(words: readonly Word[]): string {
  const isSpaced = (word: Word, index: number): boolean =>
    index > 0 &&
    !isSymbol(words[index - 1], "(") &&
    !isSymbol(word, ")") &&
    (word.spaced || isWord(words[index - 1], ...CONNECTIVES));
  return words.map((word, index) => (isSpaced(word, index) ? " " : "") + word.text).join("");
}

function opens(word: Token | undefined): boolean {
  return isSymbol(word, "(") || isSymbol(word, "[") || isWord(word, "case");
}

function closes(word: Token | undefined): boolean {
  return isSymbol(word, ")") || isSymbol(word, "]") || isWord(word, "end");
}

/** The positions of the words outside all brackets, the outermost brackets included. */
function outerPositions(words: readonly Word[]): number[] {
  let depth = 0;
  return [...words.keys()].filter((index) => {
    if (closes(words[index])) depth--;
    const isOuter = depth === 0;
    if (opens(words[index])) depth++;
    return isOuter;
  });
}

function unwrapped(words: readonly Word[]): readonly Word[] {
  const isWrapped = isSymbol(words[0], "(") && outerPositions(words).length === 2 && !isWord(words[1], ...QUERY);
  return isWrapped ? unwrapped(words.slice(1, -1)) : words;
}

/** The operands of a condition's outermost OR or AND. Any other condition is its own only operand. */
export function operandsOf(sql: string, operator: "and" | "or"): string[] {
  const words = unwrapped(wordsOf(sql));
  const outer = outerPositions(words);
  if (operator === "and" && outer.some((index) => isWord(words[index], "or"))) return [textOf(words)];
  const marks = outer.filter((index) => isWord(words[index], operator, "between"));
  const cuts = marks.filter(
    (index, at) =>
      isWord(words[index], operator) && (operator === "or" || !isWord(words[marks[at - 1] ?? -1], "between")),
  );
  return [-1, ...cuts].map((cut, at) => textOf(unwrapped(words.slice(cut + 1, cuts[at]))));
}

export function allOf(conditions: readonly string[]): string {
  if (conditions.length < 2) return conditions[0] ?? "true";
  return conditions.map((sql) => (operandsOf(sql, "or").length > 1 ? `(${sql})` : sql)).join(" and ");
}

/** What all the ways share is said once. */
export function anyOf(ways: Ways): string {
  const needed = ways.filter(
    (way, index) =>
      !ways.some(
        (other, at) =>
          other.every((sql) => way.includes(sql)) && (at < index || !way.every((sql) => other.includes(sql))),
      ),
  );
  const [first, second] = needed;
  if (!first || !second) return first ? allOf(first) : "false";
  const shared = first.filter((sql) => needed.every((way) => way.includes(sql)));
  const rest = needed.map((way) => way.filter((sql) => !shared.includes(sql)));
  return allOf([...shared, rest.map((way) => (way.length > 1 ? `(${allOf(way)})` : allOf(way))).join(" or ")]);
}

/** A condition as a person would write it, and with the app's names qualified, so that any search path will do. */
export function tidied(catalog: Catalog, sql: string): string {
  return textOf(withoutSpareBrackets(qualified(catalog, withoutNoise(unwrapped(wordsOf(sql))))));
}

/** Drops the casts and aliases that Postgres adds when it prints. */
function withoutNoise(words: readonly Word[]): Word[] {
  const isIdleCast = (at: number): boolean =>
    words[at - 1]?.kind === "string" &&
    /^[=>]$/.test(words[at - 2]?.text ?? "") &&
    isSymbol(words[at], ":") &&
    isWord(words[at + 2], "text") &&
    !isSymbol(words[at + 3], "[");
  const isIdleAlias = (at: number): boolean =>
    isWord(words[at], "as") &&
    isSymbol(words[at + 2], ")") &&
    isWord(words[at - 6], "select") &&
    isWord(words[at - 5], "auth");
  return words.filter(
    (_, at) => ![0, 1, 2].some((back) => isIdleCast(at - back)) && !isIdleAlias(at) && !isIdleAlias(at - 1),
  );
}

const publicNames = new WeakMap<Catalog, { routines: Set<string>; types: Set<string> }>();

function namesInPublic(catalog: Catalog): { routines: Set<string>; types: Set<string> } {
  const own = (objects: readonly { schema: string; name: string }[]): Set<string> => {
    const within = (wanted: string): string[] =>
      objects.filter(({ schema }) => schema === wanted).map(({ name }) => name);
    const builtIn = new Set(within("pg_catalog"));
    return new Set(within("public").filter((name) => !builtIn.has(name)));
  };
  const names = publicNames.get(catalog) ?? {
    routines: own([...catalog.routines.values()]),
    types: own([...catalog.types.values()]),
  };
  publicNames.set(catalog, names);
  return names;
}

function qualified(catalog: Catalog, words: readonly Word[]): Word[] {
  const { routines, types } = namesInPublic(catalog);
  // For each open bracket, whether we are in a FROM list.
  const inFrom = [false];
  return words.map((word, at) => {
    const [before, after] = [words[at - 1], words[at + 1]];
    const startsEntry =
      inFrom.at(-1) === true &&
      (isWord(before, "from", "join", "only") || isSymbol(before, ",") || isSymbol(before, "("));
    if (isSymbol(word, "(")) inFrom.push(startsEntry);
    else if (isSymbol(word, ")")) inFrom.pop();
    else if (isWord(word, "from") && !isWord(before, "distinct")) inFrom[inFrom.length - 1] = true;
    else if (isWord(word, "select", "where", "group", "order")) inFrom[inFrom.length - 1] = false;
    if (!isIdentifier(word) || isSymbol(before, ".") || isSymbol(after, ".")) return word;
    const isApps = isSymbol(before, ":")
      ? types.has(word.value)
      : isSymbol(after, "(")
        ? routines.has(word.value)
        : startsEntry && findRelation(catalog, "public", word.value) !== undefined;
    return isApps ? { ...word, text: `public.${word.text}` } : word;
  });
}

function withoutSpareBrackets(words: readonly Word[]): readonly Word[] {
  for (const [start, word] of words.entries()) {
    const before = words[start - 1];
    if (!isSymbol(word, "(") || !isWord(before, ...CONNECTIVES) || isWord(words[start + 1], ...QUERY)) continue;
    if (isWord(words[start - 2], "distinct")) continue;
    const end = start + (outerPositions(words.slice(start))[1] ?? 0);
    const [inner, after] = [words.slice(start + 1, end), words[end + 1]];
    const outer = outerPositions(inner).map((index) => inner[index]);
    const isLast = after === undefined || isSymbol(after, ")");
    const needsThem = outer.some((other) => isWord(other, "or")) && (isWord(before, "and") || isWord(after, "and"));
    if (
      end > start &&
      (isLast || isWord(after, "and", "or")) &&
      !needsThem &&
      !outer.some((other) => isSymbol(other, ","))
    )
      return withoutSpareBrackets([...words.slice(0, start), ...inner, ...words.slice(end + 1)]);
  }
  return words;
}

/**
 * Rewrites each mention of a column of the table's row: one that `aliases` qualifies, or a bare one outside all
 * subqueries. `column` is quoted.
 */
export function mapRow(
  sql: string,
  table: Relation,
  rewrite: (column: string, isInSubquery: boolean) => string,
  aliases: readonly string[] = [table.name],
): string {
  const words = wordsOf(sql);
  const isColumn = (word: Word | undefined): word is Word =>
    isIdentifier(word) &&
    table.columns.some(({ name }) => name === word.value) &&
    (word.kind === "name" || quoteIdent(word.value) === word.value);
  const brackets: boolean[] = [];
  const result: Word[] = [];
  for (let at = 0, word = words[0]; word; word = words[++at]) {
    const [before, after, second] = [words[at - 1], words[at + 1], words[at + 2]];
    if (isSymbol(word, "(")) brackets.push(isWord(after, ...QUERY));
    if (isSymbol(word, ")")) brackets.pop();
    const isInSubquery = brackets.includes(true);
    const isFirst = isIdentifier(word) && !isSymbol(before, ".") && !isSymbol(before, ":");
    const isNamedArgument = isSymbol(after, "=") && isSymbol(second, ">");
    if (isFirst && aliases.includes(word.value) && isSymbol(after, ".") && isColumn(second)) {
      result.push({ ...word, text: rewrite(quoteIdent(second.value), isInSubquery) });
      at += 2;
    } else if (isFirst && !isInSubquery && !isSymbol(after, ".") && !isSymbol(after, "(") && !isNamedArgument)
      result.push(isColumn(word) ? { ...word, text: rewrite(quoteIdent(word.value), false) } : word);
    else result.push(word);
  }
  return textOf(result);
}

/** The condition with the row named `alias`, such as `new`. */
export function onRow(sql: string, table: Relation, alias: string): string {
  return mapRow(sql, table, (column) => `${alias}.${column}`);
}

/** The condition as a policy on the table says it. */
export function inPolicy(sql: string, table: Relation, aliases?: readonly string[]): string {
  const name = quoteIdent(table.name);
  return mapRow(sql, table, (column, isInSubquery) => (isInSubquery ? `${name}.${column}` : column), aliases);
}

/** Whether it names a column of the row `alias`. */
export function namesRow(sql: string, alias: "old" | "new"): boolean {
  return tokenize(sql).some((token, at, tokens) => isWord(token, alias) && isSymbol(tokens[at + 1], "."));
}
