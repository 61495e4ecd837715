import { getOrCreate } from "../../core/collections";
import { directEffectsOf } from "../../program/ir/effect-summary";
import { isAppSetting } from "../../program/ir/hazards";
import type { Call, EffectSummary, Expr, Gap, Query, Write } from "../../program/ir/types";
import { childrenOf, visitExprs } from "../../program/ir/walk";
import { routineOf } from "../../schema/catalog/lookup";
import type { Catalog, Routine } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { invoke } from "./body";
import { mayCall, scalarResult } from "./calls";
import type { AnalyzedSchema, OpaqueConstruct } from "./context";
import type { Execution, ProgramPoint } from "./execution";
import { evaluate } from "./expression";
import { opaqueConstructOf, summaryTaint } from "./gaps";
import { traceRowCalls, untracedParts } from "./row-calls";
import type { CallOutcome, Scope } from "./scope";
import { settingValue } from "./session";
import { choose, constant, knownText, taintOf, type Value } from "./value";

export const NO_EFFECTS: EffectSummary = {
  reads: new Set(),
  writes: new Map(),
  calls: new Set(),
  alters: new Set(),
  writesUnlisted: false,
  storesElsewhere: false,
  switchesPath: false,
  anything: false,
  setsIdentity: false,
  setsSession: false,
  settings: new Set(),
};

/** Whatever is stored with these effects counts as read by everyone. */
export const WRITES_UNLISTED: EffectSummary = { ...NO_EFFECTS, writesUnlisted: true };

export function hasEffects(effects: EffectSummary): boolean {
  const { anything, setsSession, writesUnlisted, writes, settings, alters } = effects;
  return anything || setsSession || writesUnlisted || writes.size + settings.size + alters.size > 0;
}

export interface Hoisted {
  /** The scope in which to evaluate the node, with the results of the calls. */
  readonly scope: Scope;
  readonly raises: Term;
}

/**
 * Runs a statement's calls for their effects, before the statement itself is encoded. A call that is made once is
 * inlined. A call that writes and may be made for each of many rows is opaque.
 */
export function hoist(
  run: Execution,
  node: Expr | Query | Write,
  point: ProgramPoint,
  /** True for a policy, a check or a default, whose row is not in scope. */
  isAttached = false,
): Hoisted {
  const { context } = run;
  const { terms, catalog, schema } = context;
  const results = new Map<Expr, CallOutcome>();
  const scope: Scope = { ...point.scope, results };
  let raises = FALSE;

  const follow = (expr: Expr, isCertain: boolean): void => {
    const isLazy = ![
      "call",
      "not",
      "is",
      "convert",
      "field",
      "row",
      "array",
      "distinct",
      "nullif",
      "subscript",
    ].includes(expr.kind);
    for (const [index, child] of childrenOf(expr).entries())
      follow(child, isCertain && (!isLazy || (index === 0 && expr.kind === "coalesce")));
    if (expr.kind === "scalar")
      for (const part of onceParts(expr.query)) follow(part.expr, isCertain && part.isCertain);
    if (expr.kind !== "call" || readsColumns(expr)) return;
    const routine = routineOf(catalog, expr.routine);
    const isSetConfig = routine.origin === "system" && routine.name === "set_config";
    if (!isHoisted(routine) || !(isSetConfig || isCertain || hasEffects(schema.effects.ofRoutine(routine.oid)))) return;

    const runs = isCertain ? TRUE : terms.not(context.freeAtom("skipped call"));
    const guard = terms.and(point.guard, terms.not(raises), runs);
    const here = { ...scope, current: run.state };
    const args = expr.args.map((arg) => evaluate(arg, here));
    const result = isSetConfig
      ? setConfig(run, args, guard)
      : mayCall(scope, routine)
        ? invoke(run, routine, args, expr.type, here, guard, point.branch)
        : null;
    if (result) results.set(expr, result);
    if (!isSetConfig) raises = terms.or(raises, terms.and(runs, result?.raises ?? TRUE));
  };
  for (const part of callingParts(catalog, node)) follow(part.expr, part.isCertain);

  const remaining = sideEffectsOf(schema, node);
  const untraced = new Set<Expr>();
  if (remaining.length > 0)
    for (const part of isAttached ? [node] : untracedParts(node)) visitExprs(part, (expr) => untraced.add(expr));
  for (const { expr, effects, gap } of remaining) {
    if (expr && results.has(expr)) continue;
    const opaque = opaqueConstructOf(gap, scope);
    run.addOpaqueCall({ guard: point.guard, effects, opaque, scope });
    const isTraced =
      expr?.kind === "call" && routineOf(catalog, expr.routine).origin !== "system" && !untraced.has(expr);
    // The code may copy what it reads, and whatever the statement passes to it.
    const taint = isTraced ? FALSE : terms.or(summaryTaint(effects, opaque, scope), inputTaint(node, opaque, scope));
    run.copies.push({ guard: terms.and(point.guard, taint), into: null, effects });
  }
  if (!isAttached) traceRowCalls(run, node, { ...point, scope });
  return { scope: { ...scope, current: run.state }, raises };
}

/** Over-approximates the taint of the values that a statement reads or takes from variables. */
function inputTaint(node: Expr | Query | Write, opaque: OpaqueConstruct, scope: Scope): Term {
  const { context } = scope;
  if (!context.taintSource) return FALSE;
  const variables: Value[] = [];
  visitExprs(node, (expr) => {
    const value = expr.kind === "variable" ? scope.variables[expr.slot] : undefined;
    if (value) variables.push(value);
  });
  const { reads } = directEffectsOf(context.catalog, node);
  const taint = taintOf(context, ...variables);
  return context.terms.or(
    summaryTaint({ ...NO_EFFECTS, reads }, opaque, scope),
    taint === FALSE ? FALSE : context.terms.and(taint, context.freeAtom("copies", opaque)),
  );
}

