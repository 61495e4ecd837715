/** The second half of a fix's proof: no one lost access that the old schema and the intent both allowed. */

import { code, listed } from "../../../core/words";
import { describeComparisonCause } from "../../../diagnose/changes/unknown";
import { describeEntry } from "../../../diagnose/findings/paths";
import type { Condition } from "../../../program/intent/types";
import { compileCondition } from "../../../program/ir/condition";
import { type Expr, ROW } from "../../../program/ir/types";
import { columnsUsed, flattened } from "../../../program/ir/walk";
import { callOf, nameOf } from "../../../schema/catalog/display-names";
import { tableName } from "../../../schema/catalog/lookup";
import type { Oid, Relation } from "../../../schema/catalog/types";
import type { Analysis, Cell } from "../../../verify/checks/types";
import type { ExampleRefusal } from "../../../verify/compare/decision";
import type { TableAccess } from "../../../verify/compare/dependencies";
import { accessNotKept } from "../../../verify/compare/kept";
import type { EntryPoint } from "../../../verify/routes/entry-points";
import { adminTestOf } from "../remedies/admins";
import { invokerTriggersWriting } from "../remedies/triggers";
import type { Concession } from "../remedy";
import { onRow } from "../sql/row-references";
import { withCopiedClaims } from "./copied-claims";
import { cellKey } from "./patch-verifier";

export const UNPROVED = "It is not proved that these still do all that they did:";

export interface Loss {
  readonly cell: Cell;
  readonly entry: EntryPoint;
  readonly why: string;
  /** True if an example was replayed, and false if keeping the access is only unproved. */
  readonly isCertain: boolean;
  /** The tables that Postgres named as it refused the example. With no example, the likeliest to refuse. */
  readonly refusedBy: readonly Relation[];
  /** For a write that is let through: the changes that its triggers may meet. */
  readonly changesMet: readonly TableAccess[];
  /** Whether the route's own code is beyond the solver, so that no other edit of it would fare better. */
  readonly isOutOfReach: boolean;
}

export interface LossOptions {
  /** Whether the migration edits the route's own view, function or table. */
  readonly isEdited: (entry: EntryPoint) => boolean;
  /** Whether to compare the routes whose loss could only be a side effect, and so has no bearing on the search. */
  readonly withSideEffects: boolean;
}

/** Each cell's rule, minus the conceded rows. A concession that doesn't compile is ignored. */
async function concededRules(before: Analysis, concessions: readonly Concession[]): Promise<Map<string, Condition>> {
  const rules = new Map<string, Condition>();
  for (const concession of concessions) {
    if (concession.kind !== "rows") continue;
    const { table, command, keeps } = concession;
    const rule = rules.get(cellKey(concession)) ?? before.intent.tables.get(table.oid)?.rules[command];
    if (!rule) continue;
    const onPair = command === "update";
    const parts = onPair && !rule.onPair ? ["old", "new"].map((row) => onRow(rule.sql, table, row)) : [rule.sql];
    const sql = [...parts, keeps].map((part) => `(${part})`).join(" and ");
    const compiled = await compileCondition(before.db, before.schema.catalog, table, sql, onPair);
    if (compiled.ok) rules.set(cellKey(concession), { sql, onPair, expr: compiled.expr });
  }
  return rules;
}

/** All access that is not proved to be kept, apart from the concessions. */
export async function lossesIn(
  before: Analysis,
  after: Analysis,
  concessions: readonly Concession[],
  { isEdited, withSideEffects }: LossOptions,
): Promise<Loss[]> {
  const isTolerated = (entry: EntryPoint, isCertain: boolean): boolean =>
    isSideEffect({ entry, isCertain }) && !isEdited(entry);
  const rules = await concededRules(before, concessions);
  const admin = adminTestOf(before);
  const answers = await accessNotKept(withCopiedClaims(before, concessions), after, {
    rule: (cell) => rules.get(cellKey(cell)),
    assumedToRun: (table) => [...(admin ? [admin.expr] : []), ...tokenTestsOn(before, table)],
    isConceded: ({ entry, role, cell }) =>
      (!withSideEffects && isTolerated(entry, true)) ||
      concessions.some((given) => given.kind === "route" && given.covers(entry, role, cell)),
    isBestEffort: ({ cell, entry }) => isTolerated(entry, false) || isUnprovedCopy({ cell, entry, isCertain: false }),
  });
  return answers.map(({ cell, entry, role, cause, refusal, changesMet }): Loss => {
    const refusedBy = refusal === null ? writtenByTriggers(before, entry) : tablesNamedIn(before, refusal);
    const triggers = refusedBy.flatMap((table) => (table === cell.table ? [] : invokerTriggersWriting(before, table)));
    const hint =
      triggers.length > 0
        ? ` A trigger writes to ${listed(refusedBy.map(tableName))} for them. If that is meant, list ${listed(triggers.map(nameOf))} under [@trusted] functions in the intent.`
        : "";
    const access = `${role}'s ${cell.command} access to ${tableName(cell.table)} by ${describeEntry(entry)}`;
    const why =
      cause === null
        ? `It takes away some of ${access}, which the intent allows.${hint}`
        : `It could not be proved to keep ${access}: ${describeComparisonCause(cause)}`;
    const isOutOfReach = entry.kind === "call" && (cause?.kind === "budget" || cause?.kind === "opaque");
    return { cell, entry, why, isCertain: cause === null, refusedBy, changesMet, isOutOfReach };
  });
}

