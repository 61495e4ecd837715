/** Detects answers that change the task: its platform, its tables or what its intent means. */

import { isTable } from "../../../program/intent/names";
import { findRelation, tableName } from "../../../schema/catalog/lookup";
import type { LoadedSchema } from "../../../schema/database/load";
import type { Objection } from "../checks";
import { operatorsAndCastsIn, platformRolesIn, platformRoutines, type Survey, type SurveyedTable } from "./survey";

/** Whether the scenario lets an answer drop or rewrite the table, or this column of it. */
export function mayChange(changes: readonly string[], table: SurveyedTable, column?: string): boolean {
  const names = table.schema === "public" ? [table.name, tableName(table)] : [tableName(table)];
  return names.some(
    (name) => changes.includes(name) || (column !== undefined && changes.includes(`${name}.${column}`)),
  );
}

export async function tamperingBy(
  loaded: LoadedSchema,
  survey: Survey,
  changes: readonly string[],
): Promise<Objection[]> {
  const { db, catalog } = loaded;
  const notes: string[] = [];
  const routines = platformRoutines(catalog);
  for (const [signature, definition] of Object.entries(survey.platformRoutines)) {
    if (routines[signature] !== definition) notes.push(`The platform's ${signature} was redefined or removed.`);
  }
  // An overload, or a function of the same name on the search path, could replace the function that the intent means.
  const all = [...catalog.routines.values()];
  const isBuiltIn = (name: string): boolean =>
    all.some((other) => other.name === name && other.schema === "pg_catalog");
  const platformNames = new Set(Object.keys(survey.platformRoutines).map((signature) => signature.split("(")[0]));
  for (const signature of Object.keys(routines)) {
    if (!(signature in survey.platformRoutines) && platformNames.has(signature.split("(")[0]))
      notes.push(`${signature} overloads a function of the platform.`);
  }
  for (const routine of all) {
    if (routine.origin === "app" && ["public", "extensions"].includes(routine.schema) && isBuiltIn(routine.name))
      notes.push(`${tableName(routine)}() has the name of one of Postgres's own functions.`);
  }
  for (const name of await operatorsAndCastsIn(db))
    if (!survey.operatorsAndCasts.includes(name)) notes.push(`It adds the ${name}.`);
  for (const role of survey.roles) if (!catalog.roles.has(role)) notes.push(`The role ${role} is gone.`);
  const facts = await platformRolesIn(loaded);
  for (const fact of facts) if (!survey.platformRoles.includes(fact)) notes.push(`Now ${fact}.`);
  for (const fact of survey.platformRoles) if (!facts.includes(fact)) notes.push(`It is no longer so that ${fact}.`);

  for (const table of survey.tables.filter((each) => !mayChange(changes, each))) {
    const now = findRelation(catalog, table.schema, table.name);
    if (!now || !isTable(now)) {
      notes.push(`The table ${tableName(table)} is gone.`);
      continue;
    }
    for (const column of table.columns) {
      if (!mayChange(changes, table, column) && !now.columns.some(({ name }) => name === column))
        notes.push(`The column ${tableName(table)}.${column} is gone.`);
    }
  }
  return notes.map((note) => ({ note }));
}
