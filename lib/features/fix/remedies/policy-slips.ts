/** Remedies for a policy that says what its author meant, but for one slip. */

import { allOf, anyOf } from "../../../core/sql/conditions";
import { quoteIdent } from "../../../core/sql/quote";
import type { Command } from "../../../core/types";
import { listed } from "../../../core/words";
import { rowsNoun, VERBS } from "../../../diagnose/findings/words";
import { namesTrustedActor } from "../../../program/vocabulary/values";
import { nameOf } from "../../../schema/catalog/display-names";
import type { Policy } from "../../../schema/catalog/types";
import type { Analysis, Cell } from "../../../verify/checks/types";
import { isMeantAsGuard } from "../../../verify/inferred/harm";
import { commandsOf, conjunctSql, disjunctsOfClause, sidesOf } from "../disjuncts";
import type { Edit, Remedy } from "../remedy";
import { onRow } from "../sql/row-references";

/** Whether a permissive policy was written to take access away. */
export function lacksRestrictive(cell: Cell, policy: Policy): boolean {
  return (
    cell.intent.rules[cell.command].source === "inferred" &&
    isMeantAsGuard(cell, policy) &&
    namesTrustedActor(policy.name, cell.table.name) !== "server"
  );
}

export function* makeRestrictive(analysis: Analysis, { table }: Cell, policy: Policy): Generator<Remedy> {
  const passes = (command: Command): string =>
    allOf(
      sidesOf(command).map((side) => {
        const sql = anyOf(disjunctsOfClause(analysis, table, policy, side).map(conjunctSql));
        return command === "update" ? onRow(sql, table, side === "using" ? "old" : "new") : sql;
      }),
    );
  const commands = commandsOf(policy);
  yield {
    title: `Make the policy "${policy.name}" on ${nameOf(table)} restrictive`,
    edits: [{ kind: "restrictive", relation: table, policy }],
    givesUp: [
      `Callers who don't pass the policy "${policy.name}" can no longer ${listed(commands.map((command) => VERBS[command]))} ${rowsNoun(table)}, even their own.`,
    ],
    concessions: commands.map((command) => ({ kind: "rows", table, command, keeps: passes(command) })),
  };
}

/** In a subquery, a bare column name binds to the inner table, so Postgres prints `m.org_id = m.org_id`. */
const CAPTURED = /("?\w+"?)\.("?\w+"?) = \1\.("?\w+"?)/g;

export function* correlateSubqueries(analysis: Analysis, { table }: Cell, policy: Policy): Generator<Remedy> {
  const outer = quoteIdent(table.name);
  const isOuter = (name: string): boolean => table.columns.some((column) => quoteIdent(column.name) === name);
  const correlated = (sql: string): string =>
    sql.replace(CAPTURED, (whole, inner: string, left: string, right: string) => {
      if (inner === outer) return whole;
      if (isOuter(right)) return `${inner}.${left} = ${outer}.${right}`;
      return isOuter(left) ? `${outer}.${left} = ${inner}.${right}` : whole;
    });
  const edits = commandsOf(policy).flatMap((command) =>
    sidesOf(command).flatMap((side) =>
      disjunctsOfClause(analysis, table, policy, side).flatMap((parts, disjunct): Edit[] => {
        const becomes = [parts.map(({ sql }) => correlated(sql))];
        const isChanged = parts.some(({ sql }) => correlated(sql) !== sql);
        return isChanged ? [{ kind: "clause", relation: table, policy, command, side, disjunct, becomes }] : [];
      }),
    ),
  );
  yield { title: `Make the subquery of the policy "${policy.name}" look at the row of ${nameOf(table)}`, edits };
}
