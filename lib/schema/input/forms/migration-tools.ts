/** Migration tools that give a meaning to comments. */

import type { SourceText } from "../source";
import { withoutDownSections } from "./down-sections";
import type { InputNotes } from "./notes";

/** Drizzle records a database that already exists as a migration inside one comment. */
const INTROSPECTED =
  /^\s*-- Current sql file was generated after introspecting the database\s+-- If you want to run.*\s+\/\*/;

export function withToolDirectives(source: SourceText, notes: InputNotes): SourceText {
  const { text } = source;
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
