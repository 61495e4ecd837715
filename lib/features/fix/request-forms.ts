/**
 * The requests that supabase-js sends need more than the write itself. `.insert().select()` reads the new row back, and
 * `.update().eq()` and `.delete().eq()` read the row that they look for. A fix that hides rows can break all three.
 */

import { singular } from "../../core/inflection";
import type { Disjuncts } from "../../core/sql/conditions";
import { allOf, anyOf } from "../../core/sql/conditions";
import { qualifiedName, quoteIdent } from "../../core/sql/quote";
import type { Command } from "../../core/types";
import { must } from "../../core/unreachable";
import { capitalised, code } from "../../core/words";
import { nameOf } from "../../schema/catalog/display-names";
import { keyOf } from "../../schema/catalog/keys";
import { relationOf } from "../../schema/catalog/lookup";
import { hasPrivilege, rlsApplies } from "../../schema/catalog/privileges";
import type { Relation } from "../../schema/catalog/types";
import type { Analysis } from "../../verify/checks/types";
import { unlessOutOfTime } from "./budget";
import { throughHelper } from "./definer-helpers";
import type { Conjunction } from "./disjuncts";
import { conjunctSql, disjunctsOfClause, sidesOf } from "./disjuncts";
import { callersOf, mayPass } from "./logic";
import { statementOn } from "./remedies/grants";
import { permissivePolicies } from "./remedies/policies";
import { columnNamesAt } from "./remedies/wording";
import type { Patch, Remedy } from "./remedy";
import { combinePatches } from "./remedy";
import type { Solution } from "./solution";
import { provedIn } from "./solution";
import { createdPolicy, migrationSql, targetsOf } from "./sql/migration";
import { unusedName } from "./sql/names";
import { Counterparts } from "./verify/counterparts";
import { guardOf } from "./verify/gains";
import { cellChanges, fixOutcomeOf } from "./verify/outcome";
import type { PatchVerifier } from "./verify/patch-verifier";

type Write = Exclude<Command, "select">;

/** A write that some roles may still make, but no longer in the form that reads the row. */
interface LostForm {
  readonly table: Relation;
  readonly command: Write;
  readonly roles: readonly string[];
  /** The conditions of the write's policies, where none of them reads a table. */
  readonly admitted: Disjuncts;
}

/** The solution, with what it takes to keep `.insert().select()` working, and with each form that is lost named. */
export async function keepingRequestForms(patchVerifier: PatchVerifier, solution: Solution): Promise<Solution> {
  const { after } = solution;
  const { analysis } = patchVerifier.original;
  const lost = after ? lostForms(analysis, after.analysis) : [];
  const named = amended(analysis, solution, lost, inWords);
  if (!after || !lost.some((form) => readBack(analysis, form))) return named;

  const kept = amended(analysis, solution, lost, (form) => readBack(analysis, form) ?? inWords(form));
  const verify = async (): Promise<Solution | null> => {
    const examined = await patchVerifier.examine(migrationSql(analysis, kept.remedies));
    if (!("cells" in examined) || cellChanges(after, examined).size > 0) return null;
    for (const target of provedIn(solution))
      if ((await fixOutcomeOf(patchVerifier.original, examined, target)).kind !== "fixed") return null;
    const calls = await patchVerifier.checkCalls(
      examined,
      [...solution.resolutions.keys()].map(({ subject }) => subject),
    );
    patchVerifier.budget.enforce();
    return { ...kept, after: examined, calls };
  };
  return (await unlessOutOfTime(verify())) ?? named;
}

/** Adds a patch for each lost form to the remedy that hides the table's rows. */
function amended(
  analysis: Analysis,
  { remedies, resolutions, ...rest }: Solution,
  lost: readonly LostForm[],
  patchFor: (form: LostForm) => Patch,
): Solution {
  const changed = new Map<Remedy, Remedy>();
  const current = (remedy: Remedy): Remedy => changed.get(remedy) ?? remedy;
  for (const form of lost) {
    const key = keyOf(analysis.schema.catalog, form.table);
    const own = remedies.filter((remedy) => targetsOf(analysis, remedy).has(key));
    const hiding =
      own.find(({ edits }) => edits.some((edit) => edit.kind === "clause" && edit.command === "select")) ?? own[0];
    if (hiding) changed.set(hiding, { ...hiding, ...combinePatches(current(hiding), patchFor(form)) });
  }
  return {
    ...rest,
    remedies: remedies.map(current),
    resolutions: new Map(
      [...resolutions].map(([target, one]) => [target, { ...one, remedies: one.remedies.map(current) }]),
    ),
  };
}

