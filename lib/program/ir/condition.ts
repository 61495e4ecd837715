import { qualifiedName } from "../../core/sql/quote";
import { SQLSTATE } from "../../core/sql/sqlstate";
import { isSymbol, tokenize } from "../../core/sql/tokens";
import { must } from "../../core/unreachable";
import type { Catalog, Relation } from "../../schema/catalog/types";
import type { Database, SqlError } from "../../schema/connection";
import { contextFor, newScope } from "./context";
import { lowerRoot, rowScope } from "./program";
import { SCRATCH, SCRATCH_SETUP } from "./scratch";
import { type Expr, OLD, ROW } from "./types";

export type CompiledCondition =
  { readonly ok: true; readonly expr: Expr } | { readonly ok: false; readonly error: SqlError };

const codePoints = (text: string): number => [...text].length;

/**
 * Compiles a condition on a row of the relation, whose columns it names as a policy does. With `onPair` it may also
 * say `old.` and `new.`, and a bare column is the new row's. An error's position is relative to `sql`.
 */
export async function compileCondition(
  db: Database,
  catalog: Catalog,
  relation: Relation,
  sql: string,
  onPair: boolean,
): Promise<CompiledCondition> {
  const stray = strayToken(sql);
  if (stray) return { ok: false, error: stray };
  const context = await contextFor(db, catalog);
  const table = qualifiedName(relation);
  const before = `${SCRATCH_SETUP} create function ${SCRATCH}.condition(${onPair ? `old ${table}, new ${table}` : ""})
    returns void language sql begin atomic select from ${table} where (\n`;
  const outcome = await db.lookUp(
    `${before}${sql}\n); end;
     select prosqlbody::text as tree from pg_catalog.pg_proc where oid = '${SCRATCH}.condition'::pg_catalog.regproc`,
  );
  if (!outcome.ok) {
    const { position, ...error } = outcome.error;
    if (position === undefined) return { ok: false, error };
    const offset = position - codePoints(before);
    // An error past the end of `sql` would otherwise point at the wrapper's closing bracket.
    const message =
      offset > codePoints(sql) && error.code === SQLSTATE.SYNTAX_ERROR ? "syntax error at end of input" : error.message;
    return { ok: false, error: { ...error, message, position: Math.max(1, Math.min(offset, codePoints(sql) + 1)) } };
  }
  const query = must(context.read(must(outcome.rows[0]?.tree))[0]);
  const condition = query.child("jointree").child("quals");
  await context.constants.learn(db, condition);
  const parameter = (number: number): Expr => ({
    kind: "whole-row",
    type: relation.rowType,
    source: number === 1 ? OLD : ROW,
  });
  return { ok: true, expr: lowerRoot(rowScope(newScope(context, null, { parameter }), relation), condition) };
}

/** Finds a token that would let the text escape the parenthesised expression that wraps it. */
function strayToken(sql: string): SqlError | null {
  const errorAt = (start: number, message: string): SqlError => ({
    code: SQLSTATE.SYNTAX_ERROR,
    message,
    position: codePoints(sql.slice(0, start)) + 1,
  });
  const open: number[] = [];
  for (const token of tokenize(sql)) {
    if (token.kind === "unterminated") return errorAt(token.start, "unterminated quote or comment");
    if (isSymbol(token, "(")) open.push(token.start);
    if (isSymbol(token, ";") || (isSymbol(token, ")") && open.pop() === undefined)) {
      return errorAt(token.start, `syntax error at or near "${token.value}"`);
    }
  }
  const unclosed = open.pop();
  return unclosed === undefined ? null : errorAt(unclosed, "this bracket is never closed");
}
