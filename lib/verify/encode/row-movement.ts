import { descendants } from "../../schema/catalog/lookup";
import { FALSE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { Execution, RowEffect } from "./execution";
import { opaqueConstructOf } from "./gaps";
import { withinBound } from "./read";
import { projectRow } from "./rows";
import type { TableWrite } from "./table-write";
import { triggersOn } from "./triggers";

/**
 * An update that moves a row to another partition fires the delete and insert triggers, which are treated as opaque,
 * and no AFTER UPDATE trigger. Returns the condition under which the row moves.
 */
export function accountForMove(
  run: Execution,
  { store, point }: TableWrite,
  { guard, old, new: row }: RowEffect,
): Term {
  const { context } = run;
  const { terms, catalog, schema } = context;
  if (store.kind !== "partitioned" || !old || !row) return FALSE;
  const leaves = descendants(catalog, store).filter(({ kind }) => kind !== "partitioned");
  const moves = terms.or(
    ...leaves.map((leaf) =>
      terms.and(
        withinBound(leaf, projectRow(old, store, leaf), point.scope),
        terms.not(withinBound(leaf, projectRow(row, store, leaf), point.scope)),
      ),
    ),
  );
  const fired = leaves.flatMap((leaf) =>
    (["insert", "delete"] as const).flatMap((command) =>
      (["before", "after"] as const).flatMap((timing) => triggersOn(context, leaf, command, timing, true)),
    ),
  );
  if (fired.length === 0) return moves;

  const effects = schema.effects.of(fired.flatMap(({ body }) => body.statements));
  const writes = new Map(effects.writes);
  if (fired.some(({ trigger }) => trigger.timing === "before" && trigger.commands.includes("insert"))) {
    const none = { insert: false, delete: false, truncate: false };
    writes.set(store.oid, { ...none, ...writes.get(store.oid), update: new Set(store.columns.keys()) });
  }
  const scope = { ...point.scope, triggerDepth: point.scope.triggerDepth + 1 };
  const opaque = opaqueConstructOf(
    { what: "the triggers on a row that moves to another partition", location: store.location },
    scope,
  );
  run.addOpaqueCall({ guard: terms.and(guard, moves), effects: { ...effects, writes }, opaque, scope });
  return moves;
}
