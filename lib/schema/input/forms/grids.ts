/** A query's result as tools export it: JSON, CSV, a Markdown table, or psql's aligned and expanded tables. */
import Papa from "papaparse";
import { lineEnd } from "../statements";
import { type LineStart, startsStatement } from "./scan";

export interface ResultGridRow {
  readonly start: number;
  readonly end: number;
  /** The cells by heading. Null if the row could not be split into cells. */
  readonly cells: ReadonlyMap<string, string> | null;
}

export interface ResultGrid {
  readonly start: number;
  readonly end: number;
  readonly rows: readonly ResultGridRow[];
}

type HeadingTest = (headings: readonly string[]) => boolean;

/** The grid that starts at this line, if `wanted` accepts its headings. */
export function gridAt(text: string, { at, isMidStatement }: LineStart, wanted: HeadingTest): ResultGrid | null {
  const grid =
    jsonAt(text, at, wanted) ??
    recordsAt(text, at, wanted) ??
    ruledAt(text, at, wanted) ??
    // A list of columns in a SELECT looks like the first line of a CSV file.
    (isMidStatement ? null : csvAt(text, at, wanted));
  return grid?.rows.some(({ cells }) => cells) ? grid : null;
}

function rowOf(start: number, end: number, headings: readonly string[], values: readonly string[]): ResultGridRow {
  const fits = values.length === headings.length;
  return {
    start,
    end,
    cells: fits ? new Map(headings.map((heading, at) => [heading, values[at]?.trim() ?? ""])) : null,
  };
}

function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

