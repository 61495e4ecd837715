import type { Node } from "@pgsql/types";
import { hasSqlDetails, parseSync, scanSync } from "libpg-query";
import { memoizeByText } from "../../core/memoize";
import { firstLocation } from "../../core/sql/boolean";
import { must } from "../../core/unreachable";
import type { IntentError, TextRange, TextSpan } from "./errors";
import type { Precedence } from "./sql";

export interface RuleToken extends TextRange {
  readonly text: string;
  /** Whether whitespace precedes the token. */
  readonly spaced: boolean;
}

/** The tokens from `first` up to, but not including, `end`. */
export interface TokenRange {
  readonly first: number;
  readonly end: number;
}

/** Exactly one SQL expression, as Postgres's own parser reads it. */
export interface Expression {
  readonly span: TextSpan;
  readonly root: Node;
  readonly tokens: readonly RuleToken[];
  /** The token at each `location` of the tree. */
  readonly tokenAt: ReadonlyMap<number, number>;
}

/** The prefix opens no parenthesis, so a rule that parses after it is balanced and is safe to parenthesise. */
const PREFIX = "select where ";
const BARE_SELECT = new Set(["whereClause", "limitOption", "op"]);
/** These limits keep the recursion of every later pass, Postgres's included, well within the stack. */
const MAX_LENGTH = 50_000;
const MAX_DEPTH = 300;

/** Memoised, because each check parses the whole intent again and few of its rules have changed. */
const [scan, parse] = [memoizeByText(scanSync), memoizeByText(parseSync)];

export function parseExpression(span: TextSpan, problems: IntentError[]): Expression | null {
  const fail = (message: string, at: TextRange = span): null => {
    problems.push({ at, message });
    return null;
  };
  if (span.text === "") return fail("Expected a rule, such as `owner` or `nobody`.");
  if (span.text.length > MAX_LENGTH) return fail("This rule is too long.");
  const sql = PREFIX + span.text;
  try {
    const { tokens, tokenAt } = tokenise(sql, span.start - PREFIX.length);
    if (nesting(tokens) > MAX_DEPTH) return fail("This rule is nested too deeply.");
    const stray = tokens.find(({ text }) => text === ";" || /^\$\d/.test(text));
    if (stray !== undefined) return fail(`A rule is one condition, and can't contain \`${stray.text}\`.`, stray);
    const statement = parse(sql).stmts?.[0]?.stmt;
    const select = statement && "SelectStmt" in statement ? statement.SelectStmt : {};
    if (select.whereClause === undefined || Object.keys(select).some((key) => !BARE_SELECT.has(key))) {
      return fail("A rule is one condition, with no clause after it.");
    }
    if (deeperThan(select.whereClause, MAX_DEPTH)) return fail("This rule is nested too deeply.");
    return { span, root: select.whereClause, tokens, tokenAt };
  } catch {
    const { message, index } = syntaxError(sql);
    const start = span.start + Math.max(0, index - PREFIX.length);
    const word = /^(\w+|\S)/u.exec(sql.slice(index))?.[0] ?? "";
    return fail(`${sentence(message)}${indentHint(span)}`, { start, end: start + word.length });
  }
}

function tokenise(sql: string, offset: number): Pick<Expression, "tokens" | "tokenAt"> {
  const bytes = new TextEncoder().encode(sql);
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  const tokens: RuleToken[] = [];
  const tokenAt = new Map<number, number>();
  let [byte, index] = [0, 0];
  for (const token of scan(sql).tokens) {
    if (token.tokenName.endsWith("_COMMENT")) continue;
    const gap = decoder.decode(bytes.subarray(byte, token.start));
    const text = decoder.decode(bytes.subarray(token.start, token.end));
    const start = offset + index + gap.length;
    [byte, index] = [token.end, index + gap.length + text.length];
    if (token.start < PREFIX.length) continue;
    tokenAt.set(token.start, tokens.length);
    tokens.push({ text, start, end: start + text.length, spaced: gap !== "" });
  }
  return { tokens, tokenAt };
}

