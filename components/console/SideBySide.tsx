import { type ReactNode, useEffect, useState } from "react";
import type { ConsoleState } from "../../lib/core/console-state";
import { shortTable } from "../../lib/core/words";
import { callerFor } from "../../lib/features/console/callers";
import type { NamedCaller, ScratchInfo, StatementResult } from "../../lib/features/console/types";
import { AnswerView } from "./AnswerView";
import { IdentityPicker, SELECT } from "./IdentityPicker";
import type { ConsolePaneProps } from "./pane";

type Props = ConsolePaneProps & { info: ScratchInfo; comparison: NonNullable<ConsoleState["comparison"]> };

/** One table as two callers see it. */
export function SideBySide({
  state,
  scratch: { ask },
  info,
  users,
  people,
  revision,
  comparison,
  onChange,
}: Props): ReactNode {
  const table = (info.tables.find(({ name }) => name === comparison.table) ?? info.tables[0])?.name;
  const sides = ["left", "right"] as const;
  // Serialised, so that a new object with the same contents doesn't trigger another request.
  const question = JSON.stringify({
    table,
    revision,
    callers: sides.map((side) => callerFor(comparison[side], info, state.users)),
  });
  const [answered, setAnswered] = useState<{ question: string; views: readonly StatementResult[] } | null>(null);

  useEffect(() => {
    const asked: { table?: string; callers: NamedCaller[] } = JSON.parse(question);
    if (asked.table === undefined) return;
    ask("viewTable", { table: asked.table, callers: asked.callers }).then(
      (result) => result && setAnswered({ question, views: result.views }),
    );
  }, [ask, question]);

  if (table === undefined) return <p className="px-4 py-3 text-[13px] text-muted">The schema has no table to show.</p>;
  return (
    <>
      <div className="flex items-center gap-2 border-b px-4 py-2 text-[13px]">
        <select
          aria-label="Table"
          className={`${SELECT} font-mono`}
          value={table}
          onChange={({ target }) => onChange({ comparison: { ...comparison, table: target.value } })}
        >
          {info.tables.map(({ name }) => (
            <option key={name} value={name}>
              {shortTable(name)}
            </option>
          ))}
        </select>
        {state.log.length === 0 && <span className="text-muted">Add sample rows to see a difference.</span>}
      </div>
      <div className="grid flex-1 @xl:grid-cols-2 grid-cols-1 @xl:divide-x @max-xl:divide-y">
        {sides.map((side, index) => {
          const view = answered?.views[index];
          return (
            <section key={side} aria-label={`On the ${side}`} className="flex min-w-0 flex-col gap-2 px-4 py-3">
              <div className="flex items-center gap-2 text-[13px] text-muted">
                Seen by
                <IdentityPicker
                  label={`Caller on the ${side}`}
                  value={comparison[side]}
                  users={users}
                  onChange={(identity) => onChange({ comparison: { ...comparison, [side]: identity } })}
                />
              </div>
              <div
                key={answered?.question}
                data-stale={answered?.question !== question || undefined}
                className="transition-opacity data-stale:opacity-55"
              >
                {view && <AnswerView result={view} people={people} isExplained={false} />}
              </div>
            </section>
          );
        })}
      </div>
    </>
  );
}
