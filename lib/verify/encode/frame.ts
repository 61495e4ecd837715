import { must, unreachable } from "../../core/unreachable";
import type { AssignTarget, Body, Expr, Into, Query, Slot, Statement, Write } from "../../program/ir/types";
import { slotsOf } from "../../program/ir/walk";
import type { Oid } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext, OpaqueConstruct } from "./context";
import { runExceptionBlock } from "./exception-blocks";
import { Execution, type ProgramPoint } from "./execution";
import { evaluate, holds } from "./expression";
import { gapTaint, opaqueConstructOf, opaqueValue } from "./gaps";
import { hasEffects, hoist } from "./hoist";
import { noteLeftInSession } from "./lasting-values";
import type { LoopFilters } from "./loop-filters";
import { forRowsOf, runLoop } from "./loops";
import type { Picked } from "./pick";
import { firstRow, hasRows, queryRows } from "./query";
import { runWriteStatement } from "./request";
import { asSelect } from "./row-calls";
import type { CallOutcome, Scope } from "./scope";
import type { State } from "./state";
import { familyOf, recordFieldTypes, TYPE } from "./types";
import {
  anyValue,
  boolean,
  choose,
  constant,
  fieldOf,
  lazyTuple,
  nullOf,
  nullWhen,
  recordValue,
  retyped,
  type SymbolicSet,
  type Tuple,
  tainted,
  taintOf,
  type Value,
} from "./value";

export type StatementOf<K extends Statement["kind"]> = Extract<Statement, { kind: K }>;

/**
 * Symbolic execution of one function call: both sides of a branch run, and their variables merge. Conditions here are
 * relative to the call. Effects that are recorded in the execution also carry the call's guard.
 */
export class CallFrame {
  /** Holds while this path has neither returned, raised nor left a loop. */
  live = TRUE;
  raised = FALSE;
  left = FALSE;
  branch: Term;
  /** Whether the last write reached a row, for GET DIAGNOSTICS. */
  private wroteRows: Term | null = null;
  returns: { when: Term; value: Value }[] = [];
  emitted: { when: Term; rows: SymbolicSet<Value> }[] = [];
  /** Every assignment so far. A path that raises or leaves a loop keeps its variables, but is not merged. */
  private readonly stored: { when: Term; slot: Slot; value: Value }[] = [];
  /** Set inside a loop, where taint is followed. */
  filters: LoopFilters | null = null;
  caught: Scope["caught"];

  constructor(
    readonly run: Execution,
    readonly body: Body,
    public variables: Value[],
    readonly point: ProgramPoint,
    private readonly isVolatile: boolean,
    readonly returnType: Oid,
  ) {
    this.branch = point.branch;
  }

  get context(): EncodingContext {
    return this.run.context;
  }

  result(returnsSet: boolean): CallOutcome {
    const { context, emitted } = this;
    const { terms } = context;
    // NULL stands in on the paths that raise. If there are none, the last return needs no condition.
    const isTotal = this.raised === FALSE && this.live === FALSE;
    const last = isTotal ? this.returns.at(-1)?.value : undefined;
    const value = (last ? this.returns.slice(0, -1) : this.returns).reduceRight(
      (rest, { when, value: returned }) => choose(context, when, returned, rest),
      last ?? nullOf(context, this.returnType),
    );
    const succeeds = terms.not(this.raised);
    const rows: SymbolicSet<Value> = returnsSet
      ? (test, via) =>
          terms.and(succeeds, terms.or(...emitted.map(({ when, rows: some }) => terms.and(when, some(test, via)))))
      : (test) => test(value);
    if (this.raised !== FALSE && value.isNull !== FALSE && value.isNull !== TRUE)
      context.prefer(value.isNull, "tidy", () => succeeds, `succeeds ${succeeds.id}`);
    return { value, rows, raises: this.raised };
  }

  runAll(statements: readonly Statement[]): void {
    for (const statement of statements) if (this.live !== FALSE) this.runOne(statement);
  }

  /** A frame of the same function, to try out statements without recording their effects. */
  detached(state: State, variables: readonly Value[]): CallFrame {
    const [run, point] = [new Execution(this.context, state), { ...this.point, guard: TRUE }];
    return new CallFrame(run, this.body, [...variables], point, this.isVolatile, this.returnType);
  }

