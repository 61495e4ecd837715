/** Undoes what web pages and word processors do to SQL. Strings, quoted names and comments are left as they are. */

import { isSymbol, isWord, nextToken, type Token } from "../../../core/sql/tokens";
import type { Segment, SourceText } from "../source";
import type { InputNotes } from "./notes";

const TYPOGRAPHIC = /[\u00a0\u2000-\u200d\u2013\u2014\u2018\u2019\u201c-\u201e\u2028\u2029\u202f\u2060\u3000]/;
const CLOSERS = {
  "'": /['\u2018\u2019](?![\p{L}'\u2018\u2019])|[\r\n]|['\u2018\u2019]{2}/gu,
  '"': /["\u201c\u201d\r\n]/g,
};

export function withPlainTypography(source: SourceText, notes: InputNotes): SourceText {
  const edits = TYPOGRAPHIC.test(source.text) ? editsFor(source.text, 0) : [];
  const [first] = edits;
  if (first) {
    const message = "Curly quotes, dashes or special spaces were read as the plain ones that SQL needs.";
    notes.report("info", message, source.locate(first.start, first.end));
  }
  return source.edited(edits);
}

function editsFor(text: string, offset: number): Segment[] {
  const edits: Segment[] = [];
  const replace = (at: number, plain: string): void => {
    edits.push({ start: offset + at, end: offset + at + 1, text: plain });
  };
  let previous: Token | null = null;
  let at = 0;
  for (let token = nextToken(text, 0); token; token = nextToken(text, at)) {
    at = token.end;
    const isBody =
      offset === 0 && token.kind === "string" && text[token.start] === "$" && isWord(previous ?? undefined, "as", "do");
    if (isBody && TYPOGRAPHIC.test(token.value)) {
      for (const edit of editsFor(token.value, text.indexOf("$", token.start + 1) + 1)) edits.push(edit);
    }
    if (isWord(token, "stdin") && isSymbol(nextToken(text, at) ?? undefined, ";")) at = endOfCopyData(text, at);
    const index = token.kind === "word" ? token.value.search(TYPOGRAPHIC) : -1;
    if (index !== 0) previous = index < 0 ? token : { ...token, value: token.value.slice(0, index) };
    if (index < 0) continue;

    const start = token.start + index;
    const mark = text.charAt(start);
    const quote = /[\u2018\u2019]/.test(mark) ? "'" : /[\u201c-\u201e]/.test(mark) ? '"' : null;
    at = start + 1;
    if (quote) {
      const close = closerOf(text, start, quote);
      if (close === null) continue;
      replace(start, quote);
      for (const { index: inner } of quote === "'" ? text.slice(at, close).matchAll(/[\u2018\u2019]{2}/g) : []) {
        replace(at + inner, quote);
        replace(at + inner + 1, quote);
      }
      replace(close, quote);
      at = close + 1;
    } else if (!/[\u2013\u2014]/.test(mark)) replace(start, " ");
    else if (/(^|[\r\n;])\s*$/.test(text.slice(Math.max(0, start - 40), start))) {
      replace(start, "--");
      at += text.slice(at).search(/[\r\n]|$/);
    }
  }
  return edits;
}

function closerOf(text: string, open: number, quote: keyof typeof CLOSERS): number | null {
  const closers = CLOSERS[quote];
  closers.lastIndex = open + 1;
  let found = closers.exec(text);
  while (found?.[0].length === 2) found = closers.exec(text);
  return found && !/[\r\n]/.test(found[0]) ? found.index : null;
}

function endOfCopyData(text: string, from: number): number {
  const end = text.indexOf("\n\\.", from);
  return end < 0 ? from : end + 3;
}
