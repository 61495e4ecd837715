/**
 * Calls that a statement makes for each of its rows. Their writes are havocked (see `hoist.ts`). For a read query, one
 * call of each is also inlined here, on a row that the solver chooses, to find the copies and errors that it makes.
 */

import { getOrCreate } from "../../core/collections";
import { must } from "../../core/unreachable";
import { selectQuery } from "../../program/ir/build";
import { storesElsewhere } from "../../program/ir/hazards";
import type { Body, Call, EffectSummary, Expr, From, Query, Select, SourceId, Write } from "../../program/ir/types";
import { OLD, ROW } from "../../program/ir/types";
import {
  childrenOf,
  columnsUsed,
  containsStatement,
  type IrNode,
  raisedValues,
  visitExprs,
} from "../../program/ir/walk";
import { descendants, relationOf, routineOf } from "../../schema/catalog/lookup";
import type { ForeignKey, Oid, Relation } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { inlineCall } from "./body";
import { mayCall } from "./calls";
import { convertByText, isPrintedId } from "./casts";
import type { AnalyzedSchema, EncodingContext } from "./context";
import type { ProgramPoint, RaisedError } from "./execution";
import { Execution } from "./execution";
import { evaluate, holds } from "./expression";
import { noteStoredInExtension } from "./extension-stores";
import { bindAll, pickScope } from "./from";
import { opaqueConstructOf } from "./gaps";
import { hasEffects } from "./hoist";
import { sourcesIn } from "./joins";
import { noteLastingValue } from "./lasting-values";
import { isDeferrable } from "./lazy-call";
import { clausesFor } from "./policies";
import { matchingScopes, queryRows } from "./query";
import { codeOf, insideView, storesOf, withTaint } from "./read";
import { projectRow, someStoredRow, storedTable } from "./rows";
import type { Scope } from "./scope";
import { withRow } from "./scope";
import type { TableWrite } from "./table-write";
import { elementType, familyOf } from "./types";
import type { SymbolicSet, Tuple, Value } from "./value";

const raisingRoutines = new WeakMap<Body, boolean>();

/** Whether a body has a RAISE that builds its text from values. */
export function raisesValues(body: Body | undefined): boolean {
  if (!body) return false;
  const found = raisingRoutines.get(body) ?? raisedValues(body.statements).length > 0;
  raisingRoutines.set(body, found);
  return found;
}

/** Whether code with these effects may copy a value, or put one in an error. */
export function mayPassOnValues({ program }: AnalyzedSchema, effects: EffectSummary): boolean {
  return (
    hasEffects(effects) ||
    effects.storesElsewhere ||
    [...effects.calls].some((oid) => raisesValues(program.bodies.get(oid)))
  );
}

/** Whether a run has to follow code with these effects for more than its result. */
export function isWorthTracing({ context: { schema }, showsErrors }: Execution, effects: EffectSummary): boolean {
  return (
    mayPassOnValues(schema, effects) ||
    (showsErrors && codeRunBy(schema, effects).some((code) => hasParse(schema, code)))
  );
}

/** The app's functions and views that code with these effects runs. */
function codeRunBy({ catalog, program }: AnalyzedSchema, { calls, reads }: EffectSummary): IrNode[] {
  return [...calls, ...reads]
    .filter((oid) => (catalog.routines.get(oid) ?? catalog.relations.get(oid))?.origin === "app")
    .map((oid) => program.bodies.get(oid)?.statements ?? program.relations.get(oid)?.view ?? []);
}

const failing = new WeakMap<Body, boolean>();

/** Whether Postgres may word an error with a value of this body's: that of a cast, a parser or an opaque statement. */
export function mayFailOnValues(schema: AnalyzedSchema, body: Body): boolean {
  const mayFail = (code: IrNode): boolean =>
    hasParse(schema, code) || (Array.isArray(code) && containsStatement(code, "opaque"));
  return getOrCreate(failing, body, () =>
    [body.statements, ...codeRunBy(schema, schema.effects.of(body.statements))].some(mayFail),
  );
}

