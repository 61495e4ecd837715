import { type IntentError, shown, slice, type TextSpan } from "./errors";

export interface IniEntry {
  readonly key: TextSpan;
  /** With its continuation lines, and with comments blanked out. Null after a reported syntax error. */
  readonly value: TextSpan | null;
}

export interface Section {
  /** The text between the brackets. Null after a reported syntax error. */
  readonly name: TextSpan | null;
  readonly entries: readonly IniEntry[];
}

const ODD_SPACES = /[\s\u200b\u2060]/;
const INDENT = /^[\s\u200b\u2060]*/;
const TAB_WIDTH = 8;
const DOLLAR_TAG = /\$(?:[\p{L}_][\p{L}\p{N}_]*)?\$/uy;
const NAME_CHARACTER = /[\p{L}\p{N}_$]/u;
/** Control characters and unpaired surrogates, which parsers disagree about: some stop reading at a NUL. */
const UNREADABLE = /(?![\t\n\f])[\p{Cc}\p{Cs}]/u;

/** Drops a byte order mark and unifies line ends. Lines and columns stay as an editor shows them. */
export function normalise(text: string): string {
  return text.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n");
}

/** Splits normalised text into sections and entries. Keys and values are not interpreted here. */
export function parseIni(text: string, problems: IntentError[]): Section[] {
  const unreadable = UNREADABLE.exec(text);
  if (unreadable !== null) {
    const code = unreadable[0].charCodeAt(0).toString(16).toUpperCase().padStart(4, "0");
    problems.push({
      at: { start: unreadable.index, end: unreadable.index + 1 },
      message: `The character U+${code} is not text. Save the intent as plain UTF-8.`,
    });
    return [];
  }

  const sections: { name: TextSpan | null; entries: IniEntry[] }[] = [];
  for (const item of logicalLines(text)) {
    const { line, fault } = blankComments(item);
    if (fault !== null) problems.push(fault);
    if (line.text === "") continue;
    if (line.text.startsWith("[")) {
      sections.push({ name: fault === null ? readHeading(line, problems) : null, entries: [] });
      continue;
    }
    const entry = readEntry(line, fault === null, problems);
    if (entry === null) continue;
    const section = sections.at(-1);
    if (section !== undefined) section.entries.push(entry);
    else problems.push({ at: entry.key, message: `${shown(entry.key.text)} needs a [table] heading above it.` });
  }
  return sections;
}

