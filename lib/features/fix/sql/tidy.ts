/** Turns a condition as Postgres prints it into one that a migration can show. */

import { startsSubquery, topLevelPositions, withoutParentheses } from "../../../core/sql/nesting";
import { BEFORE_CONDITION, joinTokens, type PrintedToken, printedTokens } from "../../../core/sql/normalize";
import { isIdentifier, isSymbol, isWord } from "../../../core/sql/tokens";
import { findRelation } from "../../../schema/catalog/lookup";
import type { Catalog } from "../../../schema/catalog/types";

/**
 * Removes the printer's noise from a condition, and qualifies the app's names so that it works under any search path.
 */
export function tidied(catalog: Catalog, sql: string): string {
  return joinTokens(withoutSpareBrackets(qualified(catalog, withoutNoise(withoutParentheses(printedTokens(sql))))));
}

/** Drops the casts and aliases that Postgres adds when it prints. */
function withoutNoise(words: readonly PrintedToken[]): PrintedToken[] {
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

/** Postgres prints a function in FROM as `f() f(column)`, or as `f() WITH ORDINALITY f(column, ordinality)`. */
function isAlias(words: readonly PrintedToken[], at: number): boolean {
  // A call may follow `OPERATOR(schema.op)`.
  const opening = words.slice(0, at).findLastIndex((word) => isSymbol(word, "("));
  return (
    (isSymbol(words[at - 1], ")") && !isWord(words[opening - 1], "operator")) || isWord(words[at - 1], "ordinality")
  );
}

function qualified(catalog: Catalog, words: readonly PrintedToken[]): PrintedToken[] {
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
        ? routines.has(word.value) && !isAlias(words, at)
        : startsEntry && findRelation(catalog, "public", word.value) !== undefined;
    return isApps ? { ...word, text: `public.${word.text}` } : word;
  });
}

function withoutSpareBrackets(words: readonly PrintedToken[]): readonly PrintedToken[] {
  for (const [start, word] of words.entries()) {
    const before = words[start - 1];
    if (!isSymbol(word, "(") || !isWord(before, ...BEFORE_CONDITION) || startsSubquery(words.slice(start, start + 2)))
      continue;
    if (isWord(words[start - 2], "distinct")) continue;
    const end = start + (topLevelPositions(words.slice(start))[1] ?? words.length - start) - 1;
    const [inner, after] = [words.slice(start + 1, end), words[end + 1]];
    const outer = topLevelPositions(inner).map((index) => inner[index]);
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
