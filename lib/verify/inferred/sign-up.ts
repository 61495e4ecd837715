/** The rows that the sign-up trigger makes, which every real user has. */

import type { Oid } from "../../schema/catalog/types";
import { newContext } from "../checks/condition";
import type { Chain } from "../checks/setup";
import { encodeSetup } from "../checks/setup";
import type { Analysis } from "../checks/types";
import type { EntryPoint } from "../routes/entry-points";
import type { VerificationCondition } from "../solve";
import { ask, type Probe } from "./probe";
import type { OwnRows } from "./stranger";
import { NEW_PROFILE, NO_OWN_ROWS, stranger } from "./stranger";

export function signUpEntry({ routes }: Analysis): (EntryPoint & { readonly kind: "account" }) | null {
  return routes.entries.filter((entry) => entry.kind === "account").find(({ command }) => command === "insert") ?? null;
}

export function startsWithSignUp({ steps: [first] }: Pick<Chain, "steps">): boolean {
  return first?.kind === "account" && first.command === "insert";
}

/** Before they sign up, no row names the caller. */
export function ownRowsBefore(chain: Pick<Chain, "steps">): OwnRows {
  return startsWithSignUp(chain) ? NO_OWN_ROWS : NEW_PROFILE;
}

function prefixed(before: readonly EntryPoint[], chain: Chain): Chain {
  return {
    ...chain,
    steps: [...before, ...chain.steps],
    blamed: chain.blamed === null ? null : chain.blamed + before.length,
  };
}

/**
 * Whether some steps work only for a user who lacks a row that signing up gives them, or who has it in another form.
 * `tables` are those whose rows matter to the steps. A user who can delete the row first is not ruled out.
 */
export function isRuledOutBySignUp(
  analysis: Analysis,
  role: string,
  chain: Chain,
  tables: readonly Oid[],
  probeAfter: (chain: Chain) => Probe<VerificationCondition>,
): boolean {
  const signUp = signUpEntry(analysis);
  if (!signUp?.roles.includes(role) || startsWithSignUp(chain)) return false;
  const made = new Set(tables.filter((oid) => signUp.effects.writes.get(oid)?.insert));
  if (made.size === 0) return false;
  const encode = (): VerificationCondition => {
    const context = newContext(analysis, role, []);
    return { context, formula: encodeSetup(context, [signUp]).succeeds };
  };
  // If a sign-up can succeed without relying on opaque code in its trigger, only such sign-ups are considered.
  const alone = { name: "signs up", table: signUp.relation, steps: [signUp], role, encode };
  const isExact = ask(analysis, alone, stranger(NO_OWN_ROWS, ["replayable"])) === "satisfiable";
  const deletes = analysis.routes
    .writing(made)
    .filter(({ roles, effects }) => roles.includes(role) && [...made].some((oid) => effects.writes.get(oid)?.delete));
  return [[signUp], ...deletes.map((entry) => [signUp, entry])].every((before) => {
    const found = ask(
      analysis,
      probeAfter(prefixed(before, chain)),
      stranger(NO_OWN_ROWS, isExact ? ["replayable"] : []),
    );
    return found === "proved" || found === "ruled-out";
  });
}
