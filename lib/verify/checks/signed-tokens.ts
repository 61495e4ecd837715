/** A function that signs a token with the project's JWT secret, for a user whom the caller names, makes them that user. */

import { must } from "../../core/unreachable";
import { exprsIn, slotsDerivedFrom, usesSlots } from "../../program/ir/data-flow";
import type { Expr } from "../../program/ir/types";
import { reachableCode } from "../../schema/catalog/auth-functions";
import { routineOf } from "../../schema/catalog/lookup";
import type { Oid } from "../../schema/catalog/types";
import { namesCaller } from "../encode/session";
import { strangerMaySatisfy } from "../inferred/stranger";
import type { EntryPoint } from "../routes/entry-points";
import { inputParameters } from "../routes/step";
import type { VerificationCondition } from "../solve";
import type { CellVerifier } from "./cell-verifier";
import { newContext } from "./condition";
import { hasConstantRule } from "./escalation";
import { memoized } from "./memo";
import { encodeSetup } from "./setup";
import type { Analysis } from "./types";

type CallEntry = Extract<EntryPoint, { kind: "call" }>;

const IDENTITY_CLAIMS = ["sub", "role"];

export function checkSignedTokens(verifier: CellVerifier): void {
  const { analysis, cell } = verifier;
  const { signer } = memoized(analysis, "token signer", () => ({ signer: signingCall(analysis) }));
  if (!signer || verifier.isPastProof || hasConstantRule(analysis, cell)) return;
  const { name, location } = signer.routine;
  const explanation = `${name}() signs a token for a user or a role that its caller names, so a stranger may be able to act as them. Restrict it, or name it under [@trusted] if that is meant.`;
  const opaque = { what: "a token for another user", location, routine: null, explanation };
  verifier.undecided.push({ path: null, cause: { kind: "opaque", opaque } });
}

function signingCall(analysis: Analysis): CallEntry | undefined {
  const { program, platform, trusted } = analysis.schema;
  if (platform !== "supabase") return undefined;
  const signers = [...program.bodies.keys()].filter((oid) => !trusted.has(oid) && signsChosenIdentity(analysis, oid));
  return analysis.routes.entries
    .filter((entry): entry is CallEntry => entry.kind === "call" && !trusted.has(entry.routine.oid))
    .filter(
      ({ routine, effects }) => inputParameters(routine).length > 0 && signers.some((oid) => effects.calls.has(oid)),
    )
    .find((entry) => entry.roles.some((role) => strangerMayCall(analysis, entry, role)));
}

/** Whether a function signs with the JWT secret, and takes a `sub` or a `role`, or all the claims, from its arguments. */
function signsChosenIdentity({ schema: { catalog, program } }: Analysis, oid: Oid): boolean {
  const [routine, body] = [routineOf(catalog, oid), program.bodies.get(oid)];
  if (!body || !/\bsign\b/i.test(routine.source?.definition ?? "")) return false;
  const exprs = exprsIn(body.statements);
  const calls = exprs.flatMap((expr) => (expr.kind === "call" ? expr : []));
  const payloads = calls.flatMap(({ routine: called, args: [payload] }) =>
    routineOf(catalog, called).name === "sign" && payload ? payload : [],
  );
  if (payloads.length === 0 || !/jwt.?secret/i.test(reachableCode(catalog, routine))) return false;
  const chosen = slotsDerivedFrom(body.statements, inputParameters(routine).keys());
  const textOf = (expr: Expr): string => exprsIn(expr).find((part) => part.kind === "constant")?.text ?? "";
  const pairs = calls.filter((call) => /^jsonb?_build_object$/.test(routineOf(catalog, call.routine).name));
  if (pairs.length === 0) return exprs.some((expr) => usesSlots(expr, chosen));
  return pairs.some(({ args }) =>
    args.some(
      (value, at) => at % 2 === 1 && IDENTITY_CLAIMS.includes(textOf(must(args[at - 1]))) && usesSlots(value, chosen),
    ),
  );
}

/** Whether the call can end without an error for a stranger who has no secret, and who doesn't name themselves. */
function strangerMayCall(analysis: Analysis, entry: CallEntry, role: string): boolean {
  return strangerMaySatisfy((): VerificationCondition => {
    const context = newContext(analysis, role, []);
    const { terms } = context;
    const { steps, succeeds } = encodeSetup(context, [entry]);
    const { sent } = must(steps[0]);
    const args = sent.kind === "call" ? sent.args : [];
    const namesOthers = args.map((arg) => terms.and(terms.not(arg.isNull), terms.not(namesCaller(context, arg))));
    return { context, formula: terms.and(succeeds, ...namesOthers) };
  });
}
