/** Explains a refused call as the console would: by running one example of it, and tracing the grants and policies. */

import type { SourceFile } from "../../core/request";
import { quoteIdent } from "../../core/sql/quote";
import { code, sentences } from "../../core/words";
import type { SqlError, SqlOutcome } from "../../schema/connection";
import type { CallVerifier } from "../../verify/calls/call-verifier";
import { plannedValues, requestSql } from "../../verify/calls/statement";
import type { ApiRequest, RoleRefusal } from "../../verify/calls/types";
import { setupSql } from "../../verify/replay/script";
import { conclude, countOf } from "../explain/conclude";
import { traceStatement } from "../explain/trace";
import { describeCallMaker } from "./words";

export const ALWAYS_REFUSED = "It fails or reaches no row, whatever the data.";
const SILENT = {
  select: "It never returns a row.",
  insert: null,
  update: "It changes no row, and reports no error.",
  delete: "It deletes no row, and reports no error.",
};

/** Null if the example works after all, so that the proof can't be trusted. */
export async function explainRefusal(
  verifier: CallVerifier,
  request: ApiRequest,
  refusal: RoleRefusal,
  files: readonly SourceFile[],
): Promise<string | null> {
  const { db, schema } = verifier.analysis;
  const { catalog } = schema;
  const { role } = refusal;
  const example = refusal.kind === "proved" ? await verifier.exampleOf(request, role) : null;
  if (refusal.kind === "proved" && !example) return ALWAYS_REFUSED;
  const sql = requestSql(catalog, request, example?.scenario ?? plannedValues(catalog, request));
  const setup = example ? setupSql(example.scenario.seed, example.scenario.caller, sql) : "";
  const seeded = { trial: (script: string) => db.trial(`${setup}\n${script}`) };
  const tryAs = (sender: string): Promise<SqlOutcome> => seeded.trial(`set local role ${quoteIdent(sender)}; ${sql}`);
  const ending = refusal.kind === "fails" ? ({ ok: false, error: refusal.error } as const) : await tryAs(role);
  if (ending.ok && countOf(ending.status) > 0) return null;
  // A policy may refuse the example first, but mending that would not help.
  const forOwner = example?.isOwnersToo ? await tryAs("none") : null;
  if (forOwner && !forOwner.ok) return answerOf(forOwner.error);

  const trace = await traceStatement({ db: seeded, catalog, files }, { sql, role, who: describeCallMaker(role) });
  const explanation = trace && conclude(trace, ending);
  const isTelling = explanation && !["unexplained", "other-error", "no-rows"].includes(explanation.cause);
  const symptom = ending.ok
    ? (request.kind === "statement" && SILENT[request.command]) || ALWAYS_REFUSED
    : answerOf(ending.error);
  return sentences(symptom, isTelling ? explanation.summary : null);
}

function answerOf({ message }: SqlError): string {
  return `Postgres answers ${code(message)}.`;
}
