import type { ReactNode } from "react";
import { groupsOf } from "../../lib/core/collections";
import type { Finding } from "../../lib/core/types";

const MAX_SHOWN = 12;

/** The problems of a check that hasn't finished, one for each table. The report will group them by cause. */
export function FoundSoFar({ findings }: { findings: readonly Finding[] }): ReactNode {
  const tables = groupsOf(findings, ({ table }) => table);
  if (tables.length === 0) return null;
  return (
    <section aria-label="Found so far" className="border-b px-4 py-3 text-[13px]">
      <h2 className="font-semibold">Found so far</h2>
      <ul className="mt-1 flex list-disc flex-col gap-1 pl-4">
        {tables.slice(0, MAX_SHOWN).map(([{ table, title }]) => (
          <li key={table}>{title}</li>
        ))}
      </ul>
      {tables.length > MAX_SHOWN && <p className="mt-1 text-muted">And more, in {tables.length} tables in all.</p>}
    </section>
  );
}
