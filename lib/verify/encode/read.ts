import { must } from "../../core/unreachable";
import { type RelationCode, ROW } from "../../program/ir/types";
import { descendants, rootOf } from "../../schema/catalog/lookup";
import { canUseSchema, hasPrivilege } from "../../schema/catalog/privileges";
import type { Relation } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { truth } from "./expression";
import { gapRows } from "./gaps";
import { NO_MENTIONS } from "./hoist";
import { passesPolicies } from "./policies";
import { rowsOf } from "./query";
import { columnOf, makeRow, project, type Row } from "./rows";
import { type Scope, withRow } from "./scope";
import { INITIAL, rowsIn } from "./state";
import { lazyTuple, type Some, type Tuple, tainted } from "./value";
import type { World } from "./world";

const MAX_VIEW_ENTRIES = 2;

export function codeOf(world: World, relation: Relation): RelationCode {
  return must(world.schema.program.relations.get(relation.oid), `the code of ${relation.name}`);
}

/** The tables that hold the rows of a relation: a partition's root, or a parent and its inheritance children. */
export function storesOf(world: World, relation: Relation, only: boolean): Relation[] {
  const root = rootOf(world.catalog, relation);
  if (root.kind === "partitioned") return only && relation.kind === "partitioned" ? [] : [root];
  return only ? [relation] : [relation, ...descendants(world.catalog, relation)];
}

/** Whether a row of the root lies in a partition. A bound is never NULL. */
export function withinBound(relation: Relation, row: Tuple, scope: Scope): Term {
  const bound = codeOf(scope.world, relation).partitionBound;
  return bound ? scope.world.terms.not(truth(bound, withRow({ ...scope, seesAll: true }, ROW, row)).isFalse) : TRUE;
}

/** Whether code has rights that the caller's own statement on this relation would lack. */
export function isElevated(relation: Relation, scope: Scope): boolean {
  const { world } = scope;
  return (
    scope.role !== world.caller ||
    scope.user !== world.caller ||
    scope.triggerDepth > 0 ||
    scope.current.settings.size > 0 ||
    !canUseSchema(world.catalog, world.caller, relation.schema)
  );
}

/** Whether this is inside a function or view whose effects the intent says are meant. */
export function isTrusted({ world, expanding }: Scope): boolean {
  const trusted = expanding.find((oid) => world.schema.trusted.has(oid));
  if (trusted !== undefined) world.reliedOn.add(trusted);
  return trusted !== undefined;
}

/** Marks the columns of the row in the spotlight, so that the question can follow where they go. */
export function inSpotlight(world: World, store: Relation, row: Row): Row {
  const { spotlight, terms } = world;
  if (spotlight?.table !== store) return row;
  const isTarget = terms.eq(row.id, spotlight.id);
  const values = lazyTuple(row.width, (index) =>
    tainted(world, row.get(index), terms.and(isTarget, spotlight.hidden(columnOf(store, index).name))),
  );
  return makeRow(row.id, row.existed, values);
}

/** The scope in which a view's own query runs. */
export function insideView(view: Relation, scope: Scope): Scope {
  const role = view.view?.securityInvoker ? scope.user : view.owner;
  return {
    ...scope,
    role,
    rows: new Map(),
    aggregate: undefined,
    results: undefined,
    expanding: [...scope.expanding, view.oid],
  };
}

/** What `select * from relation` gives: its rows through its policies, as the acting role. */
export function readRelation(relation: Relation, only: boolean, scope: Scope): Some<Tuple> {
  const { world } = scope;
  const { terms, catalog } = world;
  world.touched.add(relation.oid);
  // Without the privilege the statement fails, so any answer will do.
  if (!scope.seesAll && !hasPrivilege(catalog, scope.role, relation, "select")) return () => FALSE;
  if (relation.kind === "view") {
    // A function in a view may read that view again, and stop by itself.
    if (scope.expanding.filter((oid) => oid === relation.oid).length >= MAX_VIEW_ENTRIES) {
      const mentions = { ...NO_MENTIONS, reads: new Set([relation.oid]) };
      const gap = {
        what: `the view ${relation.name}, which leads back to itself`,
        location: relation.location,
        mentions,
        inputs: [],
      };
      return gapRows(
        gap,
        relation.columns.map(({ type }) => type),
        scope,
      );
    }
    return rowsOf(must(codeOf(world, relation).view), insideView(relation, scope));
  }
  if (relation.kind === "materialized" && world.spotlight && !scope.seesAll && !scope.inPolicy) {
    // To follow a row into it, take it as just refreshed. Elsewhere it is a table that may hold anything.
    const refresh = {
      ...insideView(relation, scope),
      user: relation.owner,
      isServer: true,
      snapshot: INITIAL,
      current: INITIAL,
    };
    return rowsOf(must(codeOf(world, relation).view), refresh);
  }

  const isFollowed = !scope.seesAll && isElevated(relation, scope) && !isTrusted(scope);
  return (test, via) =>
    terms.or(
      ...storesOf(world, relation, only).map((store) => {
        world.touched.add(store.oid);
        return rowsIn(
          world,
          scope.snapshot,
          store,
        )((stored) => {
          const row = project(stored, store, relation);
          const isVisible = terms.and(
            withinBound(relation, row, scope),
            passesPolicies(relation, "select", "using", row, scope),
          );
          if (isVisible === FALSE) return FALSE;
          return terms.and(
            test(isFollowed ? project(inSpotlight(world, store, stored), store, relation) : row),
            isVisible,
          );
        }, via);
      }),
    );
}