  here(): ProgramPoint {
    const { scope, guard } = this.point;
    const { state } = this.run;
    return {
      // Each statement of a volatile function sees what was written before it.
      scope: {
        ...scope,
        variables: [...this.variables],
        caught: this.caught,
        current: state,
        snapshot: this.isVolatile ? state : scope.snapshot,
      },
      guard: this.context.terms.and(guard, this.live),
      branch: this.branch,
    };
  }

  prepare(node: Expr | Query | Write): Scope {
    const { scope, raises } = hoist(this.run, node, this.here());
    this.raiseWhen(raises);
    return scope;
  }

  private raiseWhen(condition: Term): void {
    const { terms } = this.context;
    this.raised = terms.or(this.raised, terms.and(this.live, condition));
    this.live = terms.and(this.live, terms.not(condition));
  }

  private runOne(statement: Statement): void {
    const { context } = this;
    const { terms } = context;
    switch (statement.kind) {
      case "assign": {
        const scope = this.prepare(statement.value);
        this.filters?.define(statement.target.slot, statement.value, scope);
        const flagged = statement.value.type === TYPE.bool ? scope : this.filters?.flagged([statement.value], scope);
        this.assign(statement.target, evaluate(statement.value, flagged ?? scope));
        return;
      }
      case "select": {
        const scope = this.prepare(statement.query);
        this.filters?.defineByQuery(slotsOf(statement.into), statement.query, scope);
        const { query, into, strict } = statement;
        if (into) this.receive(into, firstRow(query, forRowsOf(this, query, scope)), query.types, strict);
        else this.setFound(hasRows(query, scope));
        if (strict && this.filters) this.variables = this.filters.forRowsOf(query, this.here().scope);
        return;
      }
      case "write":
        this.write(statement);
        return;
      case "row-count": {
        const some = anyValue(context, "row count", TYPE.int8);
        context.fact(some.term, "positive", () =>
          terms.not(terms.lt(some.term, constant(context, TYPE.int8, "1").term)),
        );
        const count = choose(
          context,
          this.wroteRows ?? terms.fresh("has rows", TRUE.sort),
          { ...some, isNull: FALSE },
          constant(context, TYPE.int8, "0"),
        );
        this.filters?.defineByRowCount(statement.target.slot);
        this.assign(statement.target, count);
        return;
      }
      case "if": {
        const scope = this.prepare(statement.condition);
        const { condition: expr, consequent, alternative } = statement;
        const side = (isHigh: boolean, statements: readonly Statement[]) => (): void => {
          if (this.filters) this.variables = this.filters.filtered(this.variables, { expr, isHigh }, scope);
          this.runAll(statements);
        };
        this.branches(holds(expr, scope), side(true, consequent), side(false, alternative));
        return;
      }
      case "return": {
        const value = statement.value
          ? evaluate(statement.value, this.prepare(statement.value))
          : nullOf(context, this.returnType);
        this.returns.push({ when: this.live, value: value.fields ? value : retyped(context, value, this.returnType) });
        this.live = FALSE;
        return;
      }
      case "emit": {
        const scope = this.prepare(statement.query);
        const { query } = statement;
        const outputs = query.kind === "select" && query.from.length === 0 ? query.outputs : [];
        this.emit(queryRows(query, forRowsOf(this, query, this.filters?.flagged(outputs, scope) ?? scope)));
        if (statement.setsFound) this.setFound(hasRows(statement.query, scope));
        return;
      }
      case "raise":
        this.noteError(statement);
        this.raiseWhen(TRUE);
        return;
      case "try":
        runExceptionBlock(this, statement);
        return;
      case "loop":
        runLoop(this, statement);
        return;
      case "leave":
        if (statement.isExit) this.filters?.exit(this.live, this.variables);
        this.left = terms.or(this.left, this.live);
        this.live = FALSE;
        return;
      case "opaque":
        this.runOpaque(statement);
        return;
      default:
        unreachable(statement);
    }
  }

  private noteError({ message = [], detail = [] }: StatementOf<"raise">): void {
    const { context, run } = this;
    if (!run.isObserved || !context.taintSource) return;
    const { scope, guard } = this.here();
    const taint = (values: readonly Expr[]): Term => taintOf(context, ...values.map((value) => evaluate(value, scope)));
    run.errors.push({ guard, message: taint(message), detail: taint(detail) });
  }

