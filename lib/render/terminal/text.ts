/** Plain-text layout. Every string from a report passes through `inert` or `inertLines` before it is coloured. */
import stringWidth from "string-width";
import wrapAnsi from "wrap-ansi";
import { inertLines } from "../escape";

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
