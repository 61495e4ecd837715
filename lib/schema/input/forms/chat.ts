/** An answer from a chat: SQL in Markdown fences, with prose around it. */

import { isSymbol, isWord, nextToken } from "../../../core/sql/tokens";
import type { Segment, SourceText } from "../source";
import { lineEnd, splitStatements } from "../statements";
import { withoutContainers } from "./block-quotes";
import type { InputNotes } from "./notes";
import { startsStatement, visitLineStarts } from "./scan";
import { reportUnappliedSql } from "./unapplied-sql";

const FENCE = /(`{3,}|~{3,})[ \t]*([\w+#-]*)[^`\r\n]*(?=[\r\n]|$)/y;
const SQL_LANGUAGE = /sql|^postgres|^pg/i;
/** A block in one of these languages may hold a policy export, which an earlier pass has turned into SQL. */
const DATA_LANGUAGE = /^(|text|txt|plain|plaintext|json|csv|tsv|md|markdown)$/i;

/** A heading or a lead-in which says that the next block takes the others back, as a "down" marker does. */
const INTRODUCES_ROLLBACK =
  /^(?:(?:roll ?back|down|undo)(?: (?:migration|script|plan|sql))?|(?:if you (?:need|want) )?to (?:roll(?: it| this)? ?back|undo|revert)(?: (?:it|this|that|(?:this|these|the) (?:changes?|migration)))?(?: later)?(?:,? run)?)(?: \([\w ]*\))?$/i;

/** Every word with which Postgres's grammar starts a statement. */
const VERBS = `abort alter analyse analyze begin call checkpoint close cluster comment commit copy create deallocate
  declare delete discard do drop end execute explain fetch grant import insert listen load lock merge move notify
  prepare reassign refresh reindex release repack reset revoke rollback savepoint security select set show start table
  truncate unlisten update vacuum values wait with`.split(/\s+/);

export function withoutProse(given: SourceText, notes: InputNotes): SourceText {
  if (!/```|~~~/.test(given.text) || isAllSql(given)) return given;
  const source = withoutContainers(given);
  const { text } = source;
  const kept: Segment[] = [];
  const rollbacks: Segment[] = [];
  let proseFrom = 0;
  visitLineStarts(text, ({ at }) => {
    FENCE.lastIndex = at;
    const [opening, marks = "", language = ""] = FENCE.exec(text) ?? [];
    if (opening === undefined) return undefined;
    const start = at + opening.length;
    const { end, next } = closingFence(text, start, marks);
    kept.push(...statementsAmongProse(text, proseFrom, at));
    const first = nextToken(text.slice(0, end), start);
    const isData = DATA_LANGUAGE.test(language);
    const isRollback = kept.length > 0 && INTRODUCES_ROLLBACK.test(lastLineOf(text.slice(proseFrom, at)));
    if (SQL_LANGUAGE.test(language) || (isData && first && startsStatement(text, first.start)))
      (isRollback ? rollbacks : kept).push({ start, end });
    else if (isData) kept.push(...statementsAmongProse(text, start, end));
    else notes.report("info", `This ${language} block is not SQL, so it was left out.`, source.locate(at, start));
    proseFrom = next;
    return next;
  });
  if (proseFrom === 0) return given;
  kept.push(...statementsAmongProse(text, proseFrom, text.length));
  const read = [...kept, ...rollbacks].sort((a, b) => a.start - b.start);
  const isPartial = reportUnappliedSql(source, read, notes);
  const which =
    rollbacks.length > 0
      ? "Its SQL blocks, but for the rollback, were"
      : isPartial
        ? "Its SQL blocks were"
        : "All of its SQL was";
  notes.assumptions.add(`${source.name} is Markdown. ${which} applied, in order, and its prose was left out.`);
  return source.rewritten(kept.flatMap((piece) => [piece, { start: piece.end, end: piece.end, text: "\n;\n" }]));
}

/** The last line of some prose, without the marks of a heading, a number or emphasis. */
function lastLineOf(prose: string): string {
  const text = prose.trimEnd();
  return /[a-z](?:.*[a-z)])?/i.exec(text.slice(text.lastIndexOf("\n") + 1).slice(0, 200))?.[0] ?? "";
}

/**
 * Whether Postgres would run the whole text as it is. Any fences are then inside strings or names, and mean nothing.
 */
function isAllSql(source: SourceText): boolean {
  return splitStatements(source).every(
    ({ tokens: [first], isMeta, flaw }) => !flaw && (isMeta || isWord(first, ...VERBS) || isSymbol(first, "(")),
  );
}

/** A fence within a string or a function's body doesn't close the block. */
function closingFence(text: string, from: number, marks: string): { end: number; next: number } {
  const fences = new RegExp(`(?:^[ \\t]*|(?<=;[ \\t]{0,8}))${marks}+[ \\t]*$`, "gm");
  fences.lastIndex = from;
  const first = fences.exec(text);
  if (!first) return { end: text.length, next: text.length };
  let fence = first;
  for (let token = nextToken(text, from); token && token.start < fence.index; token = nextToken(text, token.end)) {
    if (token.end <= fence.index) continue;
    fences.lastIndex = token.end;
    const later = token.kind === "string" && text[token.start] === "$" ? fences.exec(text) : null;
    if (!later) break;
    fence = later;
  }
  return { end: fence.index, next: fence.index + fence[0].length };
}

/** Dropping a statement could hide a leak, so any text among the prose that starts and ends like one is kept. */
function statementsAmongProse(whole: string, from: number, to: number): Segment[] {
  const text = whole.slice(from, to);
  const found: Segment[] = [];
  visitLineStarts(text, ({ at }) => {
    if (!startsStatement(text, at) || isSentence(text.slice(at, lineEnd(text, at)))) return undefined;
    let last = nextToken(text, at);
    while (last && !isSymbol(last, ";")) last = nextToken(text, last.end);
    const end = last?.end ?? text.length;
    if (last || /^(create|alter|drop|grant|revoke)\b/i.test(text.slice(at, at + 8)))
      found.push({ start: from + at, end: from + end });
    return end;
  });
  return found;
}

/**
 * Tells prose from SQL: a keyword is not capitalised like a sentence, and no SQL line ends in a full stop or a colon.
 */
function isSentence(line: string): boolean {
  return !line.includes(";") && (/^[A-Z][a-z]/.test(line) || /[.:?!]\s*$/.test(line));
}
