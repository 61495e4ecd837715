/** Finds and rewrites a condition's references to the row that it judges. */

import { startsSubquery } from "../../../core/sql/nesting";
import { joinTokens, type PrintedToken, printedTokens } from "../../../core/sql/normalize";
import { quoteIdent } from "../../../core/sql/quote";
import { isIdentifier, isSymbol, isWord, tokenize } from "../../../core/sql/tokens";
import type { Relation } from "../../../schema/catalog/types";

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
  const words = printedTokens(sql);
  const isColumn = (word: PrintedToken | undefined): word is PrintedToken =>
    isIdentifier(word) &&
    table.columns.some(({ name }) => name === word.value) &&
    (word.kind === "name" || quoteIdent(word.value) === word.value);
  const brackets: boolean[] = [];
  const result: PrintedToken[] = [];
  for (let at = 0, word = words[0]; word; word = words[++at]) {
    const [before, after, second] = [words[at - 1], words[at + 1], words[at + 2]];
    if (isSymbol(word, "(")) brackets.push(startsSubquery(words.slice(at, at + 2)));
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
  return joinTokens(result);
}

/** The condition with the row named `alias`, such as `new`. */
export function onRow(sql: string, table: Relation, alias: string): string {
  return mapRow(sql, table, (column) => `${alias}.${column}`);
}

/** Rewrites a condition for a policy on the table: columns are bare, except inside subqueries. */
export function inPolicy(sql: string, table: Relation, aliases?: readonly string[]): string {
  const name = quoteIdent(table.name);
  return mapRow(sql, table, (column, isInSubquery) => (isInSubquery ? `${name}.${column}` : column), aliases);
}

/** Whether the SQL refers to a column of the row `alias`. */
export function namesRow(sql: string, alias: "old" | "new"): boolean {
  return tokenize(sql).some((token, at, tokens) => isWord(token, alias) && isSymbol(tokens[at + 1], "."));
}
