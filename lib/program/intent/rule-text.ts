/** SQL as Postgres prints it, turned into the text of a rule. */

import { quoteLiteral } from "../../core/sql/quote";
import { bare, rewritten, withPlainSession } from "../../core/sql/rewrite";
import type { Token } from "../../core/sql/tokens";
import { isIdentifier, isSymbol, isWord } from "../../core/sql/tokens";
import type { Relation } from "../../schema/catalog/types";
import { KEYWORDS } from "./roles";

/** Whether the token names a column of the row without naming the table. */
function isBareColumn(tokens: readonly Token[], at: number, table: Relation): boolean {
  const [before, token, after] = [tokens[at - 1], tokens[at], tokens[at + 1]];
  const isOther =
    [".", ":"].some((symbol) => isSymbol(before, symbol)) ||
    isWord(before, "as", "from", "join") ||
    [".", "("].some((symbol) => isSymbol(after, symbol));
  return isIdentifier(token) && !isOther && table.columns.some(({ name }) => name === token.value);
}

/** Whether the token is the table's name before one of the row's columns. */
function isRowPrefix(tokens: readonly Token[], at: number, table: Relation): boolean {
  const token = tokens[at];
  return (
    isIdentifier(token) && token.value === table.name && isSymbol(tokens[at + 1], ".") && !isSymbol(tokens[at + 3], "(")
  );
}

/** On one line. A column that shares its name with a word of the language, or with one of `roles`, gets quotes. */
export function asRule(sql: string, table: Relation, roles: readonly string[]): string {
  const text = bare(withPlainSession(sql));
  const hasSubquery = /\bselect\b/i.test(text);
  const isDropped = (tokens: readonly Token[], at: number): boolean => !hasSubquery && isRowPrefix(tokens, at, table);
  return rewritten(text, (token, at, tokens) => {
    if (isDropped(tokens, at) || isDropped(tokens, at - 1)) return "";
    if (token.kind === "string" && /[\n\r]/.test(token.value))
      return `E${quoteLiteral(token.value).replace(/^E/, "").replaceAll("\n", "\\n").replaceAll("\r", "\\r")}`;
    const isColumn = isBareColumn(tokens, at, table) || isDropped(tokens, at - 2);
    return isColumn && isWord(token, ...KEYWORDS, ...roles) ? `"${token.value}"` : undefined;
  });
}
