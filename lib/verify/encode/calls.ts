import type { Call } from "../../program/ir/types";
import { routineOf } from "../../schema/catalog/lookup";
import { canExecute } from "../../schema/catalog/privileges";
import type { Routine } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import { actorOfCall, invoke } from "./body";
import { builtinSet } from "./builtin-sets";
import { builtinValue, platformValue } from "./builtins";
import { Execution } from "./execution";
import { actorIn, expansionOfCall } from "./expansion";
import type { CallOutcome, Scope } from "./scope";
import { sharedResult } from "./shared-results";
import { nullOf, type SymbolicSet, type Value } from "./value";

export function scalarResult(value: Value): CallOutcome {
  return { value, rows: (test) => test(value), raises: FALSE };
}

function setResult(scope: Scope, type: number, rows: SymbolicSet<Value>): CallOutcome {
  return { value: nullOf(scope.context, type), rows, raises: FALSE };
}

export function mayCall(scope: Scope, routine: Routine): boolean {
  return scope.seesAll || canExecute(scope.context.catalog, scope.user, routine);
}

/** Evaluates a call for its value. The enclosing statement accounts for its writes (see `hoist.ts`). */
export function applyCall(call: Call, args: readonly Value[], scope: Scope): CallOutcome {
  const { context } = scope;
  const routine = routineOf(context.catalog, call.routine);
  if (routine.origin === "system") {
    return routine.returnsSet
      ? setResult(scope, call.type, builtinSet(call, routine, args, scope))
      : scalarResult(builtinValue(call, routine, args, scope));
  }
  context.touched.add(routine.oid);
  if (!mayCall(scope, routine)) return { ...setResult(scope, call.type, () => FALSE), raises: TRUE };
  const known = routine.origin === "platform" ? platformValue(routine, args, scope) : null;
  if (known) return scalarResult(known);
  const run = (): CallOutcome => invoke(new Execution(context, scope.current), routine, args, call.type, scope, TRUE);
  const expansion = expansionOfCall(context.schema, routine, actorIn(scope));
  const isInFunction = context.catalog.routines.has(scope.expanding.at(-1) ?? 0);
  // Two calls that take the first of several rows need not agree. One call in a policy does for all rows of a statement.
  return expansion.isStable && !expansion.isDeterministic && !isInFunction
    ? sharedResult(call, expansion, actorOfCall(routine, scope), args, scope, run)
    : run();
}
