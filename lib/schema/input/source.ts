import type { Location, SourceFile } from "../../core/types";

/**
 * How far SQL that came out of an export may be helped along. Each level includes those before it.
 * `order`: it may wait for what it names. `types`: a type that nothing defines is taken for text.
 * `optional`: it only narrows which rows can exist, so the proofs do without it if it fails.
 */
export type Leeway = "order" | "types" | "optional";

/** A part of a rewritten text, and the span of the old text that it stands for. Without `text`, it is that span. */
export interface Piece {
  readonly start: number;
  readonly end: number;
  readonly text?: string;
  readonly leeway?: Leeway;
}

/** A file's text, with the means to turn an offset in it into a line and a column. */
export class Source {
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

  /** Another text, whose locations still point into the file as it was given. */
  rewritten(pieces: readonly Piece[]): Source {
    return new Rewritten(this, pieces);
  }

  /** The same, keeping whatever lies between the pieces. They must be in order, but several may share one span. */
  edited(edits: readonly Piece[]): Source {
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

class Rewritten extends Source {
  private readonly starts: number[] = [];

  constructor(
    private readonly original: Source,
    private readonly pieces: readonly Piece[],
  ) {
    const texts = pieces.map(({ start, end, text }) => text ?? original.text.slice(start, end));
    // The mark is for the constructor to take off, so that it takes none of the text's own.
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

/** An index, which is 0 if there is none. */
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

/** The UTF-16 offset of a position as Postgres reports it: in code points, from 1. */
export function offsetOfPosition(text: string, position: number): number {
  let offset = 0;
  for (let seen = 1; seen < position && offset < text.length; seen++) {
    offset += (text.codePointAt(offset) ?? 0) > 0xffff ? 2 : 1;
  }
  return offset;
}
