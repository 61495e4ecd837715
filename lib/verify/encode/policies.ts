import type { Command } from "../../core/types";
import { must } from "../../core/unreachable";
import { type Expr, ROW } from "../../program/ir/types";
import { policiesFor, rlsApplies } from "../../schema/catalog/privileges";
import type { Policy, Relation } from "../../schema/catalog/types";
import { TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { holds } from "./expression";
import { codeOf } from "./read";
import type { Scope } from "./scope";
import type { Tuple } from "./value";

/** USING applies to an existing row, and CHECK to a new one. */
export type ClauseKind = "using" | "check";

export interface PolicyClause {
  readonly policy: Policy;
  readonly expr: Expr;
}

/** How often a table's policies are expanded, through functions and other roles, before they count as recursive. */
const MAX_EXPANSIONS = 2;

/** The policy clauses that apply to the acting role. Null if the role bypasses RLS on the relation. */
export function clausesFor(
  relation: Relation,
  command: Command,
  kind: ClauseKind,
  scope: Scope,
): PolicyClause[] | null {
  const { context, role } = scope;
  if (scope.seesAll || !rlsApplies(context.catalog, role, relation)) return null;
  return policiesFor(context.catalog, role, relation, command).flatMap(({ policy, index }) => {
    const { using, withCheck } = must(codeOf(context, relation).policies[index]);
    const expr = kind === "check" ? (withCheck ?? using) : using;
    return expr ? [{ policy, expr }] : [];
  });
}

export function passesClause(relation: Relation, clause: PolicyClause, row: Tuple, scope: Scope): Term {
  const rows = new Map([[ROW, row]]);
  const passes = holds(clause.expr, {
    ...scope,
    rows,
    variables: [],
    aggregate: undefined,
    results: undefined,
    inPolicy: true,
    expanding: [...scope.expanding, relation.oid],
  });
  scope.context.clauseTerms.push({ clause, passes, isTopLevel: scope.expanding.length === 0 });
  return passes;
}

/** Some permissive clause and every restrictive one is TRUE. */
export function passesPolicies(relation: Relation, command: Command, kind: ClauseKind, row: Tuple, scope: Scope): Term {
  const { context } = scope;
  const { terms } = context;
  const clauses = clausesFor(relation, command, kind, scope);
  if (!clauses) return TRUE;
  if (scope.expanding.filter((oid) => oid === relation.oid).length >= MAX_EXPANSIONS) {
    const what = `the policies of ${relation.name}, which lead back to that table`;
    return context.freeAtom("recursive policy", {
      what,
      location: clauses[0]?.policy.location ?? relation.location,
      routine: null,
    });
  }
  const passing = (permissive: boolean): Term[] =>
    clauses
      .filter(({ policy }) => policy.permissive === permissive)
      .map((clause) => passesClause(relation, clause, row, scope));
  return terms.and(terms.or(...passing(true)), ...passing(false));
}

/** The clauses that a command must pass. */
export function clauseKinds(command: Command): ClauseKind[] {
  return command === "update" ? ["using", "check"] : [command === "insert" ? "check" : "using"];
}
