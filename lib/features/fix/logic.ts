/** Small questions to the solver about conditions on one row. They shape candidates, and prove nothing of a fix. */

import { OLD, ROW } from "../../program/ir/types";
import { hasAny } from "../../schema/catalog/privileges";
import type { Policy, Relation } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { anyRow, mayHold } from "../../verify/checks/rule";
import type { Analysis } from "../../verify/checks/types";
import { holds } from "../../verify/encode/expression";
import { callerScope } from "../../verify/encode/scope";
import { hasToken, namesAttacker } from "../../verify/encode/session";
import { type Tuple, valuesOf } from "../../verify/encode/value";
import { World } from "../../verify/encode/world";
import { checkSat, type VerificationCondition } from "../../verify/solve";
import type { Way } from "./parts";

function passes(world: World, way: Way, row: Tuple): Term {
  const rows = new Map([ROW, OLD].map((source) => [source, row]));
  return world.terms.and(...way.map(({ expr, seesAll }) => holds(expr, { ...callerScope(world), seesAll, rows })));
}

function passesOnly(world: World, way: Way, others: readonly Way[], row: Tuple): Term {
  const { terms } = world;
  return terms.and(passes(world, way, row), ...others.map((other) => terms.not(passes(world, other, row))));
}

/** Whether one of the roles may pass `way` and none of `others`. */
export function mayPass(
  { schema }: Analysis,
  table: Relation,
  roles: readonly string[],
  way: Way,
  others: readonly Way[] = [],
): boolean {
  return roles.some((role) => mayHold(schema, role, (world) => passesOnly(world, way, others, anyRow(world, table))));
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
    const world = new World(schema, role);
    const { terms } = world;
    let formula = FALSE;
    const encode = (): VerificationCondition => {
      const row = anyRow(world, table);
      const namesThem =
        isOwn || !hasToken(world) ? FALSE : terms.or(...valuesOf(row).map((value) => namesAttacker(world, value)));
      formula = terms.and(passesOnly(world, way, others, row), terms.not(namesThem));
      return { world, formula };
    };
    return checkSat(encode, ["steer", "replayable", "anyone", "stranger"]).kind === "satisfiable" || formula === TRUE;
  });
}

/** The callers that a policy applies to. */
export function callersOf({ schema, intent }: Analysis, policy: Policy): string[] {
  return intent.callers.roles.filter((role) => hasAny(schema.catalog, role, policy.roles));
}
