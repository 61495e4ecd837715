/**
 * An incremental lexer with Postgres's rules. libpg-query's scanner rejects a whole text on one error, so it can't skip
 * COPY data, a psql command or a stray quote. Tests compare the two.
 */

export interface Token {
  /** `name` is a quoted identifier. `unterminated` is a string, name or comment that runs to the end of the text. */
  readonly kind: "word" | "name" | "string" | "symbol" | "unterminated";
  /** A word in lower case, or what lies between the quotes. */
  readonly value: string;
  /** In UTF-16 code units. The end is exclusive. */
  readonly start: number;
  readonly end: number;
}

const BLANK = /[ \t\n\r\f\v]+|--[^\n\r]*/y;
const WORD = /[A-Za-z_\u0080-\uffff][\w$\u0080-\uffff]*/y;
const NUMBER = /\d[\d_]*(?:\.\d*)?(?:[eE][-+]?\d+)?/y;
const DOLLAR_TAG = /\$(?:[A-Za-z_\u0080-\uffff][\w\u0080-\uffff]*)?\$/y;
const QUOTE_PREFIX = /(?:[eEbBxXnN](?=')|[uU]&(?=['"]))/y;
/** Two strings with only a line break between them are one, and the second keeps the first's escapes. */
const CONTINUATION = /[ \t\f\v]*(?:--[^\n\r]*)?[\n\r](?:[ \t\n\r\f\v]|--[^\n\r]*[\n\r])*'/y;

/** The first token at or after `from`, or null at the end of the text. */
export function nextToken(text: string, from: number): Token | null {
  let start = from;
  for (;;) {
    if (start >= text.length) return null;
    const blank = matchAt(BLANK, text, start);
    if (blank) start += blank.length;
    else if (text.startsWith("/*", start)) {
      const end = commentEnd(text, start);
      if (end === null) return unterminated(text, start);
      start = end;
    } else return tokenAt(text, start);
  }
}

export function tokenize(text: string): Token[] {
  const tokens: Token[] = [];
  for (let token = nextToken(text, 0); token; token = nextToken(text, token.end)) tokens.push(token);
  return tokens;
}

export function isIdentifier(token: Token | undefined): token is Token & { kind: "word" | "name" } {
  return token?.kind === "word" || token?.kind === "name";
}

export function isWord(token: Token | undefined, ...words: readonly string[]): boolean {
  return token?.kind === "word" && words.includes(token.value);
}

export function isSymbol(token: Token | undefined, symbol: string): boolean {
  return token?.kind === "symbol" && token.value === symbol;
}

function tokenAt(text: string, start: number): Token {
  const prefix = matchAt(QUOTE_PREFIX, text, start);
  const first = text.charAt(start + prefix.length);
  if (first === "'" || first === '"') return quoted(text, start, prefix);
  const word = matchAt(WORD, text, start);
  if (word) {
    const value = word.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
    return { kind: "word", value, start, end: start + word.length };
  }
  const tag = matchAt(DOLLAR_TAG, text, start);
  if (tag) {
    const close = text.indexOf(tag, start + tag.length);
    if (close < 0) return unterminated(text, start);
    return { kind: "string", value: text.slice(start + tag.length, close), start, end: close + tag.length };
  }
  const value = matchAt(NUMBER, text, start) || first;
  return { kind: "symbol", value, start, end: start + value.length };
}

function quoted(text: string, start: number, prefix: string): Token {
  const quote = text.charAt(start + prefix.length);
  const hasEscapes = prefix.toLowerCase() === "e";
  let value = "";
  let from = start + prefix.length + 1;
  for (let at = from; at < text.length; at++) {
    if (hasEscapes && text[at] === "\\") {
      const escaped = text.charAt(at + 1);
      value += text.slice(from, at) + (/[bfnrt]/.test(escaped) ? "\n" : escaped);
      from = ++at + 1;
    } else if (text[at] === quote) {
      value += text.slice(from, at);
      if (text[at + 1] === quote) {
        from = ++at;
        continue;
      }
      const continuation = quote === "'" ? matchAt(CONTINUATION, text, at + 1) : "";
      if (!continuation) return { kind: quote === "'" ? "string" : "name", value, start, end: at + 1 };
      at += continuation.length;
      from = at + 1;
    }
  }
  return unterminated(text, start);
}

function commentEnd(text: string, start: number): number | null {
  const marks = /\/\*|\*\//g;
  marks.lastIndex = start;
  let depth = 0;
  for (let mark = marks.exec(text); mark; mark = marks.exec(text)) {
    depth += mark[0] === "/*" ? 1 : -1;
    if (depth === 0) return marks.lastIndex;
  }
  return null;
}

function unterminated(text: string, start: number): Token {
  return { kind: "unterminated", value: text.slice(start + 1), start, end: text.length };
}

function matchAt(pattern: RegExp, text: string, at: number): string {
  pattern.lastIndex = at;
  return pattern.exec(text)?.[0] ?? "";
}
