/**
 * Supabase Auth runs more of the app's code than the triggers of `auth.users`: the triggers of its other tables, and
 * the access token hook. Their writes are not steps, so a proof that what a caller chooses may reach through them is
 * withheld.
 */

import { must } from "../../core/unreachable";
import type { EffectSummary, Statement } from "../../program/ir/types";
import { reachableCode } from "../../schema/catalog/auth-functions";
import { routineOf, tableName } from "../../schema/catalog/lookup";
import type { Routine } from "../../schema/catalog/types";
import type { AnalyzedSchema } from "../encode/context";
import { hooksOf } from "../encode/token-issuer";
import { mayAffect } from "../routes/routes";
import type { CellVerifier } from "./cell-verifier";
import { readsChosenColumn } from "./chosen-columns";
import { tablesDeciding } from "./escalation";
import { memoized } from "./memo";
import type { Analysis } from "./types";

/** The tables that Supabase Auth writes when a user signs in, links a provider or enrols a factor. */
const WRITTEN_AT_SIGN_IN = /^auth\.(identities|sessions|refresh_tokens|mfa_\w+|audit_log_entries)$/;
const CHOSEN = /user_meta|identity_data|user_agent|friendly_name/i;

interface SignInCode {
  readonly routine: Routine;
  readonly statements: readonly Statement[];
  readonly effects: EffectSummary;
}

export function checkSignInCode(verifier: CellVerifier): void {
  const { analysis, cell } = verifier;
  for (const { routine, effects } of memoized(analysis, "sign-in code", () => steeredCode(analysis))) {
    const writesCell =
      (cell.command === "update" || cell.command === "delete") &&
      cell.table.origin === "app" &&
      mayAffect(effects, cell.table, cell.command);
    const isDeclared = cell.intent.rules[cell.command].source === "declared";
    const decides = [...tablesDeciding(analysis, cell)].some(
      (oid) => effects.writes.has(oid) && !analysis.intent.trusted.writes.has(oid),
    );
    if (!(writesCell && isDeclared) && !decides) continue;
    const explanation = `When a user signs in, Supabase Auth runs ${routine.name}(), which reads what they choose and writes ${decides ? "a table that this rule reads" : "this table"}. If that is meant, name the function under [@trusted].`;
    const opaque = { what: "a write at sign-in", location: routine.location, routine: null, explanation };
    verifier.undecided.push({ path: null, cause: { kind: "opaque", opaque } });
    return;
  }
}

/** The code that runs at sign-in, writes, and reads what the user chooses. */
function steeredCode(analysis: Analysis): SignInCode[] {
  const { catalog, program } = analysis.schema;
  return writesAtSignIn(analysis.schema).filter(({ routine, statements, effects }) => {
    const code = [statements, ...[...effects.calls].map((oid) => program.bodies.get(oid)?.statements ?? [])];
    return CHOSEN.test(reachableCode(catalog, routine)) || code.some((part) => readsChosenColumn(analysis, part));
  });
}

export function writesAtSignIn(schema: AnalyzedSchema): SignInCode[] {
  const { catalog, program, effects, platform, trusted } = schema;
  if (platform !== "supabase") return [];
  const triggers = [...catalog.relations.values()]
    .filter((table) => WRITTEN_AT_SIGN_IN.test(tableName(table)))
    .flatMap(({ oid, triggers }) =>
      (program.relations.get(oid)?.triggers ?? []).map(({ body }, index) => ({
        routine: routineOf(catalog, must(triggers[index]).routine),
        statements: body.statements,
        effects: effects.of(body.statements),
      })),
    );
  const hooks = hooksOf(schema).map(({ routine }) => ({
    routine,
    statements: program.bodies.get(routine.oid)?.statements ?? [],
    effects: effects.ofRoutine(routine.oid),
  }));
  return [...triggers, ...hooks].filter(
    ({ routine, effects: { writes } }) => writes.size > 0 && !trusted.has(routine.oid),
  );
}
