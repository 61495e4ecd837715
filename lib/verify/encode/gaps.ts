import { must } from "../../core/unreachable";
import type { Gap, Mentions } from "../../program/ir/types";
import { routineOf } from "../../schema/catalog/lookup";
import { canUseSchema } from "../../schema/catalog/privileges";
import type { Oid, Relation } from "../../schema/catalog/types";
import { FALSE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { evaluate } from "./expression";
import { isTrusted } from "./read";
import type { Scope } from "./scope";
import { familyOf } from "./types";
import { anyValue, lazyTuple, type Some, type Tuple, tainted, taintOf, type Value } from "./value";
import type { Doubt } from "./world";

export function doubtOf({ what, location }: Pick<Gap, "what" | "location">, { world, expanding }: Scope): Doubt {
  const routine = expanding.findLast((oid) => world.catalog.routines.has(oid)) ?? null;
  return {
    what,
    routine,
    location: location ?? (routine === null ? null : routineOf(world.catalog, routine).location),
  };
}

/** Whether unread code could do more to a table than the caller's own statements can. */
export function gapIsElevated(reach: Mentions, table: Relation, scope: Scope): boolean {
  const { catalog, caller } = scope.world;
  return (
    reach.anything ||
    reach.setsSession ||
    scope.user !== caller ||
    scope.role !== caller ||
    scope.triggerDepth > 0 ||
    scope.current.settings.size + reach.settings.size > 0 ||
    reach.writes.get(table.oid)?.truncate === true ||
    !canUseSchema(catalog, caller, table.schema) ||
    [...reach.calls].some((oid) => catalog.routines.get(oid)?.securityDefiner) ||
    [...reach.reads, ...reach.writes.keys()].some((oid) => catalog.relations.get(oid)?.view?.securityInvoker === false)
  );
}

/** Holds when unread code passes on something of the row in the spotlight. */
export function reachTaint(reach: Mentions, doubt: Doubt, scope: Scope): Term {
  const { world } = scope;
  const { spotlight, terms } = world;
  for (const oid of [...reach.reads, ...reach.calls]) world.touched.add(oid);
  if (!spotlight || scope.seesAll) return FALSE;
  const { table } = spotlight;
  // A write can read through RETURNING, which TRUNCATE lacks.
  const writes = [...reach.writes.values()];
  const onlyTruncates =
    reach.calls.size === 0 &&
    writes.length > 0 &&
    writes.every(({ truncate, insert, update }) => truncate && !insert && update.size === 0);
  const mayRead =
    reach.anything ||
    reach.setsSession ||
    (!onlyTruncates && (reach.reads.has(table.oid) || reach.writes.has(table.oid)));
  if (!mayRead || !gapIsElevated(reach, table, scope) || isTrusted(scope)) return FALSE;
  return terms.and(
    world.unlikely("reads the row", doubt),
    terms.or(...table.columns.map((column) => spotlight.hidden(column.name))),
  );
}

export function gapTaint(gap: Gap, scope: Scope): Term {
  const { world } = scope;
  const fromReach = reachTaint(world.schema.reach.ofMentions(gap.mentions), doubtOf(gap, scope), scope);
  if (!world.spotlight) return FALSE;
  return world.terms.or(fromReach, taintOf(world, ...gap.inputs.map((input) => evaluate(input, scope))));
}

export function unknownValue(scope: Scope, type: Oid, doubt: Doubt, taint: Term): Value {
  const { world } = scope;
  const value = anyValue(world, "unread", type, doubt);
  // If the attack can do without this value, NULL is the least that it can ask of it.
  for (const term of [value.term, value.isNull]) world.hope(term, "tidy", () => value.isNull);
  return familyOf(world.catalog, type) === "bool" ? value : tainted(world, value, taint);
}

export function gapValue(gap: Gap, type: Oid, scope: Scope): Value {
  return unknownValue(scope, type, doubtOf(gap, scope), gapTaint(gap, scope));
}

/** Any set of rows. Each use of it may find others, which only widens the choice. */
export function gapRows(gap: Gap, types: readonly Oid[], scope: Scope): Some<Tuple> {
  const { world } = scope;
  const doubt = doubtOf(gap, scope);
  return (test) => {
    const taint = gapTaint(gap, scope);
    const row = lazyTuple(types.length, (index) =>
      tainted(world, anyValue(world, "unread", must(types[index]), doubt), taint),
    );
    return world.terms.and(world.unlikely("unread row", doubt), test(row));
  };
}
