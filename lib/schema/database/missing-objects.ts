/** Roles, types, extensions and foreign servers that the SQL uses but never creates. Supplying them makes no proof easier. */

import { quoteIdent } from "../../core/sql/quote";
import type { SqlError } from "../connection";
import { mentionedNames } from "../input/blocks";
import type { LoadStep } from "./plan";

export interface SuppliedObject {
  readonly kind: "role" | "type" | "extension" | "server";
  readonly name: string;
  readonly sql: string;
}

/** The types whose extension may have been enabled by hand, in any schema. Where it lies has no bearing on access. */
export const EXTENSION_OF_TYPE: Readonly<Record<string, string>> = {
  geometry: "postgis",
  geography: "postgis",
  vector: "vector",
  halfvec: "vector",
};

/** `text` is all of the SQL. An object that it creates anywhere is not supplied. */
export function supplyFor({ head, statement }: LoadStep, { message }: SqlError, text: string): SuppliedObject | null {
  const [, kind, name] =
    /^(role|type|schema|server|foreign-data wrapper) "(.*?)(?:\[\])?" does not exist$/s.exec(message) ?? [];
  if (name === undefined || head.verb === "drop") return null;
  const isCreated = (objects: string, bare: string): boolean =>
    new RegExp(`\\bcreate\\s+(${objects})\\s+("?\\w+"?\\.)?"?${bare.replace(/\W/g, "\\$&")}(?![\\w$])`, "i").test(text);
  // Roles belong to the server, so dumps and migrations often use some that they never create.
  if (kind === "role")
    return isCreated("role|user|group", name) ? null : { kind, name, sql: `create role ${quoteIdent(name)}` };

  if (kind === "server" || kind === "foreign-data wrapper") {
    if (isCreated(kind === "server" ? "server" : "foreign\\s+data\\s+wrapper", name)) return null;
    const wrapper = `create foreign data wrapper ${quoteIdent(name)}`;
    const server = `create server ${quoteIdent(name)} foreign data wrapper ${quoteIdent(name)}`;
    return { kind: "server", name, sql: kind === "server" ? `${wrapper}; ${server}` : wrapper };
  }
  if (kind === "schema") {
    const holdsExtension = mentionedNames(statement.tokens).some(
      (other) => other.schema === name && Object.hasOwn(EXTENSION_OF_TYPE, other.name),
    );
    const sql = `create schema ${quoteIdent(name)}; grant usage on schema ${quoteIdent(name)} to public`;
    return holdsExtension && !isCreated("schema(\\s+if\\s+not\\s+exists)?", name)
      ? { kind: "extension", name, sql }
      : null;
  }

  const parts = name.split(".");
  const bare = parts.at(-1) ?? "";
  if (isCreated("type|domain", bare)) return null;
  if (Object.hasOwn(EXTENSION_OF_TYPE, bare) && parts.length <= 2) {
    const [extension, schema] = [EXTENSION_OF_TYPE[bare], quoteIdent(parts.at(-2) ?? "public")];
    const move = parts.length === 2 ? `; alter extension ${extension} set schema ${schema}` : "";
    return { kind: "extension", name, sql: `create extension if not exists ${extension} schema ${schema}${move}` };
  }
  const mayGuess = statement.leeway === "types" || statement.leeway === "optional";
  if (!mayGuess) return null;
  return { kind: "type", name, sql: `create domain ${parts.map(quoteIdent).join(".")} as text` };
}

export function assumptionsOn(supplied: readonly SuppliedObject[]): string[] {
  const names = (kind: SuppliedObject["kind"]): string =>
    supplied.flatMap((supply) => (supply.kind === kind ? supply.name : [])).join(", ");
  const [roles, types] = [names("role"), names("type")];
  return [
    roles && `Roles that the SQL never creates are ordinary, with no BYPASSRLS and no memberships: ${roles}.`,
    types && `Types that the input never defines hold any text, and compare as text: ${types}.`,
  ].filter(Boolean);
}
