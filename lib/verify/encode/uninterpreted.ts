import { baseOid } from "../../schema/catalog/lookup";
import type { Oid } from "../../schema/catalog/types";
import { BOOL, FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext } from "./context";
import type { Computed } from "./meaning";
import { familyOf, sortOf, TYPE } from "./types";
import { argumentTerm, computedFrom, nullOf, symbolic, taintOf, type Value } from "./value";

/** The text of the constant that stands for NULL among the arguments of a function that isn't strict. */
export const NULL_ARGUMENT = "\u0000null";

export interface UninterpretedOperation extends Partial<Pick<Computed, "view" | "preimage">> {
  /** Calls with the same name and equal arguments give equal results. */
  readonly name: string;
  readonly render: Computed["render"];
  readonly type: Oid;
  /** `strict` gives NULL for a NULL argument, and `total` gives NULL for nothing else. */
  readonly nulls: "total" | "strict" | "any";
  readonly immutable: boolean;
  /** Whether it gives equal results for `1.0` and `1.00`. */
  readonly ignoresScale?: boolean;
}

/** Over-approximates an operation by an uninterpreted function, which the replay can ask Postgres about. */
export function uninterpreted(
  context: EncodingContext,
  operation: UninterpretedOperation,
  args: readonly Value[],
): Value {
  const { terms, catalog } = context;
  const { type, nulls, render } = operation;
  const nullArgument = nulls === "any" ? FALSE : terms.or(...args.map((arg) => arg.isNull));
  if (nullArgument === TRUE) return nullOf(context, type);
  // A boolean result carries no taint: what it reveals is outside a proof.
  const taint = sortOf(context, type) === BOOL ? FALSE : taintOf(context, ...args);
  const inputs = args.map((arg) => (nulls === "any" ? nullableTerm(context, arg) : argumentTerm(context, arg)));

  if (args.some((arg) => arg.fields)) {
    const value = computedFrom(context, operation.name, type, args);
    return { ...value, isNull: nulls === "total" ? nullArgument : terms.or(nullArgument, value.isNull), taint };
  }
  // Equal numerics can print differently, so only the very same term is sure to give the same result.
  const scaled = operation.ignoresScale ? [] : args.filter((arg) => baseOid(catalog, arg.type) === TYPE.numeric);
  const name = operation.name + scaled.map((arg) => `@${arg.literal ?? arg.term.id}`).join("");
  const meaning: Computed = {
    kind: "computed",
    render,
    argTypes: args.map((arg) => arg.type),
    type,
    immutable:
      operation.immutable &&
      scaled.every((arg) => arg.literal === undefined && familyOf(catalog, arg.type) !== "number"),
    view: operation.view,
    preimage: operation.preimage,
  };
  const nullMeaning: Computed = {
    ...meaning,
    type: TYPE.bool,
    view: undefined,
    preimage: undefined,
    render: (sql) => `(${render(sql)}) is null`,
  };
  const value = symbolic(context, name, inputs, type, { value: meaning, isNull: nullMeaning });
  return { ...value, isNull: nulls === "total" ? nullArgument : terms.or(nullArgument, value.isNull), taint };
}

function nullableTerm(context: EncodingContext, value: Value): Term {
  const term = argumentTerm(context, value);
  return context.terms.ite(value.isNull, context.terms.constant(term.sort, NULL_ARGUMENT), term);
}

export function castTargetSql(context: EncodingContext, type: Oid): string {
  return context.catalog.types.get(type)?.sql ?? "text";
}
