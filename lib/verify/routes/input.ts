import type { Column, Oid } from "../../schema/catalog/types";
import { BOOL } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext } from "../encode/context";
import { isGenerated } from "../encode/generated";
import { symbolic, type Value } from "../encode/value";

/** A symbolic value that the caller chooses. */
export function callerInput(
  context: EncodingContext,
  name: string,
  args: readonly Term[],
  type: Oid,
  column: Column | null,
  isFirstStep: boolean,
): Value {
  const value = symbolic(context, name, args, type, {
    value: { kind: "input", name: column?.name ?? name.replace(/#.*/s, ""), type, column },
  });
  for (const term of [value.term, value.isNull]) if (term.kind === "apply") context.callerChosen.add(term.symbol);
  context.prefer(value.isNull, "tidy", () => context.terms.not(value.isNull));
  // A later step may send back an id that an earlier one generated. The replay must then fix that id in advance.
  if (isFirstStep) isGenerated(context, value, false);
  else if (value.term.sort !== BOOL)
    context.prefer(value.term, "filtered", () =>
      context.terms.not(context.terms.apply("is generated", [value.term], BOOL)),
    );
  return value;
}
