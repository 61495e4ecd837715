import type { Database, TextRow } from "../../schema/connection";
import { DEFAULT_SEARCH_PATH } from "./search-path";

export const SCRATCH = "hedgerow_scratch";

/** The preamble of a script that creates scratch objects. The app's event triggers must not fire on them. */
export const SCRATCH_SETUP = `
set local event_triggers = off;
set local check_function_bodies = off;
set local client_min_messages = error;
set local search_path = ${DEFAULT_SEARCH_PATH};
set local timezone = 'UTC';
set local datestyle = 'ISO, MDY';
set local intervalstyle = postgres;
set local extra_float_digits = 1;
set local bytea_output = hex;
create schema ${SCRATCH};
`;

/** Runs an internal script in a scratch schema, and rolls it back. */
export async function inScratch(db: Database, script: string): Promise<readonly TextRow[]> {
  const outcome = await db.lookUp(SCRATCH_SETUP + script);
  if (!outcome.ok) throw new Error(`Internal error: could not compile the schema's code: ${outcome.error.message}`);
  return outcome.rows;
}