/** The innermost objects are the rows, so a result wrapped in `json_agg` is read too. */
function jsonAt(text: string, start: number, wanted: HeadingTest): ResultGrid | null {
  if (!matchAt(/(?:\[\s*)?\{\s*"/y, text, start)) return null;
  const marks = /"[^"\\\n]*(?:\\.[^"\\\n]*)*"|[[\]{}]/g;
  const rows: ResultGridRow[] = [];
  let depth = 0;
  let opened: number | null = null;
  for (let mark = matchAt(marks, text, start); mark; mark = marks.exec(text)) {
    if (mark[0] === "{") opened = mark.index;
    if (mark[0] === "}" && opened !== null) {
      const cells = jsonCells(text.slice(opened, marks.lastIndex));
      if (rows.length === 0 && !wanted([...(cells?.keys() ?? [])])) return null;
      rows.push({ start: opened, end: marks.lastIndex, cells });
      opened = null;
    }
    if (mark[0].length === 1) depth += "[{".includes(mark[0]) ? 1 : -1;
    if (depth === 0) return { start, end: marks.lastIndex, rows };
  }
  const cut = { start: rows.at(-1)?.end ?? start, end: text.length, cells: null };
  return { start, end: text.length, rows: [...rows, cut] };
}

function jsonCells(object: string): Map<string, string> | null {
  const asText = (value: unknown): string =>
    Array.isArray(value) ? `{${value.map((item) => JSON.stringify(item))}}` : String(value ?? "");
  try {
    return new Map(
      Object.entries(JSON.parse(object.replaceAll("\u00a0", " "))).map(([key, value]) => [key, asText(value)]),
    );
  } catch {
    return null;
  }
}

function csvAt(text: string, start: number, wanted: HeadingTest): ResultGrid | null {
  const first = text.slice(start, Math.min(lineEnd(text, start), start + 1000));
  const headingsBy = (delimiter: string): string[] =>
    first.split(delimiter).map((cell) => cell.trim().replaceAll('"', ""));
  const delimiter = [",", "\t", ";", "|"].find((candidate) => wanted(headingsBy(candidate)));
  if (!delimiter) return null;
  const headings = headingsBy(delimiter);
  const from = start + first.length;
  const rows: ResultGridRow[] = [];
  let end = from;
  Papa.parse<string[]>(text.slice(from), {
    delimiter,
    newline: text[from] === "\r" && text[from + 1] !== "\n" ? "\r" : "\n",
    step({ data, meta }, parser) {
      const isBlank = data.every((cell) => cell.trim() === "");
      const row = rowOf(end, from + meta.cursor, headings, data);
      if (!isBlank && (isAfterGrid(text, end) || (!row.cells && data.length === 1))) return parser.abort();
      if (!isBlank) rows.push({ ...row, end: end + text.slice(end, row.end).trimEnd().length });
      end = row.end;
    },
  });
  return { start, end: skipRowCount(text, end), rows };
}

function isAfterGrid(text: string, at: number): boolean {
  return matchAt(/\s*(?:```|--|\/\*|\(\d+ rows?\))/y, text, at) !== null || startsStatement(text, at);
}

function skipRowCount(text: string, at: number): number {
  return at + (matchAt(/\s*\(\d+ rows?\)/y, text, at)?.[0].length ?? 0);
}

interface Line {
  readonly start: number;
  readonly end: number;
  readonly text: string;
}

function* linesAfter(text: string, from: number): Generator<Line> {
  for (let end = lineEnd(text, from); end < text.length; ) {
    const start = end + (text.startsWith("\r\n", end) ? 2 : 1);
    end = lineEnd(text, start);
    yield { start, end, text: text.slice(start, end) };
  }
}

/** Reads a Markdown or psql table. Both have a line of dashes under the headings. */
function ruledAt(text: string, start: number, wanted: HeadingTest): ResultGrid | null {
  const [, first, rule] = matchAt(/([^\r\n]*)\r?\n([ \t]*[-|:+][-|:+ \t]*)(?=[\r\n])/y, text, start) ?? [];
  if (!first?.includes("|") || !rule?.includes("-")) return null;
  const isBordered = first.startsWith("|");
  const headings = withoutBorders(first, isBordered)
    .split("|")
    .map((heading) => heading.replace(/[*`\\]/g, "").trim());
  if (!wanted(headings)) return null;
  const lines = linesAfter(text, start);
  lines.next();
  const rows = rule.includes("+") ? alignedRows(lines, headings, rule) : markdownRows(lines, headings, isBordered);
  return { start, end: skipRowCount(text, rows.at(-1)?.end ?? start), rows };
}

function withoutBorders(line: string, isBordered: boolean): string {
  return isBordered ? line.trim().replace(/^\||\|$/g, "") : line;
}

/** A row may span lines, because some tools don't escape the line breaks and bars in a cell. */
function markdownRows(lines: Iterable<Line>, headings: readonly string[], isBordered: boolean): ResultGridRow[] {
  const rows: ResultGridRow[] = [];
  let open: Line | null = null;
  for (const line of lines) {
    if (!open && !(isBordered ? line.text.trimStart().startsWith("|") : line.text.includes("|"))) break;
    const row: Line = open ? { ...open, end: line.end, text: `${open.text}\n${line.text}` } : line;
    open = isBordered && !row.text.trimEnd().endsWith("|") ? row : null;
    if (open) continue;
    const cells = splitAtBars(withoutBorders(row.text, isBordered), headings.length).map((cell) =>
      cell
        .replace(/<br ?\/?>/g, "\n")
        .replace(/\\([|_*])/g, "$1")
        .trim()
        .replace(/^`([^`]*)`$/, "$1"),
    );
    rows.push(rowOf(row.start, row.end, headings, cells));
  }
  return open ? [...rows, { start: open.start, end: open.end, cells: null }] : rows;
}

/** If a line has too many bars, those in SQL strings and in `||` are treated as cell content. */
function splitAtBars(line: string, count: number): string[] {
  const plain = line.split(/(?<!\\)\|/);
  if (plain.length <= count) return plain;
  const cells = [""];
  for (const [part] of line.matchAll(/(?<!\w)'[^']*'|\\\||\|\||[^'|\\]+|./gs)) {
    if (part === "|") cells.push("");
    else cells[cells.length - 1] += part;
  }
  return cells;
}

/** Reads psql's aligned format, in which a trailing `+` continues a cell on the next line. */
function alignedRows(lines: Iterable<Line>, headings: readonly string[], rule: string): ResultGridRow[] {
  const bars = Array.from(rule.matchAll(/\+/g), ({ index }) => index);
  const rows: ResultGridRow[] = [];
  let open: { start: number; values: string[] } | null = null;
  for (const { start, end, text } of lines) {
    if (!text.includes("|")) break;
    const cells = bars.every((at) => text[at] === "|")
      ? [-1, ...bars].map((at, index) => text.slice(at + 1, bars[index]))
      : splitAtBars(text, headings.length);
    const row: { start: number; values: string[] } = {
      start: open?.start ?? start,
      values: cells.map((cell, index) => `${open?.values[index] ?? ""}${cell.replace(/\+$/, "").trimEnd()}\n`),
    };
    open = cells.some((cell) => cell.endsWith("+")) ? row : null;
    if (!open) rows.push(rowOf(row.start, end, headings, row.values));
  }
  return open ? [...rows, { start: open.start, end: open.start, cells: null }] : rows;
}

const RECORD = /-\[ RECORD \d+ \]/y;

function recordsAt(text: string, start: number, wanted: HeadingTest): ResultGrid | null {
  if (!matchAt(RECORD, text, start)) return null;
  const rows = [{ start, end: start, cells: new Map<string, string>() }];
  let heading = "";
  for (const line of linesAfter(text, start)) {
    const [, name, value = ""] = /^([^|]*)\| ?(.*)$/.exec(line.text) ?? [];
    const row = rows.at(-1);
    if (matchAt(RECORD, text, line.start)) rows.push({ start: line.start, end: line.end, cells: new Map() });
    else if (name === undefined || !row) break;
    else {
      heading = name.trim() || heading;
      row.cells.set(heading, `${row.cells.get(heading) ?? ""}\n${value.replace(/\+$/, "")}`.trim());
      row.end = line.end;
    }
  }
  return wanted([...(rows[0]?.cells.keys() ?? [])]) ? { start, end: rows.at(-1)?.end ?? start, rows } : null;
}
