import { must, unreachable } from "../../core/unreachable";
import type { Body, Expr, Into, Query, Slot, Statement, Target, Write } from "../../program/ir/types";
import { assignedSlots, containsStatement } from "../../program/ir/walk";
import type { Oid } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { evaluate, holds } from "./expression";
import { doubtOf, gapTaint, unknownValue } from "./gaps";
import { hasEffects, hoist } from "./hoist";
import { type Picked, pick } from "./pick";
import { firstRow, hasRows, rowsOf } from "./query";
import { runWriteStatement } from "./request";
import type { Place, Run } from "./run";
import type { Result, Scope } from "./scope";
import { scrambled } from "./state";
import { familyOf, fieldTypes, TYPE } from "./types";
import {
  anyValue,
  boolean,
  choose,
  chooseTuple,
  constant,
  fieldOf,
  lazyTuple,
  nullOf,
  nullWhen,
  record,
  retyped,
  type Some,
  type Tuple,
  tainted,
  taintOf,
  type Value,
} from "./value";
import type { Doubt, World } from "./world";

type Of<K extends Statement["kind"]> = Extract<Statement, { kind: K }>;

/**
 * One call of a function, run symbolically: both sides of a branch run and their variables merge. Conditions here are
 * relative to the call being made. What goes into the run is under the call's own guard as well.
 */
export class Frame {
  /** Holds while this path has neither returned, raised nor left a loop. */
  private live = TRUE;
  private raised = FALSE;
  private left = FALSE;
  private branch: Term;
  /** Whether the last write reached a row, for GET DIAGNOSTICS. */
  private wroteRows: Term | null = null;
  private returns: { when: Term; value: Value }[] = [];
  private emitted: { when: Term; rows: Some<Value> }[] = [];
  /** Every value stored so far. A path that raises or leaves a loop keeps its variables, which no merge shows. */
  private readonly stored: { when: Term; value: Value }[] = [];

  constructor(
    private readonly run: Run,
    private readonly body: Body,
    private variables: Value[],
    private readonly place: Place,
    private readonly isVolatile: boolean,
    private readonly returnType: Oid,
  ) {
    this.branch = place.branch;
  }

  private get world(): World {
    return this.run.world;
  }

  result(returnsSet: boolean): Result {
    const { world, emitted } = this;
    const { terms } = world;
    // NULL stands in on the paths that raise. If there are none, the last return needs no condition.
    const isTotal = this.raised === FALSE && this.live === FALSE;
    const last = isTotal ? this.returns.at(-1)?.value : undefined;
    const value = (last ? this.returns.slice(0, -1) : this.returns).reduceRight(
      (rest, { when, value: returned }) => choose(world, when, returned, rest),
      last ?? nullOf(world, this.returnType),
    );
    const succeeds = terms.not(this.raised);
    const rows: Some<Value> = returnsSet
      ? (test, via) =>
          terms.and(succeeds, terms.or(...emitted.map(({ when, rows: some }) => terms.and(when, some(test, via)))))
      : (test) => test(value);
    if (this.raised !== FALSE && value.isNull !== FALSE && value.isNull !== TRUE)
      world.hope(value.isNull, "tidy", () => succeeds, `succeeds ${succeeds.id}`);
    return { value, rows, raises: this.raised };
  }

  runAll(statements: readonly Statement[]): void {
    for (const statement of statements) if (this.live !== FALSE) this.runOne(statement);
  }

  private here(): Place {
    const { scope, guard } = this.place;
    const { state } = this.run;
    return {
      // Each statement of a volatile function sees what was written before it.
      scope: {
        ...scope,
        variables: [...this.variables],
        current: state,
        snapshot: this.isVolatile ? state : scope.snapshot,
      },
      guard: this.world.terms.and(guard, this.live),
      branch: this.branch,
    };
  }

  private prepare(node: Expr | Query | Write): Scope {
    const { scope, raises } = hoist(this.run, node, this.here());
    this.raiseWhen(raises);
    return scope;
  }

  private raiseWhen(condition: Term): void {
    const { terms } = this.world;
    this.raised = terms.or(this.raised, terms.and(this.live, condition));
    this.live = terms.and(this.live, terms.not(condition));
  }

