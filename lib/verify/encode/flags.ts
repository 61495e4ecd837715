/** Flags and labels say whether the values beside them match a hidden row, in a list or inside a JSON object. */

import type { Call, Expr } from "../../program/ir/types";
import { routineOf } from "../../schema/catalog/lookup";
import { BOOL, FALSE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext } from "./context";
import { evaluate } from "./expression";
import { armsOf } from "./input-parts";
import { assumingHigh, assumingLow } from "./joins";
import type { Scope } from "./scope";
import { familyOf, TYPE } from "./types";
import { taintOf, truthOf, type Value, valuesOf } from "./value";

/** The values of a flag, or of a label: a choice between constants, or one constant and NULL. Anything else has none. */
export function choicesOf(context: EncodingContext, value: Value): { text: string; when: Term }[] {
  const { terms } = context;
  if (value.term.sort === BOOL) {
    const { isTrue, isFalse } = truthOf(context, value);
    return [
      { text: "true", when: isTrue },
      { text: "false", when: isFalse },
    ];
  }
  const parts = armsOf(value.term);
  if (parts.some(({ kind }) => kind !== "ite" && kind !== "constant")) return [];
  if (parts.length === 1 && value.isNull === FALSE) return [];
  return parts.flatMap((part) =>
    part.kind === "constant"
      ? { text: part.text, when: terms.and(terms.not(value.isNull), terms.eq(value.term, part)) }
      : [],
  );
}

/** The taint that the flags among the values of a `jsonb_build_object` give to the others. */
export function builtFlagsTaint(call: Call, scope: Scope): Term {
  const { context } = scope;
  if (!context.taintSource?.isShownByFlags || !scope.filtered) return FALSE;
  if (!/^jsonb?_build_object$/.test(routineOf(context.catalog, call.routine).name)) return FALSE;
  const isLabel = (arg: Expr): boolean => arg.kind === "case" && choicesOf(context, evaluate(arg, scope)).length > 0;
  const taints = call.args.map((flag) => {
    const matched =
      flag.type === TYPE.bool
        ? assumingLow(flag, assumingHigh(flag, scope))
        : isLabel(flag)
          ? assumingHigh(flag, scope)
          : scope;
    const others = matched === scope ? [] : call.args.filter((other) => other !== flag);
    return taintOf(context, ...others.map((other) => evaluate(other, matched)));
  });
  return context.terms.or(...taints);
}

/** The same for the flags of rows that become a value of this type, as they do by `to_jsonb` or `json_agg`. */
export function rowFlagsTaint(context: EncodingContext, type: number, args: readonly Value[]): Term {
  if (!context.taintSource?.isShownByFlags || familyOf(context.catalog, type) !== "json") return FALSE;
  const taints = args.flatMap(({ fields }) =>
    (fields?.whereHigh ? valuesOf(fields) : []).map((value, index) => {
      const matched = choicesOf(context, value).length > 0 ? fields?.whereHigh?.(index) : null;
      return matched ? taintOf(context, ...valuesOf(matched).toSpliced(index, 1)) : FALSE;
    }),
  );
  return context.terms.or(...taints);
}
