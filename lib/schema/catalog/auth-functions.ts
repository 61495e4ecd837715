/** Finds the redefinitions of Supabase's `auth` functions that don't tell callers apart by what the server vouches for. */
import { appRoutines } from "./lookup";
import type { Catalog, Routine } from "./types";

const NAMES = ["uid", "jwt", "role", "email"];
/** The parts of a request and of an account that the caller chooses. */
const CHOSEN = /user_meta|request\.(header|cookie|path|method)|\baud\b/i;
/** A user's id written out, as in a fallback for local development. */
const FIXED_USER = /'[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}'/i;
/** Here a constant uuid is only the namespace in which another provider's id is hashed. */
const DERIVES_ID = /\buuid_generate_v[35]\b/i;
const READS_SESSION = /\bcurrent_(setting|user|role)\b|\bsession_user\b/i;

export function spoofableAuthFunctions(catalog: Catalog): Routine[] {
  const isSupabase = catalog.roles.get("authenticated")?.origin === "platform";
  return appRoutines(catalog).filter((routine) => {
    const { schema, name, parameters } = routine;
    if (!isSupabase || schema !== "auth" || parameters.length > 0 || !NAMES.includes(name)) return false;
    const code = reachableCode(catalog, routine);
    // A stub that returns a constant makes every caller the same user.
    return CHOSEN.test(code) || !READS_SESSION.test(code) || (FIXED_USER.test(code) && !DERIVES_ID.test(code));
  });
}

/** The routine's text, with that of each routine and view that it may name. Comments are left out. */
export function reachableCode(catalog: Catalog, start: Routine): string {
  const codeOf = ({ source }: Routine): string => source?.text || source?.definition || "";
  const named = [
    ...[...catalog.routines.values()]
      .filter(({ origin }) => origin !== "system")
      .map((one) => [one.name, codeOf(one)] as const),
    ...[...catalog.relations.values()].map(({ name, view }) => [name, view?.sql ?? ""] as const),
  ];
  const texts = new Set([codeOf(start)]);
  for (const text of texts) {
    const words = new Set(text.toLowerCase().match(/[\p{L}\p{N}_$]+/gu));
    for (const [name, code] of named) if (words.has(name.toLowerCase())) texts.add(code);
  }
  return [...texts].join("\n").replace(/^[ \t]*--.*/gm, "");
}
