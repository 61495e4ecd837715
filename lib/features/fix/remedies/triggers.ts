/**
 * The invoker trigger functions that write to a table, as for an audit log. They fail once callers can't write to it.
 */

import { listed } from "../../../core/words";
import { callOf } from "../../../schema/catalog/display-names";
import { signatureOf } from "../../../schema/catalog/keys";
import type { Relation, Routine } from "../../../schema/catalog/types";
import type { Analysis, Cell } from "../../../verify/checks/types";
import { combinePatches, type Remedy } from "../remedy";
import { statementOn } from "./grants";

export function invokerTriggersWriting(
  { schema: { catalog, program, effects } }: Analysis,
  table: Relation,
): Routine[] {
  const routines = [...catalog.relations.values()].flatMap(({ oid, triggers }) =>
    triggers.flatMap((trigger, index) => {
      const body = program.relations.get(oid)?.triggers[index]?.body;
      return body && effects.of(body.statements).writes.has(table.oid)
        ? (catalog.routines.get(trigger.routine) ?? [])
        : [];
    }),
  );
  return [...new Set(routines)].filter(({ origin, securityDefiner }) => origin === "app" && !securityDefiner);
}

/**
 * Also makes those trigger functions SECURITY DEFINER. A declared rule applies to triggers too, so under one only
 * trusted functions are changed.
 */
export function* withDefinerTriggers(analysis: Analysis, { table, intent }: Cell, remedy: Remedy): Generator<Remedy> {
  const { catalog, trusted } = analysis.schema;
  const routines = invokerTriggersWriting(analysis, table).filter(
    ({ oid }) => intent.rules.insert.source === "inferred" || trusted.has(oid),
  );
  if (routines.length === 0) return;
  const edits = routines.map((routine) => {
    const path = routine.settings.search_path === undefined ? " set search_path = public, extensions, pg_temp" : "";
    return statementOn(analysis, routine, `alter function ${signatureOf(catalog, routine)} security definer${path};`);
  });
  yield {
    title: `${remedy.title}, and let ${listed(routines.map(callOf), 3)} write to it as the owner`,
    answersLoss: true,
    ...combinePatches(remedy, { edits }),
  };
}
