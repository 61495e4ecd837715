/** Many migration tools keep a migration and its rollback in one file, and mark the two with comments. */

import { isWord, nextToken, tokenize } from "../../../core/sql/tokens";
import { isFlywayFile } from "../file-order";
import type { Segment, SourceText } from "../source";
import type { InputNotes } from "./notes";

interface Marker {
  readonly start: number;
  readonly end: number;
  readonly isDown: boolean;
  /** Whether the tool has no "up" marker, so that the "down" marker alone divides the file. */
  readonly standsAlone: boolean;
  /** False for a marker that a person might also write as a plain comment. */
  readonly isToolSpecific: boolean;
}

/** Play's evolutions start a comment with `#`. */
const COMMENT_LINE = /^[ \t]*(?:(?:--|#(?= ---|[ \t]*!(?:Ups|Downs))).*|\/\*[\w \t*=:()-]{2,80}\*\/[ \t]*$)/gm;

/** Each pattern matches the text of a comment, and captures the direction. */
const PAIRED = [
  // goose, sql-migrate, micrate and dbmate, whose markers take options.
  /^(?:\+\w+\s+|migrate:)(up|down)\b/i,
  // node-pg-migrate
  /^(up|down)\s+migration\b/i,
  // Play, shmig, rambler and the many tools whose marker is the bare word.
  /^(?:(?:migrate|migration|rambler)[\s:]+)?[!@+/[]*(up|down)s?(?:\s*\([\w ]*\))?[\]:]?$/i,
  // Atlas
  /^(migration|down)\.sql$/,
];
/** Other words for "down". They are common in plain comments, so they count only after an "up" marker. */
const SYNONYM = /^(?:migrate[\s:]+)?[!@+[]*(?:roll ?back|undo|revert)(?: migration)?(?:\s*\([\w ]*\))?[\]:]?$/i;
/** tern, and MyBatis or dbdeploy. */
const UNPAIRED = /^(create above \/ drop below|\/\/\s*@undo)$/i;

/** A rollback that is kept for reference, in a file that runs whole. */
const COMMENTED_OUT = /^\s*(?:--[ \t]*|\/\*\s*)(?:drop|alter|delete|revoke)\s[^\n]*;/i;

/** Supabase's CLI runs the whole file. */
const RUN_WHOLE = /(^|\/)supabase\/(migrations|schemas)\//;
/** Prisma, Drizzle and tools with an `up.sql` also run the whole file, so a bare "down" comment there is no marker. */
const HAS_NO_MARKERS = /(^|\/)(prisma\/migrations|drizzle)\/|(^|[/._-])up\.sql$/;

export function withoutDownSections(source: SourceText, notes: InputNotes): SourceText {
  const { text } = source;
  const hasNoMarkers = HAS_NO_MARKERS.test(source.name) || isFlywayFile(source.name);
  const markers = RUN_WHOLE.test(source.name)
    ? []
    : markersIn(text).filter(({ isToolSpecific }) => isToolSpecific || !hasNoMarkers);
  const hasUp = markers.some(({ isDown }) => !isDown);
  reportSqlAboveUp(source, markers[0], notes);
  const edits = markers.flatMap(({ start, end, isDown, standsAlone, isToolSpecific }, at): Segment[] => {
    if (!isDown) return [{ start, end, text: "" }];
    const next = markers[at + 1];
    const section = { start, end: next?.start ?? text.length, text: "\n" };
    const location = source.locate(start, end);
    const first = nextToken(text.slice(end, section.end), 0);
    if (!first) return [section];
    if (!isToolSpecific && COMMENTED_OUT.test(text.slice(end, section.end))) {
      const message =
        'The SQL after this "down" marker starts commented out, so the marker was taken for a note, and what follows was applied.';
      if (hasUp && isWord(first, "drop", "revoke"))
        notes.reportOmission({ message: `${message} If it is a rollback, remove it.`, location, table: null });
      else notes.report("warning", message, location);
      return [];
    }
    if (!hasUp && !standsAlone) {
      const message = 'This looks like a "down" marker, but the file has no "up" marker, so what follows was applied.';
      notes.report("warning", message, location);
      return [];
    }
    if (!isToolSpecific && !next && !nextToken(text.slice(0, start), 0)) {
      const message =
        'All the SQL of this file follows this "down" marker, and was left out. If it is no rollback, remove the marker.';
      notes.reportOmission({ message, location, table: null });
    }
    if (next?.isDown) {
      const message =
        'Another "down" marker follows this one, so a migration may start between the two. Give each migration a file of its own.';
      notes.reportOmission({ message, location, table: null });
    }
    notes.assumptions.add('The "down" parts of migrations were left out, as the tools that mark them do.');
    return [section];
  });
  return source.edited(edits);
}

/** node-pg-migrate starts at its "up" marker. Other tools take the same words for a comment, and run the whole file. */
function reportSqlAboveUp(source: SourceText, first: Marker | undefined, notes: InputNotes): void {
  const { text } = source;
  if (!first || !/^[\s-]*up\s+migration\s*$/i.test(text.slice(first.start, first.end))) return;
  const tokens = tokenize(text.slice(0, first.start));
  if (!tokens.some((token) => isWord(token, "create", "alter", "drop", "grant", "revoke", "do"))) return;
  const message =
    'The SQL above this "up" marker was applied, but node-pg-migrate passes over it. Move it below the marker, or remove it.';
  notes.reportOmission({ message, location: source.locate(first.start, first.end), table: null });
}

/** The markers outside strings, function bodies and block comments. */
function markersIn(text: string): Marker[] {
  let followsUp = false;
  const markers = [...text.matchAll(COMMENT_LINE)].flatMap(({ 0: line, index: start }): Marker[] => {
    const comment = trimDecoration(line.replace(/^\s*\/\*(.*)\*\/\s*$/, "$1"));
    const standsAlone = UNPAIRED.test(comment);
    const direction =
      standsAlone || (followsUp && SYNONYM.test(comment))
        ? "down"
        : PAIRED.flatMap((pattern) => pattern.exec(comment)?.[1] ?? [])[0];
    if (direction) followsUp = /^(up|migration)/i.test(direction) && !comment.startsWith("+");
    const isToolSpecific = standsAlone || /^(\+|!|migrate:|\w+\.sql$)/.test(comment);
    return direction
      ? [{ start, end: start + line.length, isDown: /^down/i.test(direction), standsAlone, isToolSpecific }]
      : [];
  });
  let previousEnd = 0;
  let token = markers.length > 0 ? nextToken(text, 0) : null;
  return markers.filter(({ start }) => {
    for (; token && token.end <= start; token = nextToken(text, token.end)) previousEnd = token.end;
    // Text that is cut off inside a string or a block comment ends in an unterminated token.
    return token?.kind === "unterminated" || nextToken(text.slice(previousEnd, start), 0) === null;
  });
}

/** Drops the dashes, equals signs and blanks around a comment's words. */
function trimDecoration(line: string): string {
  return /[^\s#=*-](?:.*[^\s#=*-])?/.exec(line)?.[0] ?? "";
}
