/** Small questions to the solver about conditions on one row. They shape candidates, and prove nothing of a fix. */

import { OLD, ROW } from "../../program/ir/types";
import { hasAny } from "../../schema/catalog/privileges";
import type { Policy, Relation } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { anyRow, mayHold } from "../../verify/checks/rule";
import type { Analysis } from "../../verify/checks/types";
import { EncodingContext } from "../../verify/encode/context";
import { holds } from "../../verify/encode/expression";
import { callerScope } from "../../verify/encode/scope";
import { hasToken, namesAttacker } from "../../verify/encode/session";
import { type Tuple, valuesOf } from "../../verify/encode/value";
import { checkSat, type VerificationCondition } from "../../verify/solve";
import type { Way } from "./parts";

function passes(context: EncodingContext, way: Way, row: Tuple): Term {
  const rows = new Map([ROW, OLD].map((source) => [source, row]));
  return context.terms.and(...way.map(({ expr, seesAll }) => holds(expr, { ...callerScope(context), seesAll, rows })));
}

function passesOnly(context: EncodingContext, way: Way, others: readonly Way[], row: Tuple): Term {
  const { terms } = context;
  return terms.and(passes(context, way, row), ...others.map((other) => terms.not(passes(context, other, row))));
}

/** Whether one of the roles may pass `way` and none of `others`. */
export function mayPass(
  { schema }: Analysis,
  table: Relation,
  roles: readonly string[],
  way: Way,
  others: readonly Way[] = [],
): boolean {
  return roles.some((role) =>
    mayHold(schema, role, (context) => passesOnly(context, way, others, anyRow(context, table))),
  );
}

/** The same for someone with no tie to any stored row and no special claim. With `isOwn`, the row may name them. */
export function strangerMayPass(
  { schema }: Analysis,
  table: Relation,
  roles: readonly string[],
  way: Way,
  { others = [], isOwn = false }: { readonly others?: readonly Way[]; readonly isOwn?: boolean },
): boolean {
  return roles.some((role) => {
    const context = new EncodingContext(schema, role);
    const { terms } = context;
    let formula = FALSE;
    const encode = (): VerificationCondition => {
      const row = anyRow(context, table);
      const namesThem =
        isOwn || !hasToken(context) ? FALSE : terms.or(...valuesOf(row).map((value) => namesAttacker(context, value)));
      formula = terms.and(passesOnly(context, way, others, row), terms.not(namesThem));
      return { context, formula };
    };
    return checkSat(encode, ["steer", "replayable", "anyone", "stranger"]).kind === "satisfiable" || formula === TRUE;
  });
}

/** The callers that a policy applies to. */
export function callersOf({ schema, intent }: Analysis, policy: Policy): string[] {
  return intent.callers.roles.filter((role) => hasAny(schema.catalog, role, policy.roles));
}
