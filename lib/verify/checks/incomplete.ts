/** The schema that was loaded may not be the real one: a statement failed, or callers can run DDL. */

import type { Command } from "../../core/types";
import { alteredTables, footprintEffects } from "../../program/ir/ddl-effects";
import { ANYTHING, isUnbounded, SummaryBuilder } from "../../program/ir/effect-summary";
import type { EffectSummary } from "../../program/ir/types";
import { routineOf } from "../../schema/catalog/lookup";
import type { Oid, Relation } from "../../schema/catalog/types";
import type { FailedStatement } from "../../schema/database/failures/types";
import type { AnalyzedSchema, OpaqueConstruct } from "../encode/context";
import type { OpaqueCall } from "../encode/execution";
import type { EntryPoint } from "../routes/entry-points";
import { trustableOf } from "../routes/entry-points";
import type { CellVerifier } from "./cell-verifier";
import { memoized } from "./memo";
import { reachableOpaqueCall } from "./opaque-calls";
import type { Analysis } from "./types";

/** A statement that failed to load, or DDL that a caller's step can run. */
export type SchemaGap =
  | { readonly kind: "failure"; readonly failure: FailedStatement }
  | { readonly kind: "ddl"; readonly entry: EntryPoint; readonly opaque: OpaqueConstruct };

interface BoundedGap {
  readonly gap: SchemaGap;
  /**
   * What it might have led to, through the views, functions, triggers and cascades that exist. `reads` matter to those
   * tables' selects, `writes` to their writes and to every rule that reads them, and `alters` to every proof that rests
   * on them.
   */
  readonly effects: EffectSummary;
  /** The commands whose access it could have changed, if not all. */
  readonly commands?: readonly Command[] | undefined;
  /** Set if a proof on the alternative schema can lift this gap. These commands of its own table stay blocked. */
  readonly unsettled?: readonly Command[] | undefined;
}

const WRITES = ["insert", "update", "delete"] as const;

/** Finds the gaps in the schema that block a cell's proof. */
export class Gaps {
  private readonly gaps: readonly BoundedGap[];

  /** `provesTwice` leaves out what a second proof, in the alternative schema, settles. */
  constructor(analysis: Analysis, failures: readonly FailedStatement[], provesTwice = false) {
    const failed = failures.flatMap((failure): BoundedGap[] => {
      const { affects, kind } = failure;
      const isSettled = provesTwice && failure.alternatives !== undefined;
      if (affects === "nothing" || (isSettled && !failure.opens)) return [];
      const direct = footprintEffects(analysis.schema.catalog, affects);
      // A policy opens no route. The proofs that follow an existing one already rest on its table.
      const effects = consequencesOf(analysis.schema, direct, kind !== "policy" && kind !== "omission" && !isSettled);
      const commands = affects === "everything" ? undefined : affects.commands;
      return [
        { gap: { kind: "failure", failure }, effects, commands, unsettled: isSettled ? failure.opens : undefined },
      ];
    });
    this.gaps = [...failed, ...memoized(analysis, "callable ddl", () => ddlGaps(analysis))];
  }

  inTheWayOf({ cell, touched }: CellVerifier): SchemaGap[] {
    const own = cell.table.oid;
    const restsOn = (oids: Iterable<Oid>): boolean => [...oids].some((oid) => oid !== own && touched.has(oid));
    const ruleReadsTables = /\bselect\b|[\w"]\s*\(/i.test(
      cell.intent.rules[cell.command].sql.replaceAll("auth.uid()", ""),
    );
    const isInTheWay = ({ effects, commands, unsettled }: BoundedGap): boolean => {
      if (isUnbounded(effects)) return true;
      const { reads, writes, alters } = effects;
      if (unsettled) return alters.has(own) && unsettled.includes(cell.command);
      if (restsOn(alters) || (ruleReadsTables && (writes.has(own) || restsOn(writes.keys())))) return true;
      if (!alters.has(own)) return (cell.command === "select" ? reads : writes).has(own);
      // A policy for one command leaves the table's other commands alone, unless code can lead from one to another.
      return !isForOthers(commands, cell.command) || touched.size > 1 || cell.table.triggers.length > 0;
    };
    return this.gaps.filter(isInTheWay).map(({ gap }) => gap);
  }
}

