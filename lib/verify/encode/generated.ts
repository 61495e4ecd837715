import type { Oid } from "../../schema/catalog/types";
import { BOOL, FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext } from "./context";
import { familyOf } from "./types";
import { computedFrom, type Value } from "./value";

const ANY_GENERATED = "has generated values";

/** A value from a sequence or a random uuid. */
export function generatedValue(context: EncodingContext, type: Oid): Value {
  const value = { ...computedFrom(context, "generated", type, []), isNull: FALSE };
  context.cached(ANY_GENERATED, () => true);
  if (familyOf(context.catalog, type) === "uuid") {
    context.assumptions.set(value.term, "fresh-uuid");
  }
  isGenerated(context, value, true);
  return value;
}

/**
 * Separates generated values from existing ones. For a random uuid that is a fact. A sequence may repeat a stored
 * number, but a replay can't arrange that, so for numbers it is a soft constraint.
 */
export function isGenerated(context: EncodingContext, value: Value, generated: boolean): void {
  const family = familyOf(context.catalog, value.type);
  if (family !== "uuid" && family !== "number") return;
  const build = (): Term => {
    if (!context.peek(ANY_GENERATED)) return TRUE;
    const atom = context.terms.apply("is generated", [value.term], BOOL);
    return generated ? atom : context.terms.not(atom);
  };
  if (family === "uuid") context.fact(value.term, "generated", build);
  else context.prefer(value.term, "replayable", build, "generated");
}
