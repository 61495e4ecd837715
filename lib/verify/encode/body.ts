import { isAppSetting, isIdentitySetting } from "../../program/ir/hazards";
import type { Body, EffectSummary } from "../../program/ir/types";
import type { Oid, Routine } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { scalarResult } from "./calls";
import { Execution } from "./execution";
import { actorIn, expansionOfCall } from "./expansion";
import { CallFrame } from "./frame";
import { opaqueConstructOf, opaqueValue, summaryTaint } from "./gaps";
import { hasEffects, NO_EFFECTS } from "./hoist";
import { deferredCall, isDeferrable, isLarge } from "./lazy-call";
import { once } from "./request";
import { isWorthTracing, mayPassOnValues, raisesValues } from "./row-calls";
import type { CallOutcome, Scope } from "./scope";
import { sharedResult } from "./shared-results";
import { deferredError, deferredValue, isIrrelevant, summarise } from "./summaries";
import { TYPE } from "./types";
import { boolean, constant, nullOf, nullWhen, retyped, taintOf, type Value } from "./value";

const MAX_CALL_DEPTH = 12;

/** Calls a function: its body is inlined, as its owner if it is a definer. `guard` holds where the call is made. */
export function invoke(
  run: Execution,
  routine: Routine,
  args: readonly Value[],
  type: Oid,
  scope: Scope,
  guard: Term,
  branch: Term = TRUE,
): CallOutcome {
  const { context, state } = run;
  const { schema } = context;
  const { effects } = schema;
  const expansion = expansionOfCall(schema, routine, actorIn(scope));
  const isProcedural = type === TYPE.void && !routine.returnsSet && scope.expanding.length > 0;
  if (isProcedural && isLarge(expansion)) {
    const summary = effects.ofRoutine(routine.oid);
    if (isIrrelevant(run, summary, () => args)) {
      const opaque = { what: `a call of ${routine.name}()`, location: routine.location, routine: routine.oid };
      const later = summarise(run, summary, opaque, guard, scope.expanding);
      const exact = once(() => inlineCall(later(), routine, args, type, scope, TRUE, TRUE));
      const result = scalarResult(deferredValue(context, type, () => exact().value));
      const statements = schema.program.bodies.get(routine.oid)?.statements ?? [];
      return { ...result, raises: deferredError(context, statements, () => exact().raises) };
    }
  }
  const call = (): CallOutcome =>
    isDeferrable(routine, type, scope)
      ? deferredCall(scope, routine, args, type, () =>
          inlineCall(new Execution(context, state), routine, args, type, scope, TRUE, TRUE),
        )
      : inlineCall(run, routine, args, type, scope, guard, branch);
  // The errors of a traced call are recorded under its own guard.
  const isTraced = run.isObserved && context.taintSource && isWorthTracing(run, effects.ofRoutine(routine.oid));
  if (isTraced || !expansion.isDeterministic) return call();
  const at = state === scope.current ? scope : { ...scope, current: state };
  return sharedResult(routine, expansion, `${actorOfCall(routine, scope)} ${type}`, args, at, call);
}

/** Who runs a call. A rule and a policy that call the same definer function are the same to it, and agree at once. */
export function actorOfCall(routine: Routine, scope: Scope): string {
  const seesAll = scope.seesAll && !expansionOfCall(scope.context.schema, routine, scope).isUnrestricted;
  return `${routine.securityDefiner ? routine.owner : scope.user} ${seesAll}`;
}

export function inlineCall(
  run: Execution,
  routine: Routine,
  args: readonly Value[],
  type: Oid,
  scope: Scope,
  guard: Term,
  branch: Term,
): CallOutcome {
  const { context } = run;
  const { terms } = context;
  const body = context.schema.program.bodies.get(routine.oid);
  // A strict function isn't run on NULL.
  const skips = routine.strict ? terms.or(...args.map((arg) => arg.isNull)) : FALSE;
  const variables = (body?.variables ?? []).map((variable, slot) => {
    const arg = args[slot];
    return arg ? retyped(context, arg, variable.type) : nullOf(context, variable.type);
  });
  const result = runBody(run, routine, body, variables, type, scope, terms.and(guard, terms.not(skips)), branch, args);
  return {
    value: nullWhen(context, skips, result.value),
    rows: (test, via) => terms.and(terms.not(skips), result.rows(test, via)),
    raises: terms.and(terms.not(skips), result.raises),
  };
}