function isForOthers(commands: readonly Command[] | undefined, command: Command): boolean {
  return commands !== undefined && !commands.includes(command) && !commands.includes("select");
}

/** The DDL that callers can reach. Its effect outlasts their step, so whoever is allowed to run it, it is a gap. */
function ddlGaps(analysis: Analysis): BoundedGap[] {
  const { routes, schema } = analysis;
  return routes.entries.flatMap((entry) => {
    if (entry.effects.alters.size === 0 || schema.trusted.has(trustableOf(entry)?.oid ?? -1)) return [];
    const { alters } = entry.effects;
    const altered = [...alters].flatMap((oid) => schema.catalog.relations.get(oid) ?? []);
    const mayAlter = (code: OpaqueCall): boolean =>
      [...alters].some((oid) => alteredTables(schema.catalog, oid).some((table) => isAllowedDdl(code, oid, table)));
    const opaque = reachableOpaqueCall(analysis, entry, altered, mayAlter);
    if (!opaque) return [];
    const direct = new SummaryBuilder();
    for (const table of altered) direct.writeAll(table).reads.add(table.oid);
    for (const oid of alters) direct.alters.add(oid);
    return [{ gap: { kind: "ddl", entry, opaque }, effects: consequencesOf(schema, direct, true) } as const];
  });
}

/** Only a table's owner may run DDL on it. Others may pass on a grant, which the summary marks as a TRUNCATE. */
function isAllowedDdl({ effects, scope }: OpaqueCall, altered: Oid, table: Relation): boolean {
  if (!effects.alters.has(altered)) return false;
  const { catalog, schema } = scope.context;
  const role = catalog.roles.get(scope.user);
  const alters = (code: EffectSummary): boolean => code.alters.has(altered) || isUnbounded(code);
  const isDefiner = (oid: Oid): boolean => routineOf(catalog, oid).securityDefiner;
  const hasDefinerThatAlters =
    [...effects.calls].some((oid) => isDefiner(oid) && alters(schema.effects.ofRoutine(oid))) ||
    [...effects.writes.keys()].some((oid) => WRITES.some((command) => alters(schema.effects.ofWrite(oid, command))));
  const isOwner = !role || role.superuser || role.inherits.has(table.owner);
  return (
    isOwner ||
    scope.user !== scope.context.caller ||
    effects.setsSession ||
    effects.writes.get(table.oid)?.truncate === true ||
    hasDefinerThatAlters
  );
}

function consequencesOf(schema: AnalyzedSchema, direct: EffectSummary, opensWrites: boolean): EffectSummary {
  const { catalog, program, effects } = schema;
  if (isUnbounded(direct)) return direct;
  const found = new SummaryBuilder();
  for (const oid of direct.calls) {
    // The footprint has followed the text of the others, such as the function of a trigger that was never made.
    if (program.bodies.has(oid)) found.add(effects.ofRoutine(oid));
    else if (!routineOf(catalog, oid).source) return ANYTHING;
  }
  for (const oid of opensWrites ? direct.writes.keys() : [])
    for (const command of WRITES) found.add(effects.ofWrite(oid, command));
  const family = (oids: Iterable<Oid>): Oid[] => [...oids].flatMap((oid) => familyOf(schema, oid));
  for (const oid of family(direct.reads)) found.reads.add(oid);
  for (const oid of family(direct.writes.keys())) found.write(oid, { insert: true, delete: true });
  for (const oid of family(direct.alters)) found.alters.add(oid);
  return found;
}

/** The relation with all that share rows with it by partitioning or inheritance. */
function familyOf({ catalog }: AnalyzedSchema, oid: Oid): Oid[] {
  const found = new Set([oid]);
  for (const member of found) {
    const relation = catalog.relations.get(member);
    for (const relative of relation ? [...relation.parents, ...relation.children] : []) found.add(relative);
  }
  return [...found];
}
