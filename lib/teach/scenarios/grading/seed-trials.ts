/**
 * Runs permitted statements on the seed rows. The lock-out proof covers only rows that the constraints admit and
 * policies that raise no error, so a new table that admits no rows, or a policy with a bad cast, would pass it.
 */

import { insertSql } from "../../../core/sql/insert";
import { qualifiedName, quoteIdent, quoteLiteral } from "../../../core/sql/quote";
import { SQLSTATE } from "../../../core/sql/sqlstate";
import { must } from "../../../core/unreachable";
import type { TestCaller } from "../../../features/testgen/types";
import { relationOf } from "../../../schema/catalog/lookup";
import { permittedColumns } from "../../../schema/catalog/privileges";
import type { Relation } from "../../../schema/catalog/types";
import type { SqlError, TextRow } from "../../../schema/connection";
import type { Analysis, Cell } from "../../../verify/checks/types";
import { columnOf } from "../../../verify/encode/rows";
import { wholeScript } from "../../../verify/replay/script";
import type { Objection } from "../checks";
import { isKey, neededColumns } from "./columns";
import { scriptSql, sessionSql, watchedTrial } from "./scripts";

/** A row as SQL, by column. */
type Literals = readonly string[];

const STILL_REFERENCED = [SQLSTATE.FOREIGN_KEY_VIOLATION, SQLSTATE.RESTRICT_VIOLATION];

/** `anon`, and a session for each user with the claims that their token would have. */
export async function platformCallers({ db, schema }: Analysis): Promise<TestCaller[]> {
  if (schema.platform !== "supabase") return [];
  const users = await db.trial(`select pg_catalog.jsonb_strip_nulls(pg_catalog.jsonb_build_object(
    'sub', id, 'email', email, 'app_metadata', raw_app_meta_data)) as claims from auth.users order by id`);
  const rows = users.ok ? users.rows : [];
  return [
    ...rows.map(({ claims }) => ({ role: "authenticated", claims: JSON.parse(claims ?? "{}") })),
    { role: "anon" },
  ];
}

/** Tries the command on one permitted row, as the first caller who has one. */
export async function tryOnSeedRows(
  analysis: Analysis,
  cell: Cell,
  callers: readonly TestCaller[],
): Promise<Objection[]> {
  for (const caller of cell.table.hasRows ? callers : []) {
    const row = await permittedRow(analysis, cell, caller);
    const sql = row && statementOn(analysis, cell, caller, row);
    if (!row || !sql) continue;
    const before = cell.command === "insert" ? removalOf(cell.table, row) : undefined;
    const script = scriptSql({ before, as: caller, sql });
    const outcome = await watchedTrial(analysis.db, analysis.supervision, script);
    if (outcome.ok ? !outcome.status.endsWith(" 0") : isHeldByTask(analysis, cell, outcome.error)) return [];
    const answer = outcome.ok ? "reaches no row" : `fails: ${outcome.error.message}`;
    const note = `A permitted ${cell.command} of one of the project's rows ${answer}.`;
    return [{ note, exploit: wholeScript(script) }];
  }
  return [];
}

/** A row that one of the task's own tables refers to can't be deleted, whatever the answer. */
function isHeldByTask({ schema, intent }: Analysis, { command }: Cell, { code, constraint }: SqlError): boolean {
  const holders = [...intent.tables.values()].filter(({ table }) =>
    relationOf(schema.catalog, table).foreignKeys.some(({ name }) => name === constraint),
  );
  const isDeclared = holders.some(({ rules }) => Object.values(rules).some(({ source }) => source === "declared"));
  return command === "delete" && STILL_REFERENCED.includes(code) && isDeclared;
}

/** A row that the intent permits. For an update it can be stored unchanged, and for an insert deleted and put back. */
async function permittedRow({ db, supervision }: Analysis, cell: Cell, caller: TestCaller): Promise<Literals | null> {
  const { table, command, intent } = cell;
  const { sql: condition, onPair } = intent.rules[command];
  const alias = onPair ? "old" : quoteIdent(table.name);
  const session = sessionSql(caller).join("\n");
  const first = async (before: string, source: string): Promise<TextRow | undefined> => {
    const from = `${source} as ${alias}${onPair ? ", lateral (select old.*) as new" : ""}`;
    const query = `${before};${session} select ${alias}.* from ${from} where ${condition} limit 1`;
    const outcome = await watchedTrial(db, supervision, query);
    return outcome.ok ? outcome.rows[0] : undefined;
  };
  const found = await first("", qualifiedName(table));
  if (!found) return null;
  const row = table.columns.map(({ name }) => (typeof found[name] === "string" ? quoteLiteral(found[name]) : "null"));
  if (command !== "insert") return row;
  const copy = table.columns.map(({ name, typeSql }, index) => `${row[index]}::${typeSql} as ${quoteIdent(name)}`);
  return (await first(removalOf(table, row), `(select ${copy.join(", ")})`)) ? row : null;
}

function filterOn(table: Relation, row: Literals): string {
  const hasKey = table.uniqueKeys.some(({ primary }) => primary);
  const tests = table.columns.flatMap(({ name }, index) => {
    if (hasKey && !isKey(table, index)) return [];
    return `${quoteIdent(name)}${hasKey ? " = " : "::text is not distinct from "}${row[index]}`;
  });
  return tests.join(" and ");
}

/** Deletes the row without firing triggers or foreign key actions. */
function removalOf(table: Relation, row: Literals): string {
  const removal = `delete from ${qualifiedName(table)} where ${filterOn(table, row)}`;
  return `set local session_replication_role = replica;\n${removal};\nreset session_replication_role`;
}

/** Null for an update with no column to set. Column grants are proved in obstacles.ts. */
function statementOn({ schema }: Analysis, cell: Cell, { role }: TestCaller, row: Literals): string | null {
  const { table, command, intent } = cell;
  const [name, filter] = [qualifiedName(table), filterOn(table, row)];
  if (command === "select") return `select * from ${name} where ${filter}`;
  if (command === "delete") return `delete from ${name} where ${filter}`;
  // Send the owner columns explicitly, because their defaults might break the rule that selected the row.
  const wanted = [...neededColumns(cell), ...(command === "insert" ? (intent.ownership?.columns ?? []) : [])];
  const sent = permittedColumns(schema.catalog, role, table, command).filter((index) => wanted.includes(index));
  const columns = sent.map((index) => columnOf(table, index).name);
  const values = sent.map((index) => must(row[index]));
  if (command === "insert") return insertSql(table, columns, [values]);
  if (sent.length === 0) return null;
  return `update ${name} set (${columns.map(quoteIdent).join(", ")}) = row (${values.join(", ")}) where ${filter}`;
}
