/** A request to PostgREST as the statement that it would send. */

import { insertSql } from "../../core/sql/insert";
import { qualifiedName, quoteIdent, quoteLiteral } from "../../core/sql/quote";
import type { Command } from "../../core/types";
import { typeSql } from "../../schema/catalog/keys";
import { findRelation, tableName } from "../../schema/catalog/lookup";
import type { Relation, Routine } from "../../schema/catalog/types";
import type { AnalyzedSchema } from "../../verify/encode/context";
import { familyOf, TYPE } from "../../verify/encode/types";
import { inputParameters } from "../../verify/routes/step";
import { type RestQuery, readQuery } from "./rest-query";
import type { TestRequest, TestValues } from "./types";
import { BadTest, cellSql, jsonValueSql, matchSql } from "./values";

export const REST_ROOT = "/rest/v1/";
export const DOWNLOAD_ROOT = "/storage/v1/object/public/";

export const METHODS = { select: "GET", insert: "POST", update: "PATCH", delete: "DELETE" } as const;

export interface RestStatement {
  /** Without its RETURNING. Empty where PostgREST answers by itself, with `status`. */
  readonly sql: string;
  /** The RETURNING list of a write, or `*` for a query. Null if the response has no body. */
  readonly gives: string | null;
  /** SQL for the status of a success, to be evaluated before the statement. */
  readonly status: string;
  /** If the request demands a single object: the status when there isn't exactly one row. */
  readonly unlessOne: number | null;
  /** Whether the platform sends it with its own rights. */
  readonly isServer: boolean;
  /** Set for a statement on a table or a view. `where` is empty or starts with a space. */
  readonly on: {
    readonly relation: Relation;
    readonly command: Command;
    readonly where: string;
    /** The columns that the statement reads or sets. */
    readonly columns: readonly string[];
  } | null;
}

export function wholeSql({ sql, gives, on }: RestStatement): string {
  return gives !== null && on && on.command !== "select" ? `${sql} returning ${gives}` : sql;
}

/** The path and headers that address a relation or function. */
export function addressOf(
  object: Relation | Routine,
  method: TestRequest["method"],
): Pick<TestRequest, "path" | "headers"> {
  const profile = method === "GET" ? "Accept-Profile" : "Content-Profile";
  return {
    path: `${REST_ROOT}${"parameters" in object ? "rpc/" : ""}${encodeURIComponent(object.name)}`,
    headers: object.schema === "public" ? {} : { [profile]: object.schema },
  };
}

function headerOf({ headers }: TestRequest, name: string): string {
  return Object.entries(headers).find(([key]) => key.toLowerCase() === name)?.[1] ?? "";
}

/** The schema that a request addresses. */
export function profileOf(request: TestRequest): string {
  return headerOf(request, request.method === "GET" ? "accept-profile" : "content-profile") || "public";
}

const answered = (status: number): RestStatement => ({
  sql: "",
  gives: null,
  status: String(status),
  unlessOne: null,
  isServer: false,
  on: null,
});

/** Tables are served from every schema, since their policies matter wherever they lie. Functions must be exposed. */
export function statementOf(schema: AnalyzedSchema, request: TestRequest): RestStatement {
  const { catalog, platform, exposed } = schema;
  const [path = "", search = ""] = request.path.split(/\?(.*)/s);
  if (path.startsWith(DOWNLOAD_ROOT)) return download(decoded(path.slice(DOWNLOAD_ROOT.length)));
  const profile = profileOf(request);
  if (!catalog.schemas.has(profile) || /^(pg_|information_schema$)/.test(profile)) return answered(406);
  const parameters = [...new URLSearchParams(search), ...Object.entries(request.queryParams)];
  const target = path.replace(/^\/?(rest\/v1\/)?/, "");
  const unlessOne = headerOf(request, "accept").includes("vnd.pgrst.object") ? 406 : null;
  if (target.startsWith("rpc/")) {
    if (platform === "supabase" && !exposed.has(profile)) return answered(406);
    return { ...call(schema, profile, decoded(target.slice("rpc/".length)), request, parameters), unlessOne };
  }
  const relation = findRelation(catalog, profile, decoded(target));
  if (!relation || (relation.partitionBound !== null && !request.beyondRest)) return answered(404);
  const query = readQuery(parameters);
  // Supabase loads safeupdate, which demands a filter.
  if (
    platform === "supabase" &&
    !request.beyondRest &&
    query.where === "" &&
    ["PATCH", "DELETE"].includes(request.method)
  )
    return answered(400);
  return { ...onRelation(schema, relation, request, query, headerOf(request, "prefer")), unlessOne };
}

