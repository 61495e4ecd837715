/** A problem told without SQL: who, what they do, what they get, why, and the fix. Code is between backticks. */

import type { Finding, WitnessStep } from "../../core/types";
import { capitalised, code, listed, sentences, shortTable } from "../../core/words";
import type { FindingRow } from "./causes";

export interface ProblemStory {
  readonly who: string;
  readonly does: readonly string[];
  readonly gets: string;
  readonly why: string;
  readonly fix: string;
}

export function storyOf({ id, findings: [finding] }: FindingRow): ProblemStory {
  const does = finding.witness?.steps.map(stepInWords) ?? [];
  return { who: whoOf(finding), does, gets: outcomeOf(finding), ...causeInWords(id, finding) };
}

function outcomeOf({ verdict, witness, command, columns = [] }: Finding): string {
  if (verdict === "BROKEN") return "An error, every time.";
  if (!witness) return "";
  // Secret and personal columns say most about what was read, and ids and times least.
  const read = Object.keys(witness.returned.rows[0] ?? {}).filter((name) => !/(?:^|_)(?:id|at)$/.test(name));
  const named = command === "select" ? listed((columns.length > 0 ? columns : read).map(code), 5) : "";
  const effect = capitalised(witness.effect.replace(/^The caller got /, "")).replace(/\b([Tt])he caller's/g, "$1heir");
  return sentences(effect, named !== "" && `That includes ${named}.`);
}

function whoOf({ role, witness, verdict }: Finding): string {
  if (verdict === "BROKEN") return "The app's own users.";
  if (role === "anon") return "Anyone on the internet, without signing in.";
  if (role !== "authenticated") return role === null ? "A caller." : `A caller with the role ${code(role)}.`;
  const id = witness?.session.claims?.sub;
  const held = (witness?.seed ?? []).filter(
    ({ table, row, target }) => table !== "auth.users" && !target && Object.values(row).some((value) => value === id),
  );
  const tables = [...new Set(held.map(({ table }) => code(shortTable(table))))];
  return `A signed-in user${tables.length > 0 ? `, who has a row of their own in ${listed(tables, 2)}` : ""}.`;
}

function stepInWords({ description, action }: WitnessStep): string {
  if (!action || action.kind === "download" || description.includes("`") || action.schema === "auth")
    return `${description}.`;
  const table = code(shortTable(`${action.schema}.${action.name}`));
  if (description.includes("no filter"))
    return `${action.kind === "delete" ? "Delete" : "Change"} the rows of ${table} all at once, without naming any.`;
  const [deed, ...rest] = description.split(/(?=,| that )/);
  return `${deed} ${action.kind === "insert" ? "to" : "in"} ${table}${rest.join("")}.`;
}

/** A problem's id starts with the kind of its cause, and then names the object. */
function causeInWords(
  id: string,
  { verdict, policy, policy_expr, table, columns = [] }: Finding,
): Pick<ProblemStory, "why" | "fix"> {
  const [kind, object = ""] = id.split(":");
  const name = code(shortTable(object));
  const rule = policy === null ? "A rule" : `The rule “${policy}”`;
  const words = (why: string, fix: string): Pick<ProblemStory, "why" | "fix"> => ({ why, fix });
  if (verdict === "BROKEN")
    return words(
      `${rule} on ${code(shortTable(table ?? ""))} can't be evaluated, so the database gives up.`,
      "Rewrite the rule so that it runs, and lets in the same people.",
    );
  switch (kind) {
    case "rls-off":
      return words(
        `Row-level security is switched off for ${name}, so no rule protects it.`,
        "Switch it on, with rules that let the right people in.",
      );
    case "role":
      return words(`The role ${code(object)} is exempt from the rules.`, "Make the rules apply to that role.");
    case "writes":
      return words(
        `Access depends on ${name}, and users can write there themselves.`,
        `Limit what users can put in ${name}.`,
      );
    case "claim":
      return words(
        `${rule} trusts something that users can set for themselves.`,
        "Rely on something that only your server can set.",
      );
    case "columns": {
      const fields = columns.length > 0 ? listed(columns.map(code), 3) : "these fields";
      return words(
        `${rule} says which rows a user may write, but not which fields.`,
        `Stop users from setting ${fields}, and leave their other fields as they are.`,
      );
    }
    case "view":
      return words(
        `The view ${name} reads with its creator's rights, so it skips the rules.`,
        "Make the view follow the rules of whoever asks, or hide it from users.",
      );
    case "function":
      return words(
        `The function ${name} skips the rules, and doesn't check enough by itself.`,
        "Make the function check who is calling, or keep it for your server.",
      );
    case "trigger":
      return words(
        `The trigger code ${name} acts on what a user sends, and skips the rules.`,
        "Stop the trigger from trusting what users send.",
      );
    case "cascade":
      return words(
        `A change in ${name} is passed on to linked rows, and no rule applies to that.`,
        "Limit who can make that change, or stop it from being passed on.",
      );
    case "bucket":
      return words(
        `The bucket ${code(object)} is public, so no rule applies to downloads.`,
        "Make the bucket private, and hand out signed links.",
      );
    default:
      return words(
        policy_expr === "true"
          ? `${rule} lets everyone through, with no condition.`
          : `${rule} lets in more people than it should.`,
        "Narrow the rule to the people that it is meant for.",
      );
  }
}
