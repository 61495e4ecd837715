/**
 * The boolean structure of a SQL condition, as Postgres's own parser reads it. libpg-query's `loadModule` must have
 * resolved. Importing this file fetches the parser's wasm, so only the engine may import it, and never a page.
 */

import type { Node } from "@pgsql/types";
import { hasSqlDetails, parseSync } from "libpg-query";
import { memoizeByText } from "../memoize";
import { must } from "../unreachable";
import { splitAt, topLevelPositions, withoutParentheses } from "./nesting";
import { isWord, type Token, tokenize } from "./tokens";

export type Connective = "and" | "or";

export interface BooleanTree {
  /** `case` is a CASE with no test value. `test` is any other expression, a BETWEEN or a subquery included. */
  readonly kind: Connective | "not" | "case" | "test";
  /** Its place in the text, without enclosing parentheses. In UTF-16 code units, and the end is exclusive. */
  readonly start: number;
  readonly end: number;
  /** As written: `(a or b) or c` has two. For a CASE, each WHEN and THEN in order, and then the ELSE. */
  readonly operands: readonly BooleanTree[];
}

/** `location` is in bytes of UTF-8, as the parser counts. */
type LocatedToken = Token & { readonly location: number };

const PREFIX = "select where ";

/** Text that doesn't parse is a single test. It is cached because the search for a fix meets each condition often. */
export const parseBoolean = memoizeByText((sql) => treeOf(parsed(sql), locatedTokens(sql)));

/** The operands of a condition's outermost AND or OR. Any other condition is its own only operand. */
export function operandsOf(sql: string, connective: Connective): string[] {
  const tree = parseBoolean(sql);
  return (tree.kind === connective ? tree.operands : [tree]).map(({ start, end }) => sql.slice(start, end));
}

/** As `operandsOf`, with nested operands of the same connective spread out: `a or (b or c)` has three. */
export function flatOperandsOf(sql: string, connective: Connective): string[] {
  const leaves = (tree: BooleanTree): BooleanTree[] =>
    tree.kind === connective ? tree.operands.flatMap(leaves) : [tree];
  return leaves(parseBoolean(sql)).map(({ start, end }) => sql.slice(start, end));
}

/** The least `location` in a parse tree. An operator's node has the location of the operator, not of its start. */
export function firstLocation(tree: unknown): number {
  if (typeof tree !== "object" || tree === null) return Infinity;
  return Object.entries(tree).reduce(
    (least, [key, child]) => Math.min(least, key === "location" && child >= 0 ? child : firstLocation(child)),
    Infinity,
  );
}

function parsed(sql: string): Node | undefined {
  try {
    const statement = parseSync(PREFIX + sql).stmts?.[0]?.stmt;
    return statement && "SelectStmt" in statement ? statement.SelectStmt.whereClause : undefined;
  } catch (error) {
    if (hasSqlDetails(error)) return undefined;
    throw error;
  }
}

function locatedTokens(sql: string): LocatedToken[] {
  const encoder = new TextEncoder();
  let [index, location] = [0, PREFIX.length];
  return tokenize(sql).map((token) => {
    location += encoder.encode(sql.slice(index, token.start)).length;
    index = token.start;
    return { ...token, location };
  });
}

function treeOf(node: Node | undefined, written: readonly LocatedToken[]): BooleanTree {
  const tokens = withoutParentheses(written);
  const span = { start: tokens[0]?.start ?? 0, end: tokens.at(-1)?.end ?? 0 };
  if (node && "BoolExpr" in node) {
    const { boolop, args = [] } = node.BoolExpr;
    if (boolop !== "NOT_EXPR") {
      const kind = boolop === "OR_EXPR" ? "or" : "and";
      // The parser flattens `(a or b) or c`, so the arguments within the parentheses are grouped again.
      const topLevel = new Set(topLevelPositions(tokens));
      const separators = keywordsBefore(args.slice(1), tokens, [kind]).filter((at) => topLevel.has(at));
      if (separators.length === 0) return { kind: "test", ...span, operands: [] };
      const grouped = args.length - separators.length;
      const first = grouped > 1 ? { BoolExpr: { boolop, args: args.slice(0, grouped) } } : args[0];
      return { kind, ...span, operands: treesOf([first, ...args.slice(grouped)], splitAt(tokens, separators)) };
    }
    // The parser also makes a NOT of tests such as IS NOT JSON.
    if (isWord(tokens[0], "not")) return { kind: "not", ...span, operands: [treeOf(args[0], tokens.slice(1))] };
  }
  if (node && "CaseExpr" in node && !node.CaseExpr.arg) {
    const { args = [], defresult } = node.CaseExpr;
    const arms = args.flatMap((arm) => ("CaseWhen" in arm ? [arm.CaseWhen.expr, arm.CaseWhen.result] : []));
    const parts = defresult ? [...arms, defresult] : arms;
    const inner = tokens.slice(2, -1);
    const separators = keywordsBefore(parts.slice(1), inner, ["when", "then", "else"]);
    return { kind: "case", ...span, operands: treesOf(parts, splitAt(inner, separators)) };
  }
  return { kind: "test", ...span, operands: [] };
}

function treesOf(nodes: readonly (Node | undefined)[], runs: readonly LocatedToken[][]): BooleanTree[] {
  return nodes.map((node, index) => treeOf(node, must(runs[index], "an operand's tokens")));
}

/** The position of the keyword that introduces each node. A parse tree says where a node starts, but not where it ends. */
function keywordsBefore(
  nodes: readonly (Node | undefined)[],
  tokens: readonly LocatedToken[],
  keywords: readonly string[],
): number[] {
  return nodes
    .map(firstLocation)
    .map((start) => tokens.findLastIndex((token) => token.location < start && isWord(token, ...keywords)));
}