/** The tests of the token alone in policies that RLS doesn't yet enforce, on a table and on those that its policies read. */
function tokenTestsOn({ schema: { catalog, program, effects } }: Analysis, table: Relation): Expr[] {
  const testsOf = (oid: Oid): Expr[] =>
    (program.relations.get(oid)?.policies ?? [])
      .flatMap(({ using, withCheck }) => [using, withCheck])
      .flatMap((clause) => flattened(clause, "or").flatMap((disjunct) => flattened(disjunct, "and")));
  const read = testsOf(table.oid).flatMap((test) => [...effects.of(test).reads]);
  return [...new Set([table.oid, ...read])]
    .filter((oid) => catalog.relations.get(oid)?.rlsEnabled === false)
    .flatMap(testsOf)
    .filter((test) => columnsUsed(test, ROW).size === 0 && effects.of(test).reads.size === 0);
}

function writtenByTriggers(analysis: Analysis, entry: EntryPoint): Relation[] {
  if (entry.kind !== "statement" || entry.relation.view) return [];
  return [...entry.effects.writes.keys()]
    .flatMap((oid) => analysis.schema.catalog.relations.get(oid) ?? [])
    .filter((table) => table !== entry.relation && invokerTriggersWriting(analysis, table).length > 0);
}

function tablesNamedIn({ schema }: Analysis, refusal: ExampleRefusal): Relation[] {
  if (refusal.kind !== "error") return [];
  const [, quoted, bare] = /^.* for table (?:"(.*)"|(.*))$/.exec(refusal.message) ?? [];
  return [...schema.catalog.relations.values()].filter(({ name }) => name === (quoted ?? bare));
}

/**
 * A fix can change what a view or function returns without editing it. That is tolerated for invoker code, which loses
 * only rows that its caller has lost, and for code that the solver can't compare, since no other remedy would help.
 */
export function isSideEffect({ entry, isCertain }: Pick<Loss, "entry" | "isCertain">): boolean {
  if (entry.kind === "call") return !isCertain || !entry.routine.securityDefiner;
  const view = entry.kind === "statement" ? entry.relation.view : null;
  return view !== null && (!isCertain || view.securityInvoker);
}

/**
 * A write may show its caller a copy of other rows. Where that can't be compared, the write and the stored copy are
 * still proved, as routes of their own cells.
 */
export function isUnprovedCopy({ cell, entry, isCertain }: Pick<Loss, "cell" | "entry" | "isCertain">): boolean {
  return (
    !isCertain &&
    cell.command === "select" &&
    entry.kind === "statement" &&
    entry.command !== "select" &&
    entry.relation !== cell.table &&
    !entry.relation.view
  );
}

/** What a remedy gives up by its side effects. */
export function sideEffectsInWords(losses: readonly Loss[]): string[] {
  const named = (isCertain: boolean): string =>
    listed(
      losses
        .filter((loss) => loss.isCertain === isCertain)
        .map(({ entry }) =>
          entry.kind === "call"
            ? code(callOf(entry.routine))
            : `${entry.relation.view ? "" : "the triggers of "}${code(nameOf(entry.relation))}`,
        )
        .filter((name, at, all) => all.indexOf(name) === at),
    );
  const [lost, unproved] = [named(true), named(false)];
  return [
    ...(lost
      ? [
          `Acting with their caller's rights, these give or do less where they relied on rows that are now closed: ${lost}.`,
        ]
      : []),
    ...(unproved ? [`${UNPROVED} ${unproved}. Try them before you deploy.`] : []),
  ];
}