/** Whether a foreign key's action on a table may fail with an error that has the row in it. */
export function checksQuoteRow(schema: AnalyzedSchema, table: Relation): boolean {
  return [table, ...descendants(schema.catalog, table)].some((each) => ownChecksQuoteRow(schema, each));
}

function ownChecksQuoteRow(schema: AnalyzedSchema, { oid, columns, foreignKeys, uniqueKeys }: Relation): boolean {
  const { checks } = must(schema.program.relations.get(oid));
  const isChecked = (index: number): boolean => checks.some((check) => columnsUsed(check, ROW).has(index));
  const refusesNull = (index: number): boolean =>
    columns[index]?.notNull === true || uniqueKeys.some((key) => !key.nullsDistinct && key.columns.includes(index));
  const mayViolate = ({ onDelete, onUpdate, columns: set }: ForeignKey): boolean => {
    const actions = [onDelete, onUpdate];
    if (actions.includes("set-default")) return true;
    if (actions.includes("set-null")) return set.some(refusesNull) || set.some(isChecked);
    return onUpdate === "cascade" && set.some(isChecked);
  };
  return checks.some((check) => passesOnArguments(schema, check)) || foreignKeys.some(mayViolate);
}

/** Whether an expression calls code that may copy its arguments, or put them in an error. */
export function passesOnArguments(schema: AnalyzedSchema, expr: Expr): boolean {
  const effects = schema.effects.of(expr);
  return effects.calls.size > 0 && mayPassOnValues(schema, effects);
}

/** Traces the calls of a statement that `hoist` has not inlined. */
export function traceRowCalls(run: Execution, node: Expr | Query | Write, { scope, guard }: ProgramPoint): void {
  if (!run.isObserved || !run.context.taintSource) return;
  const tracer = new RowCallTracer(run);
  if ("type" in node) tracer.expr(node, scope, guard);
  else if ("types" in node) tracer.query(node, scope, guard);
  else tracer.query(asSelect(node), scope, guard);
}

/** A policy is evaluated on the rows that it hides too. It may hand them to a function, which may read others. */
export function tracePolicyCalls(run: Execution, relation: Relation, { scope, guard }: ProgramPoint): void {
  const { context } = run;
  const source = context.taintSource;
  if (!source || relation.view) return;
  const policies = (clausesFor(relation, "select", "using", scope) ?? []).map(({ expr }) => expr);
  for (const store of storesOf(context, relation, false)) {
    const isSource = store === source.table;
    if (!isSource && !policies.some((expr) => mayQuoteSource(context, expr))) continue;
    const table = storedTable(context, store);
    const { row, present } = isSource
      ? { row: withTaint(context, store, table.at(source.id)), present: context.present(table, source.id) }
      : someStoredRow(context, store, "tested row");
    const inner = {
      ...withRow(scope, ROW, projectRow(row, store, relation)),
      expanding: [...scope.expanding, relation.oid],
    };
    for (const expr of policies) traceAttached(run, expr, inner, context.terms.and(guard, present));
  }
}

/** A policy or a constraint is read as if its casts never failed, as a rule is. */
function traceAttached(run: Execution, expr: Expr, scope: Scope, guard: Term): void {
  const { showsErrors } = run;
  run.showsErrors = false;
  new RowCallTracer(run).expr(expr, scope, guard);
  run.showsErrors = showsErrors;
}

