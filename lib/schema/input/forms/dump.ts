import { isWord } from "../../../core/sql/tokens";
import type { SourceStatement } from "../statements";

/** Recognises pg_dump's output by its settings, because `supabase db dump` strips its comments. */
export function isDump(statements: readonly SourceStatement[]): boolean {
  const opening = statements.slice(0, 30).map(({ text }) => text);
  return (
    opening.some((text) => /^SELECT pg_catalog\.set_config\('search_path', '', false\)$/i.test(text)) &&
    opening.some((text) => /^SET check_function_bodies = false$/i.test(text))
  );
}

/** Whether a dump includes privileges. One made with `--no-privileges` has no GRANT on any table or schema. */
export function hasGrants(statements: readonly SourceStatement[]): boolean {
  return statements.some(
    ({ tokens, text }) => isWord(tokens[0], "grant") && /^GRANT [^;]* ON (TABLE|SCHEMA) /.test(text),
  );
}

/** The version of the server that a dump was made from, if its comments survive. */
export function dumpedVersion(text: string): string | null {
  return /^-- Dumped from database version (\d+(?:\.\d+)?)/m.exec(text)?.[1] ?? null;
}
