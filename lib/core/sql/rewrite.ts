/** Rewrites of SQL text that go token by token, so that strings and quoted names stay as they are. */

import { withoutParentheses } from "./nesting";
import type { Token } from "./tokens";
import { isSymbol, isWord, tokenize } from "./tokens";

type Rewrite = (token: Token, index: number, tokens: readonly Token[]) => string | undefined;

/** On one line, with each token replaced by what `rewrite` gives, if anything. */
export function rewritten(sql: string, rewrite: Rewrite = () => undefined): string {
  const tokens = tokenize(sql);
  const pieces = tokens.map((token, index) => {
    const before = tokens[index - 1];
    const isSpaced = before && before.end < token.start && !isSymbol(before, "(") && !isSymbol(token, ")");
    return (isSpaced ? " " : "") + (rewrite(token, index, tokens) ?? sql.slice(token.start, token.end));
  });
  return pieces.join("");
}

/** A condition on one line, without the parentheses that Postgres prints around the whole. */
export function bare(sql: string): string {
  const tokens = withoutParentheses(tokenize(sql));
  return rewritten(sql.slice(tokens[0]?.start, tokens.at(-1)?.end ?? 0));
}

/** With `(select auth.uid())` for `auth.uid()` and the like, which Postgres then works out once for a statement. */
export function withCachedSession(sql: string): string {
  const startsCall = (tokens: readonly Token[], at: number): boolean =>
    isWord(tokens[at], "auth") &&
    isWord(tokens[at + 2], "uid", "jwt", "role", "email") &&
    isSymbol(tokens[at + 3], "(") &&
    isSymbol(tokens[at + 4], ")") &&
    !isWord(tokens[at - 1], "select", "from", "join");
  return rewritten(sql, (_, index, tokens) =>
    startsCall(tokens, index) ? "(select auth" : startsCall(tokens, index - 4) ? "))" : undefined,
  );
}

/** With `auth.uid()` for `(SELECT auth.uid() AS uid)` and the like, which mean the same. */
export function withPlainSession(sql: string): string {
  const isWrapper = (tokens: readonly Token[], at: number): boolean =>
    tokens
      .slice(at, at + 10)
      .map(({ kind, value }) => (kind === "string" ? "?" : value))
      .join(" ")
      .search(/^\( select auth \. (\w+) \( \) as \1 \)$/) === 0 && at >= 0;
  const unwrapped = rewritten(sql, (_, index, tokens) =>
    [0, 1, 7, 8, 9].some(
      (offset) =>
        isWrapper(tokens, index - offset) && !isWord(tokens[index - offset - 1], "in", "any", "all", "exists", "array"),
    )
      ? " "
      : undefined,
  );
  return rewritten(unwrapped);
}

/** A short name for a condition, the same however it is spaced and whichever way round one equation is. */
export function fingerprint(sql: string): string {
  const sides = withPlainSession(bare(sql)).split(" = ");
  return shortHash((sides.length === 2 ? sides.sort() : sides).join(" = "));
}

/** Eight hexadecimal digits (FNV-1a). Stored ids hold these, so the function can't change. */
export function shortHash(text: string): string {
  let hash = 0x811c9dc5;
  for (const character of text) hash = Math.imul(hash ^ (character.codePointAt(0) ?? 0), 0x01000193);
  return (hash >>> 0).toString(16).padStart(8, "0");
}
