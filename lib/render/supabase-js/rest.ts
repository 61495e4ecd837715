import { unreachable } from "../../core/unreachable";
import { body, js, sent } from "./javascript";
import { type Statement, Unsendable, type Values } from "./statement";

/** A statement as a call of the REST API. */
export function restCall(statement: Statement, me: string | null): string {
  const { schema, name } = statement.target;
  const client = schema === "public" ? "supabase" : `supabase.schema(${js(schema)})`;
  // The client puts the name in the address as it is.
  const path = js(name.replace(/[%/?#\\\p{Cc}]/gu, (character) => encodeURIComponent(character)));
  if (statement.kind === "call") {
    return `${client}.rpc(${path}${statement.args.size > 0 ? `, ${js(body(statement.args), me)}` : ""})`;
  }
  const returning = statement.returning === undefined ? "" : select(statement.returning);
  return `${client}.from(${path})${command(statement, me)}${returning}`;
}

const select = (columns: readonly string[] | null): string =>
  `.select(${js(columns?.map(columnName).join(", ") ?? "*")})`;

function command(statement: Exclude<Statement, { kind: "call" }>, me: string | null): string {
  switch (statement.kind) {
    case "select":
      return select(statement.columns) + filters(statement.filter, me);
    case "insert": {
      const { rows, conflict } = statement;
      const options = js({
        onConflict: conflict?.columns.length ? conflict.columns.map(columnName).join(",") : undefined,
        ignoreDuplicates: conflict && !conflict.updates ? true : undefined,
        defaultToNull: rows.length > 1 ? false : undefined,
      });
      const values = js(rows.length === 1 ? rows.map(body)[0] : rows.map(body), me);
      return `.${conflict ? "upsert" : "insert"}(${values}${options === "{}" ? "" : `, ${options}`})`;
    }
    case "update":
      return `.update(${js(body(statement.values), me)})${filters(needed(statement.filter), me)}`;
    case "delete":
      return `.delete()${filters(needed(statement.filter), me)}`;
    default:
      return unreachable(statement);
  }
}

export function needed(filter: Values): Values {
  if (filter.size > 0) return filter;
  throw new Unsendable(
    "The attack is a write with no WHERE clause, which Supabase's API refuses. It takes a direct connection, plain PostgREST or a function that runs such a write.",
  );
}

function filters(filter: Values, me: string | null): string {
  return [...filter]
    .map(
      ([column, value]) =>
        `.eq(${js(columnName(column))}, ${js(value.kind === "string" ? value.text : sent(value), me)})`,
    )
    .join("");
}

/** Words that PostgREST would take for its own, in a select list or as a query parameter. */
const RESERVED = new Set(["select", "order", "limit", "offset", "and", "or", "not", "columns", "on_conflict", "count"]);

function columnName(name: string): string {
  return /^\w+$/.test(name) && !RESERVED.has(name) ? name : `"${name.replace(/["\\]/g, "\\$&")}"`;
}