/** Gets a syntax error from the parser, because the scanner's errors have no position. */
function syntaxError(sql: string): { message: string; index: number } {
  try {
    parseSync(sql);
  } catch (error) {
    if (hasSqlDetails(error) && error.sqlDetails) {
      return { message: error.sqlDetails.message, index: unitIndex(sql, error.sqlDetails.cursorPosition) };
    }
  }
  return { message: "this rule could not be read", index: 0 };
}

/** Converts a count of code points to a UTF-16 index. */
export function unitIndex(text: string, codePoints: number): number {
  return [...text].slice(0, Math.max(0, codePoints)).join("").length;
}

/** One of Postgres's messages, as a sentence. */
export function sentence(message: string): string {
  return `${message.charAt(0).toUpperCase()}${message.slice(1)}${/[.?]$/.test(message) ? "" : "."}`;
}

/** A hint for a common cause of syntax errors: an indented key, which continues the previous value. */
export function indentHint({ text }: TextSpan): string {
  const key = /\n\s*(tenant|identity|select|insert|update|delete|all|locked|fixed|visible)\s*[=:]/i.exec(text)?.[1];
  return key === undefined ? "" : ` The \`${key}\` line is indented deeper than this key, so it continues this value.`;
}

function bracket({ text }: RuleToken): number {
  return text === "(" || text === "[" ? 1 : text === ")" || text === "]" ? -1 : 0;
}

function nesting(tokens: readonly RuleToken[]): number {
  let [depth, deepest] = [0, 0];
  for (const token of tokens) {
    depth += bracket(token);
    deepest = Math.max(deepest, depth);
  }
  return deepest;
}

function deeperThan(tree: unknown, levels: number): boolean {
  if (typeof tree !== "object" || tree === null) return false;
  return levels === 0 || Object.values(tree).some((child) => deeperThan(child, levels - 1));
}

/** The arguments of the call whose parenthesis opens at `open`, and the index after it closes. */
export function argumentRanges(tokens: readonly RuleToken[], open: number): { ranges: TokenRange[]; end: number } {
  const ranges: TokenRange[] = [];
  let [first, index] = [open + 1, open + 1];
  for (let depth = 1; depth > 0; index++) {
    const token = must(tokens[index], "a closing parenthesis");
    depth += bracket(token);
    if (depth > 1 || (depth === 1 && token.text !== ",")) continue;
    if (index > first) ranges.push({ first, end: index });
    first = index + 1;
  }
  return { ranges, end: index };
}

/** The tokens of each operand of an OR that fills `range`. */
export function operandRanges(expression: Expression, operands: readonly Node[], range: TokenRange): TokenRange[] {
  const { tokens, tokenAt } = expression;
  const starts = operands.slice(1).map((operand) => {
    let first = must(tokenAt.get(firstLocation(operand)), "an operand's token");
    while (first > range.first && tokens[first - 1]?.text.toLowerCase() !== "or") first--;
    return first;
  });
  return [range.first, ...starts].map((first, index) => balanced(tokens, first, (starts[index] ?? range.end + 1) - 1));
}

/** Trims unmatched parentheses from a range: the operands of `(a or b)` are `a` and `b`. */
function balanced(tokens: readonly RuleToken[], first: number, end: number): TokenRange {
  const excess = tokens.slice(first, end).reduce((depth, token) => depth + bracket(token), 0);
  return excess > 0 ? { first: first + excess, end } : { first, end: end + excess };
}

export function whole(expression: Expression): TokenRange {
  return { first: 0, end: expression.tokens.length };
}

export function precedenceOf(node: Node, { first, end }: TokenRange): Precedence {
  if ("BoolExpr" in node && node.BoolExpr.boolop !== "NOT_EXPR")
    return node.BoolExpr.boolop === "OR_EXPR" ? "or" : "and";
  const isCall = "FuncCall" in node && node.FuncCall.funcformat === "COERCE_EXPLICIT_CALL";
  const isExists = "SubLink" in node && node.SubLink.subLinkType === "EXISTS_SUBLINK";
  return end - first === 1 || isCall || isExists ? "atom" : "operator";
}