interface SideEffect {
  /** The call that has the effect. It is skipped here if it was inlined. */
  readonly expr: Expr | null;
  readonly effects: EffectSummary;
  readonly gap: Pick<Gap, "what" | "location">;
}

const sideEffects = new WeakMap<Expr | Query | Write, readonly SideEffect[]>();

/** The parts of a statement that may write, other than the statement itself. */
function sideEffectsOf({ catalog, effects }: AnalyzedSchema, node: Expr | Query | Write): readonly SideEffect[] {
  const known = sideEffects.get(node);
  if (known) return known;
  const found: SideEffect[] = queryGaps(node).map((gap) => ({
    expr: null,
    effects: effects.ofSummary(gap.summary),
    gap,
  }));
  visitExprs(node, (expr) => {
    if (expr.kind === "opaque") found.push({ expr: null, effects: effects.ofSummary(expr.gap.summary), gap: expr.gap });
    // An operator of the app's may be a function that writes.
    const call =
      expr.kind === "call"
        ? expr
        : expr.kind === "array-test"
          ? expr.test
          : expr.kind === "distinct" || expr.kind === "nullif"
            ? expr.equals
            : null;
    if (!call) return;
    const routine = routineOf(catalog, call.routine);
    const own =
      routine.origin === "system"
        ? effects.ofSummary(directEffectsOf(catalog, withoutArguments(call)))
        : effects.ofRoutine(routine.oid);
    found.push({
      expr,
      effects: own,
      gap: { what: `a call of ${routine.name}() that may be made for each of many rows`, location: null },
    });
  });
  const { reads } = directEffectsOf(catalog, node);
  found.push({
    expr: null,
    effects: effects.ofSummary({ ...NO_EFFECTS, reads }),
    gap: { what: "a policy or view that calls a function that writes", location: null },
  });
  const writing = found.filter((effect) => hasEffects(effect.effects));
  sideEffects.set(node, writing);
  return writing;
}

/** A call with only its constant arguments, to see what it does by itself. */
function withoutArguments(call: Call): Call {
  return {
    ...call,
    args: call.args.map(
      (arg): Expr => (arg.kind === "constant" ? arg : { kind: "keyword", type: arg.type, name: "current_user" }),
    ),
  };
}

function setConfig(run: Execution, [name, value]: readonly Value[], guard: Term): CallOutcome | null {
  const known = name && knownText(name)?.toLowerCase();
  if (!known || !value || !isAppSetting(known)) return null;
  const { context, state } = run;
  const stored = choose(context, value.isNull, constant(context, value.type, ""), value);
  const before = state.settings.get(known) ?? settingValue(context, known);
  run.state = { ...state, settings: new Map(state.settings).set(known, choose(context, guard, stored, before)) };
  return scalarResult(stored);
}

function readsColumns(expr: Expr): boolean {
  let reads = false;
  const check = (part: Expr): void => {
    if (part.kind === "column" || part.kind === "whole-row" || part.kind === "aggregate") reads = true;
    // A subquery's own columns are bound inside it, and no statement here has an outer row but its own.
    if (!("query" in part)) childrenOf(part).forEach(check);
  };
  check(expr);
  return reads;
}

const partsWithCalls = new WeakMap<Expr | Query | Write, ReturnType<typeof onceParts>>();

/** Those of `onceParts` that have a call which `hoist` may run. */
function callingParts(catalog: Catalog, node: Expr | Query | Write): ReturnType<typeof onceParts> {
  const hasCall = ({ expr }: { expr: Expr }): boolean => {
    let found = false;
    visitExprs(expr, (part) => {
      found ||= part.kind === "call" && isHoisted(routineOf(catalog, part.routine));
    });
    return found;
  };
  return getOrCreate(partsWithCalls, node, () => onceParts(node).filter(hasCall));
}

function isHoisted({ origin, schema, name }: Routine): boolean {
  return (
    origin === "app" || (schema === "realtime" && name !== "topic") || (origin === "system" && name === "set_config")
  );
}

/** The expressions that a node evaluates at most once, and whether it is sure to. */
function onceParts(node: Expr | Query | Write): { expr: Expr; isCertain: boolean }[] {
  if (node.kind === "select") {
    const [first] = node.from;
    if (first?.kind === "function")
      return [{ expr: first.call, isCertain: node.where === null && node.from.length === 1 && node.keeps !== "any" }];
    if (first?.kind === "query")
      return node.from.length === 1 ? onceParts(first.query).map(({ expr }) => ({ expr, isCertain: false })) : [];
    if (first) return [];
    const isCertain = node.where === null && node.keeps !== "any" && node.grouping === null;
    return [
      ...(node.where ? [{ expr: node.where, isCertain: false }] : []),
      ...node.outputs.map((expr) => ({ expr, isCertain })),
    ];
  }
  if (node.kind === "insert") {
    return node.from.length > 0
      ? []
      : node.assignments.flatMap(({ value }) => (value ? [{ expr: value, isCertain: true }] : []));
  }
  const isExpr = "type" in node;
  return isExpr ? [{ expr: node, isCertain: true }] : [];
}

/** The opaque queries in a node. */
function queryGaps(node: Expr | Query | Write): Gap[] {
  const gaps: Gap[] = [];
  const seen = new Set<unknown>();
  const visit = (part: unknown): void => {
    if (typeof part !== "object" || part === null || part instanceof Set || part instanceof Map || seen.has(part))
      return;
    seen.add(part);
    if ("gap" in part && "types" in part && "kind" in part && part.kind === "opaque") gaps.push(part.gap as Gap);
    for (const child of Object.values(part)) visit(child);
  };
  visit(node);
  return gaps;
}
