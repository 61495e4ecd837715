import type { Finding } from "../../core/types";

export interface RuleText {
  readonly summary: string;
  readonly help: string;
}

const NARROW = "Narrow the policy, or the view or function that goes round it. If this is meant, say so in the intent.";

const RULES = new Map<string, RuleText>(
  Object.entries({
    "tenant-read": { summary: "A caller can read rows that are not theirs to read", help: NARROW },
    "tenant-insert": { summary: "A caller can add rows that are not theirs to add", help: NARROW },
    "tenant-update": { summary: "A caller can change rows that are not theirs to change", help: NARROW },
    "tenant-delete": { summary: "A caller can delete rows that are not theirs to delete", help: NARROW },
    "anon-write": {
      summary: "A visitor who has not signed in can write rows",
      help: "Give the policy `to authenticated` and a condition on the caller, or revoke the grant from `anon`.",
    },
    forgery: {
      summary: "A caller can store a row in someone else's name",
      help: "Give the policy a WITH CHECK clause that ties the new row to the caller.",
    },
    escalation: {
      summary: "A caller can give themselves access",
      help: "Stop callers from writing the column or table that a policy trusts, by a column grant, a policy or a trigger.",
    },
    "locked-column": {
      summary: "A caller can set a column that the intent protects",
      help: "Grant INSERT and UPDATE on the other columns only, or guard the column with a trigger.",
    },
    "claim-confusion": {
      summary: "A policy trusts a value that does not identify the caller",
      help: "Base the policy on `auth.uid()`, or on a claim that only the server sets, such as `app_metadata`.",
    },
    "rls-disabled": {
      summary: "Row-level security is off on a table that callers can reach",
      help: "Enable row-level security and add policies, or revoke the table's grants.",
    },
    "rls-bypassed": {
      summary: "Row-level security does not bind the caller's role",
      help: "Connect as a role that neither owns the table nor has BYPASSRLS, or force row-level security on the table.",
    },
    "broken-policy": {
      summary: "A command fails for its rightful callers",
      help: "Break the cycle between the policies with a security definer function, add the missing grant, or correct the helper.",
    },
    "callable-ddl": {
      summary: "A function lets callers change row-level security, policies or grants",
      help: "Revoke EXECUTE on the function from callers, or drop it.",
    },
    "exposed-service-key": {
      summary: "The service key is in code that runs in the browser",
      help: "Move that code to the server, and replace the key. This is read from the code, and not proved.",
    },
    "unguarded-service-key": {
      summary: "Server code uses the service key and checks no caller",
      help: "Check the user, a signature or a shared secret first. This is read from the code, and not proved.",
    },
    "refused-call": {
      summary: "The database refuses one of the app's calls, whoever makes it",
      help: "Add the missing policy, grant or object, or change the call.",
    },
    lockout: {
      summary: "The database refuses something that the intent permits",
      help: "Add the missing policy or grant, or narrow the intent.",
    },
  }),
);

const BY_VERDICT: Readonly<Record<Finding["verdict"], string>> = {
  VULNERABLE: NARROW,
  BROKEN: "Mend the cause that the result names.",
  UNKNOWN: "Only the app's owner knows whether this is meant. Answer in the intent, by hand or with `hedgerow init`.",
  INFO: "This is a risk that lies outside a proof. It changes no verdict.",
};

/** Code scanning ranks alerts by their rule, so a question must not share one with a replayed attack. */
export const ruleId = ({ rule, verdict }: Finding): string => (verdict === "UNKNOWN" ? `${rule}-question` : rule);

/** A rule with no text of its own is described by its name and its verdict. */
export function ruleText({ rule, verdict }: Finding): RuleText {
  const words = rule.replaceAll("-", " ");
  const known = RULES.get(rule);
  if (known && verdict === "UNKNOWN") return { summary: `Is this meant? ${known.summary}`, help: BY_VERDICT.UNKNOWN };
  return known ?? { summary: words.charAt(0).toUpperCase() + words.slice(1), help: BY_VERDICT[verdict] };
}
