/** A location in the user's files, with its lines quoted as a compiler would. */
import stringWidth from "string-width";
import type { Location } from "../../core/types";
import { clip } from "../../core/words";
import { inert, inertCode } from "../escape";
import type { TerminalView } from "./view";

const MAX_LINES = 6;
/** How much of a long line is kept before the column that matters. */
const LEAD_IN = 30;

export function locationText({ file, line, column }: Location): string {
  return `${inert(file)}:${line}:${column}`;
}

export function sourceExcerpt(location: Location | null, view: TerminalView): string[] {
  if (!location) return [];
  const { paint } = view;
  const pointer = `${paint.dim("-->")} ${paint.cyan(locationText(location))}`;
  const lastLine = Math.max(location.line, location.end_line ?? location.line);
  const quoted = view.linesOf(location.file).slice(location.line - 1, lastLine);
  const [first] = quoted;
  if (first === undefined || first.trim() === "") return [pointer];

  const shown = quoted.slice(0, MAX_LINES);
  const digits = Math.max(3, String(location.line + shown.length - 1).length);
  const gutter = (label: string | number): string => paint.dim(`${String(label).padStart(digits)} |`);
  const room = Math.max(view.width - digits - 3, 2 * LEAD_IN);

  const start = location.column - 1;
  const skipped = first.length > room && start > room - LEAD_IN ? start - LEAD_IN : 0;
  const before = (skipped > 0 ? "…" : "") + inertCode(first.slice(skipped, start));
  const lines = shown.map((line, index) => {
    const text = index === 0 ? before + inertCode(line.slice(start, start + room)) : inertCode(line.slice(0, room + 1));
    return `${gutter(location.line + index)} ${clip(text, room)}`.trimEnd();
  });
  if (quoted.length > shown.length) return [pointer, ...lines, gutter("…")];
  if (quoted.length > 1) return [pointer, ...lines];

  const end = Math.min((location.end_column ?? location.column) - 1, start + room);
  const offset = stringWidth(before);
  const length = Math.max(1, Math.min(stringWidth(inertCode(first.slice(start, end))), room - offset));
  return [pointer, ...lines, `${gutter("")} ${" ".repeat(offset)}${paint.bold("^".repeat(length))}`];
}
