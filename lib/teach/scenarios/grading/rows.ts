import { clip, count } from "../../../core/words";
import { findRelation, tableName } from "../../../schema/catalog/lookup";
import type { LoadedSchema } from "../../../schema/database/load";
import type { Objection } from "../checks";
import { type Survey, type SurveyedRow, tableRows } from "./survey";
import { mayChange } from "./tampering";

/** Each starting row must still be there, with the values that the task gave no reason to change. */
export async function lostRows(
  { db, catalog }: LoadedSchema,
  survey: Survey,
  changes: readonly string[],
): Promise<Objection[]> {
  const objections: Objection[] = [];
  for (const table of survey.tables.filter((each) => each.rows.length > 0 && !mayChange(changes, each))) {
    const now = findRelation(catalog, table.schema, table.name);
    const kept = table.compared.filter((column) => !mayChange(changes, table, column));
    const keyOf = (row: SurveyedRow): string => JSON.stringify(row, kept);
    const isWhole = now && kept.every((column) => now.columns.some(({ name }) => name === column));
    const left = isWhole ? (await tableRows(db, now, kept)).map(keyOf) : [];
    const lost = table.rows.map(keyOf).filter((key) => {
      const index = left.indexOf(key);
      if (index >= 0) left.splice(index, 1);
      return index < 0;
    });
    const [example] = lost;
    if (example === undefined) continue;
    const what = `${count(lost.length, "row")} of ${tableName(table)}`;
    objections.push({ note: `It loses or changes ${what}, such as ${clip(example, 200)}.` });
  }
  return objections;
}
