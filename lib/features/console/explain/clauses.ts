/** Cuts a condition's text into its parts. It only finds their ends: what each part means is left to Postgres. */

import { isIdentifier, isSymbol, isWord, type Token, tokenize } from "../../../core/sql/tokens";
import type { Relation } from "../../../schema/catalog/types";
import type { ClauseResult, Span } from "./types";

export interface Operand {
  readonly label: string;
  readonly sql: string;
}

export interface ClausePart extends Span {
  readonly kind: ClauseResult["kind"];
  /** For a test: the values worth showing. */
  readonly operands: readonly Operand[];
  /** For a test with `=`: the text of its two sides. */
  readonly equates: readonly [string, string] | null;
  readonly parts: readonly ClausePart[];
}

type Tokens = readonly Token[];

const OPERATOR_CHARACTER = /^[-+*/<>=~!@#%^&|`?]$/;
/** The loosest first, as Postgres binds them. */
const TESTS = [
  ["is"],
  ["=", "<>", "!=", "<", ">", "<=", ">="],
  ["in", "between", "like", "ilike"],
  ["~~", "~~*", "!~~", "!~~*", "~", "~*", "!~", "!~*", "@>", "<@", "&&", "?", "?|", "?&"],
];
const MAX_OPERANDS = 6;

export function splitClause(text: string, table: Pick<Relation, "name" | "columns">): ClausePart {
  const textOf = (tokens: Tokens): string => text.slice(tokens[0]?.start, tokens.at(-1)?.end ?? 0);
  const operand = (tokens: Tokens): Operand => ({ label: textOf(tokens), sql: textOf(tokens) });

  function part(written: Tokens): ClausePart {
    const tokens = unwrapped(written);
    const span = { start: tokens[0]?.start ?? 0, end: tokens.at(-1)?.end ?? 0 };
    const group = (kind: ClausePart["kind"], parts: readonly Tokens[]): ClausePart => ({
      ...span,
      kind,
      operands: [],
      equates: null,
      parts: parts.map(part),
    });
    for (const word of ["or", "and"] as const) {
      const pieces = cut(tokens, connectives(tokens, word));
      if (pieces.length > 1) return group(word, pieces);
    }
    if (isWord(tokens[0], "not")) return group("not", [tokens.slice(1)]);
    if (isWord(tokens[0], "case") && isWord(tokens[1], "when") && outermost(tokens).length === 1) {
      const inner = tokens.slice(2, -1);
      const joints = outermost(inner).filter((at) => isWord(inner[at], "when", "then", "else"));
      return group("case", cut(inner, joints));
    }
    return { ...span, kind: "test", parts: [], ...test(tokens) };
  }

  function test(tokens: Tokens): Pick<ClausePart, "operands" | "equates"> {
    const top = outermost(tokens);
    const isTest = (index: number, tests: readonly string[]): boolean =>
      index > 0 && !isIdentifierText(tokens, index) && tests.includes(tokens[index]?.value ?? "");
    const [at] = TESTS.flatMap((tests) => top.filter((index) => isTest(index, tests)));
    const left = at === undefined ? [] : tokens.slice(0, isWord(tokens[at - 1], "not") ? at - 1 : at);
    const right = at === undefined ? [] : tokens.slice(at + 1);
    const operator = at === undefined ? "" : (tokens[at]?.value ?? "");
    const found = [
      ...(isWord(tokens[0], "exists") && top.length === 2
        ? [{ label: "rows found", sql: `(select count(*) from ${textOf(tokens.slice(1))} found)` }]
        : []),
      ...(isConstant(left) ? [] : [operand(unwrapped(left))]),
      ...rightOperands(operator, right),
      ...mentions(tokens, table, at === undefined || tokens.some((token) => isWord(token, "select"))).map(operand),
    ];
    const isNew = ({ label }: Operand, index: number): boolean =>
      label !== textOf(tokens) && found.findIndex((other) => bareLabel(other.label) === bareLabel(label)) === index;
    return {
      operands: found.filter(isNew).slice(0, MAX_OPERANDS),
      equates: operator === "=" ? [textOf(unwrapped(left)), textOf(unwrapped(right))] : null,
    };
  }

  function rightOperands(operator: string, right: Tokens): Operand[] {
    const values = (pieces: readonly Tokens[]): Operand[] =>
      pieces.filter((piece) => !isConstant(piece)).map((piece) => operand(unwrapped(piece)));
    const at = (tokens: Tokens, matches: (token: Token | undefined) => boolean): number[] =>
      outermost(tokens).filter((index) => matches(tokens[index]));
    if (operator === "is") {
      const [from] = at(right, (token) => isWord(token, "from"));
      return from === undefined ? [] : values([right.slice(from + 1)]);
    }
    if (operator === "between")
      return values(
        cut(
          right,
          at(right, (token) => isWord(token, "and")),
        ),
      );
    const isQuantified = isWord(right[0], "any", "all", "some");
    if (operator !== "in" && !isQuantified) return values([right]);
    const list = isQuantified ? right.slice(1) : right;
    if (isSubquery(list)) return [{ label: textOf(list), sql: `array${textOf(list)}` }];
    const items = list.slice(1, -1);
    return values(
      cut(
        items,
        at(items, (token) => isSymbol(token, ",")),
      ),
    );
  }

  return part(withOperators(tokenize(text)));
}

/** The part and all below it, parents first. */
export function partsOf<Part extends { readonly parts: readonly Part[] }>(part: Part): Part[] {
  return [part, ...part.parts.flatMap(partsOf)];
}

/** The positions outside all brackets and CASE expressions, each of which counts as its first token. */
export function outermost(tokens: Tokens): number[] {
  const positions: number[] = [];
  let depth = 0;
  for (const [index, token] of tokens.entries()) {
    if (depth === 0) positions.push(index);
    const isKeyword = !isIdentifierText(tokens, index);
    if (isSymbol(token, "(") || isSymbol(token, "[") || (isKeyword && isWord(token, "case"))) depth++;
    else if (isSymbol(token, ")") || isSymbol(token, "]") || (isKeyword && isWord(token, "end"))) depth--;
  }
  return positions;
}

/** Whether the token is quoted, or follows a dot or AS, so that it can't be a keyword or an operator. */
function isIdentifierText(tokens: Tokens, index: number): boolean {
  const kind = tokens[index]?.kind;
  if (kind !== "word") return kind !== "symbol";
  return isSymbol(tokens[index - 1], ".") || isWord(tokens[index - 1], "as");
}

function withOperators(tokens: Tokens): Token[] {
  const joined: Token[] = [];
  for (const token of tokens) {
    const last = joined.at(-1);
    const continues =
      last?.kind === "symbol" &&
      token.kind === "symbol" &&
      last.end === token.start &&
      OPERATOR_CHARACTER.test(last.value.charAt(0)) &&
      OPERATOR_CHARACTER.test(token.value);
    if (continues) joined[joined.length - 1] = { ...last, value: last.value + token.value, end: token.end };
    else joined.push(token);
  }
  return joined;
}

/** The first AND after a BETWEEN is its own. */
function connectives(tokens: Tokens, word: "and" | "or"): number[] {
  let isInBetween = false;
  return outermost(tokens).filter((index) => {
    if (isIdentifierText(tokens, index)) return false;
    const isTaken = isInBetween && isWord(tokens[index], "and");
    isInBetween = isWord(tokens[index], "between") || (isInBetween && !isTaken);
    return !isTaken && isWord(tokens[index], word);
  });
}

function cut(tokens: Tokens, joints: readonly number[]): Tokens[] {
  return [-1, ...joints].map((joint, index) => tokens.slice(joint + 1, joints[index]));
}

function isSubquery(tokens: Tokens): boolean {
  return isSymbol(tokens[0], "(") && isWord(tokens[1], "select", "with", "values", "table");
}

function unwrapped(tokens: Tokens): Tokens {
  if (!isSymbol(tokens[0], "(") || isSubquery(tokens) || outermost(tokens).length > 1) return tokens;
  const inner = tokens.slice(1, -1);
  const needsBrackets = outermost(inner).some(
    (at) => isSymbol(inner[at], ",") || isWord(inner[at], "union", "intersect", "except"),
  );
  return needsBrackets ? tokens : unwrapped(inner);
}

/** Literals, and casts and arrays of them. */
function isConstant(tokens: Tokens): boolean {
  let isInType = false;
  return tokens.every((token) => {
    isInType = isSymbol(token, ":") || (isInType && (isIdentifier(token) || isSymbol(token, ".")));
    return isInType || !isIdentifier(token) || isWord(token, "true", "false", "null", "array", "interval");
  });
}

/** The row's own columns, and if asked for, the calls without arguments, such as `auth.uid()`. */
function mentions(tokens: Tokens, table: Pick<Relation, "name" | "columns">, withCalls: boolean): Tokens[] {
  const found: Tokens[] = [];
  const brackets: boolean[] = [];
  for (const [index, token] of tokens.entries()) {
    if (isSymbol(token, "(")) brackets.push(isSubquery(tokens.slice(index, index + 2)));
    if (isSymbol(token, ")")) brackets.pop();
    if (!isIdentifier(token) || isSymbol(tokens[index + 1], ".") || isSymbol(tokens[index - 1], ":")) continue;
    const isQualified = isSymbol(tokens[index - 1], ".");
    const start = isQualified ? index - 2 : index;
    if (isSymbol(tokens[index + 1], "(")) {
      if (withCalls && isSymbol(tokens[index + 2], ")")) found.push(tokens.slice(start, index + 3));
    } else if (table.columns.some(({ name }) => name === token.value)) {
      // In a subquery, a bare name may well be a column of the subquery's own table.
      const isOwn = isQualified ? tokens[start]?.value === table.name : !brackets.includes(true);
      if (isOwn) found.push(tokens.slice(start, index + 1));
    }
  }
  return found;
}

/** `(select auth.uid())` and `auth.uid()` are one value. */
function bareLabel(label: string): string {
  return label.replace(/^\(\s*select\s+([\w.]+\(\))(\s+as\s+\w+)?\s*\)$/i, "$1");
}
