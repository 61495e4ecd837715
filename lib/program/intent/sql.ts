import type { TextRange } from "./errors";

/** The precedence levels of generated SQL, lowest first. */
const PRECEDENCES = ["or", "and", "operator", "atom"] as const;
export type Precedence = (typeof PRECEDENCES)[number];

export interface Piece {
  readonly text: string;
  /** The intent text that the piece came from, where a Postgres error in it is shown. Null for punctuation. */
  readonly from: TextRange | null;
}

/** Generated SQL with a source map. */
export interface Sql {
  readonly pieces: readonly Piece[];
  readonly precedence: Precedence;
}

export function sqlOf(text: string, precedence: Precedence, from: TextRange | null = null): Sql {
  return { pieces: [{ text, from }], precedence };
}

export function generatedText(sql: Sql): string {
  return sql.pieces.map((piece) => piece.text).join("");
}

/** The pieces, in parentheses if their precedence is lower than the place `accepts`. */
export function fitted(sql: Sql, accepts: Precedence): readonly Piece[] {
  if (PRECEDENCES.indexOf(sql.precedence) >= PRECEDENCES.indexOf(accepts)) return sql.pieces;
  return [{ text: "(", from: null }, ...sql.pieces, { text: ")", from: null }];
}

export function joined(operator: "and" | "or", operands: readonly Sql[]): Sql {
  if (operands.length === 1 && operands[0]) return operands[0];
  const pieces = operands.flatMap((sql, index) => [
    ...(index > 0 ? [{ text: ` ${operator} `, from: null }] : []),
    ...fitted(sql, operator),
  ]);
  return { pieces, precedence: operator };
}

/** The source of the text at an index, or of the first text after it that has one. */
export function sourceAt(sql: Sql, index: number): TextRange | null {
  let end = 0;
  for (const { text, from } of sql.pieces) {
    end += text.length;
    if (end > index && from !== null) return from;
  }
  return null;
}

/** `wanted`, with a number if it is taken. The stem is shortened so that the number survives Postgres's truncation. */
export function freshName(wanted: string, taken: ReadonlySet<string>): string {
  let name = wanted;
  for (let number = 2; taken.has(name); number++) name = `${[...wanted].slice(0, 14).join("")}${number}`;
  return name;
}

export function attributed(sql: Sql, at: TextRange): Sql {
  return { ...sql, pieces: sql.pieces.map(({ text, from }) => ({ text, from: from ?? at })) };
}

/** Keeps the author's spacing, except just inside parentheses, and always separates two words. */
export function needsSpace(before: string, after: string, spaced: boolean): boolean {
  if (before === "(" || after === ")") return false;
  return spaced || (/[\p{L}\p{N}_$"']$/u.test(before) && /^[\p{L}\p{N}_$"']/u.test(after));
}
