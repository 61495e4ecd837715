/** Markdown escaping. Every string from a report passes through one of these, so that GitHub shows it as plain text. */

import { clip } from "../../core/words";
import { inert, inertLines } from "../escape";

const MAX_PROSE = 2000;
const PLAIN_WORD = /^[\p{L}\p{M}\p{N}_'"‘’“”…,.;:?!()%/+=-]*$/u;
/** Links, emoji and issue references. GitHub expands them even when escaped, but never inside code. */
const LINKED = /www\.|:.|gh-\d/i;

function fenceFor(text: string, shortest: number): string {
  const longest = (text.match(/`+/g) ?? []).reduce((length, run) => Math.max(length, run.length), 0);
  return "`".repeat(Math.max(shortest, longest + 1));
}

export function codeSpan(text: string): string {
  const shown = inert(clip(text, MAX_PROSE)) || " ";
  const fence = fenceFor(shown, 1);
  const padding = /^[ `]|[ `]$/.test(shown) && shown.trim() !== "" ? " " : "";
  return fence + padding + shown + padding + fence;
}

/** One line of a report's text, with code between backticks. A word that Markdown would interpret also becomes code. */
export function prose(text: string): string {
  const pieces: { text: string; isCode: boolean }[] = [];
  const add = (piece: string, isCode: boolean): void => {
    const last = pieces.at(-1);
    // Merge adjacent code spans, whose backticks would otherwise run together.
    if (last?.isCode === isCode) last.text += piece;
    else if (piece !== "") pieces.push({ text: piece, isCode });
  };
  for (const [index, part] of clip(text.trim(), MAX_PROSE)
    .split(/`([^`]+)`/)
    .entries()) {
    if (index % 2 === 1) add(part, true);
    else for (const word of part.replace(/\r?\n/g, " ").split(/( +)/)) add(word, !isPlain(word));
  }
  const line = pieces
    .map((piece) => (piece.isCode ? codeSpan(piece.text) : piece.text.replaceAll("_", "\\_")))
    .join("");
  return line.replace(/^[-+=]/, "\\$&").replace(/^(\d+)([.)])/, "$1\\$2");
}

const isPlain = (word: string): boolean => /^ *$/.test(word) || (PLAIN_WORD.test(word) && !LINKED.test(word));

export function codeBlock(language: string, text: string): string {
  const body = inertLines(text).join("\n");
  const fence = fenceFor(body, 3);
  return `${fence}${language}\n${body}\n${fence}`;
}

/** Null unless the address is an http or https URL. */
export function link(label: string, address: string): string | null {
  if (!/^https?:\/\//i.test(address)) return null;
  const safe = address.replace(/[\s\p{Cc}<>\\`]/gu, (character) => encodeURIComponent(character));
  return `[${label}](<${safe}>)`;
}

/** `summary` is raw HTML, so it must be our own words. */
export function folded(summary: string, body: string): string {
  return `<details><summary>${summary}</summary>\n\n${body}\n\n</details>`;
}

export function blocks(...parts: readonly (string | null | undefined | false)[]): string {
  return parts.filter(Boolean).join("\n\n");
}

export function bulletList(items: readonly string[]): string {
  return items.map((item) => `- ${item}`).join("\n");
}
