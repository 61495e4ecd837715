/** Set-up functions that a migration has run and left behind. What they create exists, so every later call fails. */

import { qualifiedName } from "../../core/sql/quote";
import { SQLSTATE } from "../../core/sql/sqlstate";
import type { Catalog, Routine } from "../../schema/catalog/types";
import type { Database } from "../../schema/connection";
import { directEffectsOf } from "./effect-summary";
import { DEFAULT_SEARCH_PATH } from "./search-path";
import type { Body, Statement } from "./types";

const STATIC_DDL = /^the command (CREATE|DROP|ALTER|GRANT|REVOKE)$/;
const EXISTS_ALREADY = [SQLSTATE.DUPLICATE_OBJECT, SQLSTATE.DUPLICATE_TABLE];

/**
 * Whether a routine always fails. With no branch, argument or query, only the catalog decides that, and it stays as it
 * is unless one of the `others` alters the same tables.
 */
export async function isSpentSetup(
  db: Database,
  catalog: Catalog,
  routine: Routine,
  { statements }: Body,
  others: Iterable<Body>,
): Promise<boolean> {
  const { alters } = directEffectsOf(catalog, statements);
  if (alters.size === 0 || routine.kind !== "function" || routine.parameters.length > 0) return false;
  if (!statements.every(isStraightDdl)) return false;
  const changeable = [...others].flatMap((other) =>
    other.statements === statements ? [] : [...directEffectsOf(catalog, other.statements).alters],
  );
  if (changeable.some((oid) => alters.has(oid))) return false;
  const outcome = await db.trial(`set local search_path = ${DEFAULT_SEARCH_PATH}; select ${qualifiedName(routine)}()`);
  if (outcome.ok || !EXISTS_ALREADY.includes(outcome.error.code)) return false;
  // Creating a table that exists alters nothing, so the table is known only from the error.
  return !changeable.some((oid) => outcome.error.message.includes(`"${catalog.relations.get(oid)?.name}"`));
}

function isStraightDdl(statement: Statement): boolean {
  if (statement.kind === "return") return statement.value === null || statement.value.kind === "constant";
  return statement.kind === "opaque" && STATIC_DDL.test(statement.gap.what) && !statement.gap.summary.anything;
}
