/** The nesting of brackets and CASE expressions in a list of tokens. */

import { isSymbol, isWord, type Token } from "./tokens";

/** The positions outside all brackets and CASE expressions, each of which counts as its first token. */
export function topLevelPositions(tokens: readonly Token[]): number[] {
  const positions: number[] = [];
  let depth = 0;
  for (const [index, token] of tokens.entries()) {
    if (depth === 0) positions.push(index);
    const isKeyword = !isNameOrString(tokens, index);
    if (isSymbol(token, "(") || isSymbol(token, "[") || (isKeyword && isWord(token, "case"))) depth++;
    else if (isSymbol(token, ")") || isSymbol(token, "]") || (isKeyword && isWord(token, "end"))) depth--;
  }
  return positions;
}

/** Whether the token is quoted, or follows a dot or AS, so that it can't be a keyword or an operator. */
export function isNameOrString(tokens: readonly Token[], index: number): boolean {
  const kind = tokens[index]?.kind;
  if (kind !== "word") return kind !== "symbol";
  return isSymbol(tokens[index - 1], ".") || isWord(tokens[index - 1], "as");
}

export function startsSubquery(tokens: readonly Token[]): boolean {
  return isSymbol(tokens[0], "(") && isWord(tokens[1], "select", "with", "values", "table");
}

/** Drops the parentheses around a whole expression, except those of a subquery or a row. */
export function withoutParentheses<T extends Token>(tokens: readonly T[]): readonly T[] {
  if (!isSymbol(tokens[0], "(") || startsSubquery(tokens) || topLevelPositions(tokens).length > 1) return tokens;
  const inner = tokens.slice(1, -1);
  const needsThem = topLevelPositions(inner).some(
    (at) =>
      isSymbol(inner[at], ",") || (!isNameOrString(inner, at) && isWord(inner[at], "union", "intersect", "except")),
  );
  return needsThem ? tokens : withoutParentheses(inner);
}

/** The runs of tokens between the separators at these positions. */
export function splitAt<T extends Token>(tokens: readonly T[], separators: readonly number[]): T[][] {
  return [-1, ...separators].map((separator, index) => tokens.slice(separator + 1, separators[index]));
}
