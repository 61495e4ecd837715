/** Escapes the characters in users' text that a terminal or an editor would act on. Every format uses these. */

/** Control characters, line separators, and the marks that reorder the text around them. */
const ACTIVE = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;
const NAMED: Readonly<Record<string, string>> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

/** The text as one line, with every control character written as an escape. */
export function inert(text: string): string {
  return text.replace(ACTIVE, (character) => {
    const hex = character.charCodeAt(0).toString(16);
    return NAMED[character] ?? (hex.length <= 2 ? `\\x${hex.padStart(2, "0")}` : `\\u${hex.padStart(4, "0")}`);
  });
}

/**
 * Escapes code or paragraphs, and keeps their line breaks. Indent the result, so that no line looks like Hedgerow's
 * own.
 */
export function inertLines(text: string): string[] {
  return text.trimEnd().split(/\r?\n/).map(inertCode);
}

/** A whole script for a terminal. */
export function inertScript(text: string): string {
  return text === "" ? "" : `${inertLines(text).join("\n")}\n`;
}

export function inertCode(line: string): string {
  return inert(line.replaceAll("\t", "  "));
}

/** JSON that also escapes the control characters that `JSON.stringify` leaves as they are. */
export function inertJson(value: unknown, indent = 2): string {
  return JSON.stringify(value, null, indent).replace(ACTIVE, (character) =>
    character === "\n" ? character : `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}
