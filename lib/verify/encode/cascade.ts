import { must } from "../../core/unreachable";
import type { Mentions } from "../../program/ir/types";
import { relationOf, rootOf } from "../../schema/catalog/lookup";
import type { Catalog, ForeignKey, Relation } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { references } from "./constraints";
import { doubtOf } from "./gaps";
import type { Assigned, WriteRequest } from "./request";
import { columnOf, project } from "./rows";
import type { Effect, Run } from "./run";
import { rowsIn, scrambled, writesOf } from "./state";
import { nullOf, same } from "./value";
import { hasUnfollowedRows, performWrite, type TableWrite } from "./write";

interface Referrer {
  readonly child: Relation;
  readonly key: ForeignKey;
}

const referrersByCatalog = new WeakMap<Catalog, Map<Relation, Referrer[]>>();

function referrersOf(catalog: Catalog, store: Relation): readonly Referrer[] {
  let byTarget = referrersByCatalog.get(catalog);
  if (!byTarget) {
    byTarget = new Map();
    for (const child of catalog.relations.values()) {
      const root = rootOf(catalog, child);
      for (const key of child.foreignKeys) {
        const isInherited = root !== child && root.foreignKeys.some((other) => other.name === key.name);
        const target = rootOf(catalog, relationOf(catalog, key.target));
        if (key.enforced && !isInherited) byTarget.set(target, [...(byTarget.get(target) ?? []), { child, key }]);
      }
    }
    referrersByCatalog.set(catalog, byTarget);
  }
  return byTarget.get(store) ?? [];
}

/** CASCADE, SET NULL and SET DEFAULT, which ignore the child's policies. Gives the condition under which they raise. */
export function runReferentialActions(run: Run, write: TableWrite, effect: Effect, succeeds: Term): Term {
  const { store, place } = write;
  const { world } = run;
  const { terms, catalog, schema } = world;
  const { old, new: row } = effect;
  if (!old) return FALSE;
  let raises = FALSE;
  for (const { child, key } of referrersOf(catalog, store)) {
    const target = relationOf(catalog, key.target);
    const [before, after] = [project(old, store, target), row && project(row, store, target)];
    const losesKey = after
      ? terms.not(terms.and(...key.targetColumns.map((column) => same(world, before.get(column), after.get(column)))))
      : TRUE;
    const guard = terms.and(effect.guard, losesKey);
    const action = row ? key.onUpdate : key.onDelete;
    if (guard === FALSE) continue;
    if (action === "none") {
      // Postgres refuses this while a child is left. A proof does without that, but a replay must mind it.
      const { state } = run;
      const childRoot = rootOf(catalog, child);
      const hasChild = (): Term =>
        rowsIn(
          world,
          state,
          childRoot,
        )((other) => references(world, key, project(other, childRoot, child), before), world.exists);
      world.wish("replayable", () => terms.implies(guard, terms.not(hasChild())));
      continue;
    }

    const command = action === "cascade" && !row ? "delete" : "update";
    const reach = schema.reach.ofWrite(child.oid, command);
    const scope = {
      ...place.scope,
      role: child.owner,
      user: child.owner,
      snapshot: run.state,
      current: run.state,
      expanding: [...place.scope.expanding, child.oid],
    };
    const laps = place.scope.expanding.filter((oid) => oid === child.oid).length;
    const doubt = doubtOf(
      { what: `the foreign key ${key.name}, which cascades in a loop`, location: child.location },
      scope,
    );
    const changes = cascadeWrites(reach, child, key, command, row === null);
    if (laps > 1 || ![...world.watched].some((table) => writesOf(reach, table))) {
      // What follows matters to this question only as far as it changes the state.
      run.state = scrambled(world, run.state, terms.and(succeeds, world.unlikely("cascades", doubt)), changes);
      continue;
    }
    const columns =
      command === "delete" ? [] : row ? key.columns : key.deleteSets.length > 0 ? key.deleteSets : key.columns;
    const assigned = columns.map((column): [number, Assigned] => {
      const value = (): ReturnType<Assigned["value"]> =>
        action === "cascade"
          ? must(after).get(must(key.targetColumns[key.columns.indexOf(column)]))
          : action === "set-null"
            ? nullOf(world, columnOf(child, column).type)
            : null;
      return [column, { named: TRUE, value }];
    });
    const proposal = { columns: new Map(assigned), sources: new Map(), origin: null };
    const request: WriteRequest = {
      relation: child,
      command,
      only: child.kind !== "partitioned",
      readsTarget: false,
      // The second lap of a loop stands for all later ones, so it may reach any row.
      proposals: (other) => (test) =>
        terms.and(
          laps > 0 ? world.unlikely("later lap", doubt) : references(world, key, must(other), before),
          test(proposal),
        ),
      isSingleRow: false,
      onConflict: null,
      follows: effect,
    };
    raises = terms.or(raises, terms.and(losesKey, performWrite(run, request, { ...place, scope, guard }).raises));
    run.state = scrambled(world, run.state, terms.and(succeeds, hasUnfollowedRows(write)), changes);
  }
  return raises;
}

/** An action changes only the key's columns of the child, where a write in general might change any. */
function cascadeWrites(
  reach: Mentions,
  child: Relation,
  key: ForeignKey,
  command: "update" | "delete",
  isOnDelete: boolean,
): Mentions {
  const own = reach.writes.get(child.oid);
  if (command === "delete" || !own || child.triggers.length > 0 || !isOnDelete) return reach;
  const generated = [...child.columns.keys()].filter((index) => columnOf(child, index).generated);
  return {
    ...reach,
    writes: new Map(reach.writes).set(child.oid, { ...own, update: new Set([...key.columns, ...generated]) }),
  };
}
