/** Roles and types that the SQL uses but never creates. Supplying them makes no proof easier. */
import { quoteIdent } from "../../core/sql/quote";
import type { SqlError } from "../connection";
import type { LoadStep } from "./plan";

export interface SuppliedObject {
  readonly kind: "role" | "type";
  readonly name: string;
  readonly sql: string;
}

/** `text` is all of the SQL. An object that it creates anywhere is not supplied. */
export function supplyFor({ head, statement }: LoadStep, { message }: SqlError, text: string): SuppliedObject | null {
  const [, kind, name] = /^(role|type) "(.*?)(?:\[\])?" does not exist$/s.exec(message) ?? [];
  if (name === undefined || head.verb === "drop") return null;
  const isCreated = (objects: string, bare: string): boolean =>
    new RegExp(`\\bcreate\\s+(${objects})\\s+("?\\w+"?\\.)?"?${bare.replace(/\W/g, "\\$&")}(?![\\w$])`, "i").test(text);
  // Roles belong to the server, so dumps and migrations often use some that they never create.
  if (kind === "role")
    return isCreated("role|user|group", name) ? null : { kind, name, sql: `create role ${quoteIdent(name)}` };

  const parts = name.split(".");
  const mayGuess = statement.leeway === "types" || statement.leeway === "optional";
  if (!mayGuess || isCreated("type|domain", parts.at(-1) ?? "")) return null;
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
