/** Whether a call that works in one schema still works in another, for the callers that it should. */

import { sendsUserId } from "../../program/calls/access";
import type { AppCall } from "../../program/calls/types";
import type { ReplayFailure } from "../replay/failure";
import type { CallVerifier } from "./call-verifier";
import { resolveCall } from "./resolve";
import type { ApiRejection, ApiRequest, RoleRefusal, StatementRequest, WorkingCall } from "./types";

export type CallLoss =
  | { readonly kind: "rejected"; readonly rejection: ApiRejection }
  /** `request` is of the later schema. */
  | { readonly kind: "refused"; readonly request: ApiRequest; readonly refusal: RoleRefusal }
  /** It still works for a signed-in user, for an admin, or for a user who has these ties. */
  | { readonly kind: "needs-sign-in" | "needs-power" }
  | { readonly kind: "needs-ties"; readonly ties: readonly string[] }
  /** It works only if it doesn't send or change these columns. */
  | { readonly kind: "columns"; readonly columns: readonly string[] }
  /** It works, without the rows of this embedded table. */
  | { readonly kind: "embed"; readonly name: string }
  /** Today's replay fails, and no other was found. */
  | { readonly kind: "unconfirmed"; readonly failure: ReplayFailure | null };

/** Whether the later schema is meant to take this request away from some of those who can make it. */
export type MayNarrow = (request: ApiRequest, call: AppCall) => boolean;

export class CallComparison {
  constructor(
    private readonly before: CallVerifier,
    private readonly after: CallVerifier,
    private readonly mayNarrow: MayNarrow,
  ) {}

  /** Null if the call is kept. */
  async lossOf(call: AppCall): Promise<CallLoss | null> {
    const [was, now] = [await resolveCall(this.before.analysis, call), await resolveCall(this.after.analysis, call)];
    if (now.kind === "rejected") return now;
    if (was.kind !== "request" || now.kind !== "request") return null;
    const loss = await this.compare(call, was.request, now.request);
    if (
      loss ||
      was.request.kind !== "statement" ||
      now.request.kind !== "statement" ||
      was.request.command !== "select"
    )
      return loss;
    // An embed whose rows are hidden raises no error, so each is also tried as an inner join.
    for (const [index, { relation }] of was.request.joins.entries()) {
      const inner = (request: StatementRequest): ApiRequest => ({
        ...request,
        joins: request.joins.map((join, at) => (at === index ? { ...join, isInner: true } : join)),
      });
      if (await this.compare(call, inner(was.request), inner(now.request)))
        return { kind: "embed", name: relation.name };
    }
    return null;
  }

  private async compare(call: AppCall, was: ApiRequest, now: ApiRequest): Promise<CallLoss | null> {
    const { before } = this;
    const roles = before.isVisitors(call) ? ["anon"] : before.rolesOf(call);
    const mayNarrow = this.mayNarrow(was, call);
    const losses: CallLoss[] = [];
    // A visitor has no id to send.
    for (const role of roles.filter(
      (one) => one !== "anon" || roles.length === 1 || !sendsUserId(call) || !mayNarrow,
    )) {
      const working = await before.tryAs(was, role, call);
      if (working.kind !== "works") continue;
      const loss = await this.lossFor(call, now, working, mayNarrow);
      if (mayNarrow && !loss) return (await this.isLeftToAdmins(call, was, now)) ? { kind: "needs-power" } : null;
      if (loss) losses.push(loss);
    }
    return losses[0] ?? null;
  }

  /** A page that looks up particular rows, and never speaks of admins, is for the people whose rows they are. */
  private async isLeftToAdmins(call: AppCall, was: ApiRequest, now: ApiRequest): Promise<boolean> {
    const isLookup =
      call.kind === "table" &&
      call.method === "select" &&
      call.filters.some(
        ({ operator, value, isOptional }) => operator === "eq" && value.kind !== "literal" && !isOptional,
      );
    if (!isLookup || call.mayBeAdmins || call.key !== "user") return false;
    const asOrdinary = async (verifier: CallVerifier, request: ApiRequest): Promise<string> =>
      (await verifier.tryAs(request, "authenticated", call, { isOrdinary: true })).kind;
    return (await asOrdinary(this.after, now)) === "proved" && (await asOrdinary(this.before, was)) === "works";
  }

  private async lossFor(
    call: AppCall,
    request: ApiRequest,
    working: WorkingCall,
    mayNarrow: boolean,
  ): Promise<CallLoss | null> {
    const { after } = this;
    const { role, ties, sent } = working.scenario;
    const named = request.fields.map(({ name }) => name);
    const sends = request.fields.filter(({ name, isOptional }) => isOptional && sent.has(name)).map(({ name }) => name);
    const changes = working.changed.filter((name) => named.includes(name));
    const missingFrom = ({ scenario, changed }: WorkingCall): string[] =>
      named.filter(
        (name) =>
          (sends.includes(name) && !scenario.sent.has(name)) || (changes.includes(name) && !changed.includes(name)),
      );
    const addedTies = ({ scenario }: WorkingCall): string[] =>
      mayNarrow ? [] : scenario.ties.filter((tie) => !ties.includes(tie));

    const replay = await after.replay(request, working.scenario, call);
    if (replay.kind === "works" && missingFrom(replay).length === 0) return null;
    const whole = await after.tryAs(request, role, call, { sends, changes });
    if (whole.kind === "works" && missingFrom(whole).length === 0 && addedTies(whole).length === 0) return null;
    const partial = await after.tryAs(request, role, call);
    if (partial.kind === "works") {
      if (missingFrom(partial).length > 0) return { kind: "columns", columns: missingFrom(partial) };
      return addedTies(partial).length > 0 ? { kind: "needs-ties", ties: addedTies(partial) } : null;
    }
    if (partial.kind === "unknown")
      return { kind: "unconfirmed", failure: replay.kind === "failed" ? replay.failure : null };
    const isForUsers = role === "anon" && (await after.tryAs(request, "authenticated", call)).kind === "works";
    return isForUsers ? { kind: "needs-sign-in" } : { kind: "refused", request, refusal: partial };
  }
}