  private runOne(statement: Statement): void {
    const { world } = this;
    const { terms } = world;
    switch (statement.kind) {
      case "assign":
        this.assign(statement.target, evaluate(statement.value, this.prepare(statement.value)));
        return;
      case "select": {
        const scope = this.prepare(statement.query);
        if (statement.into)
          this.receive(statement.into, firstRow(statement.query, scope), statement.query.types, statement.strict);
        else this.setFound(hasRows(statement.query, scope));
        return;
      }
      case "write":
        this.write(statement);
        return;
      case "row-count": {
        const some = anyValue(world, "row count", TYPE.int8);
        world.fact(some.term, "positive", () => terms.not(terms.lt(some.term, constant(world, TYPE.int8, "1").term)));
        const count = choose(
          world,
          this.wroteRows ?? terms.fresh("has rows", TRUE.sort),
          { ...some, isNull: FALSE },
          constant(world, TYPE.int8, "0"),
        );
        this.assign(statement.target, count);
        return;
      }
      case "if":
        this.branches(
          holds(statement.condition, this.prepare(statement.condition)),
          () => this.runAll(statement.consequent),
          () => this.runAll(statement.alternative),
        );
        return;
      case "return": {
        const value = statement.value
          ? evaluate(statement.value, this.prepare(statement.value))
          : nullOf(world, this.returnType);
        this.returns.push({ when: this.live, value: value.fields ? value : retyped(world, value, this.returnType) });
        this.live = FALSE;
        return;
      }
      case "emit": {
        const scope = this.prepare(statement.query);
        this.emit(rowsOf(statement.query, scope));
        if (statement.setsFound) this.setFound(hasRows(statement.query, scope));
        return;
      }
      case "raise":
        this.raiseWhen(TRUE);
        return;
      case "try":
        this.tryBlock(statement);
        return;
      case "loop":
        this.loop(statement);
        return;
      case "leave":
        this.left = terms.or(this.left, this.live);
        this.live = FALSE;
        return;
      case "opaque":
        this.unread(statement);
        return;
      default:
        unreachable(statement);
    }
  }

  private branches(condition: Term, whenTrue: () => void, whenFalse: () => void): void {
    const { world, live, branch, variables, wroteRows } = this;
    const { terms } = world;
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
    this.variables = a.variables.map((value, slot) => choose(world, pickSide, value, must(b.variables[slot])));
    this.wroteRows = a.wroteRows === b.wroteRows ? a.wroteRows : null;
  }

  private assign({ slot, field }: Target, value: Value): void {
    const { world } = this;
    const { type } = must(this.body.variables[slot], `variable ${slot}`);
    this.stored.push({ when: this.live, value });
    if (field === null) {
      this.variables[slot] = familyOf(world.catalog, type) === "record" ? value : retyped(world, value, type);
      return;
    }
    const before = must(this.variables[slot]);
    const types = fieldTypes(world.catalog, type) ?? fieldTypes(world.catalog, before.type);
    const width = types?.length ?? before.fields?.width ?? field + 1;
    const kept = (index: number): Value =>
      fieldOf(world, before, index, types?.[index] ?? before.fields?.get(index).type ?? TYPE.text);
    this.variables[slot] = record(
      world,
      before.type,
      lazyTuple(width, (index) => (index === field ? value : kept(index))),
    );
  }

  private setFound(found: Term): void {
    const slot = this.body.special.found;
    if (slot !== undefined) this.variables[slot] = boolean(found);
    this.wroteRows = null;
  }

  /** INTO: with no row, every target becomes NULL. */
  private receive(into: Into, picked: Picked<Tuple> | null, types: readonly Oid[], strict: boolean): void {
    const { world } = this;
    const found = picked?.found ?? FALSE;
    const row = lazyTuple(types.length, (index) =>
      picked ? nullWhen(world, world.terms.not(found), picked.member.get(index)) : nullOf(world, must(types[index])),
    );
    if (into.kind === "record") {
      const value = record(world, must(this.body.variables[into.slot]).type, row);
      this.variables[into.slot] = value;
      this.stored.push({ when: this.live, value });
    } else
      for (const [index, target] of into.targets.entries())
        this.assign(target, index < row.width ? row.get(index) : nullOf(world, TYPE.text));
    this.setFound(found);
    if (strict) this.raiseWhen(world.terms.not(found));
  }

