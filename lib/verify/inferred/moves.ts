/** Updates that leave a row which the caller may write as one that they may not. */

import { must } from "../../core/unreachable";
import type { Rule } from "../../program/intent/types";
import { tableKind } from "../../program/vocabulary/tables";
import { isFiles } from "../../schema/catalog/lookup";
import { addAttack } from "../checks/answers";
import type { CellVerifier } from "../checks/cell-verifier";
import type { CellCondition } from "../checks/condition";
import { oneStep } from "../checks/one-step";
import { permits } from "../checks/rule";
import type { Chain } from "../checks/setup";
import { NO_SETUP } from "../checks/setup";
import { hasOrigin } from "../encode/origins";
import { columnIndex } from "../encode/rows";
import { same } from "../encode/value";
import type { EntryPoint } from "../routes/entry-points";
import { privilegesOnRoute } from "./admission";
import { isKeyedByOwner, withRule } from "./allowances";
import type { AttackGoal } from "./pursue";
import { assume, attempt, narrowed, onlyIf, queryOf, subjectOfEntry, withoutPrivileges } from "./pursue";
import { AS_STRANGER, NO_OWN_ROWS, ordinaryRows } from "./stranger";
import { problem, question } from "./types";

/** Moving a row into another's tenant is an attack. Passing it on to someone in any other way is taken as meant. */
export async function checkMoves(verifier: CellVerifier, entry: EntryPoint, role: string): Promise<void> {
  const { analysis, cell } = verifier;
  const rule = cell.intent.rules.update;
  if (rule.sql === "false" || rule.sql === "true") return;
  const moves = movesOutOf(verifier, rule, entry, role);
  const proof = verifier.prove(queryOf(moves, { chain: NO_SETUP, own: NO_OWN_ROWS }));
  if (proof) verifier.record(moves, proof);
  // An invitee is still a party to their invitation after pointing it at another tenant, so that link doesn't count.
  const members = must(analysis.intent.tables.get(cell.table.oid)).rules.update;
  const grantsEntry = tableKind(analysis.schema.catalog, cell.table) === "invitation" && members.sql !== "false";
  if (proof && !grantsEntry) return;
  const isFound = await checkTenantChange(verifier, grantsEntry ? movesOutOf(verifier, members, entry, role) : moves);
  if (!isFound && !proof) await assume(verifier, { kind: "handover", subject: subjectOfEntry(entry) }, moves);
}

/** An update of a row that the caller may write, which leaves a row that `rule` denies. */
function movesOutOf({ analysis, cell }: CellVerifier, rule: Rule, entry: EntryPoint, role: string): AttackGoal {
  const judged = withRule({ ...cell, intent: { ...cell.intent, protections: [] } }, rule);
  const encode = (setup: Chain): CellCondition => oneStep(analysis, judged, entry, role, { setup });
  return narrowed(
    { name: `moves out of ${rule.sql}`, path: { kind: "step", entry }, steps: [entry], role, encode },
    "of own rows",
    (alternative, { context }) =>
      alternative.violation.kind === "stored"
        ? onlyIf(context, alternative, permits(context, cell.intent.rules.update, must(alternative.target)))
        : null,
  );
}

/** Whether one of the moves is an ordinary user's, and to a tenant or a folder of their choice. */
async function checkTenantChange(verifier: CellVerifier, moves: AttackGoal): Promise<boolean> {
  const { analysis, cell } = verifier;
  const {
    table,
    intent: { ownership },
  } = cell;
  const entry = must(moves.steps[0]);
  const tenants =
    ownership?.plain && ownership.identity !== "uid" && !isKeyedByOwner(table, ownership) ? ownership.columns : [];
  const files = isFiles(table) ? [columnIndex(table, "name"), columnIndex(table, "bucket_id")] : [];
  if (tenants.length + files.length === 0) return false;
  const denied = privilegesOnRoute(analysis, cell, entry, moves.role);
  const goal = narrowed(
    { ...moves, encode: (setup) => withoutPrivileges(moves.encode(setup), denied) },
    `into another tenant without ${denied.map(({ test }) => test.sql).join(" | ")}`,
    (alternative, { context }) => {
      const { effect, target } = alternative;
      const { terms } = context;
      const row = must(effect?.new);
      const moved = [...tenants, ...files].filter((index) => hasOrigin(context, row.get(index).term, "input"));
      const changes = moved.map((index) =>
        terms.and(terms.not(row.get(index).isNull), terms.not(same(context, must(target).get(index), row.get(index)))),
      );
      return effect?.cause === "statement"
        ? { ...onlyIf(context, alternative, terms.or(...changes)), significant: moved }
        : null;
    },
  );
  const required = analysis.schema.platform === "supabase" ? AS_STRANGER : [];
  const outcome = await attempt(verifier, goal, { chain: NO_SETUP, own: ordinaryRows(table), required });
  verifier.record(goal, outcome);
  if (outcome.kind !== "violated") return false;
  const isIntoTenant = tenants.length > 0 && ownership?.identity !== "parent" && entry.kind === "statement";
  addAttack(
    verifier,
    { ...outcome.counterexample, cell },
    isIntoTenant ? problem("into-tenant") : question("names-another"),
  );
  return true;
}