  branches(condition: Term, whenTrue: () => void, whenFalse: () => void): void {
    const { context, live, branch, variables, wroteRows } = this;
    const { terms } = context;
    const side = (
      holding: Term,
      runSide: () => void,
    ): { live: Term; isUnbroken: boolean; variables: Value[]; wroteRows: Term | null } => {
      const entry = terms.and(live, holding);
      Object.assign(this, { live: entry, branch: terms.and(branch, holding), variables: [...variables], wroteRows });
      if (entry !== FALSE) runSide();
      return { live: this.live, isUnbroken: this.live === entry, variables: this.variables, wroteRows: this.wroteRows };
    };
    const [a, b] = [side(condition, whenTrue), side(terms.not(condition), whenFalse)];
    const isUnbroken = a.isUnbroken && b.isUnbroken;
    this.live = isUnbroken ? live : terms.or(a.live, b.live);
    // After `if … then return`, the rest of the body is under that condition too.
    this.branch = isUnbroken ? branch : terms.and(branch, this.live);
    const pickSide = a.live === FALSE ? FALSE : b.live === FALSE ? TRUE : condition;
    this.variables = a.variables.map((value, slot) => choose(context, pickSide, value, must(b.variables[slot])));
    this.wroteRows = a.wroteRows === b.wroteRows ? a.wroteRows : null;
  }

  private assign({ slot, field }: AssignTarget, value: Value): void {
    const { context } = this;
    const { type } = must(this.body.variables[slot], "a variable");
    this.stored.push({ when: this.live, slot, value });
    if (field === null) {
      this.variables[slot] = familyOf(context.catalog, type) === "record" ? value : retyped(context, value, type);
      return;
    }
    const before = must(this.variables[slot]);
    const types = recordFieldTypes(context.catalog, type) ?? recordFieldTypes(context.catalog, before.type);
    const width = types?.length ?? before.fields?.width ?? field + 1;
    const kept = (index: number): Value =>
      fieldOf(context, before, index, types?.[index] ?? before.fields?.get(index).type ?? TYPE.text);
    this.variables[slot] = recordValue(
      context,
      before.type,
      lazyTuple(width, (index) => (index === field ? value : kept(index))),
    );
  }

  setFound(found: Term): void {
    const slot = this.body.special.found;
    if (slot !== undefined) this.variables[slot] = boolean(found);
    this.wroteRows = null;
  }

  /** INTO: with no row, every target becomes NULL. */
  receive(into: Into, picked: Picked<Tuple> | null, types: readonly Oid[], strict: boolean): void {
    const { context } = this;
    const found = picked?.found ?? FALSE;
    const row = lazyTuple(types.length, (index) =>
      picked
        ? nullWhen(context, context.terms.not(found), picked.member.get(index))
        : nullOf(context, must(types[index])),
    );
    if (into.kind === "record") {
      const value = recordValue(context, must(this.body.variables[into.slot]).type, row);
      this.variables[into.slot] = value;
      this.stored.push({ when: this.live, slot: into.slot, value });
    } else
      for (const [index, target] of into.targets.entries())
        this.assign(target, index < row.width ? row.get(index) : nullOf(context, TYPE.text));
    this.setFound(found);
    if (strict) this.raiseWhen(context.terms.not(found));
  }

  private emit(rows: SymbolicSet<Tuple>): void {
    const { context, returnType } = this;
    const isRecord = familyOf(context.catalog, returnType) === "record";
    this.emitted.push({
      when: this.live,
      rows: (test, via) => rows((row) => test(isRecord ? recordValue(context, returnType, row) : row.get(0)), via),
    });
  }

  private write({ write, into, strict, emits }: StatementOf<"write">): void {
    const scope = this.prepare(write);
    if (write.kind !== "insert" && !write.where && !scope.isServer) this.run.unfilteredWrites.push(this.here().guard);
    this.filters?.defineByQuery([], asSelect(write), scope);
    // An update of the taint source matches its rows only to change them.
    const mayCopy = write.kind === "insert" || write.relation !== this.context.taintSource?.table.oid;
    const source = this.filters && mayCopy ? forRowsOf(this, asSelect(write), scope) : scope;
    const outcome = runWriteStatement(this.run, write, { ...this.here(), scope: source });
    this.raiseWhen(outcome.raises);
    if (into)
      this.receive(
        into,
        outcome.returned,
        write.returning.map((expr) => expr.type),
        strict,
      );
    if (emits) this.emit(outcome.allReturned);
    this.setFound(outcome.hit);
    this.wroteRows = outcome.hit;
  }

