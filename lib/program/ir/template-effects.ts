/** Bounds what dynamic SQL can do, from the parts of its text that are known. */

import { hasHole, mayName, withNamePatterns } from "../../core/sql/templates";
import { appRoutines } from "../../schema/catalog/lookup";
import { isRowType } from "./build";
import { ANYTHING, SummaryBuilder } from "./effect-summary";
import type { Lookup } from "./lexical-effects";
import { lexicalEffects } from "./lexical-effects";
import { reasonOf } from "./node-tree";
import type { BodyToken, Tokens } from "./tokens";
import { depthChange, dottedName, isIdentifierToken, isOneOf, isQueryOrWrite, statementsOf, tokensOf } from "./tokens";
import type { EffectSummary } from "./types";

/** The effects of any script that fits a template. */
export function templateEffects(lookup: Lookup, template: string): EffectSummary {
  const sql = withNamePatterns(template);
  if (sql === null) return ANYTHING;
  const found = new SummaryBuilder();
  try {
    for (const tokens of statementsOf(tokensOf(sql))) found.add(patternEffects(lookup, tokens));
  } catch (error) {
    reasonOf(error);
    return ANYTHING;
  }
  return found;
}

const isPattern = (token: BodyToken | undefined): boolean => isIdentifierToken(token) && hasHole(token.value);

/** The effects of one statement whose names may be patterns. */
export function patternEffects(lookup: Lookup, tokens: Tokens): EffectSummary {
  if (!tokens.some(isPattern)) return lexicalEffects(lookup, tokens);
  if (isOneOf(tokens[0], "call", "explain", "set", "reset")) return ANYTHING;
  if (!isQueryOrWrite(tokens)) return lexicalEffects(lookup, tokens);

  const roles = holeRoles(tokens);
  if (roles.includes("other")) return ANYTHING;
  const hasUnknownColumn = roles.includes("column");
  // An UPDATE of `pg_settings` is a SET.
  const maySetAnything =
    tokens.some((token, index) => isOneOf(token, "update") && isPattern(tokens[index + 1])) &&
    (hasUnknownColumn || tokens.some(({ value }) => value === "setting"));
  if (maySetAnything) return ANYTHING;
  const withoutColumns = tokens.map((token, index) => (roles[index] === "column" ? { ...token, value: "" } : token));
  const found = new SummaryBuilder().add(lexicalEffects(lookup, withoutColumns, hasUnknownColumn));
  // An unqualified name may be one of Postgres's own views, and `pg_stats` holds values of every table.
  if (
    tokens.some(
      (token, index) =>
        roles[index] === "relation" && mayName(token.value, "pg_stats") && mayBeInCatalog(tokens, index),
    )
  )
    for (const oid of lookup.catalog.relations.keys()) found.reads.add(oid);
  // `row.name` is another way to write `name(row)`.
  if (tokens.some((_, index) => roles[index] === "column" && isOneOf(tokens[index - 1], "."))) {
    for (const { oid, parameters } of appRoutines(lookup.catalog))
      if (isRowType(lookup.catalog, parameters[0]?.type ?? 0)) found.call(lookup.catalog, oid);
  }
  return found;
}

function mayBeInCatalog(tokens: Tokens, index: number): boolean {
  return !isOneOf(tokens[index - 1], ".") || mayName(tokens[index - 2]?.value ?? "", "pg_catalog");
}

/** What each pattern stands for. `other` may be a function, a type or a keyword. Null for the other tokens. */
function holeRoles(tokens: Tokens): ("column" | "relation" | "other" | null)[] {
  // The clause that is open at each depth of brackets.
  const clauses = ["from"];
  return tokens.map((token, index) => {
    const clause = clauses[0] ?? "from";
    const change = depthChange(token);
    if (change > 0) clauses.unshift(clause === "into" || clause === "on" ? "values" : clause);
    else if (change < 0) clauses.shift();
    else if (!isOneOf(tokens[index - 1], ".", "distinct")) clauses[0] = clauseAfter(clause, token);
    if (!isPattern(token)) return null;
    let start = index;
    while (isOneOf(tokens[start - 1], ".") && isIdentifierToken(tokens[start - 2])) start -= 2;
    const [before, after] = [tokens[start - 1], tokens[start + 2 * dottedName(tokens, start).length - 1]];
    if (clause === "values" || clause === "on")
      return isOneOf(after, "(") || isOneOf(before, "::") ? "other" : "column";
    const startsRelation = isOneOf(before, "from", "join", "into", "update", "only", "table", "using", ",");
    return startsRelation && (clause === "into" || !isOneOf(after, "(")) ? "relation" : "other";
  });
}

/** `values` stands for any clause of expressions, and `from` for any list of relations. */
function clauseAfter(clause: string, token: BodyToken): string {
  if (isOneOf(token, "into", "update", "on")) return token.value;
  if (isOneOf(token, "from", "join", "using", "table", "with")) return "from";
  if (isOneOf(token, "select", "where", "order", "group", "having", "returning", "limit")) return "values";
  if ((clause === "update" && isOneOf(token, "set")) || (clause === "into" && isOneOf(token, "values")))
    return "values";
  return clause === "on" && isOneOf(token, ",") ? "from" : clause;
}
