import { isWord } from "../../../core/sql/tokens";
import type { Statement } from "../statements";

/** `supabase db dump` takes out pg_dump's comments, and leaves its settings. */
export function isDump(statements: readonly Statement[]): boolean {
  const opening = statements.slice(0, 30).map(({ text }) => text);
  return (
    opening.some((text) => /^SELECT pg_catalog\.set_config\('search_path', '', false\)$/i.test(text)) &&
    opening.some((text) => /^SET check_function_bodies = false$/i.test(text))
  );
}

/** `--no-privileges` leaves none, and then the dump says nothing of them. A data-only or later part does not count. */
export function hasGrants(statements: readonly Statement[]): boolean {
  return statements.some(
    ({ tokens, text }) => isWord(tokens[0], "grant") && /^GRANT [^;]* ON (TABLE|SCHEMA) /.test(text),
  );
}
