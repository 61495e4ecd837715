/** The ways in that a cell's policies and buckets offer, each as one OR branch of a rule. */

import { groupsOf } from "../../core/collections";
import { flatOperandsOf } from "../../core/sql/boolean";
import { allOf } from "../../core/sql/conditions";
import { quoteLiteral } from "../../core/sql/quote";
import { code } from "../../core/words";
import type { Expr } from "../../program/ir/types";
import { hasAny, hasPrivilege, policiesFor } from "../../schema/catalog/privileges";
import type { Clause, Policy, Relation } from "../../schema/catalog/types";
import { TRUE } from "../../smt/factory";
import { anyRow, mayHold, permits } from "../../verify/checks/rule";
import type { Analysis, Counterexample } from "../../verify/checks/types";
import { passesClause } from "../../verify/encode/policies";
import { someStoredRow } from "../../verify/encode/rows";
import { callerScope } from "../../verify/encode/scope";
import { fingerprint } from "../findings/sql-text";
import { isFiles } from "../findings/words";
import type { NamedRole, RoleBook } from "./roles";
import { asRule, mentionsRow, onOldRow } from "./rule-text";

export interface Disjunct {
  readonly text: string;
  /** The policy that it is part of, or the public bucket. */
  readonly source: Policy | string;
  /** Whether it may admit something that the cell's rule denies. */
  readonly isBeyond: boolean;
  /** The roles that it tests. */
  readonly roles: readonly NamedRole[];
}

const SIGNED_IN =
  /^(auth\.uid\(\) IS NOT NULL|\(?(auth\.role\(\)|auth\.jwt\(\) ->> 'role'::text)\)? = 'authenticated'::text)$/;

export function everyone(roles: readonly string[]): string {
  return roles.includes("authenticated") && !roles.includes("anon") ? "authenticated" : "public";
}

export function sourceName({ source }: Disjunct): string {
  return typeof source === "string" ? `the public bucket ${code(source)}` : `the policy "${source.name}"`;
}

/** Without those that a wider one makes needless. */
export function disjunctsOf(
  analysis: Analysis,
  counterexample: Counterexample,
  relation: Relation,
  book: RoleBook,
): Disjunct[] {
  const { catalog } = analysis.schema;
  const { table, command } = counterexample.cell;
  const callers = analysis.intent.callers.roles.filter((role) => hasPrivilege(catalog, role, relation, command));
  const policies = [
    ...new Set(callers.flatMap((role) => policiesFor(catalog, role, relation, command).map(({ policy }) => policy))),
  ];
  const finder = new DisjunctFinder(analysis, counterexample, relation, book, callers, policies);
  const buckets = isFiles(table) && command === "select" ? catalog.buckets.filter(({ isPublic }) => isPublic) : [];
  const found = [
    ...buckets.map(({ id }) => ({
      text: asRule(`bucket_id = ${quoteLiteral(id)}::text`, table, []),
      source: id,
      isBeyond: true,
      roles: [],
      admitsVisitors: () => true,
    })),
    ...policies.filter(({ permissive }) => permissive).flatMap((policy) => finder.waysOf(policy)),
  ];
  const open = found.find(({ text }) => text === "public");
  const signedIn = found.find(({ text }) => text === "authenticated");
  const needed = open ? [open] : signedIn ? [signedIn, ...found.filter((way) => way.admitsVisitors())] : found;
  return groupsOf(needed, ({ text }) => fingerprint(text)).map(
    (same) => same.find(({ source }) => source === counterexample.policy) ?? same[0],
  );
}

function branchesOf(expr: Expr): Expr[] {
  return expr.kind === "or" ? expr.operands.flatMap(branchesOf) : [expr];
}

class DisjunctFinder {
  constructor(
    private readonly analysis: Analysis,
    private readonly counterexample: Counterexample,
    private readonly relation: Relation,
    private readonly book: RoleBook,
    private readonly callers: readonly string[],
    private readonly policies: readonly Policy[],
  ) {}

