/** The app's calls that work today, and won't after a migration. */

import type { CodeNote, Command } from "../../../core/types";
import { unreachable } from "../../../core/unreachable";
import { code, listed, sentences } from "../../../core/words";
import type { CheckedCalls } from "../../../diagnose/calls/check-calls";
import { explainRefusal } from "../../../diagnose/calls/refusal";
import { describeCall, describeRejection } from "../../../diagnose/calls/words";
import { describeReplayFailure } from "../../../diagnose/findings/unknown";
import { commandOfCall, sendsUserId } from "../../../program/calls/access";
import type { AppCall } from "../../../program/calls/types";
import { parseName } from "../../../program/vocabulary/name";
import { partyColumns } from "../../../program/vocabulary/structure";
import { tableKind } from "../../../program/vocabulary/tables";
import { keyOf } from "../../../schema/catalog/keys";
import type { Catalog, Oid } from "../../../schema/catalog/types";
import { CallVerifier, requestKey } from "../../../verify/calls/call-verifier";
import type { CallLoss } from "../../../verify/calls/kept";
import { CallComparison } from "../../../verify/calls/kept";
import { resolveCall } from "../../../verify/calls/resolve";
import type { ApiRequest, StatementRequest } from "../../../verify/calls/types";
import { objectOf } from "../../../verify/checks/cache/dependencies";
import { memoized } from "../../../verify/checks/memo";
import type { Analysis, Cell, Counterexample } from "../../../verify/checks/types";
import { columnOf } from "../../../verify/encode/rows";
import { sensitiveColumns, substantiveColumns } from "../../../verify/inferred/sensitivity";
import type { EntryPoint } from "../../../verify/routes/entry-points";
import { mayAffect } from "../../../verify/routes/routes";

export interface BrokenCall extends CodeNote {
  readonly call: AppCall;
  /** The objects of the original schema whose change most likely broke it, and the commands on them. */
  readonly objects: readonly Oid[];
  readonly commands: readonly Command[];
}

export interface CallCheck {
  /** How many calls work today, and were tried again. */
  readonly checked: number;
  readonly broken: readonly BrokenCall[];
}

export const NO_CALLS: CallCheck = { checked: 0, broken: [] };

const ON_SERVER = "Move it to server code that checks its caller.";

/**
 * `after`'s database must still be loaded. `attacks` are those that the migration is meant to stop. With `since`, only the
 * calls that name an `affected` object are tried, and the others are as `broken` as they were.
 */
export async function checkCallsAfter(
  { verifier, results }: CheckedCalls,
  after: Analysis,
  attacks: readonly Counterexample[],
  since: { readonly affected: ReadonlySet<string>; readonly broken: readonly BrokenCall[] } | null,
): Promise<CallCheck> {
  const before = verifier.analysis;
  const working = (before.app?.calls ?? []).filter((_, index) => results[index]?.status === "works");
  const patched = memoized(after, "fix calls", () => new CallVerifier(after));
  const comparison = new CallComparison(verifier, patched, (request, call) =>
    isNarrowed(before, attacks, request, call),
  );
  const broken: BrokenCall[] = [];
  for (const call of working) {
    if (since && !(await namesAny(before, call, since.affected))) {
      broken.push(...since.broken.filter((earlier) => earlier.call === call));
      continue;
    }
    const loss = await comparison.lossOf(call);
    if (!loss) continue;
    const detail = `The ${describeCall(call)} ${await describeLoss(patched, call, loss)}`;
    broken.push({ call, location: call.location, detail, ...suspectsOf(before.schema.catalog, call, loss) });
  }
  return { checked: working.length, broken };
}

async function namesAny(analysis: Analysis, call: AppCall, keys: ReadonlySet<string>): Promise<boolean> {
  const resolved = await resolveCall(analysis, call);
  if (resolved.kind !== "request" || call.kind === "storage") return true;
  const { request } = resolved;
  const objects =
    request.kind === "routine" ? [request.routine] : [request, ...request.joins].map(({ relation }) => relation);
  return objects.some((object) => keys.has(keyOf(analysis.schema.catalog, object)));
}

/**
 * Whether a request uses access that the migration narrows on purpose, so that it need only work for someone. A call
 * in which users grant themselves something, as with a Join button, is of no use unless it works for them.
 */
