import { Fragment, type ReactNode } from "react";
import type { ClauseResult, TruthValue } from "../../../lib/diagnose/explain/types";
import { CellValue } from "../../results/RowTable";
import { Highlighted } from "../../ui/CodeBlock";
import type { People } from "../../ui/NamedIds";

const TONES: Readonly<Record<TruthValue, { text: string; fill: string }>> = {
  TRUE: { text: "text-safe", fill: "bg-safe-soft" },
  FALSE: { text: "text-danger", fill: "bg-danger-soft" },
  NULL: { text: "text-caution", fill: "bg-caution-soft" },
  ERROR: { text: "text-danger", fill: "bg-danger-soft" },
};

export function TruthMark({ truth }: { truth: TruthValue }): ReactNode {
  const { text, fill } = TONES[truth];
  return (
    <span className={`select-none whitespace-nowrap rounded px-1 font-sans font-semibold text-[11px] ${text} ${fill}`}>
      {truth}
    </span>
  );
}

const testsIn = (clause: ClauseResult): ClauseResult[] =>
  clause.parts.length === 0 ? [clause] : clause.parts.flatMap(testsIn);

/** A policy's own text with each test marked as Postgres evaluated it, and under it the values that were compared. */
export function MarkedClause({
  text,
  result,
  people,
}: {
  text: string;
  result: ClauseResult;
  people: People;
}): ReactNode {
  const tests = testsIn(result).toSorted((a, b) => a.start - b.start);
  const values = new Map(tests.flatMap((test) => test.values.map(({ label, value }) => [label, value] as const)));
  const remarks = new Set(tests.flatMap((test) => remarkOn(test) ?? []));
  return (
    <div className="rounded-md border font-mono text-xs leading-5">
      <pre className="wrap-anywhere whitespace-pre-wrap px-2.5 py-1.5">
        {tests.map(({ start, end, truth }, index) => (
          <Fragment key={start}>
            <Highlighted text={text.slice(tests[index - 1]?.end ?? 0, start)} />
            <mark className={`rounded box-decoration-clone px-0.5 py-0.5 text-ink ${TONES[truth].fill}`}>
              <Highlighted text={text.slice(start, end)} /> <TruthMark truth={truth} />
            </mark>
          </Fragment>
        ))}
        <Highlighted text={text.slice(tests.at(-1)?.end ?? 0)} />
      </pre>
      {values.size + remarks.size > 0 && (
        <ul className="wrap-anywhere flex flex-wrap gap-x-4 border-t bg-chrome px-2.5 py-1">
          {[...values].map(([label, value]) => (
            <li key={label}>
              <span className="text-muted">{label} is</span> <CellValue value={value} people={people} />
            </li>
          ))}
          {[...remarks].map((remark) => (
            <li key={remark} className="basis-full font-sans">
              {remark}
            </li>
          ))}
        </ul>
      )}
    </div>
  );
}

function remarkOn({ fault, unseen }: ClauseResult): string | null {
  if (fault) return `Postgres raised an error: ${fault.message}.`;
  return (
    unseen &&
    `It would be ${unseen.truth} if the policies of ${unseen.tables.join(" and ")} hid no rows from the subquery.`
  );
}
