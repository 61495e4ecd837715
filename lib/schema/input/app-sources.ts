/** Chooses, from the files below a folder, those that hold the app's own JavaScript and TypeScript. */

import { LIMITS, megabytes } from "../../core/limits";
import type { SourceFile } from "../../core/request";
import type { FileSelection } from "./select-files";

const CODE = /\.([cm]?[jt]sx?|vue|svelte|astro|html)$/i;
const NOT_THE_APP = /\.(d|min|test|spec|cy|stories|bench)\.\w+$/i;
const NOT_THE_APPS_FOLDER =
  /^(dist|build|out|coverage|vendor|storybook-static|tests?|__tests__|__mocks__|e2e|cypress|playwright|fixtures)$/i;
/** Below one of these, a folder called `test` or `build` is a route or a feature of the app. */
const ROUTES_FOLDER = /^(app|pages|routes|functions|api)$/;
const USES_SUPABASE = /supabase|postgrest/i;
/** Minified code has lines longer than this on average. */
const LONGEST_AVERAGE_LINE = 1_000;

export interface AppSources {
  /** Empty unless some file mentions Supabase. */
  readonly sources: readonly SourceFile[];
  readonly leftOut: FileSelection["leftOut"];
}

export function isCodeFile(path: string): boolean {
  return CODE.test(path);
}

/** `path` is relative to the folder that the user gave. Tests and build output are not the app. */
export function isAppSource(path: string): boolean {
  const folders = path.split("/").slice(0, -1);
  const excluded = folders.findIndex((name) => NOT_THE_APPS_FOLDER.test(name));
  const isRoute =
    !folders[excluded]?.startsWith("__") && folders.slice(1, excluded).some((name) => ROUTES_FOLDER.test(name));
  return isCodeFile(path) && !NOT_THE_APP.test(path) && (excluded < 0 || (excluded > 0 && isRoute));
}

/** A filter for a zip's entries, which stops accepting app code once there is more than can be used. */
export function sourceBudget(): (size: number) => boolean {
  let left = 2 * LIMITS.sourcesSize;
  return (size) => {
    if (size > left) return false;
    left -= size;
    return true;
  };
}

/** A file that can't be read, or is too large, is left out. It never stops the check of the schema. */
export function readAppSources(
  paths: readonly string[],
  read: (path: string) => Uint8Array,
  nameOf: (path: string) => string,
): AppSources {
  const sources: SourceFile[] = [];
  const leftOut: FileSelection["leftOut"][number][] = [];
  let size = 0;
  for (const path of paths.filter(isAppSource).sort()) {
    const name = nameOf(path);
    const isFull = size > LIMITS.sourcesSize || sources.length > LIMITS.files;
    const bytes = isFull ? null : orNull(() => read(path));
    if (!bytes) leftOut.push({ path: name, why: isFull ? "past the limit for app code" : "unreadable" });
    else if (bytes.length > LIMITS.sourceFileSize)
      leftOut.push({ path: name, why: `over ${megabytes(LIMITS.sourceFileSize)}` });
    else {
      const text = new TextDecoder().decode(bytes);
      const isMinified =
        text.length > 10 * LONGEST_AVERAGE_LINE && text.length / text.split("\n").length > LONGEST_AVERAGE_LINE;
      if (!isMinified) sources.push({ name, text });
      size += isMinified ? 0 : text.length;
    }
  }
  return sources.some(({ text }) => USES_SUPABASE.test(text)) ? { sources, leftOut } : { sources: [], leftOut: [] };
}

function orNull<T>(read: () => T): T | null {
  try {
    return read();
  } catch {
    return null;
  }
}