  private emit(rows: Some<Tuple>): void {
    const { world, returnType } = this;
    const isRecord = familyOf(world.catalog, returnType) === "record";
    this.emitted.push({
      when: this.live,
      rows: (test, via) => rows((row) => test(isRecord ? record(world, returnType, row) : row.get(0)), via),
    });
  }

  private write({ write, into, strict, emits }: Of<"write">): void {
    const scope = this.prepare(write);
    const outcome = runWriteStatement(this.run, write, { ...this.here(), scope });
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

  /** Makes some variables anything at all where `condition` holds. */
  private forget(slots: Iterable<Slot>, condition: Term, taint: Term, what: string): void {
    const { world } = this;
    const { found } = this.body.special;
    const doubt = doubtOf({ what, location: null }, this.place.scope);
    for (const slot of new Set([...slots, ...(found === undefined ? [] : [found])])) {
      const before = must(this.variables[slot]);
      const unknown = tainted(world, anyValue(world, "forgotten", before.type, doubt), slot === found ? FALSE : taint);
      this.variables[slot] = choose(world, condition, unknown, before);
      this.stored.push({ when: world.terms.and(this.live, condition), value: unknown });
    }
  }

  private taintOfVariables(): Term {
    return taintOf(this.world, ...this.variables);
  }

  private taintStoredSince(start: number): Term {
    const { world } = this;
    return world.terms.or(
      ...this.stored.slice(start).map(({ when, value }) => world.terms.and(when, taintOf(world, value))),
    );
  }

  /** Besides its own RAISE, anything in the block may fail for a reason that we don't see. */
  private tryBlock({ body, handlers, catchesAll }: Of<"try">): void {
    const { world, run, live, raised } = this;
    const { terms } = world;
    const start = run.mark();
    const [returnsBefore, castsBefore] = [this.returns.length, world.castsThatSucceed.length];
    const failsUnseen = world.unlikely("unseen failure");
    const [storedBefore, atStart] = [this.stored.length, [...this.variables]];
    this.raised = FALSE;
    this.runAll(body);
    const casts = world.castsThatSucceed.slice(castsBefore);
    if (casts.length > 0)
      world.hope(
        failsUnseen,
        "explained",
        () => terms.implies(failsUnseen, terms.not(terms.and(...casts))),
        "by a cast",
      );

    const fails = terms.or(this.raised, terms.and(live, failsUnseen));
    run.undo(start, fails);
    this.returns = this.returns.map((item, index) =>
      index < returnsBefore ? item : { ...item, when: terms.and(item.when, terms.not(failsUnseen)) },
    );
    const isCaught = catchesAll ? TRUE : terms.fresh("caught", TRUE.sort);
    this.raised = terms.or(raised, terms.and(fails, terms.not(isCaught)));
    const survived = terms.and(this.live, terms.not(failsUnseen));
    const slots = assignedSlots(body);
    const taint = terms.or(
      this.taintStoredSince(storedBefore),
      taintOf(world, ...[...slots].map((slot) => must(atStart[slot]))),
    );
    this.live = terms.or(survived, terms.and(fails, isCaught));
    const handle = (index: number): void => {
      const isLast = index >= handlers.length - 1;
      this.branches(
        isLast ? TRUE : terms.fresh("this handler", TRUE.sort),
        () => this.runAll(handlers[index] ?? []),
        () => handle(index + 1),
      );
    };
    const { branch } = this;
    this.branches(
      fails,
      () => {
        this.branch = branch;
        this.forget(slots, TRUE, taint, "a variable set before a failure");
        handle(0);
      },
      () => {},
    );
    this.branch = branch;
  }

  /** Runs one pass of the solver's choosing. Whatever the passes before and after it may have done is forgotten. */
  private loop({ over, body, location }: Of<"loop">): void {
    const { world, run } = this;
    const { terms } = world;
    const reach = world.schema.reach.of(body);
    const slots = assignedSlots([{ kind: "loop", over, body, location }]);
    const doubt = doubtOf({ what: "a loop", location }, this.place.scope);
    const repeats = world.unlikely("loop repeats", doubt);
    const otherPasses = (taint: Term): void => {
      if (reach.setsSession)
        run.addUnread({ guard: terms.and(this.here().guard, repeats), reach, doubt, scope: this.here().scope });
      run.state = scrambled(world, run.state, terms.and(this.here().guard, repeats), reach);
      this.forget(slots, repeats, taint, "a loop");
    };
    const row =
      over &&
      pick(world, rowsOf(over.query, this.prepare(over.query)), (condition, a, b) =>
        chooseTuple(world, condition, a, b),
      );
    const runs = over ? (row?.found ?? FALSE) : TRUE;
    const emittedBefore = this.emitted.length;
    const outerLeft = this.left;
    this.branches(
      runs,
      () => {
        const entered = this.live;
        otherPasses(this.taintOfVariables());
        if (over) this.receive(over.into, row, over.query.types, false);
        const [storedBefore, atStart] = [this.stored.length, [...this.variables]];
        this.left = FALSE;
        this.runAll(body);
        const wasLeft = this.left;
        this.live = terms.or(this.live, wasLeft);
        // Variables merge only on the paths that go on, so those of a path that left are unknown.
        const taint = terms.or(this.taintStoredSince(storedBefore), taintOf(world, ...atStart));
        if (containsStatement(body, "leave")) this.forget(slots, wasLeft, taint, "a loop");
        otherPasses(taint);
        // A later pass may return or emit what this one read.
        const emits = this.emitted.length > emittedBefore;
        const returns = containsStatement(body, "return");
        if (returns || emits)
          this.returnAnything(terms.and(repeats, this.passesOn(slots, over !== null)), doubt, taint);
        // It may also return after this one wrote or emitted, and so skip whatever follows the loop.
        if (returns && (emits || hasEffects(reach))) this.returnAnything(repeats, doubt, FALSE);
        if (emits)
          this.emitted.push({
            when: terms.and(entered, repeats),
            rows: (test) =>
              terms.and(
                world.unlikely("other pass", doubt),
                test(unknownValue(this.place.scope, this.returnType, doubt, FALSE)),
              ),
          });
      },
      () => {},
    );
    this.left = outerLeft;
    if (over) this.setFound(runs);
  }

  /** Whether a tainted value could be carried from one pass into another. */
  private passesOn(slots: ReadonlySet<Slot>, hasOwnVariable: boolean): Term {
    const carried = [...slots].filter((slot) => slot !== this.body.special.found);
    return carried.length > (hasOwnVariable ? 1 : 0)
      ? taintOf(this.world, ...carried.map((slot) => must(this.variables[slot])))
      : FALSE;
  }

  private returnAnything(when: Term, doubt: Doubt, taint: Term): void {
    const { world, returnType } = this;
    const { terms } = world;
    if (when === FALSE) return;
    const { scope } = this.place;
    const value = (): Value => unknownValue(scope, returnType, doubt, taint);
    this.emitted.push({
      when: terms.and(this.live, when),
      rows: (test) => terms.and(world.unlikely("unread row", doubt), test(value())),
    });
    const returnsNow = terms.and(when, world.unlikely("returns", doubt));
    this.returns.push({ when: terms.and(this.live, returnsNow), value: value() });
    this.live = terms.and(this.live, terms.not(returnsNow));
  }

  private unread({ gap, assigns, returns }: Of<"opaque">): void {
    const { world, run } = this;
    const { scope, guard } = this.here();
    const doubt = doubtOf(gap, scope);
    const reach = world.schema.reach.ofMentions(gap.mentions);
    const taint = gapTaint(gap, scope);
    run.addUnread({ guard, reach, doubt, scope });
    if (hasEffects(reach))
      run.copies.push({ guard: world.terms.and(guard, world.unlikely("copies", doubt), taint), into: null });
    this.forget(assigns, TRUE, taint, gap.what);
    this.wroteRows = null;
    if (returns) this.returnAnything(TRUE, doubt, taint);
  }
}
