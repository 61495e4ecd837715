/** Callers choose their request's headers, so a declared rule that one turns TRUE keeps nobody out. */

import { jsonConstant } from "../encode/json";
import { someStoredRow } from "../encode/rows";
import { INITIAL } from "../encode/state";
import { TYPE } from "../encode/types";
import { constant } from "../encode/value";
import { strangerMaySatisfy } from "../inferred/stranger";
import type { VerificationCondition } from "../solve";
import type { CellVerifier } from "./cell-verifier";
import { trustingCode } from "./chosen-settings";
import { newContext } from "./condition";
import { conditionsOf } from "./escalation";
import { permits } from "./rule";

const HEADERS = "request.headers";

export function checkChosenHeaders(verifier: CellVerifier): void {
  const { analysis, cell } = verifier;
  if (analysis.schema.platform !== "supabase" || verifier.isPastProof) return;
  if (!trustingCode(analysis, cell).includes(`'${HEADERS}'`)) return;
  const turnsRule = (role: string): VerificationCondition => {
    const context = newContext(analysis, role, []);
    const { terms } = context;
    const { row, present } = someStoredRow(context, cell.table, "target");
    const none = { ...constant(context, TYPE.text, "{}"), counterpart: jsonConstant(context, TYPE.jsonb, "{}") };
    const settings = new Map([[HEADERS, none]]);
    const turned = conditionsOf(cell).map((condition) =>
      terms.and(permits(context, condition, row), terms.not(permits(context, condition, row, INITIAL, row, settings))),
    );
    return { context, formula: terms.and(present, terms.or(...turned)) };
  };
  if (!analysis.intent.callers.roles.some((role) => strangerMaySatisfy(() => turnsRule(role)))) return;
  const explanation =
    "A stranger can make this rule or its `unless` TRUE by sending a request header. Test a claim, a membership or a secret instead.";
  const opaque = { what: "a chosen header", location: cell.table.location, routine: null, explanation };
  verifier.undecided.push({ path: null, cause: { kind: "opaque", opaque } });
}
