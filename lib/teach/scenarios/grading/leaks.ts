import { COMMANDS } from "../../../core/types";
import { must } from "../../../core/unreachable";
import { attackOf } from "../../../diagnose/findings/attack";
import { describeAttack } from "../../../diagnose/findings/attack-finding";
import { bypassingReads } from "../../../diagnose/notices/bypassing";
import { callableSetters } from "../../../diagnose/notices/setters";
import type { Verdicts } from "../../../diagnose/verdicts";
import { tableName } from "../../../schema/catalog/lookup";
import { canUseSchema, hasPrivilege, rlsApplies } from "../../../schema/catalog/privileges";
import type { Relation } from "../../../schema/catalog/types";
import type { Analysis } from "../../../verify/checks/types";
import type { Objection } from "../checks";

/** A BROKEN cell may hide an undecided route, but it fails the answer anyway, as a lock-out. */
export function leaksIn(analysis: Analysis, { verifiers, results }: Verdicts): Objection[] {
  return results.flatMap(({ table, command, verdict, detail }, index): Objection[] => {
    const { cell, attacks, enabled } = must(verifiers[index]);
    const attack = [...attacks, ...enabled].find(({ harm }) => harm.isProblem) ?? attacks[0];
    if (!attack) return verdict === "UNKNOWN" ? [{ note: `${table} ${command}: ${detail}`, unknown: true }] : [];
    const { title, reproduction } = describeAttack(analysis, attackOf(analysis, attack), cell);
    return [{ note: `${table} ${command}: ${title}`, exploit: reproduction, unknown: !attack.harm.isProblem }];
  });
}

/**
 * Leaks that no cell covers: platform tables without policies, and functions that let callers change their identity.
 */
export function unjudgedLeaks(analysis: Analysis): Objection[] {
  const { schema, intent } = analysis;
  const { catalog } = schema;
  const unjudged = [...catalog.relations.values()].filter(
    ({ oid, origin }) => origin === "platform" && !intent.tables.has(oid),
  );
  const isOpenTo = (role: string, table: Relation): boolean =>
    canUseSchema(catalog, role, table.schema) &&
    !rlsApplies(catalog, role, table) &&
    COMMANDS.some((command) => hasPrivilege(catalog, role, table, command));
  const open = unjudged.filter((table) => intent.callers.roles.some((role) => isOpenTo(role, table)));
  const readers = bypassingReads(analysis);
  const read = unjudged.filter((table) => readers.some(({ entry }) => entry.effects.reads.has(table.oid)));
  return [
    ...open.map((table) => ({ note: `${tableName(table)} is granted to callers, and no policy binds them.` })),
    ...read.map((table) => ({
      note: `A view or function reads ${tableName(table)} with its owner's rights.`,
      unknown: true,
    })),
    ...callableSetters(analysis).map(({ title }) => ({
      note: title,
      unknown: true,
    })),
  ];
}
