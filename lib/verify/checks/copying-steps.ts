/** Lists the steps that may copy a table's rows: callers' writes and calls, and the server's writes and jobs. */

import type { Command } from "../../core/types";
import { directEffectsOf, isUnbounded } from "../../program/ir/effect-summary";
import { appRoutines, referrersOf, relationOf, tableName } from "../../schema/catalog/lookup";
import { hasPrivilege, policiesFor, rlsApplies } from "../../schema/catalog/privileges";
import type { Relation, Routine } from "../../schema/catalog/types";
import { columnOf } from "../encode/rows";
import type { EntryPoint } from "../routes/entry-points";
import { isCallable, trustableOf } from "../routes/entry-points";
import { inputParameters } from "../routes/step";
import type { CellVerifier } from "./cell-verifier";
import { memoized } from "./memo";
import type { Analysis } from "./types";

/** The steps that may copy a cell's rows. The server's writes fire triggers too, so it makes those that no caller can. */
export function copyingSteps({ analysis, cell: { table, intent } }: CellVerifier): EntryPoint[] {
  const { routes } = analysis;
  const steps = routes.copying(table);
  const isDeclared = intent.rules.select.source === "declared";
  if (table.origin !== "app" && !(isDeclared && table.schema === "storage")) return steps;
  // The server also makes the changes that callers mustn't, such as marking an order paid.
  const cascades = isDeclared && cascadingTables(analysis, table).size > 0;
  const own = cascades || routes.passesOnRows(table) ? serverWrites(analysis, table, isDeclared) : [];
  const others = (isDeclared ? serverWritesWithCode(analysis) : []).filter(
    ({ relation, effects }) => relation !== table && (effects.reads.has(table.oid) || effects.writes.has(table.oid)),
  );
  const rekeying = cascades ? routes.writing(new Set([table.oid])) : [];
  const updates = rekeying.filter(({ effects }) => !isUnbounded(effects) && effects.writes.get(table.oid)?.update.size);
  const jobs = (isDeclared ? serverJobs(analysis) : []).filter(({ effects }) => effects.reads.has(table.oid));
  return [...new Set([...steps, ...own, ...others, ...updates, ...jobs])];
}

/**
 * The routines that a scheduler or the server's code may run by themselves. They write. Either `pg_cron` is told to
 * run them, or they need no argument and test for the service role, need rights that no caller has, or are reached by
 * no caller's step.
 */
function serverJobs(analysis: Analysis): EntryPoint[] {
  const { catalog, effects, platform, program } = analysis.schema;
  return memoized(analysis, "server jobs", () => {
    const { entries } = analysis.routes;
    const served = new Set(entries.map((entry) => trustableOf(entry)?.oid));
    const called = new Set(
      entries.flatMap((entry) => [...entry.effects.calls].filter((oid) => oid !== trustableOf(entry)?.oid)),
    );
    const needsServer = ({ oid, securityDefiner }: Routine): boolean => {
      const body = securityDefiner ? null : program.bodies.get(oid);
      return [...(body ? directEffectsOf(catalog, body.statements).writes : [])].some(
        ([written, { insert, update }]) => {
          const isClosed = (command: Command): boolean =>
            !isOpenToCallers(analysis, relationOf(catalog, written), command);
          return (insert && isClosed("insert")) || (update.size > 0 && isClosed("update"));
        },
      );
    };
    return appRoutines(catalog).flatMap((routine): EntryPoint[] => {
      const { oid, owner, defaultCount, source } = routine;
      if (!isCallable(routine)) return [];
      const isScheduled = catalog.scheduledRoutines?.includes(oid);
      if (!isScheduled && inputParameters(routine).length > defaultCount) return [];
      const isForService = platform === "supabase" && (source?.text ?? "").includes("'service_role'");
      const isLeftToServer = !called.has(oid) && (!served.has(oid) || needsServer(routine));
      const job = isScheduled || isForService || isLeftToServer ? effects.ofCall(oid) : null;
      if (!job || job.writes.size === 0 || isUnbounded(job)) return [];
      return [{ kind: "call", routine, roles: [isForService ? "service_role" : owner], effects: job }];
    });
  });
}

/** The tables to which ON UPDATE CASCADE copies a key that is more than an id. */
export function cascadingTables({ schema: { catalog } }: Analysis, table: Relation): Set<Relation> {
  const childrenOf = (parent: Relation): Relation[] =>
    referrersOf(catalog, parent)
      .filter(({ key }) => key.onUpdate === "cascade" && key.targetColumns.some((index) => !namesId(parent, index)))
      .map(({ child }) => child);
  const found = new Set(childrenOf(table));
  for (const parent of found) for (const child of childrenOf(parent)) found.add(child);
  return found;
}

export function namesId(table: Relation, index: number): boolean {
  return /(^|_)(id|uuid)$|Id$/.test(columnOf(table, index).name);
}

type Statement = Extract<EntryPoint, { kind: "statement" }>;

function isOpenToCallers({ schema: { catalog }, intent }: Analysis, table: Relation, command: Command): boolean {
  return intent.callers.roles.some(
    (role) =>
      hasPrivilege(catalog, role, table, command) &&
      (!rlsApplies(catalog, role, table) ||
        policiesFor(catalog, role, table, command).some(
          ({ policy }) =>
            policy.permissive && !/^false$|'service_role'/.test((policy.withCheck ?? policy.using)?.sql ?? "false"),
        )),
  );
}

/** The server's writes to a table by the commands that no caller has, and with `isAll` by the others too. */
export function serverWrites(analysis: Analysis, table: Relation, isAll: boolean): Statement[] {
  const { schema } = analysis;
  const server = schema.platform === "supabase" && table.schema !== "auth" ? "service_role" : table.owner;
  return (["insert", "update", "delete"] as const).flatMap((command): Statement[] => {
    const mayDoMore = isAll || !isOpenToCallers(analysis, table, command);
    if (!mayDoMore || !hasPrivilege(schema.catalog, server, table, command)) return [];
    const effects = schema.effects.ofWrite(table.oid, command);
    return isUnbounded(effects) ? [] : [{ kind: "statement", relation: table, command, roles: [server], effects }];
  });
}

/**
 * The server's writes, on any table, that fire a trigger or a rule. Sign-ups and account changes count as callers'
 * steps instead.
 */
function serverWritesWithCode(analysis: Analysis): Statement[] {
  return memoized(analysis, "server writes with code", () =>
    [...analysis.schema.catalog.relations.values()]
      .filter((table) => !table.view && table.triggers.length + table.rules.length > 0)
      .filter((table) => analysis.routes.passesOnRows(table))
      .flatMap((table) => serverWrites(analysis, table, true))
      .filter(
        ({ relation, command }) =>
          (tableName(relation) !== "auth.users" || command === "delete") &&
          (relation.rules.length > 0 ||
            relation.triggers.some(({ commands }) => commands.some((one) => one === command))),
      ),
  );
}
