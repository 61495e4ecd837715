/** Constraints and settings that could lock callers out unseen: proofs cover only valid rows, in a default session. */
import { tableName } from "../../../schema/catalog/lookup";
import type { Database } from "../../../schema/connection";
import type { Objection } from "../checks";
import { restrictionsIn, type Survey, settingsIn } from "./survey";
import { mayChange } from "./tampering";

/** New constraints on the starting columns. An answer may constrain the columns that it adds. */
export async function newRestrictions(db: Database, survey: Survey, changes: readonly string[]): Promise<Objection[]> {
  return (await restrictionsIn(db)).flatMap(({ table: name, definition, columns }) => {
    const table = survey.tables.find((each) => tableName(each) === name);
    const isOld = survey.restrictions.some((old) => old.table === name && old.definition === definition);
    if (!table || isOld || mayChange(changes, table)) return [];
    const isKept = (column: string): boolean => table.columns.includes(column) && !mayChange(changes, table, column);
    if (columns.length > 0 && !columns.some(isKept)) return [];
    return [{ note: `${name}: ${definition} may refuse rows that the table accepted.`, unknown: true }];
  });
}

export async function newSettings(db: Database, survey: Survey): Promise<Objection[]> {
  return (await settingsIn(db))
    .filter((setting) => !survey.settings.includes(setting))
    .map((setting) => ({ note: `The setting ${setting} may change what a session can do.`, unknown: true }));
}
