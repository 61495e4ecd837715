import { must } from "../../core/unreachable";
import { type RelationCode, ROW } from "../../program/ir/types";
import { descendants, rootOf } from "../../schema/catalog/lookup";
import { canUseSchema, hasPrivilege } from "../../schema/catalog/privileges";
import type { Relation } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext } from "./context";
import { truth } from "./expression";
import { accessIsDropped, mayHaveGainedAccess } from "./gained-access";
import { gapRows } from "./gaps";
import { NO_EFFECTS } from "./hoist";
import { refreshedRows, ruledRows } from "./materialized";
import { passesPolicies } from "./policies";
import { queryRows } from "./query";
import { columnOf, makeRow, projectRow, type SymbolicRow } from "./rows";
import { type Scope, withRow } from "./scope";
import { rowsIn } from "./state";
import { lazyTuple, type SymbolicSet, type Tuple, tainted } from "./value";

const MAX_VIEW_ENTRIES = 2;

export function codeOf(context: EncodingContext, relation: Relation): RelationCode {
  return must(context.schema.program.relations.get(relation.oid), `the code of ${relation.name}`);
}

/** The tables that hold the rows of a relation: a partition's root, or a parent and its inheritance children. */
export function storesOf(context: EncodingContext, relation: Relation, only: boolean): Relation[] {
  const root = rootOf(context.catalog, relation);
  if (root.kind === "partitioned") return only && relation.kind === "partitioned" ? [] : [root];
  return only ? [relation] : [relation, ...descendants(context.catalog, relation)];
}

/** Whether a row of the root lies in a partition. A bound is never NULL. */
export function withinBound(relation: Relation, row: Tuple, scope: Scope): Term {
  const bound = codeOf(scope.context, relation).partitionBound;
  return bound ? scope.context.terms.not(truth(bound, withRow({ ...scope, seesAll: true }, ROW, row)).isFalse) : TRUE;
}

/** Whether code has rights that the caller's own statement on this relation would lack. */
export function isElevated(relation: Relation, scope: Scope): boolean {
  const { context } = scope;
  return (
    scope.role !== context.caller ||
    scope.user !== context.caller ||
    scope.triggerDepth > 0 ||
    scope.current.settings.size > 0 ||
    !canUseSchema(context.catalog, context.caller, relation.schema)
  );
}

/** Another user's call of the app's code may pass on what that user can read anyway. */
export function isOthersCall({ context, expanding, inPolicy }: Scope): boolean {
  return context.attacker !== null && expanding.length > 0 && !inPolicy;
}

/** Whether the scope is inside a function or view that the intent trusts. */
export function isTrusted({ context, expanding }: Scope): boolean {
  const trusted = expanding.find((oid) => context.schema.trusted.has(oid));
  if (trusted !== undefined) context.trustedUsed.add(trusted);
  return trusted !== undefined;
}

/** Taints the hidden columns of a row, under the condition that the row is the taint source. */
export function withTaint(context: EncodingContext, store: Relation, row: SymbolicRow, when: Term = TRUE): SymbolicRow {
  const { taintSource, terms } = context;
  if (taintSource?.table !== store) return row;
  const isTarget = terms.and(terms.eq(row.id, taintSource.id), when);
  const values = lazyTuple(row.width, (index) => {
    const isKnown = taintSource.isKnown?.(index, row.get(index)) ?? FALSE;
    const isHidden = terms.and(taintSource.hidden(columnOf(store, index).name), terms.not(isKnown));
    return tainted(context, row.get(index), terms.and(isTarget, isHidden));
  });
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
export function readRelation(relation: Relation, only: boolean, scope: Scope): SymbolicSet<Tuple> {
  const { context } = scope;
  const { terms, catalog } = context;
  context.touched.add(relation.oid);
  // Without the privilege the statement fails, so any result is sound.
  if (!scope.seesAll && !hasPrivilege(catalog, scope.role, relation, "select")) return () => FALSE;
  if (relation.kind === "view") {
    // A function in a view may read that view again, and the recursion may still terminate.
    if (scope.expanding.filter((oid) => oid === relation.oid).length >= MAX_VIEW_ENTRIES) {
      const summary = { ...NO_EFFECTS, reads: new Set([relation.oid]) };
      const gap = {
        what: `the view ${relation.name}, which leads back to itself`,
        location: relation.location,
        summary,
        inputs: [],
      };
      return gapRows(
        gap,
        relation.columns.map(({ type }) => type),
        scope,
      );
    }
    return queryRows(must(codeOf(context, relation).view), insideView(relation, scope));
  }
  if (relation.kind === "materialized" && context.taintSource && !scope.seesAll && !scope.inPolicy) {
    // For taint tracking, a materialized view is taken as just refreshed. Otherwise it is a table of any rows.
    return refreshedRows(relation, scope);
  }

  const isPrivileged = isOthersCall(scope) || isElevated(relation, scope);
  const isFollowed = !scope.seesAll && (isPrivileged || mayHaveGainedAccess(relation, scope)) && !isTrusted(scope);
  const counts = isFollowed && !isPrivileged ? accessIsDropped(context) : TRUE;
  const rows: SymbolicSet<Tuple> = (test, via) =>
    terms.or(
      ...storesOf(context, relation, only).map((store) => {
        context.touched.add(store.oid);
        return rowsIn(
          context,
          scope.snapshot,
          store,
        )((stored) => {
          const row = projectRow(stored, store, relation);
          const isVisible = terms.and(
            withinBound(relation, row, scope),
            passesPolicies(relation, "select", "using", row, scope),
          );
          if (isVisible === FALSE) return FALSE;
          return terms.and(
            test(isFollowed ? projectRow(withTaint(context, store, stored, counts), store, relation) : row),
            isVisible,
          );
        }, via);
      }),
    );
  return context.ruledViews.has(relation.oid) ? ruledRows(relation, rows, scope) : rows;
}
