import type { Finding } from "../../core/types";
import { capitalised, code } from "../../core/words";
import { tableName } from "../../schema/catalog/lookup";
import { findLockouts } from "../../verify/checks/lockout";
import type { Analysis, Counterexample } from "../../verify/checks/types";
import type { Verdicts } from "../verdicts";
import { describeCaller, rowsNoun, VERBS } from "./words";

/** The lock-outs of the cells whose verdict doesn't already explain a refusal. */
export async function lockoutNotices(analysis: Analysis, { verifiers, results }: Verdicts): Promise<Finding[]> {
  const unexplained = verifiers.filter(
    (_, index) => results[index]?.verdict !== "BROKEN" && results[index]?.reason !== "incomplete-schema",
  );
  const cells = unexplained.map(({ cell }) => cell);
  return (await findLockouts(analysis, cells)).map(describeLockout);
}

/** A replayed statement that the declared rule permits and the database refuses. */
export function describeLockout({
  cell: { table, command, intent },
  role,
  witness,
  reproduction,
}: Counterexample): Finding {
  const rule = intent.rules[command];
  const { status } = witness.returned;
  const answer = status.startsWith("ERROR: ") ? `refused it: ${status.slice("ERROR: ".length)}` : "found no row for it";
  return {
    rule: "lockout",
    verdict: "INFO",
    severity: "info",
    table: tableName(table),
    command,
    role,
    title: `${capitalised(describeCaller(role))} can't ${VERBS[command]} some ${rowsNoun(table, command)}, although the intent allows it`,
    detail: `The rule ${code(rule.text)} permits this statement, but no grant or policy lets it through. If the app needs it, add or widen a policy. If not, narrow the rule.`,
    policy: null,
    policy_expr: null,
    intent_source: "declared",
    location: rule.location ?? table.location,
    intent_location: rule.location,
    witness: {
      ...witness,
      effect: `Postgres ${answer}.`,
      precondition: null,
      steps: witness.steps.map((step) => ({ ...step, description: `Try to ${VERBS[command]} the row` })),
    },
    reproduction,
    fix: null,
  };
}
