import { getOrCreate } from "../../core/collections";
import type { Command } from "../../core/types";
import { must } from "../../core/unreachable";
import { type Expr, ROW } from "../../program/ir/types";
import { columnsUsed, WHOLE_ROW } from "../../program/ir/walk";
import { policiesFor, rlsApplies } from "../../schema/catalog/privileges";
import type { Policy, Relation } from "../../schema/catalog/types";
import { TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { actorIn, expansionOf } from "./expansion";
import { holds } from "./expression";
import { codeOf } from "./read";
import type { Scope } from "./scope";
import { sharedResult } from "./shared-results";
import type { Tuple } from "./value";
import { termsOf } from "./value";

/** USING applies to an existing row, and CHECK to a new one. */
export type ClauseKind = "using" | "check";

export interface PolicyClause {
  readonly policy: Policy;
  readonly expr: Expr;
}

/** How often a table's policies are expanded, through functions and other roles, before they count as recursive. */
const MAX_EXPANSIONS = 2;
const MAX_EAGER_POLICY = 40;

const columnsOfClause = new WeakMap<Expr, number[]>();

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
  const { context } = scope;
  const isTopLevel = scope.expanding.length === 0;
  const exact = (): Term => {
    const passes = holds(clause.expr, {
      ...scope,
      rows: new Map([[ROW, row]]),
      variables: [],
      aggregate: undefined,
      results: undefined,
      inPolicy: true,
      expanding: [...scope.expanding, relation.oid],
    });
    context.clauseTerms.push({ clause, passes, isTopLevel });
    return passes;
  };
  const expansion = expansionOf(context.schema, clause.expr, actorIn(scope));
  const used = getOrCreate(columnsOfClause, clause.expr, () => [...columnsUsed(clause.expr, ROW)]);
  if (isTopLevel || expansion.size <= MAX_EAGER_POLICY || used.includes(WHOLE_ROW)) return exact();
  // Policies that read tables with policies multiply, so an inner one is encoded only once a model relies on it.
  const args = used.map((index) => row.get(index));
  const lazy = (): Term => {
    const atom = context.lazyPart("passes a policy", exact);
    context.derive(atom, () => args.flatMap(termsOf));
    return atom;
  };
  if (!expansion.isStable) return lazy();
  return sharedResult(clause.expr, expansion, `${scope.user} ${scope.role} ${scope.seesAll}`, args, scope, lazy);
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
