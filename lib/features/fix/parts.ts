/** Policies and rules taken apart into ways, each a list of conditions that are known both as SQL and to the solver. */

import { operandsOf } from "../../core/sql/boolean";
import { COMMANDS, type Command } from "../../core/types";
import { must } from "../../core/unreachable";
import type { Condition, Rule } from "../../program/intent/types";
import type { Expr } from "../../program/ir/types";
import type { Policy, Relation } from "../../schema/catalog/types";
import { memoized } from "../../verify/checks/memo";
import type { Analysis } from "../../verify/checks/types";
import type { ClauseKind } from "../../verify/encode/policies";
import { inPolicy, namesRow } from "./sql/row-references";
import { tidied } from "./sql/tidy";

export interface Part {
  readonly sql: string;
  readonly expr: Expr;
  /** A rule's subqueries see all rows, where a policy's see what the caller may. */
  readonly seesAll: boolean;
}

/** Conditions that must all be TRUE. */
export type Way = readonly Part[];

/** An AND of ORs is multiplied out only up to this many ways. */
const MAX_WAYS = 8;

export function commandsOf({ command }: Policy): readonly Command[] {
  return command === "all" ? COMMANDS : [command];
}

export function sidesOf(command: Command): readonly ClauseKind[] {
  return command === "update" ? ["using", "check"] : command === "insert" ? ["check"] : ["using"];
}

export function sqlOfWay(way: Way): string[] {
  return way.map(({ sql }) => sql);
}

function waysOf(part: Part): Way[] {
  const { sql, expr } = part;
  if (expr.kind === "constant") return expr.text === "t" ? [[]] : [];
  if (expr.kind !== "and" && expr.kind !== "or") return [[part]];
  const texts = operandsOf(sql, expr.kind);
  if (texts.length !== expr.operands.length) return [[part]];
  const operands = expr.operands.map((operand, index) => ({ ...part, sql: must(texts[index]), expr: operand }));
  if (expr.kind === "or") return operands.flatMap(waysOf);
  return operands.reduce<Way[]>(
    (ways, operand) => {
      const own = waysOf(operand);
      const factors = ways.length * own.length > MAX_WAYS && own.length > 1 ? [[operand]] : own;
      return ways.flatMap((way) => factors.map((more) => [...way, ...more]));
    },
    [[]],
  );
}

function readable({ schema }: Analysis, ways: readonly Way[], rewrite = (sql: string): string => sql): Way[] {
  return ways.map((way) => way.map((part) => ({ ...part, sql: tidied(schema.catalog, rewrite(part.sql)) })));
}

/** The ways in which a row passes one clause of a policy. */
export function waysThrough(analysis: Analysis, relation: Relation, policy: Policy, side: ClauseKind): readonly Way[] {
  const isCheck = side === "check" && policy.withCheck !== null;
  return memoized(analysis, `fix ways ${policy.oid} ${isCheck}`, () => {
    const code = analysis.schema.program.relations.get(relation.oid)?.policies[relation.policies.indexOf(policy)];
    const [clause, expr] = isCheck ? [policy.withCheck, code?.withCheck] : [policy.using, code?.using];
    return clause && expr ? readable(analysis, waysOf({ sql: clause.sql, expr, seesAll: false })) : [];
  });
}

/** The ways in which a condition of the intent is TRUE. One on a pair still names `old` and `new`. */
export function waysOfCondition(analysis: Analysis, table: Relation, condition: Condition | Rule): Way[] {
  const branches = "branches" in condition ? condition.branches : [condition];
  const ways = branches.flatMap(({ sql, expr }) => waysOf({ sql, expr, seesAll: true }));
  return readable(analysis, ways, condition.onPair ? undefined : (sql) => inPolicy(sql, table));
}

/** What a rule asks of the row that one side of a policy sees. Of a rule on a pair, that may be less than all. */
export function waysOfRule(analysis: Analysis, table: Relation, rule: Rule, side: ClauseKind): Way[] {
  const ways = waysOfCondition(analysis, table, rule);
  if (!rule.onPair) return ways;
  const [own, other] = side === "using" ? (["old", "new"] as const) : (["new", "old"] as const);
  return ways.map((way) =>
    way.filter(({ sql }) => !namesRow(sql, other)).map((part) => ({ ...part, sql: inPolicy(part.sql, table, [own]) })),
  );
}

/** Whether USING and WITH CHECK between them can say the whole rule. */
export function fitsPolicy(analysis: Analysis, table: Relation, rule: Rule): boolean {
  if (!rule.onPair) return true;
  const ways = waysOfCondition(analysis, table, rule);
  return ways.length < 2 && !ways.flat().some(({ sql }) => namesRow(sql, "old") && namesRow(sql, "new"));
}
