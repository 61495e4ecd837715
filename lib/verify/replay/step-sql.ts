/** Prints a step's action as the text that is replayed, and that a report shows as the step's `query`. */

import { insertSql } from "../../core/sql/insert";
import { qualifiedName, quoteIdent, quoteLiteral } from "../../core/sql/quote";
import type { WitnessAction, WitnessArgument, WitnessColumn, WitnessValue } from "../../core/types";
import { unreachable } from "../../core/unreachable";

/** SQL, except for a download, which is an HTTP request line. */
export function actionSql(action: WitnessAction): string {
  switch (action.kind) {
    case "select":
      return clauses(
        "select",
        action.columns ? nameList(action.columns) : "*",
        `from ${qualifiedName(action)}`,
        where(action),
      );
    case "insert":
      return clauses(insertOf(action), returning(action));
    case "update":
      return clauses(
        `update ${qualifiedName(action)} set`,
        action.set.map(equation).join(", "),
        where(action),
        returning(action),
      );
    case "delete":
      return clauses(`delete from ${qualifiedName(action)}`, where(action), returning(action));
    case "call":
      if (action.rows_of)
        return `select ${qualifiedName(action)}(${quoteIdent(action.rows_of.name)}.*) from ${qualifiedName(action.rows_of)}`;
      return clauses(
        `${CALL_PREFIX[action.form]} ${qualifiedName(action)}(${action.args.map(argumentSql).join(", ")})`,
        where({ where: action.where ?? [] }),
      );
    case "download":
      return `GET /storage/v1/object/public/${action.bucket}/${action.path}`;
    default:
      return unreachable(action);
  }
}

export function valueSql({ kind, text }: WitnessValue): string {
  return kind === "string" ? quoteLiteral(text) : text;
}

/** The condition that each column equals its value. Null for no columns. */
export function filterSql(filter: readonly WitnessColumn[]): string | null {
  return filter.length > 0 ? filter.map(equation).join(" and ") : null;
}

const CALL_PREFIX = { scalar: "select", table: "select * from", procedure: "call" };

function clauses(...parts: readonly (string | false | undefined)[]): string {
  return parts.filter(Boolean).join(" ");
}

function nameList(names: readonly string[]): string {
  return names.map(quoteIdent).join(", ");
}

function equation(value: WitnessColumn): string {
  return `${quoteIdent(value.column)} = ${valueSql(value)}`;
}

function where(action: { readonly where: readonly WitnessColumn[] }): string {
  return action.where.length > 0 ? `where ${filterSql(action.where)}` : "";
}

function returning(action: { readonly returning?: readonly string[] }): string {
  return action.returning ? `returning ${nameList(action.returning)}` : "";
}

function insertOf(action: Extract<WitnessAction, { kind: "insert" }>): string {
  const { columns, overrides_identity: overridesIdentity, skips_conflicts: skipsConflicts } = action;
  const rows = action.rows.map((row) => {
    const given = new Map(row.map((value) => [value.column, valueSql(value)]));
    return columns.map((column) => given.get(column) ?? "default");
  });
  return insertSql(action, columns, rows, { overridesIdentity, skipsConflicts });
}

function argumentSql(argument: WitnessArgument): string {
  const sql = valueSql(argument);
  // A cast binds more tightly than the operators of an expression.
  const operand = sql.startsWith("'") || sql === "null" ? sql : `(${sql})`;
  return `${argument.variadic ? "variadic " : ""}${operand}${argument.cast ? `::${argument.cast}` : ""}`;
}
