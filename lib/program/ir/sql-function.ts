import type { Routine } from "../../schema/catalog/types";
import { isInput, loneOutput, VOID_OID } from "./build";
import { projectQuery } from "./coerce";
import type { Compiler } from "./compiler";
import type { LoweringScope } from "./context";
import { lowerForEffect } from "./for-effect";
import { FunctionFrame, type Lowered, lowerStatement, type VariableBinding } from "./frame";
import { nth } from "./node-tree";
import { emitted, givesWholeRow, resultValue } from "./results";
import { splitStatement } from "./split/split";
import { statementsOf, tokensOf } from "./tokens";
import type { Body, Expr, Into, Statement } from "./types";

export function lowerSqlFunction(compiler: Compiler, routine: Routine, source: NonNullable<Routine["source"]>): Body {
  const tokens = source.tree === null ? tokensOf(source.text) : [];
  const frame = new FunctionFrame(compiler, routine, tokens);
  const inputs = routine.parameters.filter(isInput);
  const variables = inputs.map(({ name, type }, index) => frame.newVariable(name ?? `$${index + 1}`, type));
  const bind = (name: string): VariableBinding | null => {
    const variable = variables.find((_, index) => inputs[index]?.name === name || `$${index + 1}` === name);
    return variable ? frame.bindingOf(variable) : null;
  };
  const stored = frame.scope(0, { parameter: (number) => nth(variables, number - 1) });
  const steps =
    source.tree === null
      ? statementsOf(tokens).map((part) => ({ scope: frame.scope(part[0]?.line ?? 0), step: frame.lower(part, bind) }))
      : compiler.context.read(source.tree).map((node) => ({ scope: stored, step: lowerStatement(stored, node) }));

  const last = routine.returnType === VOID_OID ? undefined : steps.pop();
  const statements = steps.flatMap(({ scope, step }) => lowerForEffect(frame, scope, step));
  if (last) {
    const prepared = splitStatement(frame, last.step);
    statements.push(...prepared.before, ...forResult(frame, last.scope, prepared.last));
  } else statements.push(RETURN);
  return { variables: frame.variables, special: {}, statements, mayNotCompile: frame.mayNotCompile };
}

const RETURN: Statement = { kind: "return", value: null };

function forResult(frame: FunctionFrame, scope: LoweringScope, step: Lowered): Statement[] {
  const { routine } = frame;
  const { location } = scope;
  const toResult = (outputs: readonly Expr[]): Expr => resultValue(scope, routine, outputs);
  if (routine.returnsSet) {
    if (step.kind === "opaque") return [{ kind: "opaque", gap: step.gap, assigns: [], returns: true }, RETURN];
    const rowOf = (outputs: readonly Expr[]): readonly Expr[] => emitted(scope, routine, toResult(outputs));
    if (step.kind === "write") {
      const write = { ...step.write, returning: rowOf(step.write.returning) };
      return [{ kind: "write", write, into: null, strict: false, emits: true, location }, RETURN];
    }
    const query = projectQuery(scope, step.query, rowOf, givesWholeRow(scope, routine, step.query.types));
    return [{ kind: "emit", query, setsFound: false }, RETURN];
  }
  const lone = step.kind === "query" ? loneOutput(step.query) : null;
  if (lone) return [{ kind: "return", value: toResult([lone]) }];

  // A composite result is stored as one value, so that it is NULL, not a row of NULLs, when there is no row.
  const result = frame.newVariable("result", routine.returnType);
  const into: Into = { kind: "each", targets: [{ slot: result.slot, field: null }] };
  const finish: Statement = { kind: "return", value: result };
  if (step.kind === "opaque")
    return [{ kind: "opaque", gap: step.gap, assigns: [result.slot], returns: false }, finish];
  if (step.kind === "write") {
    const write = { ...step.write, returning: [toResult(step.write.returning)] };
    return [{ kind: "write", write, into, strict: false, emits: false, location }, finish];
  }
  const query = projectQuery(scope, step.query, (outputs) => [toResult(outputs)]);
  return [{ kind: "select", query, into, strict: false }, finish];
}
