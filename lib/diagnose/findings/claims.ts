import type { Expr } from "../../program/ir/types";
import type { Analysis, Counterexample } from "../../verify/checks/types";

/** How a policy misreads the caller's session. */
export type Confusion =
  /** It believes a value that the caller chooses. */
  | { readonly kind: "chosen"; readonly source: "user_metadata" | "header" }
  /** It reads one claim where the rule reads another. Both are paths, such as `app_metadata.role`. */
  | { readonly kind: "other"; readonly read: string; readonly meant: string };

const CLAIM_PATH = /auth\.jwt\(\)(?: as jwt)?((?:[\s)]*->>?\s*'[^']*'(?:::text)?)+)/gi;
/** Comparing the top-level role with one of the platform's own is what that claim is for. */
const PLATFORM_ROLE = /^[\s)]*(=|<>|!=)\s*'(anon|authenticated|service_role)'/;

export function confusionOf(analysis: Analysis, counterexample: Counterexample): Confusion | null {
  const { cell, policy, chosenClaims, relaxed, escalation, violation, entry } = counterexample;
  if (!policy || escalation || violation.kind === "protected" || entry.kind !== "statement") return null;
  if (relaxed.has("unchosen") && chosenClaims.length > 0 && !relaxed.has("no-secret")) {
    const isMetadata = chosenClaims.some((claim) => claim.includes("user_metadata"));
    return { kind: "chosen", source: isMetadata ? "user_metadata" : "header" };
  }
  const rule = cell.intent.rules[cell.command];
  const code = analysis.schema.program.relations.get(entry.relation.oid)?.policies[
    entry.relation.policies.indexOf(policy)
  ];
  const ofRule = claimsIn(analysis, rule.sql, [rule.expr]);
  const ofPolicy = claimsIn(analysis, `${policy.using?.sql} ${policy.withCheck?.sql}`, [code?.using, code?.withCheck]);
  const read = ofPolicy.find((path) => !ofRule.includes(path));
  const meant = ofRule.find((path) => !ofPolicy.includes(path));
  return read && meant ? { kind: "other", read, meant } : null;
}

/** The claims that some SQL and the app's functions below it read, other than the caller's id. */
function claimsIn({ schema }: Analysis, sql: string, exprs: readonly (Expr | null | undefined)[]): string[] {
  const bodies = exprs
    .flatMap((expr) => (expr ? [...schema.effects.of(expr).calls] : []))
    .map((oid) => schema.catalog.routines.get(oid))
    .flatMap((routine) => (routine?.origin === "app" ? (routine.source?.definition ?? []) : []));
  const text = [sql, ...bodies].join("\n").replace(/auth\.role\(\)( as role)?/gi, "auth.jwt() ->> 'role'");
  return [...text.matchAll(CLAIM_PATH)].flatMap((match) => {
    const path = [...(match[1] ?? "").matchAll(/'([^']*)'/g)].map(([, key]) => key).join(".");
    const isRoleTest = path === "role" && PLATFORM_ROLE.test(text.slice(match.index + match[0].length));
    return path === "sub" || isRoleTest ? [] : [path];
  });
}
