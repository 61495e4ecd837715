/** Migration tools that give a meaning to comments. */

import { nextToken } from "../../../core/sql/tokens";
import type { Segment, SourceText } from "../source";
import type { InputNotes } from "./notes";

/** goose, sql-migrate and dbmate keep a migration and its undoing in one file. */
const DIRECTION = /^--[ \t]*(?:\+goose[ \t]+|\+migrate[ \t]+|migrate:)(up|down)\b.*/gim;
/** Supabase's CLI knows no such comments. */
const RUN_WHOLE = /(^|\/)supabase\/migrations\//;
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

function withoutDownSections(source: SourceText, notes: InputNotes): SourceText {
  const marks = RUN_WHOLE.test(source.name) ? [] : directionsIn(source.text);
  // These tools refuse a file with no "up", so there the "down" is only a comment.
  if (marks.every(({ isDown }) => isDown)) return source;
  const undoings = marks.flatMap(({ start, isDown }, at): Segment[] =>
    isDown ? [{ start, end: marks[at + 1]?.start ?? source.text.length, text: "\n" }] : [],
  );
  if (undoings.length > 0)
    notes.assumptions.add('The "down" parts of migrations for goose, dbmate or sql-migrate were left out.');
  return source.edited(undoings);
}

/** Not those in a string or a function's body. */
function directionsIn(text: string): { start: number; isDown: boolean }[] {
  const marks = [...text.matchAll(DIRECTION)];
  let token = marks.length > 0 ? nextToken(text, 0) : null;
  return marks.flatMap(({ index, 1: direction = "" }) => {
    while (token && token.end <= index) token = nextToken(text, token.end);
    const isQuoted = token !== null && token.start < index && token.kind !== "unterminated";
    return isQuoted ? [] : { start: index, isDown: direction.toLowerCase() === "down" };
  });
}
