/** Finds what looks like a key, so that the user is warned before it leaves in a link or a file. */

import type { Location, SourceFile } from "../../core/types";
import { SourceText } from "../../schema/input/source";

export interface Secret {
  readonly kind: string;
  /** Enough of it to recognise, and too little to use. */
  readonly hint: string;
  readonly location: Location;
}

/** The kinds of secret. A line that matches several is reported as the first. */
const KINDS: readonly (readonly [string, RegExp])[] = [
  ["a signed token (JWT)", /\beyJ[\w-]{8,2000}\.eyJ[\w-]{8,4000}\.[\w-]{8,}/g],
  ["a Supabase key", /\b(?:sb_secret_|sbp_)[\w-]{16,}/g],
  ["a private key", /-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----/g],
  [
    "an API key",
    /\b(?:[sr]k_(?:live|test)_|whsec_|sk-|gh[pousr]_|github_pat_|xox[abps]-|AIza|SG\.)[\w.-]{16,}|\bAKIA[A-Z\d]{16}\b/g,
  ],
  ["an address with a password", /(?<=\b[a-z]{2,12}:\/\/[^\s:/@'"]{1,64}:)[^\s/@'"]{3,200}(?=@)/g],
  ["a webhook address", /\b(?:hooks\.slack\.com\/services|discord\.com\/api\/webhooks)\/[\w/-]{16,}/g],
  ["a bearer token", /(?<=\bBearer )[\w.~+/-]{20,}/g],
  ["a password", /(?<=\b(?:password\s{1,4}|crypt\(\s{0,4})')[^'\n]{4,200}(?=')/gi],
  ["a secret", /(?<=\bcreate_secret\(\s{0,40}')[^'\n]{8,400}(?=')/gi],
  [
    "a secret",
    /(?<=(?:secret|token|api_?key|password)["']?\s{0,4}(?::=|=>|[=:,]|to)\s{0,4}["'])(?=[\w+/=-]{0,200}\d)[\w+/=-]{16,}/gi,
  ],
];

export function findSecrets(files: readonly SourceFile[]): Secret[] {
  return files.flatMap((file) => {
    const source = new SourceText(file);
    const byLine = new Map<number, Secret>();
    for (const [kind, pattern] of KINDS) {
      for (const { 0: found, index } of source.text.matchAll(pattern)) {
        const location = source.locate(index, index + found.length);
        const hint = `${found.slice(0, Math.min(8, found.length >> 2))}…`;
        if (!byLine.has(location.line)) byLine.set(location.line, { kind, hint, location });
      }
    }
    return [...byLine.values()].sort((a, b) => a.location.line - b.location.line);
  });
}