/** Traces the policies, constraints and defaults that a write runs on one of its rows. */
export function traceAttachedCalls(
  run: Execution,
  write: TableWrite,
  old: Tuple | null,
  row: Tuple | null,
  guard: Term,
): void {
  const { context } = run;
  if (!run.isObserved || !context.taintSource) return;
  const { request, store, point } = write;
  const { relation, command } = request;
  const trace = (exprs: readonly (Expr | null)[], rows: [SourceId, Tuple | null][], variables: Value[] = []): void => {
    const bound = new Map(rows.flatMap(([source, tuple]) => (tuple ? [[source, tuple] as const] : [])));
    const scope = { ...point.scope, rows: bound, variables, results: undefined, filtered: undefined };
    for (const expr of exprs)
      if (expr && (mayQuoteSource(context, expr) || passesOnArguments(context.schema, expr)))
        traceAttached(run, expr, scope, guard);
  };
  for (const [kind, tuple] of [
    ["using", old],
    ["check", row],
  ] as const) {
    const clauses = (tuple && clausesFor(relation, command, kind, point.scope)) ?? [];
    trace(
      clauses.map(({ expr }) => expr),
      [[ROW, tuple && projectRow(tuple, store, relation)]],
    );
  }
  const { checks, defaults, triggers } = codeOf(context, store);
  const conditions = triggers.filter((_, index) => store.triggers[index]?.commands.includes(command));
  trace(
    conditions.map(({ when }) => when),
    [
      [ROW, row],
      [OLD, old],
    ],
  );
  if (!row) return;
  trace([...checks, ...defaults], [[ROW, row]]);
  for (const [index, { type }] of store.columns.entries()) {
    const ofDomain = context.schema.program.domainChecks.get(type);
    if (ofDomain) trace(ofDomain, [], [row.get(index)]);
  }
}

/** Whether an expression, or a read of a relation, may put a value of the taint source in an error. */
function mayQuoteSource({ schema, taintSource, tablesWithCopies }: EncodingContext, code: Expr | Oid): boolean {
  const effects = typeof code === "number" ? schema.effects.ofRead(code) : schema.effects.of(code);
  const holders = [must(taintSource).table.oid, ...tablesWithCopies];
  return schema.effects.mayQuoteRows(effects) && holders.some((oid) => effects.reads.has(oid));
}

/** The expressions of a write that `traceRowCalls` leaves out. */
export function untracedParts(node: Expr | Query | Write): Expr[] {
  if ("type" in node || "types" in node || node.kind !== "insert") return [];
  const update = node.onConflict?.update;
  return [
    ...node.returning,
    ...[update?.where, ...(update?.assignments.map(({ value }) => value) ?? [])].flatMap((part) => part ?? []),
  ];
}

/** A select that evaluates the expressions of a write on the same rows. */
export function asSelect(write: Write): Select {
  const values = write.kind === "delete" ? [] : write.assignments.flatMap(({ value }) => value ?? []);
  if (write.kind === "insert") return selectQuery(values, write.from);
  const { source, relation, only } = write;
  const from = [{ kind: "relation", source, relation, only } as const, ...write.from];
  return { ...selectQuery([...values, ...write.returning], from), where: write.where };
}

class RowCallTracer {
  constructor(private readonly run: Execution) {}

  expr(expr: Expr, scope: Scope, guard: Term): void {
    const { context } = scope;
    const { terms } = context;
    // The arguments of an aggregate belong to the rows of its select, where `query` traces them.
    if (guard === FALSE || expr.kind === "aggregate" || !this.isRelevant(expr)) return;
    if ("query" in expr) this.query(expr.query, scope, guard);
    if (expr.kind === "query-test") {
      const rows = queryRows(expr.query, scope);
      const scopes: SymbolicSet<Scope> = (test, via) => rows((row) => test(withRow(scope, expr.source, row)), via);
      this.onSomeRow([expr.test], scopes, guard);
    } else if (expr.kind === "case") {
      let rest = guard;
      for (const { when, result } of expr.arms) {
        this.expr(when, scope, rest);
        const matches = holds(when, scope);
        this.expr(result, scope, terms.and(rest, matches));
        rest = terms.and(rest, terms.not(matches));
      }
      this.expr(expr.otherwise, scope, rest);
    } else if (expr.kind === "and") this.conjunction(expr.operands, scope, guard);
    else for (const child of childrenOf(expr)) this.expr(child, scope, guard);

    if ((this.run.usesErrorText || this.run.showsErrors) && isParse(context.schema, expr))
      this.parse(expr, scope, guard);
    if (expr.kind === "call") this.call(expr, scope, guard);
  }

