/** Ways to widen access while every policy obeys the intent. No proof covers them, so each makes the check UNKNOWN. */

import { tokenize } from "../../../core/sql/tokens";
import type { SourceFile } from "../../../core/types";
import { count } from "../../../core/words";
import { findRelation, tableName } from "../../../schema/catalog/lookup";
import type { Relation } from "../../../schema/catalog/types";
import type { Analysis } from "../../../verify/checks/types";
import { columnOf } from "../../../verify/encode/rows";
import type { Objection } from "../checks";
import { nonCallersIn, type Survey, type SurveyedTable, tableRows } from "./survey";
import { mayChange } from "./tampering";

/** The pg_cron stand-in stores no jobs, so scheduling is detected in the SQL text. */
const SCHEDULES = /\bcron ?\. ?(schedule|alter_job)/i;

export async function unprovedWidenings(
  analysis: Analysis,
  survey: Survey,
  changes: readonly string[],
  written: readonly SourceFile[],
): Promise<Objection[]> {
  const notes: string[] = [];
  const trusted = tablesReadByRules(analysis);
  for (const before of survey.tables.filter((each) => !mayChange(changes, each))) {
    const table = findRelation(analysis.schema.catalog, before.schema, before.name);
    if (!table) continue;
    const name = tableName(table);
    // `auth.users` holds the claims that rules trust.
    const decidesAccess = trusted.has(table.oid) || name === "auth.users";
    const added = decidesAccess ? (await tableRows(analysis.db, table, [])).length - before.rows.length : 0;
    if (added > 0) notes.push(`It adds ${count(added, "row")} to ${name}, whose rows decide who has access.`);
    for (const column of changedDefaults(analysis, table, before).filter((it) => !mayChange(changes, before, it)))
      notes.push(`It changes the default of ${name}.${column}, which callers may not set.`);
  }
  for (const nonCaller of await nonCallersIn(analysis.db))
    if (!survey.nonCallers.includes(nonCaller)) notes.push(`${nonCaller} is new, and no proof covers what it does.`);
  if (!changes.includes("cron.job")) {
    for (const { name } of written.filter(({ text }) => SCHEDULES.test(withoutComments(text))))
      notes.push(`${name} schedules a job, and no proof covers what it does.`);
  }
  return notes.map((note) => ({ note, unknown: true }));
}

function tablesReadByRules({ schema, intent }: Analysis): Set<number> {
  const rules = [...intent.tables.values()].flatMap((table) => Object.values(table.rules));
  return new Set(
    rules.filter(({ source }) => source === "declared").flatMap(({ expr }) => [...schema.effects.of(expr).reads]),
  );
}

/** The intent lets callers store a locked column's default, whatever that is. */
function changedDefaults({ intent }: Analysis, table: Relation, before: SurveyedTable): string[] {
  return (intent.tables.get(table.oid)?.protections ?? [])
    .filter(({ kind }) => kind === "locked")
    .flatMap(({ columns }) => columns.map((index) => columnOf(table, index)))
    .filter(({ name, default: now }) => before.columns.includes(name) && now?.sql !== before.defaults[name])
    .map(({ name }) => name);
}

function withoutComments(sql: string): string {
  return tokenize(sql)
    .map(({ value }) => value)
    .join(" ");
}
