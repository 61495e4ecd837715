/** Recognises no-op failures: failed statements that would have left the final schema as it is. */

import { topLevelPositions } from "../../../core/sql/nesting";
import { SQLSTATE } from "../../../core/sql/sqlstate";
import { isSymbol, isWord } from "../../../core/sql/tokens";
import type { SqlError } from "../../connection";
import { outermost } from "../../input/blocks";
import { hasWords, type StatementHead, type WrittenName } from "../../input/classify";
import type { SourceStatement } from "../../input/statements";
import type { AppliedStep } from "../applied-step";
import type { LoadStep } from "../plan";
import { nameKey, renamedColumnTo } from "../repairs/definitions";
import type { NameIndex } from "./names";
import { DUPLICATE } from "./repeated";

export const UNDEFINED = [
  SQLSTATE.UNDEFINED_OBJECT,
  SQLSTATE.UNDEFINED_TABLE,
  SQLSTATE.UNDEFINED_FUNCTION,
  SQLSTATE.INVALID_SCHEMA_NAME,
];
const HAS_SUBQUERY = /^cannot use subquery in (check constraint|column generation expression)$/;
const ROLE_POWERS = ["superuser", "bypassrls", "inherit", "in", "role", "admin", "user"];

export function isNoOp(step: LoadStep, error: SqlError, index: NameIndex, at: number): boolean {
  // The text of a statement that did not parse may hold others.
  if (error.code === SQLSTATE.SYNTAX_ERROR || step.action.kind === "fail") return false;
  return (
    index.applied[at]?.isRepeat === true ||
    failsOnEveryServer(step, error, index, at) ||
    isAlreadySo(step, error, index, at) ||
    isAlreadyRenamed(step, error, index, at) ||
    onlyTurnsOnRowSecurity(step, index, at) ||
    isUndoneLater(step, index.applied.slice(at + 1)) ||
    isReplacedLater(step, index.applied.slice(at + 1))
  );
}

/** Whether it asks for what Postgres doesn't have: a subquery in a table's definition, or a policy on a view. */
function failsOnEveryServer({ head }: LoadStep, error: SqlError, index: NameIndex, at: number): boolean {
  if (head.verb === "alter" && head.object === "table") return HAS_SUBQUERY.test(error.message);
  const targets = head.object === "policy" && head.table ? index.relations(head.table, at) : [];
  return targets.length > 0 && targets.every(({ view }) => view) && error.code === SQLSTATE.WRONG_OBJECT_TYPE;
}

/** Whether the database is already as the statement would have left it. */
function isAlreadySo({ statement, head }: LoadStep, error: SqlError, index: NameIndex, at: number): boolean {
  if (head.verb === "drop") return UNDEFINED.includes(error.code) && !listsSeveral(statement);
  if (!DUPLICATE.includes(error.code)) return false;
  if (head.verb === "alter" && head.object === "type" && hasWords(statement.tokens.slice(head.rest), "add", "value"))
    return !statement.tokens.some((token) => isWord(token, "before", "after"));
  if (head.verb === "create" && head.object === "role") {
    if (!statement.tokens.slice(head.rest).some((token) => isWord(token, ...ROLE_POWERS))) return true;
  }
  const succeeded = index.applied.slice(0, at).filter((other) => !other.error && isSameObject(other.step.head, head));
  // An object is defined by the latest statement about it, except that later changes to a table don't undo an ADD.
  const candidates = head.object === "table" ? succeeded : succeeded.slice(-1);
  return candidates.some((other) => normalized(other.step.statement) === normalized(statement));
}

/** Whether the statement renames a missing column to one that the table has. */
function isAlreadyRenamed(step: LoadStep, error: SqlError, index: NameIndex, at: number): boolean {
  const column = error.code === SQLSTATE.UNDEFINED_COLUMN ? renamedColumnTo(step) : null;
  const tables = column !== null && step.head.name ? index.relations(step.head.name, at) : [];
  return tables.length > 0 && tables.every(({ columns }) => columns.some(({ name }) => name === column));
}

/** Whether the statement only enables row security, on a table that ends up with it enabled or that never exists. */
function onlyTurnsOnRowSecurity({ statement: { tokens }, head }: LoadStep, index: NameIndex, at: number): boolean {
  const clauses = tokens.slice(head.rest);
  if (
    head.object !== "table" ||
    !head.name ||
    clauses.length !== 4 ||
    !hasWords(clauses, "enable", "row", "level", "security")
  )
    return false;
  return index.relations(head.name, at).every(({ rlsEnabled }) => rlsEnabled);
}

/** Whether a later statement drops the policy, trigger or view, or the table that it is on, before any renaming. */
function isUndoneLater({ head }: LoadStep, later: readonly AppliedStep[]): boolean {
  const isOnTable = head.object === "policy" || head.object === "trigger";
  if (head.verb !== "create" || !(isOnTable || head.object === "view")) return false;
  for (const { step, error } of later) {
    const { head: other, statement } = step;
    const isDrop = other.verb === "drop" && !error;
    if (isDrop && other.object === head.object && isSame(other.name, head.name) && isSame(other.table, head.table))
      return true;
    if (isDrop && isOnTable && other.object === "table" && isSame(other.name, head.table)) return true;
    if (
      /\b(rename\s+to|set\s+schema|search_path)\b/i.test(statement.text) &&
      !(other.verb === "create" && other.object === "function")
    )
      return false;
  }
  return false;
}

/** Whether the function is defined again, with the same parameters, by a later statement that runs. */
function isReplacedLater(step: LoadStep, later: readonly AppliedStep[]): boolean {
  const signatureOf = ({ head, statement: { tokens } }: LoadStep): string | null => {
    if (head.verb !== "create" || head.object !== "function" || !head.name) return null;
    const rest = tokens.slice(head.rest);
    const parameters = rest.slice(0, topLevelPositions(rest)[1]);
    return JSON.stringify([nameKey(head.name), parameters.map(({ value }) => value)]);
  };
  const signature = signatureOf(step);
  return signature !== null && later.some((other) => !other.error && signatureOf(other.step) === signature);
}

function isSame(a: WrittenName | null, b: WrittenName | null): boolean {
  return a?.name === b?.name && (a?.schema ?? "public") === (b?.schema ?? "public");
}

function listsSeveral({ tokens }: SourceStatement): boolean {
  return outermost(tokens).some((token) => isSymbol(token, ","));
}

function isSameObject(a: StatementHead, b: StatementHead): boolean {
  return a.object === b.object && a.name?.name === b.name?.name && a.table?.name === b.table?.name;
}

/** A key that is equal for statements that differ only in layout, comments, quoting of names and `public.`. */
function normalized({ tokens }: SourceStatement): string {
  const isPublic = (at: number): boolean => tokens[at]?.value === "public" && isSymbol(tokens[at + 1], ".");
  const kept = tokens.filter((_, at) => !isPublic(at) && !isPublic(at - 1));
  return JSON.stringify(kept.map(({ kind, value }) => (kind === "string" ? [value] : value)));
}
