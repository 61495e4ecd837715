import picocolors from "picocolors";
import type { Finding, SourceFile, Verdict } from "../../core/types";
import { hang, indent, paragraphs } from "./text";

export interface TerminalOptions {
  readonly color: boolean;
  /** The columns that prose is wrapped to. SQL is never wrapped. */
  readonly width: number;
  /** Leaves nothing out, and adds the proofs and the reproductions. */
  readonly verbose: boolean;
  /** The SQL files and the intent, to quote the lines that locations point at. */
  readonly sources: readonly SourceFile[];
}

/** What every section needs to render itself. */
export interface TerminalView {
  readonly paint: ReturnType<typeof picocolors.createColors>;
  readonly width: number;
  readonly verbose: boolean;
  readonly linesOf: (file: string) => readonly string[];
}

export function createView({ color, width, verbose, sources }: TerminalOptions): TerminalView {
  const split = new Map<string, readonly string[]>();
  const linesOf = (file: string): readonly string[] => {
    const lines = split.get(file) ?? sources.find(({ name }) => name === file)?.text.split(/\r\n|\r|\n/) ?? [];
    split.set(file, lines);
    return lines;
  };
  return { paint: picocolors.createColors(color), width, verbose, linesOf };
}

/** The view for text that will be indented. */
export function indentedView(view: TerminalView, columns: number): TerminalView {
  return { ...view, width: view.width - columns };
}

export function verdictColor(verdict: Verdict | Finding["verdict"], { paint }: TerminalView): (text: string) => string {
  const { red, magenta, yellow, green, cyan } = paint;
  return { VULNERABLE: red, BROKEN: magenta, UNKNOWN: yellow, ISOLATED: green, INFO: cyan }[verdict];
}

export function section(title: string, body: readonly string[], { paint, width }: TerminalView): string[] {
  if (body.length === 0) return [];
  return [`${paint.bold(title)} ${paint.dim("─".repeat(Math.max(3, width - title.length - 1)))}`, "", ...body];
}

/** The first `limit` items, or all of them in a verbose view, and a line that counts the rest. */
export function capped<T>(
  items: readonly T[],
  limit: number,
  view: TerminalView,
): { shown: readonly T[]; more: string[] } {
  // Don't hide a single item: the line that says so would take as much room.
  if (view.verbose || items.length <= limit + 1) return { shown: items, more: [] };
  return { shown: items.slice(0, limit), more: [view.paint.dim(`… and ${items.length - limit} more (-v shows all)`)] };
}

/** A list of texts from the report. */
export function bullets(items: readonly string[], { width }: TerminalView): string[] {
  return items.flatMap((item) => hang("- ", paragraphs(item, width - 2)));
}

export function titled(title: string, body: readonly string[], { paint }: TerminalView): string[] {
  return body.length === 0 ? [] : [paint.bold(title), ...indent(body)];
}
