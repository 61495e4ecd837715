/** Finds the files of a project that say more of its database than the migrations do. */

import type { CheckRequest, SourceFile } from "../../core/types";
import { InputError } from "./error";
import { looksLikeGeneratedTypes } from "./generated-types";
import { type FileSelection, OUTSIDE_MIGRATIONS } from "./select-files";

/** Where people keep the output of `supabase gen types`. The text decides whether a file is that. */
export const TYPES_FILE = /(^|\/)([\w.-]*types?|supabase|database|db|schema)(\.gen|\.generated|\.d)?\.ts$/i;
/** Relative to the folder that holds `supabase`. */
const LOOSE_FILE = /^(supabase\/(?!migrations|schemas\/|functions\/).+|((sql|scripts|database|db)\/)?[^/]+)$/;
const RETIRED = /(^|[/_.-])(old|archived?|backups?|bak|legacy|deprecated|unused|examples?)([/_.-]|$)/i;
/** A larger file holds data, or a copy of the whole schema. */
const MAX_LOOSE_LENGTH = 1_000_000;
const MAX_TYPES_CANDIDATES = 20;

/** `read` gives a file's text, or throws `InputError`. The paths are as in the selection. */
export function filesBesideMigrations(
  { used, leftOut }: FileSelection,
  paths: readonly string[],
  folder: string,
  read: (path: string) => SourceFile,
): Pick<CheckRequest, "looseFiles" | "generatedTypes"> {
  const readable = (path: string): SourceFile[] => {
    try {
      return [read(path)];
    } catch (error) {
      if (error instanceof InputError) return [];
      throw error;
    }
  };
  const root = /^(.*\/)supabase\/(migrations|schemas)\//.exec(`${folder}/${used[0]}`)?.[1];
  const belowRoot = (path: string): string | null =>
    root !== undefined && `${folder}/${path}`.startsWith(root) ? `${folder}/${path}`.slice(root.length) : null;
  const looseFiles = leftOut
    .filter(({ path, why }) => {
      const relative = belowRoot(path);
      return why === OUTSIDE_MIGRATIONS && relative !== null && LOOSE_FILE.test(relative) && !RETIRED.test(relative);
    })
    .flatMap(({ path }) => readable(path))
    .filter(({ text }) => text.length <= MAX_LOOSE_LENGTH);
  const rank = (path: string): number =>
    Number(belowRoot(path) === null) * 2 + Number(!/supabase|database/i.test(path));
  const candidates = paths
    .filter((path) => TYPES_FILE.test(path))
    .sort((a, b) => rank(a) - rank(b) || (a < b ? -1 : 1));
  for (const path of candidates.slice(0, MAX_TYPES_CANDIDATES)) {
    const [generatedTypes] = readable(path).filter(({ text }) => looksLikeGeneratedTypes(text));
    if (generatedTypes) return { ...(looseFiles.length > 0 && { looseFiles }), generatedTypes };
  }
  return looseFiles.length > 0 ? { looseFiles } : {};
}
