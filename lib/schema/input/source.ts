import type { Location, SourceFile } from "../../core/types";

/**
 * The repairs that the loader may make to SQL generated from an export. Each level includes the earlier ones. `order`:
 * the statement may be deferred until the objects that it names exist. `types`: an undefined type is treated as text.
 * `optional`: the statement only restricts which rows can exist, so proofs stay sound if it fails.
 */
export type Leeway = "order" | "types" | "optional";

/** A segment of a rewritten text, with its span in the original. Without `text`, the span is copied unchanged. */
export interface Segment {
  readonly start: number;
  readonly end: number;
  readonly text?: string;
  readonly leeway?: Leeway;
}

/** A file's text, which maps offsets to lines and columns. */
export class SourceText {
  readonly name: string;
  /** Without a leading byte order mark, which editors don't count either. */
  readonly text: string;
  private lineStarts: number[] | undefined;

  constructor(file: SourceFile) {
    this.name = file.name;
    this.text = file.text.replace(/^\ufeff/, "");
  }

  locate(start: number, end: number): Location {
    const last = this.position(end);
    return { file: this.name, ...this.position(start), end_line: last.line, end_column: last.column };
  }

  position(offset: number): { line: number; column: number } {
    this.lineStarts ??= [0, ...Array.from(this.text.matchAll(/\r\n?|\n/g), (end) => end.index + end[0].length)];
    const index = lastAtOrBefore(this.lineStarts, offset);
    return { line: index + 1, column: offset - (this.lineStarts[index] ?? 0) + 1 };
  }

  leewayAt(_offset: number): Leeway | null {
    return null;
  }

  /** A text made of these segments, whose locations still point into the original file. */
  rewritten(pieces: readonly Segment[]): SourceText {
    return new RewrittenText(this, pieces);
  }

  /** Like `rewritten`, but keeps the text between the edits. Edits must be in order, and several may share one span. */
  edited(edits: readonly Segment[]): SourceText {
    if (edits.length === 0) return this;
    let at = 0;
    const pieces = edits.flatMap((edit) => {
      const before = edit.start > at ? [{ start: at, end: edit.start }] : [];
      at = Math.max(at, edit.end);
      return [...before, edit];
    });
    return this.rewritten([...pieces, { start: at, end: this.text.length }]);
  }
}

class RewrittenText extends SourceText {
  private readonly starts: number[] = [];

  constructor(
    private readonly original: SourceText,
    private readonly pieces: readonly Segment[],
  ) {
    const texts = pieces.map(({ start, end, text }) => text ?? original.text.slice(start, end));
    // The base constructor strips one byte order mark, so one is added to protect a mark in the text itself.
    super({ name: original.name, text: `\ufeff${texts.join("")}` });
    let length = 0;
    for (const text of texts) {
      this.starts.push(length);
      length += text.length;
    }
  }

  override locate(start: number, end: number): Location {
    const from = this.originOf(start, "start");
    return this.original.locate(from, Math.max(from, this.originOf(end, "end")));
  }

  override position(offset: number): { line: number; column: number } {
    return this.original.position(this.originOf(offset, "start"));
  }

  override leewayAt(offset: number): Leeway | null {
    const piece = this.pieces[lastAtOrBefore(this.starts, offset)];
    return piece?.leeway ?? this.original.leewayAt(this.originOf(offset, "start"));
  }

  private originOf(offset: number, side: "start" | "end"): number {
    const index = lastAtOrBefore(this.starts, side === "end" ? offset - 1 : offset);
    const piece = this.pieces[index];
    if (!piece) return 0;
    return piece.text === undefined
      ? Math.min(piece.start + offset - (this.starts[index] ?? 0), piece.end)
      : piece[side];
  }
}

/** The index of the last element that is at most `value`, or 0 if there is none. */
export function lastAtOrBefore(sorted: readonly number[], value: number): number {
  let low = 0;
  let high = sorted.length;
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if ((sorted[middle] ?? 0) <= value) low = middle;
    else high = middle;
  }
  return low;
}

/** Converts a Postgres error position, which counts code points from 1, to a UTF-16 offset. */
export function offsetOfPosition(text: string, position: number): number {
  let offset = 0;
  for (let seen = 1; seen < position && offset < text.length; seen++) {
    offset += (text.codePointAt(offset) ?? 0) > 0xffff ? 2 : 1;
  }
  return offset;
}
