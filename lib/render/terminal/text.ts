/** Plain-text layout. Every string from a report passes through `inert` or `inertLines` before it is coloured. */
import stringWidth from "string-width";
import wrapAnsi from "wrap-ansi";

export { clip, count, groupBy } from "../../diagnose/findings/words";

/** Control characters, line separators, and the marks that reorder the text around them. */
const ACTIVE = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;
const NAMED: Readonly<Record<string, string>> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

/** One line in which whatever a terminal would obey is spelled out instead. */
export function inert(text: string): string {
  return text.replace(ACTIVE, (character) => {
    const hex = character.charCodeAt(0).toString(16);
    return NAMED[character] ?? (hex.length <= 2 ? `\\x${hex.padStart(2, "0")}` : `\\u${hex.padStart(4, "0")}`);
  });
}

/** For code and paragraphs, which keep their line breaks. Indent the result, so that no line can pass for ours. */
export function inertLines(text: string): string[] {
  return text.trimEnd().split(/\r?\n/).map(inertCode);
}

/** A whole script for a terminal. */
export function inertScript(text: string): string {
  return text === "" ? "" : `${inertLines(text).join("\n")}\n`;
}

export function inertCode(line: string): string {
  return inert(line.replaceAll("\t", "  "));
}

/** The same value as `JSON.stringify` gives, which leaves some active characters as they are. */
export function inertJson(value: unknown): string {
  return JSON.stringify(value, null, 2).replace(ACTIVE, (character) =>
    character === "\n" ? character : `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

export function indent(lines: readonly string[], columns = 2): string[] {
  return lines.map((line) => (line === "" ? "" : " ".repeat(columns) + line));
}

/** Puts `lead` before the first line, and aligns the others with it. */
export function hang(lead: string, [first = "", ...rest]: readonly string[]): string[] {
  return [lead + first, ...indent(rest, stringWidth(lead))];
}

/** Breaks at spaces only, so that names and paths can still be copied. */
export function wrap(line: string, width: number): string[] {
  return wrapAnsi(line, Math.max(width, 20)).split("\n");
}

export function paragraphs(text: string, width: number): string[] {
  return inertLines(text).flatMap((line) => wrap(line, width));
}

/** Joins blocks with an empty line, leaving out the empty ones. */
export function spaced(blocks: readonly (readonly string[])[]): string[] {
  return blocks.filter((block) => block.length > 0).flatMap((block, index) => (index === 0 ? block : ["", ...block]));
}

function pad(text: string, width: number): string {
  return text + " ".repeat(Math.max(0, width - stringWidth(text)));
}

export function widest(texts: readonly string[]): number {
  return texts.reduce((width, text) => Math.max(width, stringWidth(text)), 0);
}

/** Lays out rows of cells in aligned columns. */
export function columns(rows: readonly (readonly string[])[]): string[] {
  const widths = (rows[0] ?? []).map((_, column) => widest(rows.map((row) => row[column] ?? "")));
  return rows.map((row) =>
    row
      .map((cell, column) => pad(cell, widths[column] ?? 0))
      .join("  ")
      .trimEnd(),
  );
}