  waysOf(policy: Policy): (Disjunct & { admitsVisitors(): boolean })[] {
    const roles = this.rolesOf(policy);
    const who = everyone(roles);
    // Where the policy accepts any new row, a rule on both rows would be narrower than what was asked about.
    const isOnOldRow =
      this.counterexample.cell.command === "update" &&
      policy === this.counterexample.policy &&
      policy.withCheck?.sql === "true";
    return this.clausesOf(policy).flatMap(({ clause, expr }) => {
      const [texts, exprs] = [flatOperandsOf(clause.sql, "or"), branchesOf(expr)];
      return texts.flatMap((sql, index) => {
        const branch = (texts.length === exprs.length && exprs[index]) || expr;
        const isBeyond = roles.toReversed().some((role) => this.exceedsRule(policy, branch, role));
        if (!isBeyond && (sql === "false" || sql.includes("'service_role'"))) return [];
        const used: NamedRole[] = [];
        const condition = this.named(
          asRule(isOnOldRow ? onOldRow(sql, this.relation) : sql, this.relation, this.book.declared),
          used,
        );
        const isSelfLimiting =
          who === "public" ||
          used.length > 0 ||
          condition.includes("auth.uid()") ||
          flatOperandsOf(condition, "and").includes("authenticated");
        const parts = [...(isSelfLimiting ? [] : [who]), condition, ...this.restrictions(roles, used)];
        const [only = who, ...more] = parts.filter((part) => part !== "true");
        return {
          text: allOf([only, ...more]),
          source: policy,
          isBeyond,
          roles: used.length > 0 ? used : this.book.within(condition),
          admitsVisitors: () => roles.includes("anon") && this.exceedsRule(policy, branch, "anon"),
        };
      });
    });
  }

  private rolesOf(policy: Policy): string[] {
    return this.callers.filter((role) => hasAny(this.analysis.schema.catalog, role, policy.roles));
  }

  /** An update's rule judges both rows, so `WITH CHECK (true)` would make it say that anyone may change anything. */
  private clausesOf(policy: Policy): { clause: Clause; expr: Expr }[] {
    const { command } = this.counterexample.cell;
    const code = this.analysis.schema.program.relations.get(this.relation.oid)?.policies[
      this.relation.policies.indexOf(policy)
    ];
    const using = policy.using && code?.using ? [{ clause: policy.using, expr: code.using }] : [];
    const check = policy.withCheck && code?.withCheck ? [{ clause: policy.withCheck, expr: code.withCheck }] : [];
    if (command === "insert") return check.length > 0 ? check : using;
    return command === "update" ? [...using, ...check.filter(({ clause }) => clause.sql !== "true")] : using;
  }

  /** What the restrictive policies also ask of these roles. */
  private restrictions(roles: readonly string[], used: NamedRole[]): string[] {
    return this.policies.flatMap((policy) => {
      const bound = this.rolesOf(policy).filter((role) => roles.includes(role));
      const tests = policy.permissive || bound.length === 0 ? [] : this.clausesOf(policy);
      if (tests.length === 0) return [];
      const spared = roles.filter((role) => !bound.includes(role));
      if (spared.some((role) => role !== "anon" && role !== "authenticated")) return [];
      const conditions = tests.map(({ clause }) =>
        this.named(asRule(clause.sql, this.relation, this.book.declared), used),
      );
      return [
        ...new Set([...spared.map((role) => (role === "anon" ? "not authenticated" : role)), ...conditions]),
      ].join(" or ");
    });
  }

  /** With a role's name for each part that tests the caller alone. Those roles are added to `used`. */
  private named(condition: string, used: NamedRole[]): string {
    const alternatives = flatOperandsOf(condition, "or");
    if (alternatives.length > 1) return alternatives.map((part) => this.named(part, used)).join(" or ");
    const parts = flatOperandsOf(condition, "and");
    if (parts.length > 1) return allOf(parts.map((part) => this.named(part, used)));
    if (SIGNED_IN.test(condition) && this.analysis.schema.platform === "supabase") return "authenticated";
    const role =
      mentionsRow(condition, this.relation) || /\bold\./.test(condition) ? null : this.book.roleFor(condition);
    if (role) used.push(role);
    return role?.name ?? condition;
  }

  private exceedsRule(policy: Policy, expr: Expr, role: string): boolean {
    const { table, command, intent } = this.counterexample.cell;
    if (this.relation !== table) return true;
    return mayHold(this.analysis.schema, role, (context) => {
      const { row, present } =
        command === "insert" ? { row: anyRow(context, table), present: TRUE } : someStoredRow(context, table, "target");
      const passes = passesClause(table, { policy, expr }, row, callerScope(context));
      return context.terms.and(present, passes, context.terms.not(permits(context, intent.rules[command], row)));
    });
  }
}
