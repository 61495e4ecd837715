import { descendants } from "../../schema/catalog/lookup";
import { FALSE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { doubtOf } from "./gaps";
import { withinBound } from "./read";
import { project } from "./rows";
import type { Effect, Run } from "./run";
import { triggersOn } from "./triggers";
import type { TableWrite } from "./write";

/**
 * An update that moves a row to another partition is a delete and an insert to the triggers, and no AFTER UPDATE
 * trigger fires. Gives the condition under which the row moves. The triggers that do fire count as unread.
 */
export function accountForMove(run: Run, { store, place }: TableWrite, { guard, old, new: row }: Effect): Term {
  const { world } = run;
  const { terms, catalog, schema } = world;
  if (store.kind !== "partitioned" || !old || !row) return FALSE;
  const leaves = descendants(catalog, store).filter(({ kind }) => kind !== "partitioned");
  const moves = terms.or(
    ...leaves.map((leaf) =>
      terms.and(
        withinBound(leaf, project(old, store, leaf), place.scope),
        terms.not(withinBound(leaf, project(row, store, leaf), place.scope)),
      ),
    ),
  );
  const fired = leaves.flatMap((leaf) =>
    (["insert", "delete"] as const).flatMap((command) =>
      (["before", "after"] as const).flatMap((timing) => triggersOn(world, leaf, command, timing, true)),
    ),
  );
  if (fired.length === 0) return moves;

  const reach = schema.reach.of(fired.flatMap(({ body }) => body.statements));
  const writes = new Map(reach.writes);
  if (fired.some(({ trigger }) => trigger.timing === "before" && trigger.commands.includes("insert"))) {
    const none = { insert: false, delete: false, truncate: false };
    writes.set(store.oid, { ...none, ...writes.get(store.oid), update: new Set(store.columns.keys()) });
  }
  const scope = { ...place.scope, triggerDepth: place.scope.triggerDepth + 1 };
  const doubt = doubtOf(
    { what: "the triggers on a row that moves to another partition", location: store.location },
    scope,
  );
  run.addUnread({ guard: terms.and(guard, moves), reach: { ...reach, writes }, doubt, scope });
  return moves;
}
