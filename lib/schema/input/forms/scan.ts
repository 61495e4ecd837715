/** Scans a mix of SQL and prose for the starts of lines and statements, outside SQL's strings and comments. */

import { isSymbol, nextToken, type Token, tokenize } from "../../../core/sql/tokens";
import { classify } from "../classify";

export interface LineStart {
  readonly at: number;
  /** Whether this line continues an unfinished statement. */
  readonly isMidStatement: boolean;
}

/** Calls `visit` at the start of each line and statement. `visit` may return the offset at which to resume. */
export function visitLineStarts(text: string, visit: (opening: LineStart) => number | undefined): void {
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

/**
 * Whether the token is prose that only looks quoted: an apostrophe, an unmatched quotation mark, or the star in a path.
 */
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

/** Whether the first few words at this offset look like the start of a SQL statement. */
export function startsStatement(text: string, at: number): boolean {
  OTHER_STATEMENTS.lastIndex = at;
  if (OTHER_STATEMENTS.test(text)) return true;
  const start = text.slice(at, at + 80);
  return /^(create|alter|drop)\s/i.test(start) && OBJECTS.has(classify(tokenize(start)).object ?? "");
}
