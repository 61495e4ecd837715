/** Token-level analysis of procedural code and broken SQL, to bound what a failed statement might have done. */

import { isIdentifier, isSymbol, isWord, type Token, tokenize } from "../../core/sql/tokens";
import { classify, nameAt, type WrittenName } from "./classify";

const BEFORE_STATEMENT = ["begin", "then", "else", "loop", "atomic"];
const DEFINING_VERBS = ["create", "alter", "drop", "grant", "revoke", "reassign", "import", "do"];
const STATEMENT_VERBS = [
  ...DEFINING_VERBS,
  "insert",
  "update",
  "delete",
  "merge",
  "truncate",
  "with",
  "select",
  "perform",
  "call",
];
const OBJECTS =
  `table view function policy trigger rule role type domain schema index extension sequence owned operator cast
  aggregate publication`.split(/\s+/);
/** How deep nested strings are searched, as in a DO block that creates a function that runs EXECUTE. */
const MAX_STRING_DEPTH = 4;

/**
 * The statements of a PL/pgSQL or SQL body, including constant strings that it EXECUTEs. Conditions and assignments are
 * separate entries. Null if the body builds SQL dynamically.
 */
export function statementsOfBody(body: string): Token[][] | null {
  const statements: Token[][] = [];
  for (const chunk of splitBefore(tokenize(body), (token) => isSymbol(token, ";"))) {
    const tokens = chunk.filter((token) => !isSymbol(token, ";"));
    const start = tokens.findIndex(
      (token, at) => isWord(token, ...STATEMENT_VERBS) && (at === 0 || isWord(tokens[at - 1], ...BEFORE_STATEMENT)),
    );
    const control = start < 0 ? tokens : tokens.slice(0, start);
    statements.push(control, start < 0 ? [] : tokens.slice(start));
    for (const [at, token] of control.entries()) {
      if (!isWord(token, "execute")) continue;
      const [sql, after] = [control[at + 1], control[at + 2]];
      const isConstant = sql?.kind === "string" && (!after || isWord(after, "into", "using", "loop"));
      const inner = isConstant ? statementsOfBody(sql.value) : null;
      if (!inner) return null;
      statements.push(...inner);
    }
  }
  return statements.filter((tokens) => tokens.length > 0);
}

/** Splits a text that holds several statements because a semicolon is missing. */
export function splitRunOn(tokens: readonly Token[]): Token[][] {
  const startsStatement = (token: Token, at: number): boolean => {
    if (isSymbol(tokens[at - 1], ";")) return true;
    if (isWord(token, "grant", "revoke")) return !isWord(tokens[at + 1], "option");
    if (isWord(token, "do")) return tokens[at + 1]?.kind === "string";
    if (isWord(token, "insert")) return isWord(tokens[at + 1], "into");
    if (!isWord(token, "create", "alter", "drop")) return false;
    const object = classify(tokens.slice(at, at + 8)).object ?? "";
    return OBJECTS.includes(object) || object.includes(" ");
  };
  return splitBefore(tokens, startsStatement);
}

/** Every identifier, qualified by the identifier before its dot. Strings are tokenized and searched too. */
export function mentionedNames(tokens: readonly Token[], depth = 0): WrittenName[] {
  return tokens.flatMap((token, at) => {
    if (token.kind === "string" || token.kind === "unterminated") {
      return depth < MAX_STRING_DEPTH ? mentionedNames(tokenize(token.value), depth + 1) : [];
    }
    const isQualified = isSymbol(tokens[at - 1], ".") && isIdentifier(tokens[at - 2]);
    return nameAt(tokens.slice(isQualified ? at - 2 : at, at + 1), 0)?.name ?? [];
  });
}

/** The distinct names that are followed by an opening parenthesis. */
export function callsIn(tokens: readonly Token[]): WrittenName[] {
  const calls = tokens.flatMap((_, at) => {
    const found = isSymbol(tokens[at - 1], ".") ? null : nameAt(tokens, at);
    return found && isSymbol(tokens[found.next], "(") ? [found.name] : [];
  });
  return [...new Map(calls.map((call) => [JSON.stringify(call), call])).values()];
}

/** The tokens outside all parentheses. */
export function outermost(tokens: readonly Token[]): Token[] {
  let depth = 0;
  return tokens.filter((token) => {
    if (isSymbol(token, "(")) depth++;
    const isOutside = depth <= 0;
    if (isSymbol(token, ")")) depth--;
    return isOutside;
  });
}

function splitBefore(tokens: readonly Token[], startsPiece: (token: Token, at: number) => boolean): Token[][] {
  const pieces: Token[][] = [];
  tokens.forEach((token, at) => {
    if (at === 0 || startsPiece(token, at)) pieces.push([]);
    pieces.at(-1)?.push(token);
  });
  return pieces;
}
