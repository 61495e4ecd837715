import type { Oid } from "../../schema/catalog/types";
import { BOOL, FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { familyOf } from "./types";
import { computedFrom, type Value } from "./value";
import type { World } from "./world";

const ANY_GENERATED = "has generated values";

/** A value from a sequence or a random uuid. */
export function generatedValue(world: World, type: Oid): Value {
  const value = { ...computedFrom(world, "generated", type, []), isNull: FALSE };
  world.cached(ANY_GENERATED, () => true);
  if (familyOf(world.catalog, type) === "uuid") {
    world.assumptions.set(value.term, "fresh-uuid");
  }
  isGenerated(world, value, true);
  return value;
}

/**
 * Keeps generated values apart from those that came before. For a random uuid that is a fact. A sequence may well
 * repeat a stored number, but a replay can't make it, so there it is a hope.
 */
export function isGenerated(world: World, value: Value, generated: boolean): void {
  const family = familyOf(world.catalog, value.type);
  if (family !== "uuid" && family !== "number") return;
  const build = (): Term => {
    if (!world.peek(ANY_GENERATED)) return TRUE;
    const atom = world.terms.apply("is generated", [value.term], BOOL);
    return generated ? atom : world.terms.not(atom);
  };
  if (family === "uuid") world.fact(value.term, "generated", build);
  else world.hope(value.term, "replayable", build, "generated");
}