/** Each heading, and each entry together with the lines that are indented deeper than its key. */
function logicalLines(text: string): TextSpan[] {
  const places: { start: number; end: number }[] = [];
  const lines: string[] = [];
  let keyDepth = Infinity;
  let next = 0;
  for (const line of text.split("\n")) {
    const [start, end] = [next, next + line.length];
    next = end + 1;
    const indent = INDENT.exec(line)?.[0] ?? "";
    const content = line.slice(indent.length);
    const depth = widthOf(indent);
    // On a line too shallow to continue a value, even `#-` and `#>` start a comment.
    const isBlank = content === "" || (depth <= keyDepth && /^(#|;|--)/.test(content));
    lines.push(isBlank ? " ".repeat(line.length) : line);
    if (isBlank) continue;
    const open = places.at(-1);
    if (open !== undefined && depth > keyDepth) open.end = end;
    else {
      places.push({ start: start + indent.length, end });
      keyDepth = content.startsWith("[") ? Infinity : depth;
    }
  }
  const kept = lines.join("\n");
  return places.map(({ start, end }) => ({ text: kept.slice(start, end), start, end }));
}

function widthOf(indent: string): number {
  let width = 0;
  for (const character of indent) {
    if (character === "\t") width += TAB_WIDTH - (width % TAB_WIDTH);
    else if (!/[\u200b\u2060\ufeff]/.test(character)) width += 1;
  }
  return width;
}

/** Outside quotes, turns comments (the file's and SQL's) and unusual spaces into plain spaces. */
function blankComments(span: TextSpan): { line: TextSpan; fault: IntentError | null } {
  const { text } = span;
  let clean = "";
  let fault: IntentError | null = null;
  const fail = (message: string): void => {
    fault ??= { at: { start: span.start + clean.length, end: span.start + clean.length + 1 }, message };
  };
  let previous = " ";
  while (clean.length < text.length) {
    const at = clean.length;
    const character = text.charAt(at);
    const comment = commentEnd(text, at, previous);
    const quote = comment === null ? quoteEnd(text, at) : null;
    if (comment === -1) fail("This comment is never closed.");
    if (quote === -1) fail("This quote is never closed.");
    if (comment === null && /[‘’“”]/.test(character)) fail("This is a curly quote. Use a straight ' or \".");

    let piece = character !== "\n" && ODD_SPACES.test(character) ? " " : character;
    if (comment !== null) piece = text.slice(at, comment === -1 ? undefined : comment).replace(/[^\n]/g, " ");
    if (quote !== null) piece = text.slice(at, quote === -1 ? undefined : quote);
    clean += piece;
    previous = piece.charAt(piece.length - 1);
  }
  return { line: slice({ ...span, text: clean }, 0), fault };
}

/** Where the comment that starts here ends: null if none starts, -1 if it never ends. */
function commentEnd(text: string, at: number, previous: string): number | null {
  const ahead = text.slice(at, at + 3);
  const isOperator = /^#(>|-(?!-))/.test(ahead);
  if (ahead.startsWith("--") || (/^[#;]/.test(ahead) && /\s/.test(previous) && !isOperator)) {
    const end = text.indexOf("\n", at);
    return end === -1 ? text.length : end;
  }
  if (!ahead.startsWith("/*")) return null;
  for (let depth = 0, index = at; index < text.length; index++) {
    const step = text.startsWith("/*", index) ? 1 : text.startsWith("*/", index) ? -1 : 0;
    if (step === 0) continue;
    index += 1;
    depth += step;
    if (depth === 0) return index + 1;
  }
  return -1;
}

/** Where the string or quoted name that starts here ends: null if none starts, -1 if it never ends. */
function quoteEnd(text: string, at: number): number | null {
  const mark = text.charAt(at);
  if (mark === "$" && !NAME_CHARACTER.test(text.charAt(at - 1))) {
    DOLLAR_TAG.lastIndex = at;
    const tag = DOLLAR_TAG.exec(text)?.[0];
    if (tag === undefined) return null;
    const close = text.indexOf(tag, at + tag.length);
    return close === -1 ? -1 : close + tag.length;
  }
  if (mark !== "'" && mark !== '"') return null;
  const escapes = mark === "'" && /e/i.test(text.charAt(at - 1)) && !NAME_CHARACTER.test(text.charAt(at - 2));
  for (let index = at + 1; index < text.length; index++) {
    if (escapes && text[index] === "\\") index++;
    else if (text[index] === mark && text[++index] !== mark) return index;
  }
  return -1;
}

function readHeading(line: TextSpan, problems: IntentError[]): TextSpan | null {
  const name = slice(line, 1, line.text.length - 1);
  if (line.text.endsWith("]") && name.text !== "") return name;
  problems.push({ at: line, message: "A heading is a name in brackets, alone on its line, such as [notes]." });
  return null;
}

function readEntry(line: TextSpan, readable: boolean, problems: IntentError[]): IniEntry | null {
  const delimiter = /^[^=:\n]*[=:]/.exec(line.text)?.[0].length;
  if (delimiter === undefined || delimiter === 1) {
    if (readable) problems.push({ at: line, message: `Expected \`key = value\`, not ${shown(line.text)}.` });
    return null;
  }
  return { key: slice(line, 0, delimiter - 1), value: readable ? slice(line, delimiter) : null };
}
