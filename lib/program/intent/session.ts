import { quoteIdent, quoteLiteral } from "../../core/sql/quote";
import type { Platform } from "../../core/types";
import { baseType } from "../../schema/catalog/lookup";
import type { Catalog, Column, Oid, Routine, TypeInfo } from "../../schema/catalog/types";
import { type Sql, sqlOf } from "./sql";

/** A value in the caller's session that the server sets, and the caller can't choose. */
export type SessionValue =
  | { readonly kind: "uid" }
  | { readonly kind: "jwt"; readonly path: readonly string[] }
  | { readonly kind: "setting"; readonly name: string };

/** How this schema's SQL learns who is calling. */
export interface SessionModel {
  readonly catalog: Catalog;
  readonly platform: Platform;
  /** `auth.uid()` and `auth.jwt()`: Supabase's, or a plain Postgres app's own. */
  readonly uid: Routine | null;
  readonly jwt: Routine | null;
  /** For an inferred rule, the text columns to cast to an id type, so that different spellings of one id are equal. */
  readonly parsed?: ReadonlyMap<Column, Oid>;
}

export function sessionModelOf(catalog: Catalog, platform: Platform): SessionModel {
  const inAuth = [...catalog.routines.values()].filter((r) => r.schema === "auth" && r.parameters.length === 0);
  const uid = inAuth.find(({ name }) => name === "uid") ?? null;
  const jwt = inAuth.find((r) => r.name === "jwt" && /^jsonb?$/.test(baseType(catalog, r.returnType).name)) ?? null;
  return { catalog, platform, uid, jwt };
}

export function authenticatedSql({ platform }: SessionModel): Sql {
  return platform === "supabase" ? sqlOf("auth.role() = 'authenticated'", "operator") : sqlOf("true", "atom");
}

export function isText(type: TypeInfo): boolean {
  return type.shape.kind === "base" && ["text", "varchar", "bpchar", "name", "citext"].includes(type.name);
}

function isInteger(type: TypeInfo): boolean {
  return type.schema === "pg_catalog" && /^int[248]$/.test(type.name);
}

export function isId(type: TypeInfo): boolean {
  return isInteger(type) || (type.schema === "pg_catalog" && type.name === "uuid");
}

/** A column as an operand of a comparison, after any cast. */
export interface ColumnOperand {
  readonly sql: string;
  readonly type: TypeInfo;
}

export function operandOf(session: SessionModel, alias: string, column: Column): ColumnOperand {
  const parsed = session.parsed?.get(column);
  const type = baseType(session.catalog, parsed ?? column.type);
  const name = `${quoteIdent(alias)}.${quoteIdent(column.name)}`;
  return { sql: parsed === undefined ? name : `${name}::${shortName(type)}`, type };
}

function shortName({ sql }: TypeInfo): string {
  return sql.replace(/^pg_catalog\.(?=\w+$)/, "");
}

/** Whether `=` compares the two without a cast. */
export function comparable(a: TypeInfo, b: TypeInfo): boolean {
  return a === b || (isInteger(a) && isInteger(b)) || (isText(a) && isText(b));
}

export function canHoldUid({ catalog, uid }: SessionModel, column: Column): boolean {
  const type = baseType(catalog, column.type);
  return (
    uid !== null &&
    (isText(type) || comparable(type, baseType(catalog, uid.returnType)) || isText(baseType(catalog, uid.returnType)))
  );
}

/** SQL that is TRUE where the column holds the session's value. An unset value never raises. */
export function equalsSessionSql(session: SessionModel, alias: string, column: Column, value: SessionValue): Sql {
  const { catalog, uid } = session;
  const { sql: name, type } = operandOf(session, alias, column);
  const equation = (left: string, right: string): Sql => sqlOf(`${left} = ${right}`, "operator");
  if (!isText(type)) {
    if (value.kind === "uid" && uid && comparable(type, baseType(catalog, uid.returnType))) {
      return equation(name, "auth.uid()");
    }
    return equation(name, `nullif(${asText(session, value)}, '')::${shortName(type)}`);
  }
  const cast = type.name === "text" || type.name === "varchar" ? "" : "::text";
  const collation = catalog.nondeterministicCollations.has(column.collation) ? ' collate "C"' : "";
  const text = asText(session, value);
  return equation(`${name}${cast}${collation}`, text.includes(" ->> ") ? `(${text})` : text);
}

function asText(session: SessionModel, value: SessionValue): string {
  if (value.kind === "setting") return `current_setting(${quoteLiteral(value.name)}, true)`;
  if (value.kind === "uid" && session.platform !== "supabase") return "auth.uid()::text";
  const claims = session.jwt ? "auth.jwt()" : "nullif(current_setting('request.jwt.claims', true), '')::jsonb";
  const path = value.kind === "uid" ? ["sub"] : value.path;
  return claims + path.map((key, index) => ` ${index < path.length - 1 ? "->" : "->>"} ${quoteLiteral(key)}`).join("");
}
