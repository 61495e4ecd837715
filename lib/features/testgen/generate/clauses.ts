/** The USING and WITH CHECK clauses that bear on a command. */

import type { Command } from "../../../core/types";
import { must } from "../../../core/unreachable";
import { code, listed } from "../../../core/words";
import type { Expr } from "../../../program/ir/types";
import { policiesFor } from "../../../schema/catalog/privileges";
import type { Policy } from "../../../schema/catalog/types";
import { FALSE } from "../../../smt/factory";
import type { Term } from "../../../smt/types";
import type { ClauseKind } from "../../../verify/encode/policies";
import { passesClause } from "../../../verify/encode/policies";
import { callerScope } from "../../../verify/encode/scope";
import type { Cases } from "./cases";
import type { SymbolicStatement } from "./conditions";
import { subjectsOf } from "./weakened";

export interface OwnClause {
  readonly policy: Policy;
  readonly kind: ClauseKind;
  readonly expr: Expr;
  readonly sql: string;
}

export function clausesOf({ analysis, table, roles }: Cases, command: Command): OwnClause[] {
  const { catalog, program } = analysis.schema;
  const indexes = new Set(
    roles.flatMap((role) => policiesFor(catalog, role, table, command).map(({ index }) => index)),
  );
  return [...indexes].flatMap((index) => {
    const [policy, code] = [must(table.policies[index]), must(program.relations.get(table.oid)?.policies[index])];
    const using =
      command !== "insert" && code.using ? [{ kind: "using" as const, expr: code.using, sql: policy.using?.sql }] : [];
    const check = command === "insert" ? (code.withCheck ?? code.using) : command === "update" ? code.withCheck : null;
    const checks = check ? [{ kind: "check" as const, expr: check, sql: (policy.withCheck ?? policy.using)?.sql }] : [];
    return [...using, ...checks].map((clause) => ({ ...clause, policy, sql: clause.sql ?? "" }));
  });
}

export function passesOwnClause(
  { context, cell, old, row }: SymbolicStatement,
  { policy, kind }: OwnClause,
  expr: Expr,
): Term {
  const isForCaller = policiesFor(context.catalog, context.caller, cell.table, cell.command).some(
    (one) => one.policy.oid === policy.oid,
  );
  return isForCaller
    ? passesClause(cell.table, { policy, expr }, must(kind === "using" ? old : row), callerScope(context))
    : FALSE;
}

export function missingTest({ analysis, table }: Cases, whole: Expr, part: Expr): string {
  return `but for the test of ${listed(subjectsOf(analysis.schema.catalog, table, whole, part).map(code), 3) || "the session"}`;
}
