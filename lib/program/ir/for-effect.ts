import { selectQuery, targetOfVariable, type VariableRef } from "./build";
import type { LoweringScope } from "./context";
import { directEffectsOf } from "./effect-summary";
import type { FunctionFrame, Lowered } from "./frame";
import { splitStatement } from "./split/split";
import type { Call, Expr, Query, Statement } from "./types";

/** Lowers a statement that is run only for its effects. */
export function lowerForEffect(frame: FunctionFrame, scope: LoweringScope, step: Lowered): Statement[] {
  const { location } = scope;
  const { before, last } = splitStatement(frame, step);
  if (last.kind === "opaque") return [...before, { kind: "opaque", gap: last.gap, assigns: [], returns: false }];
  if (last.kind === "query") return [...before, callsAsLoop(frame, scope, last.query) ?? perform(last.query)];
  return [...before, { kind: "write", write: last.write, into: null, strict: false, emits: false, location }];
}

const perform = (query: Query): Statement => ({ kind: "select", query, into: null, strict: false });

/**
 * Rewrites `perform f(x) from t` as a loop over the arguments, so that the executor can inline one call of `f` per
 * pass.
 */
function callsAsLoop(frame: FunctionFrame, { location }: LoweringScope, query: Query): Statement | null {
  // Under a limit, Postgres may make the call for rows that it then drops.
  if (query.kind !== "select" || query.from.length === 0 || query.keeps !== "all") return null;
  const { catalog } = frame;
  const mayWrite = (oid: number): boolean => {
    const routine = catalog.routines.get(oid);
    return routine?.origin === "app" && routine.volatility === "volatile";
  };
  const isActing = (output: Expr): output is Call => output.kind === "call" && mayWrite(output.routine);
  const calls = query.outputs.filter(isActing);
  const outputs = query.outputs.flatMap((output) => (isActing(output) ? output.args : [output]));
  const rows = { ...query, outputs, types: outputs.map(({ type }) => type) };
  // Another volatile function would see the writes of the passes before it.
  if (calls.length === 0 || [...directEffectsOf(catalog, rows).calls].some(mayWrite)) return null;
  const variables: VariableRef[] = [];
  const stored = ({ type }: Expr): Expr => {
    const variable = frame.newVariable("argument", type);
    variables.push(variable);
    return variable;
  };
  const made = query.outputs.map((output) =>
    isActing(output) ? { ...output, args: output.args.map(stored) } : stored(output),
  );
  const into = { kind: "each", targets: variables.map(targetOfVariable) } as const;
  return { kind: "loop", over: { query: rows, into }, body: [perform(selectQuery(made))], location };
}
