import { distance } from "fastest-levenshtein";
import type { Diagnostic, Finding, Location } from "../../core/types";

/** A range of the intent file, as offsets into its normalised text. */
export interface TextRange {
  readonly start: number;
  readonly end: number;
}

/** A range with its text. The two have the same length, so `start` plus an index into `text` is a file offset. */
export interface TextSpan extends TextRange {
  readonly text: string;
}

export interface IntentError {
  readonly at: TextRange;
  readonly message: string;
  readonly warning?: true;
  /** Set when the intent names a table or column that the schema lacks. */
  readonly missing?: { readonly kind: "table" | "column"; readonly table: string | null };
}

/** The part of `span` between two indexes, without the blanks around it. */
export function slice(span: TextSpan, from: number, to = span.text.length): TextSpan {
  const raw = span.text.slice(from, to);
  const text = raw.trim();
  const start = span.start + from + (text === "" ? 0 : raw.length - raw.trimStart().length);
  return { text, start, end: start + text.length };
}

/** Quotes the user's text for a message, on one line and truncated. */
export function shown(text: string): string {
  const line = text.replace(/\s+/g, " ");
  return `\`${line.length > 70 ? `${line.slice(0, 70)}…` : line}\``;
}

/** A sentence, with a leading space, that suggests the nearest candidate. Empty if no candidate is near. */
export function didYouMean(name: string, candidates: Iterable<string>): string {
  const plain = (text: string): string => text.slice(0, 200).toLowerCase().replaceAll('"', "");
  const wanted = plain(name);
  let best: string | null = null;
  let least = Math.max(2, Math.floor(wanted.length / 2)) + 1;
  for (const candidate of candidates) {
    const whole = plain(candidate);
    const unqualified = whole.slice(whole.lastIndexOf(".") + 1);
    const related = wanted.length > 2 && (whole.includes(wanted) || (whole.length > 2 && wanted.includes(whole)));
    const edits = Math.min(distance(wanted, whole), distance(wanted, unqualified) + 0.5, related ? 2.5 : Infinity);
    if (edits < least && edits < Math.max(wanted.length, whole.length)) [best, least] = [candidate, edits];
  }
  return best === null ? "" : ` Did you mean ${shown(best)}?`;
}

export type Locate = (place: TextRange) => Location;

export function locator(file: string, text: string): Locate {
  const starts = [0, ...Array.from(text.matchAll(/\n/g), (match) => match.index + 1)];
  const position = (offset: number): [line: number, column: number] => {
    let [low, high] = [0, starts.length - 1];
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if ((starts[middle] ?? 0) <= offset) low = middle;
      else high = middle - 1;
    }
    return [low + 1, offset - (starts[low] ?? 0) + 1];
  };
  return (place) => {
    const [line, column] = position(place.start);
    const [end_line, end_column] = position(place.end);
    return { file, line, column, end_line, end_column };
  };
}

/** Sorts errors by position and keeps one for each, since every rule that uses a faulty role repeats its error. */
export function reportErrors(
  problems: readonly IntentError[],
  locate: Locate,
): { diagnostics: Diagnostic[]; findings: Finding[] } {
  const distinct = new Map<string, IntentError>();
  for (const problem of problems) {
    const key = `${problem.at.start} ${problem.warning}`;
    if (!distinct.has(key)) distinct.set(key, problem);
  }
  const sorted = [...distinct.values()].sort((a, b) => a.at.start - b.at.start);
  return {
    diagnostics: sorted.map(({ at, message, warning }) => ({
      severity: warning ? "warning" : "error",
      source: "intent",
      message,
      location: locate(at),
    })),
    findings: sorted.flatMap(({ at, message, missing }): Finding[] =>
      missing === undefined
        ? []
        : [
            {
              rule: `intent-unknown-${missing.kind}`,
              verdict: "INFO",
              severity: "info",
              table: missing.table,
              command: null,
              role: null,
              title: `The intent names a ${missing.kind} that does not exist`,
              detail: message,
              policy: null,
              policy_expr: null,
              intent_source: "declared",
              location: locate(at),
              witness: null,
              reproduction: null,
              fix: null,
            },
          ],
    ),
  };
}
