import type { SourceFile } from "../../core/types";
import type { Catalog } from "../../schema/catalog/types";
import type { Database, TextRow } from "../../schema/connection";

/** Explaining only runs trials, which roll back, so it can't change a row. */
export interface ExplainContext {
  /** A superuser's connection on which the caller's claims and settings are set. */
  readonly db: Pick<Database, "trial">;
  readonly catalog: Catalog;
  /** The files that the catalog's locations point into. */
  readonly files: readonly SourceFile[];
}

const MARK = "hedgerow:";
const PRELUDE = `set local role none; set local event_triggers = off; set local check_function_bodies = off;
  set local client_min_messages = notice;`;

/** A PL/pgSQL statement that emits a JSON value as a notice, which survives a later error in the block. */
export function tell(json: string): string {
  return `raise notice '${MARK}%', ${json};`;
}

export interface TrialAnswer<Told> {
  readonly rows: readonly TextRow[];
  readonly told: readonly Told[];
}

/** Tries a script as the superuser. Null if Postgres refuses it. */
export async function tryAsSuperuser<Told = never>(
  { db }: ExplainContext,
  sql: string,
): Promise<TrialAnswer<Told> | null> {
  const outcome = await db.trial(`${PRELUDE}\n${sql}`);
  if (!outcome.ok) return null;
  const told = outcome.notices.filter((notice) => notice.startsWith(MARK));
  return { rows: outcome.rows, told: told.map((notice) => JSON.parse(notice.slice(MARK.length))) };
}

/** Toggles RLS in the catalog directly, since ALTER TABLE is refused while deferred checks are pending. */
export function switchRls(tables: readonly { readonly oid: number }[], isOn: boolean): string {
  const oids = tables.map(({ oid }) => oid);
  return `update pg_catalog.pg_class set relrowsecurity = ${isOn} where oid = any ('{${oids}}');`;
}

/** Computes a value once for each object. */
export function cached<Key extends object, Value>(compute: (key: Key) => Value): (key: Key) => Value {
  const known = new WeakMap<Key, Value>();
  return (key) => {
    if (!known.has(key)) known.set(key, compute(key));
    return known.get(key) as Value;
  };
}
