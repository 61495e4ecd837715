/** Updates that leave a row which the caller may write as one that they may not. */

import { must } from "../../core/unreachable";
import { isFiles } from "../../schema/catalog/lookup";
import { addAttack } from "../checks/answers";
import type { CellVerifier } from "../checks/cell-verifier";
import type { CellCondition } from "../checks/condition";
import { oneStep } from "../checks/one-step";
import { permits } from "../checks/rule";
import type { Chain } from "../checks/setup";
import { NO_SETUP } from "../checks/setup";
import type { Cell } from "../checks/types";
import { hasOrigin } from "../encode/origins";
import { columnIndex } from "../encode/rows";
import { same } from "../encode/value";
import type { EntryPoint } from "../routes/entry-points";
import { privilegesOnRoute } from "./admission";
import { assume, attempt, narrowed, onlyIf, queryOf, subjectOfEntry, withoutPrivileges } from "./pursue";
import { AS_STRANGER, NO_ROWS, ordinaryRows } from "./stranger";
import { problem, question } from "./types";

/** Moving a row into another's tenant is an attack. Passing it on to someone in any other way is taken as meant. */
export async function checkMoves(verifier: CellVerifier, entry: EntryPoint, role: string): Promise<void> {
  const { analysis } = verifier;
  const cell: Cell = { ...verifier.cell, intent: { ...verifier.cell.intent, protections: [] } };
  const { table, intent } = cell;
  const rule = intent.rules.update;
  if (rule.sql === "false" || rule.sql === "true") return;
  const encode = (setup: Chain): CellCondition => oneStep(analysis, cell, entry, role, { setup });
  const moves = narrowed(
    { name: "moves", path: { kind: "step", entry }, steps: [entry], role, encode },
    "of own rows",
    (alternative, { context }) =>
      alternative.violation.kind === "stored"
        ? onlyIf(context, alternative, permits(context, rule, must(alternative.target)))
        : null,
  );
  const proof = verifier.prove(queryOf(moves, { chain: NO_SETUP, own: NO_ROWS }));
  if (proof) return verifier.record(moves, proof);
  const { ownership } = intent;
  const tenants =
    ownership?.plain &&
    ownership.identity !== "uid" &&
    !table.uniqueKeys[0]?.columns.every((column) => column !== null && ownership.columns.includes(column))
      ? ownership.columns
      : [];
  const files = isFiles(table) ? [columnIndex(table, "name"), columnIndex(table, "bucket_id")] : [];
  const denied = privilegesOnRoute(analysis, cell, entry, role);
  const ordinary = { ...moves, encode: (setup: Chain) => withoutPrivileges(moves.encode(setup), denied) };
  const intoTenant = narrowed(
    ordinary,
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
  const approach = {
    chain: NO_SETUP,
    own: ordinaryRows(table),
    required: analysis.schema.platform === "supabase" ? AS_STRANGER : [],
  };
  const outcome = await attempt(verifier, intoTenant, approach);
  verifier.record(intoTenant, outcome);
  if (outcome.kind !== "violated") return assume(verifier, { kind: "handover", subject: subjectOfEntry(entry) }, moves);
  const isTenants = tenants.length > 0 && ownership?.identity !== "parent" && entry.kind === "statement";
  addAttack(
    verifier,
    { ...outcome.counterexample, cell: verifier.cell },
    isTenants ? problem("into-tenant") : question("names-another"),
  );
}
