/** Prints a request as SQL that needs the same privileges, and meets the same policies, as the API's own. */

import { insertSql } from "../../core/sql/insert";
import { qualifiedName, quoteIdent } from "../../core/sql/quote";
import { must } from "../../core/unreachable";
import type { CallFilter, SentField } from "../../program/calls/types";
import { typeOf } from "../../schema/catalog/lookup";
import type { Catalog, Oid, Relation } from "../../schema/catalog/types";
import { columnOf } from "../encode/rows";
import { inputParameters } from "../routes/step";
import { scalarSql } from "./literals";
import type { ApiRequest, CallScenario, EmbedJoin, RoutineRequest, StatementRequest } from "./types";

export type RequestValues = Pick<CallScenario, "sent" | "matched">;

export function requestSql(catalog: Catalog, request: ApiRequest, values: RequestValues): string {
  return request.kind === "routine" ? invocationSql(catalog, request, values) : statementSql(request, values);
}

/** Values for a statement that is only planned: the code's constants, and NULL for the rest. */
export function plannedValues(catalog: Catalog, request: ApiRequest): RequestValues {
  const typeNamed = (name: string): Oid =>
    must(
      (request.kind === "routine" ? inputParameters(request.routine) : request.relation.columns).find(
        (one) => one.name === name,
      ),
    ).type;
  const entry = ({ name, value }: SentField): [string, string] => [
    name,
    value.kind === "literal" && value.values.length === 1
      ? scalarSql(catalog, typeNamed(name), value.values[0] ?? null)
      : "null",
  ];
  const isSent = ({ isOptional }: SentField): boolean => request.kind === "routine" || !isOptional;
  const filters = request.kind === "statement" ? request.filters.filter(({ operator }) => operator === "eq") : [];
  return { sent: new Map(request.fields.filter(isSent).map(entry)), matched: new Map(filters.map(entry)) };
}

function invocationSql(catalog: Catalog, { routine }: RoutineRequest, { sent }: RequestValues): string {
  const args = inputParameters(routine).flatMap(({ name, type, mode }) => {
    const value = sent.get(name ?? "");
    const { shape, sql } = typeOf(catalog, type);
    const cast = shape.kind === "pseudo" ? "text" : sql;
    return name && value ? `${mode === "variadic" ? "variadic " : ""}${quoteIdent(name)} => (${value})::${cast}` : [];
  });
  return `select ${qualifiedName(routine)}(${args.join(", ")})`;
}

function statementSql(request: StatementRequest, { sent, matched }: RequestValues): string {
  const { relation, command, filters, joins, columns } = request;
  const table = qualifiedName(relation);
  const filterSql = ({ name, operator }: CallFilter): string => {
    const [column, value] = [quoteIdent(name), operator === "eq" ? matched.get(name) : undefined];
    // Any other filter only reads its column.
    if (value === undefined) return `num_nulls(${column}) >= 0`;
    return value === "null" ? `${column} is null` : `${column} = ${value}`;
  };
  const tests = [...filters.map(filterSql), ...(command === "select" ? innerJoinsSql(relation, table, joins, 1) : [])];
  const where = tests.length > 0 ? ` where ${tests.join(" and ")}` : "";
  const list = listSql(relation, table, columns ?? [], joins, 1);
  const returning = columns ? ` returning ${list}` : "";
  if (command === "select") return `select ${list} from ${table}${where}`;
  if (command === "delete") return `delete from ${table}${where}${returning}`;
  if (command === "insert")
    return `${insertSql(relation, [...sent.keys()], [[...sent.values()]])}${conflictSql(request, sent)}${returning}`;
  const assignments = [...sent].map(([name, value]) => `${quoteIdent(name)} = ${value}`);
  return `update ${table} set ${assignments.join(", ")}${where}${returning}`;
}

function conflictSql({ conflict }: StatementRequest, sent: RequestValues["sent"]): string {
  if (!conflict) return "";
  const assignments = [...sent.keys()].map(quoteIdent).map((column) => `${column} = excluded.${column}`);
  const action = conflict.updates && sent.size > 0 ? `update set ${assignments.join(", ")}` : "nothing";
  return ` on conflict (${conflict.columns.map(quoteIdent).join(", ")}) do ${action}`;
}

function listSql(
  relation: Relation,
  alias: string,
  columns: readonly string[],
  joins: readonly EmbedJoin[],
  depth: number,
): string {
  const embeds = joins.map((join) => `exists (${embedSql(relation, alias, join, depth)})`);
  return [...columns.map(quoteIdent), ...embeds].join(", ");
}

function innerJoinsSql(relation: Relation, alias: string, joins: readonly EmbedJoin[], depth: number): string[] {
  return joins.filter(({ isInner }) => isInner).map((join) => `exists (${embedSql(relation, alias, join, depth)})`);
}

function embedSql(outer: Relation, outerAlias: string, join: EmbedJoin, depth: number): string {
  const { relation, key, holdsKey, columns, joins } = join;
  const alias = `embed_${depth}`;
  const [own, theirs] = holdsKey ? [key.columns, key.targetColumns] : [key.targetColumns, key.columns];
  const links = own.map(
    (index, at) =>
      `${alias}.${quoteIdent(columnOf(relation, index).name)} = ${outerAlias}.${quoteIdent(columnOf(outer, must(theirs[at])).name)}`,
  );
  const tests = [...links, ...innerJoinsSql(relation, alias, joins, depth + 1)];
  return `select ${listSql(relation, alias, columns, joins, depth + 1)} from ${qualifiedName(relation)} ${alias} where ${tests.join(" and ")}`;
}
