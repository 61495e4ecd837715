/** Prints SQL again on one line, with unquoted words in lower case. Strings and quoted names stay as they are. */

import { isSymbol, isWord, type Token, tokenize } from "./tokens";

export interface PrintedToken extends Token {
  readonly text: string;
  /** Whether a blank or a comment came before it. */
  readonly spaced: boolean;
}

/** The keywords that a condition follows. */
export const BEFORE_CONDITION = ["where", "on", "and", "or"];

export function printedTokens(sql: string): PrintedToken[] {
  return tokenize(sql).map((token, index, tokens) => ({
    ...token,
    text: token.kind === "word" ? token.value : sql.slice(token.start, token.end),
    spaced: token.start > (tokens[index - 1]?.end ?? token.start),
  }));
}

export function joinTokens(tokens: readonly PrintedToken[]): string {
  const isSpaced = (token: PrintedToken, index: number): boolean =>
    index > 0 &&
    !isSymbol(tokens[index - 1], "(") &&
    !isSymbol(token, ")") &&
    (token.spaced || isWord(tokens[index - 1], ...BEFORE_CONDITION));
  return tokens.map((token, index) => (isSpaced(token, index) ? " " : "") + token.text).join("");
}

export function normalizeSql(sql: string): string {
  return joinTokens(printedTokens(sql));
}