function onRelation(
  schema: AnalyzedSchema,
  relation: Relation,
  request: TestRequest,
  query: RestQuery,
  prefer: string,
): RestStatement {
  const { method, body } = request;
  const { where } = query;
  const name = qualifiedName(relation);
  const list = query.columns?.map(quoteIdent).join(", ") ?? "*";
  const gives = prefer.includes("return=representation") ? list : null;
  const statement = (command: Command, columns: readonly string[], sql: string, status: string): RestStatement => ({
    ...answered(0),
    sql,
    gives: command === "select" ? "*" : gives,
    status,
    on: { relation, command, where, columns },
  });
  if (method === "GET") {
    const columns = query.columns ?? relation.columns.map((column) => column.name);
    return statement("select", columns, `select ${list} from ${name}${where}${query.paging}`, "200");
  }
  const changed = gives === null ? "204" : "200";
  if (method === "DELETE") return statement("delete", [], `delete from ${name}${where}`, changed);

  const rows: readonly TestValues[] = body === null ? [] : [body].flat();
  const columns = Object.keys(rows[0] ?? {});
  const isUneven = rows.some((row) => Object.keys(row).sort().join("\0") !== columns.toSorted().join("\0"));
  if (body === null || isUneven) return answered(400);
  const valuesOf = (row: TestValues): string[] =>
    columns.map((column) => cellSql(schema.catalog, relation, column, row[column]));
  if (method === "PATCH") {
    if (!rows[0] || columns.length === 0) return answered(Number(changed));
    const set = valuesOf(rows[0]).map((value, index) => `${quoteIdent(columns[index] ?? "")} = ${value}`);
    return statement("update", columns, `update ${name} set ${set.join(", ")}${where}`, changed);
  }
  if (rows.length === 0) return answered(201);
  const insert =
    columns.length === 0
      ? `insert into ${name} select from generate_series(1, ${rows.length})`
      : insertSql(relation, columns, rows.map(valuesOf));
  const { clause, status } = conflictOf(schema, relation, rows, query, prefer);
  return statement("insert", columns, insert + clause, status);
}

function conflictOf(
  { catalog }: AnalyzedSchema,
  relation: Relation,
  rows: readonly TestValues[],
  { conflictColumns }: RestQuery,
  prefer: string,
): { clause: string; status: string } {
  const resolution = /resolution=(merge|ignore)-duplicates/.exec(prefer)?.[1];
  const primary = relation.uniqueKeys.find((key) => key.primary)?.columns ?? [];
  const key = conflictColumns ?? primary.flatMap((index) => relation.columns[index ?? -1]?.name ?? []);
  const columns = Object.keys(rows[0] ?? {});
  if (!resolution || key.length === 0) return { clause: "", status: "201" };
  const target = ` on conflict (${key.map(quoteIdent).join(", ")})`;
  if (resolution === "ignore" || columns.length === 0) return { clause: `${target} do nothing`, status: "201" };
  const set = columns.map(quoteIdent).map((column) => `${column} = excluded.${column}`);
  const isThere = (row: TestValues): string =>
    `exists (${matchSql(catalog, { table: tableName(relation), row: Object.fromEntries(key.map((column) => [column, row[column]])) })})`;
  return {
    clause: `${target} do update set ${set.join(", ")}`,
    status: key.every((column) => columns.includes(column))
      ? `case when ${rows.map(isThere).join(" and ")} then 200 else 201 end`
      : "201",
  };
}

function call(
  { catalog }: AnalyzedSchema,
  profile: string,
  name: string,
  { method, body }: TestRequest,
  parameters: readonly (readonly [string, string])[],
): RestStatement {
  if (method !== "GET" && method !== "POST") return answered(405);
  const given = method === "GET" ? parameters : Object.entries([body ?? {}].flat()[0] ?? {});
  const takesThem = (routine: Routine): boolean =>
    given.every(([key]) => inputParameters(routine).some((parameter) => parameter.name === key));
  const [routine] = [...catalog.routines.values()]
    .filter((one) => one.schema === profile && one.name === name && isServed(one) && takesThem(one))
    .sort((a, b) => inputParameters(a).length - inputParameters(b).length);
  if (!routine) return answered(404);
  const args = inputParameters(routine).flatMap(({ name: key, type, mode }) => {
    const argument = given.find(([other]) => other === key);
    if (!argument) return [];
    const value = jsonValueSql(catalog, type, argument[1]).replace(/^-.*/, "($&)");
    return `${mode === "variadic" ? "variadic " : ""}${quoteIdent(argument[0])} => ${value}::${typeSql(catalog, type)}`;
  });
  const invocation = `${qualifiedName(routine)}(${args.join(", ")})`;
  const isVoid = routine.returnType === TYPE.void;
  const isShapeless =
    routine.returnType === TYPE.record && inputParameters(routine).length === routine.parameters.length;
  const hasColumns = familyOf(catalog, routine.returnType) === "record" && !isShapeless;
  return {
    ...answered(isVoid ? 204 : 200),
    sql: hasColumns ? `select * from ${invocation}` : `select ${invocation}`,
    gives: isVoid ? null : "*",
  };
}

export function isServed({ kind, origin, returnType }: Routine): boolean {
  return kind === "function" && origin !== "system" && returnType !== TYPE.trigger;
}

/** Storage serves a public bucket's files to anyone, and consults no policy. */
function download(path: string): RestStatement {
  const [bucket = "", name = ""] = path.split(/\/(.*)/s);
  const file = `bucket_id = ${quoteLiteral(bucket)} and name = ${quoteLiteral(name)}`;
  return {
    ...answered(200),
    sql: `select bucket_id, name from storage.objects where ${file} and bucket_id in (select id from storage.buckets where public)`,
    gives: "*",
    unlessOne: 400,
    isServer: true,
  };
}

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw new BadTest(`The path has a stray %: ${text}`);
  }
}
