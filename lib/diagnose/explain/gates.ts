/** Which policies Postgres applies to which version of a row, for each form of statement. Each such check is a gate. */

import type { Command } from "../../core/types";
import { code, listed } from "../../core/words";
import { hasAny, policiesFor, rlsApplies } from "../../schema/catalog/privileges";
import type { Catalog, Clause, Policy } from "../../schema/catalog/types";
import { clauseOf, VERBS } from "../findings/words";
import type { RelationAccess } from "./accesses";
import type { GateResult, TableAccount } from "./types";

export interface Gate extends Omit<GateResult, "verdict" | "policies"> {
  /** What is being done to the rows that meet this gate. An upsert and a MERGE do several things. */
  readonly action: Command;
  readonly policies: readonly { readonly policy: Policy; readonly clause: Clause }[];
}

type Plan = Omit<Gate, "policies">;

/** None if row-level security does not bind the actor. */
export function gatesOf(catalog: Catalog, access: RelationAccess): Gate[] {
  if (!rlsApplies(catalog, access.actor, access.relation)) return [];
  return plansOf(access).map((plan) => ({
    ...plan,
    policies: policiesFor(catalog, access.actor, access.relation, plan.command).flatMap(({ policy }) => {
      const clause = clauseOf(policy, plan.version === "new" && plan.command !== "select");
      return clause ? [{ policy, clause }] : [];
    }),
  }));
}

/** The clauses that Postgres adds to the statement. With no permissive one, it adds FALSE and nothing else. */
export function clausesInForce(gates: readonly Gate[]): Gate["policies"] {
  const all = gates.flatMap(({ policies }) => (policies.some(({ policy }) => policy.permissive) ? policies : []));
  return all.filter(({ clause }, index) => all.findIndex((other) => other.clause === clause) === index);
}

/** The clauses that survive planning. A constant FALSE filter removes the other filters and their function calls. */
export function clausesPlanned(gates: readonly Gate[]): Gate["policies"] {
  const isShut = gates.some(
    ({ onFailure, policies }) => onFailure === "skip" && !policies.some(({ policy }) => policy.permissive),
  );
  return clausesInForce(isShut ? gates.filter(({ onFailure }) => onFailure !== "skip") : gates);
}

export function unusedPolicies(
  catalog: Catalog,
  access: RelationAccess,
  gates: readonly Gate[],
): TableAccount["unused"] {
  const { relation, actor } = access;
  const used = new Set(gates.flatMap(({ policies }) => policies.map(({ policy }) => policy)));
  const reason = (policy: Policy): string => {
    if (!relation.rlsEnabled) return "Row-level security is off, so it is ignored.";
    if (gates.length === 0) return `${code(actor)} bypasses row-level security.`;
    if (policy.command !== "all" && !gates.some(({ command }) => command === policy.command))
      return policy.command === "select"
        ? "It is for SELECT, and this statement reads no column of the table."
        : `It is for ${policy.command.toUpperCase()}.`;
    if (!hasAny(catalog, actor, policy.roles))
      return `It is for ${listed(policy.roles.map(code))}, not ${code(actor)}.`;
    return policy.withCheck ? "It has no USING clause, so it admits no existing row." : "It has no clause.";
  };
  return relation.policies
    .filter((policy) => !used.has(policy))
    .map((policy) => ({ name: policy.name, reason: reason(policy), location: policy.location }));
}

function plansOf({ form, needs, hasReturning }: RelationAccess): Plan[] {
  const reading =
    form === "upsert" || (form === "insert-or-ignore" && !hasReturning)
      ? "ON CONFLICT reads the row"
      : hasReturning
        ? "RETURNING reads the row"
        : "the statement reads a column of the row";
  const own = (action: Command, version: Plan["version"], onFailure: Plan["onFailure"]): Plan => ({
    action,
    command: action,
    version,
    onFailure,
    question: version === "new" ? "Allowed to store the new row?" : `Allowed to ${VERBS[action]} the row?`,
    because: null,
  });
  const read = (action: Command, version: Plan["version"], onFailure: Plan["onFailure"]): Plan[] => {
    const question = `Allowed to read the ${version === "new" ? "new " : ""}row?`;
    return needs.has("select") ? [{ action, command: "select", version, onFailure, question, because: reading }] : [];
  };
  const stored = (action: Command): Plan[] => [own(action, "new", "error"), ...read(action, "new", "error")];
  const reached = (action: Command, onFailure: Plan["onFailure"]): Plan[] => [
    own(action, "existing", onFailure),
    ...read(action, "existing", onFailure),
  ];
  const merged = (action: Command, ...rest: Plan[]): Plan[] =>
    needs.has(action) ? [...read(action, "existing", "skip"), own(action, "existing", "error"), ...rest] : [];

  switch (form) {
    case "select":
      return [own("select", "existing", "skip")];
    case "lock":
      return [
        { ...own("update", "existing", "skip"), action: "select", because: "the statement locks the row" },
        own("select", "existing", "skip"),
      ];
    case "insert":
    case "insert-or-ignore":
      return stored("insert");
    case "update":
      return [...reached("update", "skip"), ...stored("update")];
    case "delete":
      return reached("delete", "skip");
    case "upsert":
      return [...stored("insert"), ...reached("update", "error"), ...stored("update")];
    case "merge":
      return [
        ...merged("update", ...stored("update")),
        ...merged("delete"),
        ...(needs.has("insert") ? stored("insert").slice(0, hasReturning ? 2 : 1) : []),
      ];
  }
}
