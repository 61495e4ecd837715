/** Removes Markdown's quotation and list markers, so that the SQL inside those containers is read like any other. */

import type { Segment, SourceText } from "../source";

const QUOTE = String.raw`[ \t]*>(?=[ \t>\`~]|$) ?`;
const LIST_ITEM = String.raw`[ \t]*(?:[-*+]|\d{1,9}[.)])[ \t]+`;
const CONTAINERS = new RegExp(`^(?:${QUOTE}|${LIST_ITEM})*`);
const QUOTES = new RegExp(`^(?:${QUOTE})*`);
const FENCE = /^[ \t]*(`{3,}(?!.*`)|~{3,})/;

export function withoutContainers(source: SourceText): SourceText {
  const edits: Segment[] = [];
  let fence: { marks: string; quotes: RegExp } | null = null;
  // A `>` that starts a line in the middle of a statement is an operator.
  let mayOpenQuote = true;
  for (const { 0: line, index: start } of source.text.matchAll(/^.*/gm)) {
    let prefix: string;
    if (fence) {
      prefix = fence.quotes.exec(line)?.[0] ?? "";
      if (line.trimEnd().endsWith(fence.marks)) fence = null;
    } else {
      const containers = CONTAINERS.exec(line)?.[0] ?? "";
      const marks = FENCE.exec(line.slice(containers.length))?.[1];
      prefix = marks ? containers : mayOpenQuote ? (QUOTES.exec(line)?.[0] ?? "") : "";
      if (marks) fence = { marks, quotes: new RegExp(`^(?:[ \\t]*> ?){0,${prefix.split(">").length - 1}}`) };
    }
    if (prefix) edits.push({ start, end: start + prefix.length, text: "" });
    mayOpenQuote = prefix !== "" || /(^|[.:;!?`~*])$/.test(line.trimEnd());
  }
  return source.edited(edits);
}
