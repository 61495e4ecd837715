/** Follows policies into their subqueries, as Postgres does before it runs anything. */

import { callOf, nameOf } from "../../schema/catalog/display-names";
import { policiesFor } from "../../schema/catalog/privileges";
import type { Catalog, Clause, Policy, Relation, Routine } from "../../schema/catalog/types";
import { accessesIn, hasSubquery, type RelationAccess, routinesIn, treeOf, withViewsOpened } from "./accesses";
import { guardedTablesBehind } from "./behind";
import { clausesInForce, clausesPlanned, gatesOf } from "./gates";
import type { CycleLink, Trace } from "./types";

export interface PolicyExpansion {
  /** What the policies themselves read and call, all of which takes privileges. */
  readonly reads: readonly { readonly policy: Policy; readonly access: RelationAccess }[];
  readonly calls: readonly { readonly policy: Policy; readonly routine: Routine }[];
  readonly cycle: Trace["cycle"];
}

interface Link {
  readonly table: Relation;
  readonly policy: Policy;
  readonly reads: string;
}

export function expandPolicies(catalog: Catalog, accesses: readonly RelationAccess[], caller: string): PolicyExpansion {
  const reads: PolicyExpansion["reads"][number][] = [];
  const calls: PolicyExpansion["calls"][number][] = [];
  const done = new Set<string>();

  function expand(access: RelationAccess, path: readonly Link[]): Link[] | null {
    const { relation, actor } = access;
    const gates = gatesOf(catalog, access);
    const clauses = clausesInForce(gates);
    const again = path.findIndex(({ table }) => table === relation);
    // Postgres reports recursion on a second visit if the policy has any subquery, even `(select auth.uid())`.
    if (again >= 0 && clauses.some(({ clause }) => hasSubquery(treeOf(clause)))) return path.slice(again);
    const key = [path[0]?.table.oid, relation.oid, actor, access.form, [...access.needs.keys()]].join();
    if (path.length > 0 && done.has(key)) return null;
    for (const { policy, clause } of clausesPlanned(gates))
      calls.push(...routinesIn(catalog, treeOf(clause)).map((routine) => ({ policy, routine })));
    for (const { policy, clause } of clauses) {
      for (const named of accessesIn(catalog, treeOf(clause), actor)) {
        for (const inner of withViewsOpened(catalog, named, caller)) {
          reads.push({ policy, access: inner });
          const cycle = expand(inner, [...path, { table: relation, policy, reads: nameOf(inner.relation) }]);
          if (cycle) return cycle;
        }
      }
    }
    if (path.length > 0) done.add(key);
    return null;
  }

  for (const access of accesses) {
    const links = expand(access, []);
    if (links) return { reads, calls, cycle: { links: links.map(linkOf), isDetected: true } };
  }
  const links = accesses.map((access) => loopThroughFunctions(catalog, access)).find((found) => found !== null);
  return { reads, calls, cycle: links ? { links: links.map(linkOf), isDetected: false } : null };
}

/**
 * Finds a policy cycle through functions. Postgres doesn't detect one: it overflows the stack, and only on some rows.
 */
function loopThroughFunctions(catalog: Catalog, access: RelationAccess): Link[] | null {
  const done = new Set<Relation>();
  type Clauses = readonly { readonly policy: Policy; readonly clause: Clause | null }[];

  function follow(table: Relation, actor: string, clauses: Clauses, path: readonly Link[]): Link[] | null {
    for (const { policy, clause } of clauses) {
      for (const next of guardedTablesBehind(catalog, clause?.sql ?? "", actor)) {
        const reads = `${nameOf(next.table)}${next.routine ? ` through ${callOf(next.routine)}` : ""}`;
        const longer = [...path, { table, policy, reads }];
        // The first link may be a write policy, which a read never reaches again.
        const again = longer.findIndex((link, index) => index > 0 && link.table === next.table);
        if (again >= 0) return longer.slice(again);
        if (done.has(next.table)) continue;
        done.add(next.table);
        const readers = policiesFor(catalog, next.actor, next.table, "select");
        const inner = readers.map((reader) => ({ policy: reader.policy, clause: reader.policy.using }));
        const loop = follow(next.table, next.actor, inner, longer);
        if (loop) return loop;
      }
    }
    return null;
  }
  return follow(access.relation, access.actor, clausesInForce(gatesOf(catalog, access)), []);
}

function linkOf({ table, policy, reads }: Link): CycleLink {
  return { table: nameOf(table), policy: policy.name, reads, location: policy.location };
}
