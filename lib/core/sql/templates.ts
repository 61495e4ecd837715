/** SQL that code builds at run time, with a hole for each part that is not known. */
import { type Token, tokenize } from "./tokens";

/** A private-use character marks each hole. A constant that contains one is treated as unknown. */
export const MARK = "\uE000";
export const NAME_HOLE = `"${MARK}"`;
export const VALUE_HOLE = `'${MARK}'`;
/** Unquoted text that can't contain a quote or a space, such as an integer or a uuid. */
export const INERT_HOLE = "\uE001";
/** An unquoted name of letters, digits and underscores. It may be a keyword, unless it is in quotes or follows a dot. */
export const WORD_HOLE = "\uE002";

export const hasHole = (text: string): boolean => [MARK, INERT_HOLE, WORD_HOLE].some((hole) => text.includes(hole));

/**
 * Whether a name, which may have holes, could be this one. Only its prefix binds: when a hole needs quotes, the text
 * after it becomes an alias.
 */
export function mayName(pattern: string, name: string): boolean {
  const hole = pattern.indexOf(MARK);
  return hole < 0 ? pattern === name : name.startsWith(pattern.slice(0, hole));
}

/**
 * Rewrites a template so that each unknown name is one word with `MARK` in it, and each unknown value is a string. Null
 * if a hole could change how the text around it is lexed, as one inside a string or a comment can.
 */
export function withNamePatterns(template: string): string | null {
  const sql = template.replaceAll(`"${WORD_HOLE}"`, NAME_HOLE).replaceAll(`.${WORD_HOLE}`, `.${NAME_HOLE}`);
  if (sql.includes(WORD_HOLE)) return null;
  const tokens = tokenize(sql);
  const textOf = ({ start, end }: Token): string => sql.slice(start, end);
  const holes = tokens.filter((token) => [NAME_HOLE, VALUE_HOLE].includes(textOf(token)));
  if (holes.length !== sql.split(MARK).length - 1 || tokens.at(-1)?.kind === "unterminated") return null;
  let [result, position] = ["", 0];
  for (const token of tokens) {
    const text = textOf(token);
    if (!hasHole(text)) continue;
    const replacement = patternFor(token, text, sql.charAt(token.start - 1), sql.charAt(token.end));
    if (replacement === null) return null;
    result += sql.slice(position, token.start) + replacement;
    position = token.end;
  }
  return result + sql.slice(position);
}

/** Characters that can't join a neighbour to make another token. The empty string is the text's edge. */
const SEPARATOR = /^[\s(),;.:=<>+*/|[\]]?$/;

function patternFor({ kind }: Token, text: string, before: string, after: string): string | null {
  const isApart = SEPARATOR.test(before) && SEPARATOR.test(after);
  if (text === VALUE_HOLE || text === INERT_HOLE) return isApart ? VALUE_HOLE : null;
  if (kind === "string") return text.replaceAll(INERT_HOLE, MARK);
  // No keyword starts or ends with an underscore, so a hole can't complete one across it.
  const joinsName = (neighbour: string): boolean => neighbour === "_" || SEPARATOR.test(neighbour);
  if (text === NAME_HOLE) return joinsName(before) && joinsName(after) ? MARK : null;
  const isSuffix = !new RegExp(`(^|[^_])${INERT_HOLE}`).test(text);
  // A name that `%I` quotes may come out without its quotes, and so continue a word before it.
  return (kind === "name" ? SEPARATOR.test(before) : isSuffix) ? text.replaceAll(INERT_HOLE, MARK) : null;
}

export interface FormatPart {
  /** `s`, `I` or `L`. Null for plain text. */
  readonly style: string | null;
  readonly text: string;
  /** The index of the argument, among those after the pattern. */
  readonly argument: number;
}

/** The parts of a pattern for `format()`. Null if it has a width, or a specifier that Postgres refuses. */
export function formatParts(pattern: string): FormatPart[] | null {
  const parts: FormatPart[] = [];
  let next = 0;
  for (const [index, text] of pattern.split(/(%(?:\d+\$)?[\s\S]?)/).entries()) {
    if (index % 2 === 0 || text === "%%") {
      parts.push({ style: null, text: index % 2 === 0 ? text : "%", argument: -1 });
      continue;
    }
    const [, position, style] = /^%(?:(\d+)\$)?([sIL])$/.exec(text) ?? [];
    if (!style) return null;
    if (position) next = Number(position) - 1;
    parts.push({ style, text, argument: next++ });
  }
  return parts;
}
