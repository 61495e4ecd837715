/** Token-level analysis of procedural code and broken SQL, to bound what a failed statement might have done. */

import { hasHole, MARK, withNamePatterns } from "../../core/sql/templates";
import { isIdentifier, isSymbol, isWord, type Token, tokenize } from "../../core/sql/tokens";
import type { Arguments } from "./block-strings";
import { BlockStrings, bracketed, commaList, until } from "./block-strings";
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
  return statementsWith(tokenize(body), ([sql, after]) =>
    sql?.kind === "string" && !after ? statementsOfBody(sql.value) : null,
  );
}

/**
 * The same, with every statement that its EXECUTEs could compute. An unknown name in one is a pattern, as `mayName`
 * reads it. Null if it could compute any statement. `parameters` is null if the signature is not known.
 */
export function possibleStatements(body: string, parameters: Arguments | null): Token[][] | null {
  const tokens = tokenize(body);
  const strings = new BlockStrings(tokens, parameters);
  return statementsWith(tokens, (expression) => {
    const scripts = strings.of(expression)?.map(statementsOfTemplate) ?? [null];
    return scripts.every((script) => script !== null) ? scripts.flat() : null;
  });
}

function statementsOfTemplate(template: string): Token[][] | null {
  const sql = withNamePatterns(template);
  const statements = sql === null ? null : statementsOfBody(sql);
  const isUnknown = (tokens: readonly Token[]): boolean => {
    const { verb, object } = classify(tokens);
    const hasBody = verb === "do" || object === "function";
    const hasUnknownBody = hasBody && tokens.some(({ kind, value }) => kind === "string" && hasHole(value));
    return hasUnknownBody || hasHole(tokens[0]?.value ?? "") || hasHole(object ?? "");
  };
  return statements?.some(isUnknown) ? null : statements;
}

function statementsWith(body: readonly Token[], executed: (text: Token[]) => Token[][] | null): Token[][] | null {
  const statements: Token[][] = [];
  for (const chunk of splitBefore(body, (token) => isSymbol(token, ";"))) {
    const tokens = chunk.filter((token) => !isSymbol(token, ";"));
    const start = tokens.findIndex(
      (token, at) => isWord(token, ...STATEMENT_VERBS) && (at === 0 || isWord(tokens[at - 1], ...BEFORE_STATEMENT)),
    );
    const control = start < 0 ? tokens : tokens.slice(0, start);
    statements.push(control, start < 0 ? [] : tokens.slice(start));
    for (const [at, token] of control.entries()) {
      if (!isWord(token, "execute")) continue;
      const inner = executed(until(control.slice(at + 1), "into", "using", "loop"));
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
      return depth < MAX_STRING_DEPTH ? mentionedNames(tokenize(token.value.replaceAll(MARK, " ")), depth + 1) : [];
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

/**
 * The arguments of each call of a function in a statement, by parameter name, for `possibleStatements`. `definition` is
 * the function's CREATE statement.
 */
export function argumentsIn(tokens: readonly Token[], definition: readonly Token[]): Arguments[] {
  const { name, rest } = classify(definition);
  const declared = commaList(bracketed(definition.slice(rest), "(") ?? []);
  const isPositional = declared.every(([first]) => !isWord(first, "out", "inout", "variadic"));
  const names = declared.map((parameter) =>
    parameter.find((token) => !isWord(token, "in", "out", "inout", "variadic")),
  );
  return tokens.flatMap((token, at) => {
    const args = isIdentifier(token) && token.value === name?.name ? bracketed(tokens.slice(at + 1), "(") : null;
    if (!args) return [];
    const constants = commaList(args).map(([only, more]) => (only?.kind === "string" && !more ? only.value : null));
    const known = (index: number): string | null => {
      const text = constants[index] ?? null;
      return isPositional && text !== null && !hasHole(text) ? text : null;
    };
    return [new Map(names.map((parameter, index) => [parameter?.value ?? "", known(index)]))];
  });
}