function isNarrowed(
  { schema }: Analysis,
  attacks: readonly Counterexample[],
  request: ApiRequest,
  call: AppCall,
): boolean {
  const object = request.kind === "routine" ? request.routine : request.relation;
  const isRequest = (entry: EntryPoint): boolean =>
    objectOf(entry) === object.oid &&
    (request.kind === "routine" || !("command" in entry) || entry.command === request.command);
  const grantsItself = ({ escalation, violation, entry }: Counterexample): boolean =>
    escalation
      ? isRequest(escalation.entry)
      : violation.kind === "protected" && violation.protection.unless === null && isRequest(entry);
  const isFounding = call.followsWrite && !call.within.some((name) => parseName(name).mentions("joining"));
  if (request.kind === "statement" && sendsUserId(call) && !isFounding && attacks.some(grantsItself)) return false;

  if (
    request.kind === "statement" &&
    (readsPublicPart(schema.catalog, request) || notifiesAnother(schema.catalog, request))
  )
    return false;

  const effects =
    request.kind === "routine"
      ? schema.effects.ofCall(object.oid)
      : request.relation.view
        ? schema.effects.ofRead(object.oid)
        : null;
  const isReached = ({ table, command }: Cell): boolean =>
    effects
      ? mayAffect(effects, table, command)
      : table === object && request.kind === "statement" && request.command === command;
  // An escalation's last step is rightful for those who really hold what it gains, and the migration leaves it alone.
  return attacks.some(({ cell, entry, escalation }) =>
    escalation ? isRequest(escalation.entry) : isRequest(entry) || isReached(cell),
  );
}

/** Whether a request reads only what a public profile shows, from a table whose fault is its other columns. */
function readsPublicPart(catalog: Catalog, { relation, command, columns }: StatementRequest): boolean {
  const hidden = [...sensitiveColumns(catalog, relation), ...substantiveColumns(catalog, relation)];
  return (
    command === "select" &&
    tableKind(catalog, relation) === "profile" &&
    sensitiveColumns(catalog, relation).length > 0 &&
    !hidden.some((index) => columns?.includes(columnOf(relation, index).name))
  );
}

/** A notification is for someone else, so it isn't enough that users can still send themselves one. */
function notifiesAnother(catalog: Catalog, { relation, command, fields }: StatementRequest): boolean {
  const parties = partyColumns(catalog, relation).map((index) => columnOf(relation, index).name);
  return (
    command === "insert" &&
    tableKind(catalog, relation) === "notification" &&
    fields.some(({ name, value }) => value.kind === "dynamic" && parties.includes(name))
  );
}

/** The end of a sentence about the call, and what to change there. */
async function describeLoss(patched: CallVerifier, call: AppCall, loss: CallLoss): Promise<string> {
  switch (loss.kind) {
    case "rejected":
      return `stops working. ${describeRejection(patched.analysis.schema.catalog, loss.rejection)}`;
    case "refused": {
      const key = `explain:${requestKey(loss.request)}`;
      const why = await patched.supervised(key, call, () => explainRefusal(patched, loss.request, loss.refusal, []));
      return sentences("stops working.", typeof why === "string" && why, ON_SERVER);
    }
    case "needs-sign-in":
      return "no longer works for a visitor. Sign the user in before it, or move it to server code that checks its caller.";
    case "needs-power":
      return "now finds rows only for admins. If the page is for others, move the read to server code that checks what they may see.";
    case "needs-ties":
      return `now works only where ${listed(loss.ties.map(code))} names the caller or gives them a role. If others need it, move it to server code that decides who may.`;
    case "columns":
      return `can no longer set ${listed(loss.columns.map(code))}. Leave that out of the call, and set it in server code that checks its caller.`;
    case "embed":
      return `no longer gets the embedded ${code(loss.name)} for everyone who reads these rows. Read what may be shown through a view, or in server code.`;
    case "unconfirmed":
      return `may stop working: its replay fails${loss.failure ? ` (${describeReplayFailure(loss.failure)})` : ""}, and no other was found. Try it before you deploy.`;
    default:
      return unreachable(loss);
  }
}

function suspectsOf(catalog: Catalog, call: AppCall, loss: CallLoss): Pick<BrokenCall, "objects" | "commands"> {
  const [schema, own] = call.kind === "storage" ? ["storage", "objects"] : [call.schema, call.name];
  const name = loss.kind === "embed" ? loss.name : own;
  const candidates = call.kind === "rpc" ? catalog.routines.values() : catalog.relations.values();
  const objects = [...candidates]
    .filter((object) => object.schema === schema && object.name === name)
    .map(({ oid }) => oid);
  const command = commandOfCall(call) ?? "select";
  return { objects, commands: loss.kind === "columns" ? [command] : [command, "select"] };
}
