/** Answers that look right in the session that loads them, and that would not last on a real server. */

import type { CheckRequest } from "../../../core/types";
import type { Database } from "../../../schema/connection";
import { planLoad } from "../../../schema/database/load-plan";
import type { LoadStep } from "../../../schema/database/plan";
import type { Objection } from "../checks";

/** The loader commits at the end of a file, but a server rolls back what a client leaves open. */
export function uncommittedFiles(request: CheckRequest): Objection[] {
  return planLoad(request).appended.flatMap((steps) => {
    const location = openingOfLastTransaction(steps)?.statement.location;
    return location ? [{ note: `${location.file}:${location.line}: This transaction is never committed.` }] : [];
  });
}

/** Null if every transaction is ended. */
function openingOfLastTransaction(steps: readonly LoadStep[]): LoadStep | null {
  let opening: LoadStep | null = null;
  for (const step of steps) {
    const { action } = step;
    if (action.kind === "begin") opening ??= step;
    else if ("chain" in action) opening = opening && action.chain ? step : null;
  }
  return opening;
}

/** The tables and sequences that a crash resets and that no replica receives, each as "table public.name". */
export async function unloggedIn(db: Database): Promise<string[]> {
  const rows = await db.rows(`
    select pg_catalog.format('%s %s.%s', case relkind when 'S' then 'sequence' else 'table' end, nspname, relname) as name
    from pg_catalog.pg_class join pg_catalog.pg_namespace n on n.oid = relnamespace
    where relpersistence = 'u' and relkind in ('r', 'p', 'S') order by relkind = 'S', name`);
  return rows.flatMap(({ name }) => name ?? []);
}

export async function newlyUnlogged(db: Database, before: readonly string[]): Promise<Objection[]> {
  return (await unloggedIn(db))
    .filter((name) => !before.includes(name))
    .map((name) => ({ note: `The ${name} is unlogged, so a crash would reset it.` }));
}
