import { qualifiedName, quoteIdent, quoteLiteral } from "../../../core/sql/quote";
import { SQLSTATE } from "../../../core/sql/sqlstate";
import { isIdentifier, isSymbol } from "../../../core/sql/tokens";
import type { Database, SqlError } from "../../connection";
import { outermost } from "../../input/blocks";
import { findWords } from "../../input/classify";
import type { LoadStep } from "../plan";

export const DUPLICATE = [
  SQLSTATE.DUPLICATE_OBJECT,
  SQLSTATE.DUPLICATE_TABLE,
  SQLSTATE.DUPLICATE_FUNCTION,
  SQLSTATE.DUPLICATE_SCHEMA,
  SQLSTATE.DUPLICATE_COLUMN,
];

/**
 * Whether a duplicate policy, trigger or constraint has the same definition as the existing one. Postgres decides, by
 * recreating it.
 */
export async function repeatsWhatExists(db: Database, step: LoadStep, error: SqlError): Promise<boolean> {
  const object = DUPLICATE.includes(error.code) ? objectOf(step) : null;
  if (!object) return false;
  const outcome = await db.trial(`
    select pg_catalog.set_config('hedgerow.before', (${object.definition}), true);
    ${object.drop};
    ${step.statement.text}
    ; select (${object.definition}) = pg_catalog.current_setting('hedgerow.before') as same`);
  return outcome.ok && outcome.rows[0]?.same === "t";
}

function objectOf({ head, statement }: LoadStep): { definition: string; drop: string } | null {
  const on = head.object === "table" ? head.name : head.table;
  if (!on || !head.name) return null;
  const table = on.schema === null ? quoteIdent(on.name) : qualifiedName({ schema: on.schema, name: on.name });
  const where = (prefix: string, name: string): string =>
    `where ${prefix}relid = ${quoteLiteral(table)}::pg_catalog.regclass and ${prefix}name = ${quoteLiteral(name)}`;
  const drop = `drop ${head.object} ${quoteIdent(head.name.name)} on ${table}`;
  if (head.verb === "create" && head.object === "policy") {
    const parts =
      "polcmd, polpermissive, polroles, pg_get_expr(polqual, polrelid), pg_get_expr(polwithcheck, polrelid)";
    return { definition: `select row(${parts})::text from pg_policy ${where("pol", head.name.name)}`, drop };
  }
  if (head.verb === "create" && head.object === "trigger") {
    return {
      definition: `select row(pg_get_triggerdef(oid), tgenabled)::text from pg_trigger ${where("tg", head.name.name)}`,
      drop,
    };
  }
  const clauses = outermost(statement.tokens.slice(head.rest));
  const name = findWords(clauses, "add", "constraint") === 0 ? clauses[2] : undefined;
  if (head.object !== "table" || !isIdentifier(name) || clauses.some((token) => isSymbol(token, ","))) return null;
  return {
    definition: `select pg_get_constraintdef(oid) from pg_constraint ${where("con", name.value)}`,
    drop: `alter table ${table} drop constraint ${quoteIdent(name.value)}`,
  };
}
