/** Whether a stranger gets past the guards of a function whose effect lies outside the database. */

import { must } from "../../core/unreachable";
import { TRUE } from "../../smt/factory";
import { namesCaller } from "../encode/session";
import { strangerMaySatisfy } from "../inferred/stranger";
import type { EntryPoint } from "../routes/entry-points";
import type { VerificationCondition } from "../solve";
import { newContext } from "./condition";
import { memoized } from "./memo";
import { encodeSetup } from "./setup";
import type { Analysis } from "./types";

export type CallEntry = Extract<EntryPoint, { kind: "call" }>;

/** Whether the call can end without an error for a stranger who has no secret. `names` says whom the arguments may name. */
export function strangerMayCall(analysis: Analysis, entry: CallEntry, names: "others" | "anyone"): boolean {
  const succeeds = (role: string): VerificationCondition => {
    const context = newContext(analysis, role, []);
    const { terms } = context;
    const setup = encodeSetup(context, [entry]);
    const { sent } = must(setup.steps[0]);
    const args = sent.kind === "call" ? sent.args : [];
    // A NULL slips past `if who <> auth.uid()`, and then names nobody. Only an optional argument is meant to be NULL.
    const given = args.slice(0, args.length - entry.routine.defaultCount).map((arg) => terms.not(arg.isNull));
    const namesOthers =
      names === "others" ? terms.not(terms.or(...args.map((arg) => namesCaller(context, arg)))) : TRUE;
    return { context, formula: terms.and(setup.succeeds, ...given, namesOthers) };
  };
  return memoized(analysis, `stranger calls ${entry.routine.oid} ${names}`, () => ({
    may: entry.roles.some((role) => strangerMaySatisfy(() => succeeds(role))),
  })).may;
}
