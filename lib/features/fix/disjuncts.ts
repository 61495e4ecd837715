/** The disjuncts of policies and rules, as the check splits them, with SQL that a migration can show. */

import { COMMANDS, type Command } from "../../core/types";
import type { Condition, Rule } from "../../program/intent/types";
import type { Expr } from "../../program/ir/types";
import type { Policy, Relation } from "../../schema/catalog/types";
import { memoized } from "../../verify/checks/memo";
import type { Analysis } from "../../verify/checks/types";
import type { ClauseKind } from "../../verify/encode/policies";
import { conditionFrom, normalForm } from "../../verify/inferred/disjuncts";
import { inPolicy, namesRow } from "./sql/row-references";
import { tidied } from "./sql/tidy";

export interface Conjunct {
  readonly sql: string;
  readonly expr: Expr;
  /** A rule's subqueries see all rows, where a policy's see what the caller may. */
  readonly seesAll: boolean;
}

/** One disjunct of a policy or rule: conditions that must all be TRUE. */
export type Conjunction = readonly Conjunct[];

export function commandsOf({ command }: Policy): readonly Command[] {
  return command === "all" ? COMMANDS : [command];
}

export function sidesOf(command: Command): readonly ClauseKind[] {
  return command === "update" ? ["using", "check"] : command === "insert" ? ["check"] : ["using"];
}

export function conjunctSql(disjunct: Conjunction): string[] {
  return disjunct.map(({ sql }) => sql);
}

/** Without constants, so that `true` is one empty disjunct, and `false` is none. */
function inNormalForm({ sql, expr, seesAll }: Conjunct): Conjunction[] {
  return normalForm(conditionFrom(sql, expr))
    .filter((parts) => parts.every((part) => part.expr.kind !== "constant" || part.expr.text === "t"))
    .map((parts) =>
      parts.flatMap((part) => (part.expr.kind === "constant" ? [] : { sql: part.sql, expr: part.expr, seesAll })),
    );
}

function readable(
  { schema }: Analysis,
  disjuncts: readonly Conjunction[],
  rewrite = (sql: string): string => sql,
): Conjunction[] {
  return disjuncts.map((disjunct) =>
    disjunct.map((part) => ({ ...part, sql: tidied(schema.catalog, rewrite(part.sql)) })),
  );
}

/** The disjuncts of a policy's USING or WITH CHECK clause. */
export function disjunctsOfClause(
  analysis: Analysis,
  relation: Relation,
  policy: Policy,
  side: ClauseKind,
): readonly Conjunction[] {
  const isCheck = side === "check" && policy.withCheck !== null;
  return memoized(analysis, `fix ways ${policy.oid} ${isCheck}`, () => {
    const code = analysis.schema.program.relations.get(relation.oid)?.policies[relation.policies.indexOf(policy)];
    const [clause, expr] = isCheck ? [policy.withCheck, code?.withCheck] : [policy.using, code?.using];
    return clause && expr ? readable(analysis, inNormalForm({ sql: clause.sql, expr, seesAll: false })) : [];
  });
}

/** The disjuncts of a condition of the intent. A condition on two rows keeps its `old` and `new` qualifiers. */
export function disjunctsOfCondition(analysis: Analysis, table: Relation, condition: Condition | Rule): Conjunction[] {
  const branches = "branches" in condition ? condition.branches : [condition];
  const disjuncts = branches.flatMap(({ sql, expr }) => inNormalForm({ sql, expr, seesAll: true }));
  return readable(analysis, disjuncts, condition.onPair ? undefined : (sql) => inPolicy(sql, table));
}

/**
 * The disjuncts of a rule, for one clause of a policy. Conjuncts about the other version of the row (`old` or `new`)
 * are dropped.
 */
export function disjunctsOfRule(analysis: Analysis, table: Relation, rule: Rule, side: ClauseKind): Conjunction[] {
  const disjuncts = disjunctsOfCondition(analysis, table, rule);
  if (!rule.onPair) return disjuncts;
  const [own, other] = side === "using" ? (["old", "new"] as const) : (["new", "old"] as const);
  return disjuncts.map((disjunct) =>
    disjunct
      .filter(({ sql }) => !namesRow(sql, other))
      .map((part) => ({ ...part, sql: inPolicy(part.sql, table, [own]) })),
  );
}

/** Whether USING and WITH CHECK together can express the whole rule. */
export function fitsPolicy(analysis: Analysis, table: Relation, rule: Rule): boolean {
  if (!rule.onPair) return true;
  const disjuncts = disjunctsOfCondition(analysis, table, rule);
  return disjuncts.length < 2 && !disjuncts.flat().some(({ sql }) => namesRow(sql, "old") && namesRow(sql, "new"));
}
