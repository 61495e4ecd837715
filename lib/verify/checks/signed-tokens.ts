/** A function that signs a token with the project's JWT secret, with claims that its caller chooses, makes them anyone. */

import { must } from "../../core/unreachable";
import { exprsIn, slotsDerivedFrom, usesSlots } from "../../program/ir/data-flow";
import type { Call, Expr, Slot, Statement } from "../../program/ir/types";
import { assignedSlots, type IrNode, visitStatements } from "../../program/ir/walk";
import { reachableCode } from "../../schema/catalog/auth-functions";
import { routineOf } from "../../schema/catalog/lookup";
import type { Oid } from "../../schema/catalog/types";
import { inputParameters } from "../routes/step";
import type { CellVerifier } from "./cell-verifier";
import { trustingCode } from "./chosen-settings";
import { hasConstantRule } from "./escalation";
import { memoized } from "./memo";
import { type CallEntry, strangerMayCall } from "./stranger-calls";
import type { Analysis } from "./types";

/** A call that may lead to a signature, with the claims that its arguments may decide. */
interface Signer {
  readonly entry: CallEntry;
  readonly claims: readonly string[];
}

const IDENTITY_CLAIMS = ["sub", "role"];

export function checkSignedTokens(verifier: CellVerifier): void {
  const { analysis, cell } = verifier;
  const signers = memoized(analysis, "token signers", () => signingCalls(analysis));
  if (signers.length === 0 || verifier.isPastProof || hasConstantRule(analysis, cell)) return;
  const trusting = trustingCode(analysis, cell);
  const isRead = (claim: string): boolean => trusting.includes(`'${claim.toLowerCase()}'`);
  const signer = signers.find(({ entry, claims }) =>
    claims.some((claim) =>
      IDENTITY_CLAIMS.includes(claim)
        ? strangerMayCall(analysis, entry, claim === "sub" ? "others" : "anyone")
        : isRead(claim) && strangerMayCall(analysis, entry, "anyone"),
    ),
  );
  if (!signer) return;
  const { name, location } = signer.entry.routine;
  const explanation = `${name}() signs a token for a user, a role or a tenant that its caller names, so a stranger may be able to act as them. Restrict it, or name it under [@trusted] if that is meant.`;
  const opaque = { what: "a token for another user", location, routine: null, explanation };
  verifier.undecided.push({ path: null, cause: { kind: "opaque", opaque } });
}

function signingCalls(analysis: Analysis): Signer[] {
  const { program, platform, trusted } = analysis.schema;
  if (platform !== "supabase") return [];
  const chosen = new Map(
    [...program.bodies.keys()].map((oid) => [oid, trusted.has(oid) ? [] : chosenClaims(analysis, oid)]),
  );
  return analysis.routes.entries.flatMap((entry) => {
    if (entry.kind !== "call" || trusted.has(entry.routine.oid) || inputParameters(entry.routine).length === 0)
      return [];
    const claims = [...entry.effects.calls].flatMap((oid) => chosen.get(oid) ?? []);
    return claims.length > 0 ? { entry, claims } : [];
  });
}

/** The claims that a function's arguments may decide in a token that it signs with the JWT secret. */
function chosenClaims({ schema: { catalog, program } }: Analysis, oid: Oid): string[] {
  const [routine, { statements }] = [routineOf(catalog, oid), must(program.bodies.get(oid))];
  if (!/\bsign\b/i.test(routine.source?.definition ?? "")) return [];
  const callsIn = (code: IrNode, name: RegExp): Call[] =>
    exprsIn(code).flatMap((expr) =>
      expr.kind === "call" && name.test(routineOf(catalog, expr.routine).name) ? expr : [],
    );
  const payloads = callsIn(statements, /^sign$/).flatMap(({ args: [payload] }) => payload ?? []);
  if (payloads.length === 0 || !/jwt.?secret/i.test(reachableCode(catalog, routine))) return [];
  const slots = slotsDerivedFrom(statements, inputParameters(routine).keys());
  const usesArguments = usesSlots(statements, slots);
  // A column may be of a row that an argument has picked.
  const isChosen = (value: Expr): boolean =>
    usesSlots(value, slots) ||
    (usesArguments && exprsIn(value).some(({ kind }) => kind === "column" || kind === "whole-row"));
  return payloads.flatMap((payload) => {
    const objects = callsIn(
      payload.kind === "variable" ? assignmentsOf(statements, payload.slot) : payload,
      /^jsonb?_build_object$/,
    );
    if (objects.length === 0) return isChosen(payload) ? IDENTITY_CLAIMS : [];
    return objects.flatMap(({ args }) =>
      args.flatMap((value, at) => {
        const key = args[at - 1];
        if (at % 2 === 0 || !key || !isChosen(value)) return [];
        return exprsIn(key).find((part) => part.kind === "constant")?.text ?? IDENTITY_CLAIMS;
      }),
    );
  });
}

function assignmentsOf(statements: readonly Statement[], slot: Slot): Statement[] {
  const found: Statement[] = [];
  visitStatements(statements, (statement) => {
    const isSimple = statement.kind === "assign" || statement.kind === "select";
    if (isSimple && assignedSlots([statement]).has(slot)) found.push(statement);
  });
  return found;
}