  /** Havocs what `targets` name, and FOUND, where `condition` holds. The other fields of a row keep their values. */
  havocVariables(targets: readonly AssignTarget[], condition: Term, taint: (slot: Slot) => Term, what: string): void {
    const { context } = this;
    const { found } = this.body.special;
    const opaque = opaqueConstructOf({ what, location: null }, this.point.scope);
    for (const slot of new Set([...targets.map(({ slot }) => slot), ...(found === undefined ? [] : [found])])) {
      const before = must(this.variables[slot]);
      const unknown = tainted(
        context,
        anyValue(context, "forgotten", before.type, opaque),
        slot === found ? FALSE : taint(slot),
      );
      const fields = targets.filter((target) => target.slot === slot).map(({ field }) => field);
      const types = fields.includes(null) ? null : recordFieldTypes(context.catalog, before.type);
      const fieldAt = (index: number): Value =>
        fieldOf(context, fields.includes(index) ? unknown : before, index, must(types?.[index]));
      // A field's assignment makes a row of a NULL, so only a row that isn't NULL surely stays as it is.
      const isNull = context.terms.and(before.isNull, unknown.isNull);
      const havocked = types
        ? { ...recordValue(context, before.type, lazyTuple(types.length, fieldAt)), isNull }
        : unknown;
      this.variables[slot] = choose(context, condition, havocked, before);
      this.stored.push({ when: context.terms.and(this.live, condition), slot, value: unknown });
    }
  }

  /** Returns a function for the taint of every value that a variable has from now until that function is called. */
  watchVariables(): (slot: Slot) => Term {
    const { context } = this;
    const [start, atStart] = [this.stored.length, [...this.variables]];
    return (slot) => {
      if (!context.taintSource) return FALSE;
      const stored = this.stored.slice(start).filter((assignment) => assignment.slot === slot);
      const taints = stored.map(({ when, value }) => context.terms.and(when, taintOf(context, value)));
      return context.terms.or(taintOf(context, must(atStart[slot])), ...taints);
    };
  }

  returnAnything(when: Term, opaque: OpaqueConstruct, taint: Term): void {
    const { context, returnType } = this;
    const { terms } = context;
    if (when === FALSE) return;
    const { scope } = this.point;
    const value = (): Value => opaqueValue(scope, returnType, opaque, taint);
    this.emitted.push({
      when: terms.and(this.live, when),
      rows: (test) => terms.and(context.freeAtom("unread row", opaque), test(value())),
    });
    const returnsNow = terms.and(when, context.freeAtom("returns", opaque));
    this.returns.push({ when: terms.and(this.live, returnsNow), value: value() });
    this.live = terms.and(this.live, terms.not(returnsNow));
  }

  private runOpaque({ gap, assigns, returns }: StatementOf<"opaque">): void {
    const { context, run } = this;
    const { scope, guard } = this.here();
    const opaque = opaqueConstructOf(gap, scope);
    const effects = context.schema.effects.ofSummary(gap.summary);
    const taint = gapTaint(gap, scope);
    run.addOpaqueCall({ guard, effects, opaque, scope });
    const isShown = gap.raisesValues || (gap.isDynamic && run.showsErrors);
    if (taint !== FALSE && (isShown || run.usesErrorText)) {
      const fails = context.terms.and(guard, context.freeAtom("fails", opaque));
      run.errors.push({ guard: fails, message: taint, detail: taint, isShown: isShown ? TRUE : FALSE });
    }
    noteLeftInSession(run, guard, taint, opaque);
    if (hasEffects(effects))
      run.copies.push({
        guard: context.terms.and(guard, context.freeAtom("copies", opaque), taint),
        into: null,
        effects,
      });
    this.havocVariables(
      assigns.map((slot) => ({ slot, field: null })),
      TRUE,
      () => taint,
      gap.what,
    );
    this.wroteRows = null;
    if (returns) this.returnAnything(TRUE, opaque, taint);
  }
}