function lostForms(before: Analysis, after: Analysis): LostForm[] {
  const forward = new Counterparts(before, after);
  return [...before.intent.tables.keys()].flatMap((oid) => {
    const table = relationOf(before.schema.catalog, oid);
    const now = must(forward.of(table));
    if (table.origin !== "app" || guardOf(table, "select") === guardOf(now, "select")) return [];
    return (["insert", "update", "delete"] as const).flatMap((command) => {
      const roles = before.intent.callers.roles.filter(
        (role) => writesUnseen(after, now, command, role) && !writesUnseen(before, table, command, role),
      );
      const disjuncts = roles.flatMap((role) => admitting(after, now, command, role));
      const isPlain = disjuncts.flat().every(({ expr }) => after.schema.effects.of(expr).reads.size === 0);
      return roles.length > 0 ? [{ table, command, roles, admitted: isPlain ? disjuncts.map(conjunctSql) : [[]] }] : [];
    });
  });
}

function admitting(analysis: Analysis, table: Relation, command: Command, role: string): Conjunction[] {
  return permissivePolicies(analysis, table, command)
    .filter((policy) => callersOf(analysis, policy).includes(role))
    .flatMap((policy) => disjunctsOfClause(analysis, table, policy, must(sidesOf(command)[0])));
}

/** Whether the role may write a row that it can't read. */
function writesUnseen(analysis: Analysis, table: Relation, command: Write, role: string): boolean {
  const { catalog } = analysis.schema;
  if (!hasPrivilege(catalog, role, table, command)) return false;
  if (!hasPrivilege(catalog, role, table, "select")) return true;
  const reads = admitting(analysis, table, "select", role);
  return (
    rlsApplies(catalog, role, table) &&
    admitting(analysis, table, command, role).some((disjunct) => mayPass(analysis, table, [role], disjunct, reads))
  );
}

function inWords({ table, command }: LostForm): Patch {
  const name = code(nameOf(table));
  const sentence =
    command === "insert"
      ? `An insert into ${name} that returns its row, as \`.insert().select()\` does, fails for callers who may not read that row.`
      : `${capitalised(command === "update" ? "an update" : "a delete")} of ${name} with a filter, as supabase-js sends it, skips the rows that its caller may no longer read.`;
  return { edits: [], givesUp: [sentence] };
}

/**
 * Postgres holds an insert's RETURNING to the select policies before it stores the row. So a policy for rows that are
 * not stored admits that one row, and never one that a query finds. The helper must see every row, as the owner does.
 */
function readBack(analysis: Analysis, { table, command, roles, admitted }: LostForm): Patch | null {
  const key = table.uniqueKeys.find(({ primary }) => primary)?.columns.flatMap((index) => index ?? []);
  const isPlainTable = table.kind === "table" && table.children.length === 0 && !table.rlsForced;
  if (command !== "insert" || !key || !isPlainTable || analysis.schema.platform !== "supabase") return null;
  const isSame = columnNamesAt(table, key).map(
    (name) => `stored.${quoteIdent(name)} = ${quoteIdent(table.name)}.${quoteIdent(name)}`,
  );
  const isNew = throughHelper(
    analysis,
    { table, roles },
    `not exists (select 1 from ${qualifiedName(table)} stored where ${allOf(isSame)})`,
    [],
    `is_new_${singular(table.name)}`,
  );
  const name = unusedName(`${table.name}_read_back`, (taken) => table.policies.some((other) => other.name === taken));
  const using = anyOf(admitted.map((disjunct) => [...disjunct, ...isNew.sql]));
  const note = "-- Lets .insert().select() return the row that is being added, and no stored one.";
  const policy = createdPolicy(table, { name, command: "select", permissive: true, roles }, { using });
  return { edits: [...isNew.edits, statementOn(analysis, table, note, policy)] };
}
