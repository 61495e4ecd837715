/** Opens a finding in the console, ready to run its statements. */

import type { ConsoleState, ConsoleUser } from "../../core/console-state";
import { OWNER } from "../../core/console-state";
import { lineComment, quoteIdent } from "../../core/sql/quote";
import { isWord } from "../../core/sql/tokens";
import type { Finding, Witness, WitnessStep } from "../../core/types";
import { splitStatements } from "../../schema/input/statements";

/** The rows, caller and SQL are replaced. Other users stay. Null for a finding with nothing to run. */
export function consoleForFinding({ witness, reproduction }: Finding, state: ConsoleState): ConsoleState | null {
  if (!witness || !reproduction) return null;
  const { session, people } = witness;
  const userWith = (name: string, claims: Witness["session"]["claims"], settings = {}): ConsoleUser => ({
    name,
    role: session.role,
    claims: claims ? JSON.stringify(claims, null, 2) : "",
    settings,
  });
  const attacker = userWith("attacker", session.claims, session.settings);
  const others = Object.entries(people)
    .filter(([, name]) => name !== attacker.name && session.claims)
    .map(([sub, name]) => ({ ...userWith(name, { role: "authenticated", sub }), role: "authenticated" }));
  const users = [attacker, ...others];
  const seed = seedOf(reproduction);
  return {
    ...state,
    sql: witness.steps.map((step) => stepSql(step, session.role)).join("\n\n"),
    runAs: { kind: "user", name: attacker.name },
    users: [...state.users.filter(({ name }) => !users.some((user) => user.name === name)), ...users],
    log: seed.length > 0 ? [{ kind: "statements", caller: OWNER, statements: ["begin", ...seed, "commit"] }] : [],
    comparison: null,
  };
}

/** The seed statements of a reproduction: those between BEGIN and the session setup or the attack's DO block. */
function seedOf(reproduction: string): string[] {
  const statements = splitStatements({ name: "reproduction", text: reproduction });
  const end = statements.findIndex(({ tokens }) => isWord(tokens[0], "do") || isWord(tokens[1], "set_config"));
  return statements
    .slice(0, end)
    .filter(({ tokens }) => !isWord(tokens[0], "begin") && !isWord(tokens[1], "local"))
    .map(({ text }) => text);
}

/** Some steps, such as a sign-up, are the platform's, and run outside the caller's role. */
function stepSql({ description, query, action }: WitnessStep, role: string): string {
  const isPlatforms = action && "by_platform" in action && action.by_platform;
  const comment = description === "" ? [] : [lineComment(description.replaceAll("`", ""))];
  const lines = isPlatforms
    ? ["reset role; -- The platform does this for the caller.", `${query};`, `set role ${quoteIdent(role)};`]
    : [`${query};`];
  return [...comment, ...lines].join("\n");
}
