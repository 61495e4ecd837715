/** The entry point of the reader: applies the size limits, and remembers the last result. */

import { LIMITS, megabytes, thousands } from "../../core/limits";
import type { SourceFile } from "../../core/request";
import type { CodeNote } from "../../core/types";
import { readSources } from "./reader";
import type { AppCode } from "./types";

/** The page checks again after each edit of the SQL, with the same app code. */
let latest: { readonly sources: readonly SourceFile[]; readonly code: AppCode } | null = null;

/** Null if the request has no app code. `onParse` is a sign of life for the supervisor, since a large app takes seconds. */
export function readAppCode(sources: readonly SourceFile[] = [], onParse: () => void = () => {}): AppCode | null {
  if (sources.length === 0) return null;
  const isSame = ({ name, text }: SourceFile, at: number): boolean =>
    name === sources[at]?.name && text === sources[at].text;
  if (latest?.sources.length === sources.length && latest.sources.every(isSame)) return latest.code;
  const { kept, skipped } = withinLimits(sources);
  const read = readSources(kept, onParse);
  latest = { sources, code: { ...read, skippedFiles: [...skipped, ...read.skippedFiles] } };
  return latest.code;
}

function withinLimits(sources: readonly SourceFile[]): { kept: SourceFile[]; skipped: CodeNote[] } {
  const [kept, skipped]: [SourceFile[], CodeNote[]] = [[], []];
  let size = 0;
  for (const [index, file] of sources.entries()) {
    const location = { file: file.name, line: 1, column: 1 };
    if (file.text.length > LIMITS.sourceFileSize) {
      skipped.push({ location, detail: `The file is over the limit of ${megabytes(LIMITS.sourceFileSize)}.` });
      continue;
    }
    size += file.text.length;
    if (size > LIMITS.sourcesSize || kept.length === LIMITS.files) {
      const limit = `${megabytes(LIMITS.sourcesSize)} and ${thousands(LIMITS.files)} files`;
      const detail = `This file and the ${thousands(sources.length - index - 1)} after it are past the limit of ${limit} for app code.`;
      return { kept, skipped: [...skipped, { location, detail }] };
    }
    kept.push(file);
  }
  return { kept, skipped };
}