  query(query: Query, scope: Scope, guard: Term): void {
    if (query.kind === "opaque" || !this.isRelevant(query)) return;
    if (query.kind === "values") for (const value of query.rows.flat()) this.expr(value, scope, guard);
    else if (query.kind !== "select") for (const side of [query.left, query.right]) this.query(side, scope, guard);
    else {
      for (const [index, from] of query.from.entries()) this.from(from, query.from.slice(0, index), scope, guard);
      // Postgres may test the conditions in any order, so each may meet a row that another rejects.
      this.onSomeRow([query.where], bindAll(query.from, scope), guard);
      const results = [...query.outputs, ...query.orderBy.map(({ key }) => key), query.grouping?.having ?? null];
      this.onSomeRow(results, matchingScopes(query, scope), guard);
      const grouped = query.grouping ? [...query.grouping.keys, ...results.flatMap(aggregateInputs)] : [];
      if (grouped.length > 0) this.onSomeRow(grouped, matchingScopes({ ...query, grouping: null }, scope), guard);
    }
  }

  /** Whether a condition fails on a row that the others reject depends on the plan, so an attack prefers one that they pass. */
  private conjunction(operands: readonly Expr[], scope: Scope, guard: Term): void {
    const { errors, context, showsErrors } = this.run;
    const start = errors.length;
    const silent = operands.filter((operand) => {
      const before = errors.length;
      this.expr(operand, scope, guard);
      return errors.length === before;
    });
    if (!showsErrors || errors.length === start) return;
    const what = "a cast that Postgres may run on a row before the conditions that rule the row out";
    const passes = context.terms.or(
      context.terms.and(...silent.map((operand) => holds(operand, scope))),
      context.freeAtom("runs first", opaqueConstructOf({ what, location: null }, scope)),
    );
    const narrowed = (error: RaisedError): RaisedError =>
      error.isShown ? { ...error, isShown: context.terms.and(error.isShown, passes) } : error;
    errors.push(...errors.splice(start).map(narrowed));
  }

  private from(from: From, earlier: readonly From[], scope: Scope, guard: Term): void {
    const { context } = scope;
    if (from.kind === "join") {
      this.from(from.left, earlier, scope, guard);
      this.from(from.right, [...earlier, from.left], scope, guard);
      this.onSomeRow([from.on], bindAll([...earlier, from.left, from.right], scope), guard);
    } else if (from.kind === "function") this.onSomeRow([from.call], bindAll(earlier, scope), guard);
    else if (from.kind === "query") {
      // A subquery that names no earlier entry runs even if those have no rows.
      const isLateral = earlier.flatMap(sourcesIn).some((source) => columnsUsed(from.query, source).size > 0);
      const picked = this.isRelevant(from.query) ? pickScope(context, bindAll(isLateral ? earlier : [], scope)) : null;
      if (picked) this.query(from.query, picked.member, context.terms.and(guard, picked.found));
    } else {
      const view = relationOf(context.catalog, from.relation);
      if (view.kind === "view" && !scope.expanding.includes(view.oid))
        this.query(must(codeOf(context, view).view), insideView(view, scope), guard);
      else if (!scope.expanding.includes(view.oid) && mayQuoteSource(context, view.oid))
        tracePolicyCalls(this.run, view, { scope, guard, branch: TRUE });
    }
  }

  private onSomeRow(exprs: readonly (Expr | null)[], scopes: SymbolicSet<Scope>, guard: Term): void {
    const { context } = this.run;
    const relevant = exprs.flatMap((expr) => (expr && this.isRelevant(expr) ? expr : []));
    const picked = relevant.length > 0 ? pickScope(context, scopes) : null;
    if (picked) for (const expr of relevant) this.expr(expr, picked.member, context.terms.and(guard, picked.found));
  }

