/** Finds the places in a text that are outside SQL's strings and comments, although some of the text may be prose. */

import { isSymbol, nextToken, type Token, tokenize } from "../../../core/sql/tokens";
import { classify } from "../classify";

export interface Opening {
  readonly at: number;
  /** Whether a statement has begun before it and has not ended. */
  readonly isMidStatement: boolean;
}

/** Calls `visit` where a line or a statement starts. It may return the offset from which to go on. */
export function visitOpenings(text: string, visit: (opening: Opening) => number | undefined): void {
  let previous: Token | null = null;
  let isMidStatement = false;
  let at = 0;
  for (let token = nextToken(text, 0); token; token = nextToken(text, at)) {
    const opens: boolean = !previous || isSymbol(previous, ";") || /[\r\n]/.test(text.slice(previous.end, token.start));
    const resume: number | undefined = opens ? visit({ at: token.start, isMidStatement }) : undefined;
    if (resume !== undefined || isSymbol(token, ";") || isSymbol(token, "`")) isMidStatement = false;
    else if (opens && !isMidStatement) isMidStatement = startsStatement(text, token.start);
    at = resume ?? (isStrayQuote(text, token) ? token.start + 1 : token.end);
    previous = resume === undefined ? { ...token, end: at } : null;
  }
}

/** An apostrophe in a word, a quotation mark with no partner on its line, or the star in a path. */
function isStrayQuote(text: string, { kind, start, value }: Token): boolean {
  if (kind === "string") return text[start] === "'" && /\w/.test(text.charAt(start - 1));
  return kind === "unterminated" || (kind === "name" && value.includes("\n"));
}

const OBJECTS = new Set([
  ...`table view function policy trigger rule role type domain schema index extension sequence publication database
  aggregate operator cast owned collation`.split(/\s+/),
  "materialized view",
  "default privileges",
  "event trigger",
]);
const OTHER_STATEMENTS =
  /(?:(?:grant|revoke|select|with|truncate|call|set|reset)\s|insert\s+into\s|update\s+\S+\s+set\s|delete\s+from\s|comment\s+on\s|do\s+(?:\$|'|language)|(?:begin|commit|rollback)\s*;)/iy;

/** Whether the words at this offset are the start of SQL, as far as the first few can tell. */
export function startsStatement(text: string, at: number): boolean {
  OTHER_STATEMENTS.lastIndex = at;
  if (OTHER_STATEMENTS.test(text)) return true;
  const start = text.slice(at, at + 80);
  return /^(create|alter|drop)\s/i.test(start) && OBJECTS.has(classify(tokenize(start)).object ?? "");
}
