/** Finds the copies between tables that a migration makes, or has `pg_cron` make. The catalog keeps no trace of them. */

import { isIdentifier, isSymbol, isWord, type Token, tokenize } from "../../core/sql/tokens";
import { appRoutines, findRelation } from "../catalog/lookup";
import type { Catalog, Oid, Relation, ScriptedCopy } from "../catalog/types";
import { classify, findWords, nameAt, type WrittenName } from "../input/classify";
import type { AppliedStep } from "./applied-step";
import { runsCode } from "./plan";

const CLAUSES = ["select", "set", "values", "from", "where", "on", "group", "having", "order", "returning", "into"];
const TAKES_ROW = /^(row_to_json|to_jsonb?|jsonb?_agg)$/;

const SCHEDULES = /\bcron"?\."?(schedule|alter_job)/i;

export function scriptedCopiesIn(applied: readonly AppliedStep[], catalog: Catalog): ScriptedCopy[] {
  const steps = applied.flatMap(({ step, error }) => (error ? [] : step));
  const renames = steps.flatMap(({ head, statement: { tokens } }, position) => {
    const isRename = head.object === "table" && findWords(tokens, "rename", "to") === head.rest;
    return isRename && head.name ? { position, from: head.name.name, to: tokens.at(head.rest + 2)?.value ?? "" } : [];
  });
  return steps.flatMap((step, position) => {
    const { tokens, text, location } = step.statement;
    if (!runsCode(step) && step.head.object !== "table") return [];
    const find = ({ schema, name }: WrittenName): Relation | undefined => {
      const final = renames.reduce((now, one) => (one.position > position && one.from === now ? one.to : now), name);
      return findRelation(catalog, schema ?? "public", final);
    };
    return (step.head.verb === "do" || SCHEDULES.test(text) ? statementsInStrings(tokens) : [tokens])
      .flatMap((statement) => copiesIn(statement, find))
      .map((copy) => ({ ...copy, location }));
  });
}

/** The app's routines that the text of a scheduled job calls. */
export function scheduledRoutinesIn(applied: readonly AppliedStep[], catalog: Catalog): Oid[] {
  const called = applied
    .filter(({ step, error }) => !error && runsCode(step) && SCHEDULES.test(step.statement.text))
    .flatMap(({ step }) => statementsInStrings(step.statement.tokens))
    .flatMap((tokens) => tokens.filter((token, at) => isIdentifier(token) && isSymbol(tokens[at + 1], "(")));
  const names = new Set(called.map(({ value }) => value));
  return appRoutines(catalog).flatMap(({ oid, name }) => (names.has(name) ? oid : []));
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
function copiesIn(
  tokens: readonly Token[],
  find: (name: WrittenName) => Relation | undefined,
): Omit<ScriptedCopy, "location">[] {
  const tablesAfter = (test: (at: number) => boolean): Relation[] =>
    tokens.flatMap((_, at) => {
      const name = test(at) ? nameAt(tokens, at + 1)?.name : null;
      return (name && find(name)) ?? [];
    });
  if (!tokens.some((token, at) => isWord(token, "from", "using") || isWholeTable(tokens, at))) return [];
  const creates = (at: number): boolean =>
    isWord(tokens[at - 1], "create", "unlogged", "not") && isWord(tokens[at], "table", "exists");
  const targets = tablesAfter((at) => isWord(tokens[at], "into", "update") || creates(at));
  const { stored, tested, commas } = namesIn(tokens);
  const sources = tablesAfter(
    (at) => isWord(tokens[at], "from", "join", "using") || isWholeTable(tokens, at) || commas.has(at),
  );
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

/** Whether the token starts the query `TABLE name`. */
function isWholeTable(tokens: readonly Token[], at: number): boolean {
  return (
    isWord(tokens[at], "table") &&
    isWord(tokens[0], "create", "insert") &&
    tokens.slice(0, at).some((token) => isWord(token, "as", "into"))
  );
}

/**
 * The names in a statement's outputs and in its WHERE clauses, with `*` for whole rows, and the positions of the commas
 * in its FROM clauses. Summaries store no value.
 */
function namesIn(tokens: readonly Token[]): { stored: Set<string>; tested: Set<string>; commas: Set<number> } {
  const [stored, tested, commas] = [new Set<string>(), new Set<string>(), new Set<number>()];
  const levels = [{ clause: "", isSummary: false }];
  for (const [at, token] of tokens.entries()) {
    const [before, after, level] = [tokens[at - 1], tokens[at + 1], levels.at(-1)];
    if (!level) break;
    const isStored = !level.isSummary && ["select", "set", "values"].includes(level.clause);
    if (isSymbol(token, "("))
      levels.push({ ...level, isSummary: level.isSummary || isWord(before, "count", "sum", "avg", "exists", "in") });
    else if (isSymbol(token, ")")) levels.pop();
    else if (isWord(token, ...CLAUSES) && !isWord(before, "distinct")) level.clause = token.value;
    else if (isWholeTable(tokens, at)) stored.add("*");
    else if (isSymbol(token, ",") && level.clause === "from") commas.add(at);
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
  return { stored, tested, commas };
}
