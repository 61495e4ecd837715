/** Finds the copies between tables that a migration makes, or has `pg_cron` make. The catalog keeps no trace of them. */

import { isIdentifier, isSymbol, isWord, type Token, tokenize } from "../../core/sql/tokens";
import { findRelation } from "../catalog/lookup";
import type { Catalog, Relation, ScriptedCopy } from "../catalog/types";
import { classify, nameAt } from "../input/classify";
import type { AppliedStep } from "./applied-step";
import { runsCode } from "./plan";

const CLAUSES = ["select", "set", "from", "where", "on", "group", "having", "order", "returning", "into"];
const TAKES_ROW = /^(row_to_json|to_jsonb?|jsonb?_agg)$/;

export function scriptedCopiesIn(applied: readonly AppliedStep[], catalog: Catalog): ScriptedCopy[] {
  return applied.flatMap(({ step, error }) => {
    const { tokens, text, location } = step.statement;
    if (error || !(runsCode(step) || step.head.object === "table")) return [];
    const holdsCode = step.head.verb === "do" || /\bcron"?\."?(schedule|alter_job)/i.test(text);
    return (holdsCode ? statementsInStrings(tokens) : [tokens])
      .flatMap((statement) => copiesIn(statement, catalog))
      .map((copy) => ({ ...copy, location }));
  });
}

function statementsInStrings(tokens: readonly Token[]): Token[][] {
  return tokens.flatMap(({ kind, value }) => {
    if (kind !== "string" || !/\s/.test(value)) return [];
    const inner = tokenize(value);
    const statements: Token[][] = [[]];
    for (const token of inner)
      if (isSymbol(token, ";")) statements.push([]);
      else statements.at(-1)?.push(token);
    const own = statements.filter((statement) => classify(statement).object !== "function");
    return own.flatMap((statement) => [statement, ...statementsInStrings(statement)]);
  });
}

/** It goes by names, since the statement's tables may have changed since it ran. */
function copiesIn(tokens: readonly Token[], catalog: Catalog): Omit<ScriptedCopy, "location">[] {
  const tablesAfter = (test: (at: number) => boolean): Relation[] =>
    tokens.flatMap((_, at) => {
      const name = test(at) ? nameAt(tokens, at + 1)?.name : null;
      return (name && findRelation(catalog, name.schema ?? "public", name.name)) ?? [];
    });
  if (!tokens.some((token, at) => isWord(token, "from") || (isWord(token, "table") && isWord(tokens[at - 1], "as"))))
    return [];
  const creates = (at: number): boolean =>
    isWord(tokens[at - 1], "create", "unlogged", "not") && isWord(tokens[at], "table", "exists");
  const targets = tablesAfter((at) => isWord(tokens[at], "into", "update") || creates(at));
  const sources = tablesAfter((at) => isWord(tokens[at], "from", "join", "table", "using") && !creates(at));
  const { stored, tested } = namesIn(tokens);
  return targets.flatMap((target) =>
    sources.flatMap((source) => {
      const named = (names: ReadonlySet<string>): number[] =>
        source.columns.flatMap(({ name }, index) => (names.has(name) || names.has("*") ? index : []));
      return source === target
        ? []
        : { source: source.oid, target: target.oid, stored: named(stored), tested: named(tested) };
    }),
  );
}

/** The names in a statement's outputs and in its WHERE clauses, with `*` for whole rows. Summaries store no value. */
function namesIn(tokens: readonly Token[]): { stored: Set<string>; tested: Set<string> } {
  const [stored, tested] = [new Set<string>(), new Set<string>()];
  const levels = [{ clause: "", isSummary: false }];
  for (const [at, token] of tokens.entries()) {
    const [before, after, level] = [tokens[at - 1], tokens[at + 1], levels.at(-1)];
    if (!level) break;
    const isStored = !level.isSummary && (level.clause === "select" || level.clause === "set");
    if (isSymbol(token, "("))
      levels.push({ ...level, isSummary: level.isSummary || isWord(before, "count", "sum", "avg", "exists", "in") });
    else if (isSymbol(token, ")")) levels.pop();
    else if (isWord(token, ...CLAUSES) && !isWord(before, "distinct")) level.clause = token.value;
    else if (isWord(token, "table") && isWord(before, "as")) stored.add("*");
    else if (isSymbol(token, "*")) {
      if (isStored && (isWord(before, "select", "distinct") || isSymbol(before, ".") || isSymbol(before, ",")))
        stored.add("*");
    } else if (isIdentifier(token) && !isWord(before, "as")) {
      const isAssigned = level.clause === "set" && isSymbol(after, "=");
      const takesRow = TAKES_ROW.test(token.value) && isSymbol(tokens[at + 3], ")");
      if (isStored && !isAssigned) stored.add(takesRow ? "*" : token.value);
      if (level.clause === "where") tested.add(token.value);
    }
  }
  return { stored, tested };
}
