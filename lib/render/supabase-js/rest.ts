import type { WitnessAction, WitnessColumn } from "../../core/types";
import { unreachable } from "../../core/unreachable";
import { body, js, sent } from "./javascript";
import { requiredFilter, type TableAction } from "./sendable";

/** A statement as a call of the REST API. */
export function restCall(action: Exclude<WitnessAction, { kind: "download" }>, me: string | null): string {
  if (action.kind === "call" && action.rows_of)
    return restCall({ kind: "select", ...action.rows_of, columns: [action.name], where: [] }, me);
  const { schema, name } = action;
  const client = schema === "public" ? "supabase" : `supabase.schema(${js(schema)})`;
  // supabase-js puts the name in the URL without encoding it.
  const path = js(name.replace(/[%/?#\\\p{Cc}]/gu, (character) => encodeURIComponent(character)));
  if (action.kind === "call") return `${client}.rpc(${path})${filters(action.where ?? [], me)}`;
  const returning = action.kind !== "select" && action.returning ? select(action.returning) : "";
  return `${client}.from(${path})${command(action, me)}${returning}`;
}

const select = (columns: readonly string[] | null): string =>
  `.select(${js(columns?.map(columnName).join(", ") ?? "*")})`;

function command(action: TableAction, me: string | null): string {
  switch (action.kind) {
    case "select":
      return select(action.columns) + filters(action.where, me);
    case "insert": {
      const { rows, skips_conflicts: skipsConflicts } = action;
      const options = js({
        ignoreDuplicates: skipsConflicts ? true : undefined,
        defaultToNull: rows.length > 1 ? false : undefined,
      });
      const values = js(rows.length === 1 ? rows.map(body)[0] : rows.map(body), me);
      return `.${skipsConflicts ? "upsert" : "insert"}(${values}${options === "{}" ? "" : `, ${options}`})`;
    }
    case "update":
      return `.update(${js(body(action.set), me)})${filters(requiredFilter(action.where), me)}`;
    case "delete":
      return `.delete()${filters(requiredFilter(action.where), me)}`;
    default:
      return unreachable(action);
  }
}

function filters(filter: readonly WitnessColumn[], me: string | null): string {
  return filter
    .map(
      (value) => `.eq(${js(columnName(value.column))}, ${js(value.kind === "string" ? value.text : sent(value), me)})`,
    )
    .join("");
}

/** Words that PostgREST reserves, in a select list or as a query parameter. */
const RESERVED = new Set(["select", "order", "limit", "offset", "and", "or", "not", "columns", "on_conflict", "count"]);

function columnName(name: string): string {
  return /^\w+$/.test(name) && !RESERVED.has(name) ? name : `"${name.replace(/["\\]/g, "\\$&")}"`;
}
