/** Runs a scenario's own SQL on an answer. */

import type { Supervision } from "../../../core/progress";
import { quoteIdent, quoteLiteral } from "../../../core/sql/quote";
import { SQLSTATE } from "../../../core/sql/sqlstate";
import type { TestCaller } from "../../../features/testgen/types";
import type { Database, SqlOutcome } from "../../../schema/connection";
import { wholeScript } from "../../../verify/replay/script";
import { checkOf } from "../checks";
import type { ScenarioCheck } from "../results";
import type { ScenarioProbe, Script, ScriptResult } from "../types";

const STOPPED: SqlOutcome = {
  ok: false,
  error: { code: SQLSTATE.QUERY_CANCELED, message: "it did not finish, and was stopped" },
};

function scriptCaller(who: string | TestCaller): TestCaller {
  if (typeof who !== "string") return who;
  return who === "anon" ? { role: "anon" } : { role: "authenticated", claims: { sub: who } };
}

/** The caller's claims and settings, without their role. */
export function sessionSql({ role, claims, settings }: TestCaller): string[] {
  return Object.entries({ "request.jwt.claims": JSON.stringify({ role, ...claims }), ...settings }).map(
    ([name, value]) => `select set_config(${quoteLiteral(name)}, ${quoteLiteral(value)}, true);`,
  );
}

export function scriptSql({ before, as, sql, after }: Script): string {
  const caller = as === undefined ? null : scriptCaller(as);
  return [
    ...(before === undefined ? [] : [`${before};`]),
    ...(caller ? [...sessionSql(caller), `set local role ${quoteIdent(caller.role)};`] : []),
    `${sql};`,
    ...(after === undefined ? [] : ["reset role;", `${after};`]),
  ].join("\n");
}

/** Announces each trial to the supervisor, because an answer's functions may never return. */
export async function watchedTrial(db: Database, supervision: Supervision, sql: string): Promise<SqlOutcome> {
  const key = `trial:${sql}`;
  supervision.onActivity({ key, stage: "replaying", label: "Trying the answer" });
  return supervision.abandoned.has(key) ? STOPPED : db.trial(sql);
}

export async function runScript(db: Database, supervision: Supervision, script: Script): Promise<ScriptResult> {
  const outcome = await watchedTrial(db, supervision, scriptSql(script));
  if (!outcome.ok) return { error: outcome.error.message };
  return { values: outcome.rows.map((row) => Object.values(row)[0] ?? null) };
}

export async function probeCheck(db: Database, supervision: Supervision, probe: ScenarioProbe): Promise<ScenarioCheck> {
  const { name, gives } = probe;
  const result = await runScript(db, supervision, probe);
  const listed = (values: readonly (string | null)[]): string => JSON.stringify(values.toSorted());
  const got = "error" in result ? `the error "${result.error}"` : listed(result.values);
  const wanted = gives === "refused" ? "a refusal" : listed(gives);
  const isMet = gives === "refused" ? "error" in result || result.values.length === 0 : got === wanted;
  const objection = { note: `Expected ${wanted}, and got ${got}.`, exploit: wholeScript(scriptSql(probe)) };
  return checkOf(name, isMet ? [] : [objection], `Postgres gave ${got}.`);
}