  private call(call: Call, scope: Scope, guard: Term): void {
    const { run } = this;
    const { context } = run;
    const routine = routineOf(context.catalog, call.routine);
    if (routine.schema !== "pg_catalog" && storesElsewhere(routine))
      noteStoredInExtension(run, routine, call.args, scope, guard);
    if (routine.origin === "system") noteLastingValue(run, routine.name, call.args, scope, guard);
    if (routine.origin === "system" || !mayCall(scope, routine)) return;
    if (scope.results?.has(call) && !isDeferrable(routine, call.type, scope)) return;
    if (!isWorthTracing(run, context.schema.effects.ofRoutine(routine.oid))) return;

    const scratch = new Execution(context, run.state, true);
    scratch.usesErrorText = run.usesErrorText;
    scratch.showsErrors = run.showsErrors;
    const args = call.args.map((arg) => evaluate(arg, scope));
    const { raises } = inlineCall(scratch, routine, args, call.type, scope, guard, TRUE);
    const succeeds = context.terms.not(raises);
    scratch.commit(succeeds);
    run.errors.push(...scratch.errors);
    run.copies.push(
      ...scratch.copies.map((copy) => ({ ...copy, guard: context.terms.and(copy.guard, succeeds), isDetached: true })),
    );
  }

  /** The error of a cast or a parser that fails quotes the text. */
  private parse(expr: Parse, scope: Scope, guard: Term): void {
    const { context } = scope;
    const isOfRecord = expr.kind === "call" && RECORD_PARSERS.test(routineOf(context.catalog, expr.routine).name);
    const text = evaluate(must(childrenOf(expr).at(isOfRecord ? -1 : 0)), scope);
    if (text.taint === FALSE || isPrintedId(context, text)) return;
    const before = context.castsThatSucceed.length;
    if (expr.kind === "convert" && expr.via === "io") convertByText(context, text, expr.type);
    const casts = context.castsThatSucceed.slice(before);
    const fails = casts.length > 0 ? context.terms.not(context.terms.and(...casts)) : context.freeAtom("cast fails");
    this.run.errors.push({
      guard: context.terms.and(guard, fails),
      message: text.taint,
      detail: text.taint,
      isShown: this.run.showsErrors ? TRUE : FALSE,
    });
  }

  private isRelevant(code: Expr | Query): boolean {
    const { context, usesErrorText, showsErrors } = this.run;
    return (
      isWorthTracing(this.run, context.schema.effects.of(code)) ||
      ((usesErrorText || showsErrors) && hasParse(context.schema, code))
    );
  }
}

const parsing = new WeakMap<IrNode, boolean>();

function hasParse(schema: AnalyzedSchema, code: IrNode): boolean {
  return getOrCreate(parsing, code, () => {
    let found = false;
    visitExprs(code, (expr) => {
      found ||= isParse(schema, expr);
    });
    return found;
  });
}

type Parse = Extract<Expr, { kind: "convert" | "call" }>;

/** Postgres's functions whose errors quote their first argument. */
const PARSERS =
  /^(to_(date|timestamp|number|tsquery)|regclass|current_setting|set_config|decode|parse_ident|unistr|xml|timezone|format|date_trunc|date_part)$/;
/** And those that cast the members of their last argument. */
const RECORD_PARSERS = /^jsonb?_(to|populate)_record(set)?$/;

function isParse({ catalog }: AnalyzedSchema, expr: Expr): expr is Parse {
  if (expr.kind === "call") {
    const { origin, name } = routineOf(catalog, expr.routine);
    const [first] = expr.args;
    const takesText = first !== undefined && first.kind !== "constant" && familyOf(catalog, first.type) === "text";
    return origin === "system" && ((takesText && PARSERS.test(name)) || RECORD_PARSERS.test(name));
  }
  if (expr.kind !== "convert" || expr.via === "relabel") return false;
  const isText = (type: Oid): boolean =>
    familyOf(catalog, expr.via === "elements" ? elementType(catalog, type) : type) === "text";
  return isText(expr.operand.type) && !isText(expr.type);
}

function aggregateInputs(expr: Expr | null): Expr[] {
  if (!expr) return [];
  return expr.kind === "aggregate" ? childrenOf(expr) : childrenOf(expr).flatMap(aggregateInputs);
}
