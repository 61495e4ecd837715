import type { Column, Oid } from "../../schema/catalog/types";
import { BOOL } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { isGenerated } from "../encode/generated";
import { symbolic, type Value } from "../encode/value";
import type { World } from "../encode/world";

/** A value of the caller's choosing. */
export function input(
  world: World,
  name: string,
  args: readonly Term[],
  type: Oid,
  column: Column | null,
  isFirstStep: boolean,
): Value {
  const value = symbolic(world, name, args, type, {
    value: { kind: "input", name: column?.name ?? name.replace(/#.*/s, ""), type, column },
  });
  for (const term of [value.term, value.isNull]) if (term.kind === "apply") world.chosen.add(term.symbol);
  world.hope(value.isNull, "tidy", () => world.terms.not(value.isNull));
  // A later step may send back an id that an earlier one generated, but a replay can't know it.
  if (isFirstStep) isGenerated(world, value, false);
  else if (value.term.sort !== BOOL)
    world.hope(value.term, "replayable", () => world.terms.not(world.terms.apply("is generated", [value.term], BOOL)));
  return value;
}
