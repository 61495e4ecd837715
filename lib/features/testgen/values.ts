/** A test's JSON values as SQL. */

import { qualifiedName, quoteIdent, quoteLiteral } from "../../core/sql/quote";
import { tableName } from "../../schema/catalog/lookup";
import type { Catalog, Column, Oid, Relation } from "../../schema/catalog/types";
import { elementType, familyOf, TYPE } from "../../verify/encode/types";
import type { Concrete } from "../../verify/replay/assignment";
import { literalFor, type SeedValues } from "../../verify/replay/seed";
import type { TableRow, TestValues } from "./types";

/** A test that can't be turned into SQL. Its message is for the user. */
export class BadTest extends Error {}

function concreteOf(catalog: Catalog, type: Oid, value: unknown): Concrete | null {
  if (value === null || value === undefined) return null;
  const family = familyOf(catalog, type);
  if (family === "json") return { text: JSON.stringify(value) };
  if (typeof value !== "object") return { text: String(value) };
  if ("$now" in value) return { sql: `(now() + ${quoteLiteral(String(value.$now))}::interval)` };
  if (!Array.isArray(value) || family !== "array") return { text: JSON.stringify(value) };
  const item = (element: unknown): string => {
    const text = concreteOf(catalog, Array.isArray(element) ? type : elementType(catalog, type), element)?.text;
    return text === undefined ? "NULL" : Array.isArray(element) ? text : `"${text.replace(/["\\]/g, "\\$&")}"`;
  };
  return { text: `{${value.map(item)}}` };
}

/**
 * Values are quoted unless they are certainly valid for the type, so that Postgres rejects a bad one as it would from
 * PostgREST.
 */
export function jsonValueSql(catalog: Catalog, type: Oid, value: unknown): string {
  const isBare =
    typeof value === (familyOf(catalog, type) === "bool" ? "boolean" : "number") && !`${value}`.includes(".");
  return literalFor(catalog, isBare ? type : TYPE.text, concreteOf(catalog, type, value));
}

function columnNamed(relation: Relation | undefined, name: string): Column | undefined {
  return relation?.columns.find((column) => column.name === name);
}

export function cellSql(catalog: Catalog, relation: Relation | undefined, name: string, value: unknown): string {
  return jsonValueSql(catalog, columnNamed(relation, name)?.type ?? TYPE.text, value);
}

export function relationNamed(catalog: Catalog, name: string): Relation | undefined {
  // An extension's table counts, as a foreign key may lead there.
  const relations = [...catalog.relations.values()].filter(({ schema }) => !/^(pg_|information_schema$)/.test(schema));
  const find = (wanted: string): Relation | undefined => relations.find((one) => tableName(one) === wanted);
  return find(name) ?? find(`public.${name}`);
}

export function storedRow(catalog: Catalog, { table: name, row }: TableRow): SeedValues {
  const table = relationNamed(catalog, name);
  if (!table) throw new BadTest(`The schema has no table ${name}.`);
  const values = Object.entries(row).map(([field, value]) => {
    const index = table.columns.findIndex((column) => column.name === field);
    const column = table.columns[index];
    if (!column) throw new BadTest(`${name} has no column ${field}.`);
    return [index, concreteOf(catalog, column.type, value)] as const;
  });
  return { table, values: new Map(values) };
}

/** A query that has a row if the table has one with these values. */
export function matchSql(catalog: Catalog, wanted: TableRow): string {
  const { table } = storedRow(catalog, wanted);
  const tests = table.columns
    .filter(({ name }) => Object.hasOwn(wanted.row, name))
    .map(({ name, type, typeSql }) => {
      const [column, value] = [quoteIdent(name), jsonValueSql(catalog, type, wanted.row[name])];
      if (value === "null") return `${column} is null`;
      const isPlain = ["bool", "text", "number", "uuid", "enum"].includes(familyOf(catalog, type));
      return isPlain ? `${column} = ${value}` : `${column}::text = (${value})::${typeSql}::text`;
    });
  return `select from ${qualifiedName(table)}${tests.length > 0 ? ` where ${tests.join(" and ")}` : ""}`;
}

/** The rows as Postgres would give them in JSON, which for a time is not as they may be spelled in the test. */
export function rowsJsonSql(catalog: Catalog, relation: Relation | undefined, rows: readonly TestValues[]): string {
  const spelled = (row: TestValues): string[] =>
    Object.entries(row).flatMap(([name, value]) => {
      const column = columnNamed(relation, name);
      if (!column || value === null) return [];
      const family = familyOf(catalog, column.type);
      const natural = { bool: "boolean", number: "number", text: "string", uuid: "string", enum: "string" }[
        family as string
      ];
      if (family === "json" || typeof value === natural) return [];
      return `jsonb_build_object(${quoteLiteral(name)}, (${jsonValueSql(catalog, column.type, value)})::${column.typeSql})`;
    });
  const each = rows.map((row) => [`${quoteLiteral(JSON.stringify(row))}::jsonb`, ...spelled(row)].join(" || "));
  return `array[${each.join(", ")}]::jsonb[]`;
}
