/**
 * A sign-up trigger may put everyone in one organisation, which opens its rows to strangers. That is a question, since
 * it may be a demo that all share.
 */

import { must } from "../../core/unreachable";
import { SIGNED_IN } from "../../program/intent/callers";
import { subjectOf } from "../../program/vocabulary/structure";
import { relationOf } from "../../schema/catalog/lookup";
import type { Relation } from "../../schema/catalog/types";
import type { Term } from "../../smt/types";
import type { CellVerifier } from "../checks/cell-verifier";
import { type CellCondition, newContext } from "../checks/condition";
import { twoSteps } from "../checks/escalation";
import { memoized } from "../checks/memo";
import { ANY_METADATA, encodeSetup, NO_SETUP } from "../checks/setup";
import type { Cell } from "../checks/types";
import { storedTable } from "../encode/rows";
import { claimText } from "../encode/session";
import { same } from "../encode/value";
import { type EntryPoint, isDirect } from "../routes/entry-points";
import type { SymbolicStep } from "../routes/step";
import type { VerificationCondition } from "../solve";
import { ask } from "./probe";
import { type AttackGoal, attempt } from "./pursue";
import { report } from "./report";
import { withExposure } from "./route-check";
import { signUpEntry } from "./sign-up";
import { AS_STRANGER, NO_OWN_ROWS, stranger } from "./stranger";
import { membershipTables } from "./ties";
import { question } from "./types";

export async function checkDefaultTenant(
  verifier: CellVerifier,
  cell: Cell,
  reaching: readonly { entry: EntryPoint; role: string }[],
): Promise<void> {
  const { analysis } = verifier;
  const { schema } = analysis;
  const signUp = signUpEntry(analysis);
  const { through } = cell.intent.ownership ?? {};
  const direct = reaching.find(
    ({ entry, role }) => role === SIGNED_IN && isDirect(schema, entry, cell.table, cell.command),
  );
  if (!signUp || !through || !direct || verifier.isPastProof || analysis.intent.signup.isClosed) return;
  if (!membershipTables(analysis).has(through) || !signUp.effects.writes.has(through)) return;
  const members = relationOf(schema.catalog, through);
  const alone = (): VerificationCondition => {
    const context = newContext(analysis, SIGNED_IN, [members]);
    const { steps, succeeds } = encodeSetup(context, [signUp]);
    return { context, formula: context.terms.and(succeeds, joinsOthers(must(steps[0]), members)) };
  };
  const probe = { name: "joins at sign-up", table: members, steps: [signUp], role: SIGNED_IN, encode: alone };
  const answer = memoized(analysis, `default tenant ${through}`, () => ask(analysis, probe, stranger(NO_OWN_ROWS)));
  if (answer === "proved" || answer === "ruled-out") return;

  const goal: AttackGoal = {
    name: "default tenant",
    path: { kind: "escalation", first: signUp, second: direct.entry },
    steps: [signUp, direct.entry],
    role: SIGNED_IN,
    encode(): CellCondition {
      const condition = twoSteps(analysis, cell, signUp, direct.entry, SIGNED_IN, ANY_METADATA);
      const joins = joinsOthers(must(condition.setup[0]), members);
      return { ...condition, formula: condition.context.terms.and(condition.formula, joins) };
    },
  };
  const approach = { chain: NO_SETUP, own: NO_OWN_ROWS, required: [...AS_STRANGER, "no-secret" as const] };
  const outcome = await attempt(verifier, goal, approach);
  verifier.record(goal, outcome);
  if (outcome.kind !== "violated") return;
  report(
    verifier,
    goal,
    withExposure(analysis, { counterexample: outcome.counterexample, approach }),
    question("open-join"),
  );
}

/** The sign-up joins an organisation that has members, and neither the user's address nor their metadata picks it. */
function joinsOthers({ run: { context, rowEffects } }: SymbolicStep, members: Relation): Term {
  const { terms, catalog } = context;
  const email = claimText(context, "email").term;
  const isPicked = (term: Term): boolean =>
    context.dependsOnCaller(term) ||
    context.isUntraced(term) ||
    context.find(term, (part) => part === email) !== undefined;
  const tenants = members.foreignKeys
    .filter(({ target }) => subjectOf(relationOf(catalog, target)).mayHaveHead("employer"))
    .flatMap(({ columns }) => columns);
  const joins = rowEffects.flatMap(({ table, guard, new: row }) =>
    (table === members && row ? tenants : []).flatMap((column) => {
      const tenant = must(row).get(column);
      if (isPicked(tenant.term)) return [];
      const hasMembers = context.exists(storedTable(context, members), (other) =>
        same(context, other.get(column), tenant),
      );
      return terms.and(guard, terms.not(tenant.isNull), hasMembers);
    }),
  );
  return terms.or(...joins);
}
