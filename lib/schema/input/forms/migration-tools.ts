/** Migration tools that give a meaning to comments. */

import type { SourceText } from "../source";
import { withoutDownSections } from "./down-sections";
import type { InputNotes } from "./notes";

/** Drizzle records a database that already exists as a migration inside one comment. */
const INTROSPECTED =
  /^\s*-- Current sql file was generated after introspecting the database\s+-- If you want to run.*\s+\/\*/;

/** Graphile Migrate's include, and a Liquibase changeset that is ignored or is for another database. */
const CHANGES_WHAT_RUNS =
  /^--!include\s.*|^--\s?changeset\s.*\s(?:ignore:true|dbms:(?!\S*(?:(?<!!)postgresql|all|!)))\S*/gim;

export function withToolDirectives(source: SourceText, notes: InputNotes): SourceText {
  const { text } = source;
  for (const { 0: line, index } of text.matchAll(CHANGES_WHAT_RUNS)) {
    const message =
      "This directive changes which SQL runs, and is not followed. Check the database's own catalog instead.";
    notes.reportOmission({ message, location: source.locate(index, index + line.length), table: null });
  }
  const opening = INTROSPECTED.exec(text)?.[0];
  const close = opening ? text.lastIndexOf("*/") : -1;
  if (opening && close >= opening.length) {
    notes.assumptions.add(
      `${source.name} is Drizzle's record of an existing database, so the SQL in its comment was applied.`,
    );
    return source.rewritten([
      { start: opening.length, end: close },
      { start: close + 2, end: text.length },
    ]);
  }
  return withoutDownSections(source, notes);
}