/** The scope in which a function's body runs. */
export function insideRoutine(routine: Routine, caller: Scope): Scope {
  const user = routine.securityDefiner ? routine.owner : caller.user;
  return {
    ...caller,
    user,
    role: user,
    rows: new Map(),
    aggregate: undefined,
    results: undefined,
    expanding: [...caller.expanding, routine.oid],
  };
}

export function runBody(
  run: Execution,
  routine: Routine,
  body: Body | undefined,
  variables: Value[],
  type: Oid,
  caller: Scope,
  guard: Term,
  branch: Term,
  inputs: readonly Value[],
): CallOutcome {
  const { context } = run;
  context.touched.add(routine.oid);
  const scope = insideRoutine(routine, caller);
  const settings = Object.entries(routine.settings);
  const changesSession = settings.some(([name]) => isIdentitySetting(name));
  const isRecursive =
    caller.expanding.filter((oid) => oid === routine.oid).length >= 2 || caller.expanding.length > MAX_CALL_DEPTH;
  if (!body || isRecursive || changesSession) {
    const what = !body
      ? "a body that could not be read"
      : isRecursive
        ? "a call that recurses"
        : "a SET clause that changes the caller";
    return opaqueCall(run, routine, what, type, scope, guard, inputs);
  }

  const outer = run.state.settings;
  const own = settings.filter(([name]) => isAppSetting(name));
  if (own.length > 0) {
    const values = own.map(([name, text]) => [name.toLowerCase(), constant(context, TYPE.text, text)] as const);
    run.state = { ...run.state, settings: new Map([...outer, ...values]) };
  }
  if (body.special.found !== undefined) variables[body.special.found] = boolean(FALSE);
  const frame = new CallFrame(run, body, variables, { scope, guard, branch }, routine.volatility === "volatile", type);
  frame.runAll(body.statements);
  if (own.length > 0) {
    const restored = new Map(run.state.settings);
    for (const [name] of own) {
      const before = outer.get(name.toLowerCase());
      if (before) restored.set(name.toLowerCase(), before);
      else restored.delete(name.toLowerCase());
    }
    run.state = { ...run.state, settings: restored };
  }
  return frame.result(routine.returnsSet);
}

function opaqueCall(
  run: Execution,
  routine: Routine,
  what: string,
  type: Oid,
  scope: Scope,
  guard: Term,
  inputs: readonly Value[],
): CallOutcome {
  const { context } = run;
  const { terms } = context;
  const effects = context.schema.program.bodies.has(routine.oid)
    ? context.schema.effects.ofSummary({ ...NO_EFFECTS, calls: new Set([routine.oid]) })
    : triggerEffects(run, routine);
  const opaque = opaqueConstructOf({ what, location: routine.location }, scope);
  const taint = terms.or(summaryTaint(effects, opaque, scope), taintOf(context, ...inputs));
  run.addOpaqueCall({ guard, effects, opaque, scope });
  if (taint !== FALSE && mayPassOnValues(context.schema, effects)) {
    const passesOn = terms.and(guard, context.freeAtom("passes on", opaque));
    if (hasEffects(effects)) run.copies.push({ guard: terms.and(passesOn, taint), into: null, effects });
    if ([...effects.calls].some((oid) => raisesValues(context.schema.program.bodies.get(oid))))
      run.errors.push({ guard: passesOn, message: taint, detail: taint });
  }
  return {
    value: opaqueValue(scope, type, opaque, taint),
    rows: (test) => terms.and(context.freeAtom("unread row", opaque), test(opaqueValue(scope, type, opaque, taint))),
    raises: FALSE,
  };
}

/** A trigger function has a body for each table that it is on. */
function triggerEffects({ context }: Execution, routine: Routine): EffectSummary {
  const { catalog, schema } = context;
  const statements = [...catalog.relations.values()].flatMap((relation) =>
    relation.triggers.flatMap((trigger, index) =>
      trigger.routine === routine.oid
        ? (schema.program.relations.get(relation.oid)?.triggers[index]?.body.statements ?? [])
        : [],
    ),
  );
  return statements.length > 0 ? schema.effects.of(statements) : { ...NO_EFFECTS, anything: true };
}
