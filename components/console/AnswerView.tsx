import { CircleCheck, CircleX } from "lucide-react";
import type { ReactNode } from "react";
import { use } from "react";
import type { ResultSet, StatementResult } from "../../lib/features/console/types";
import { LessonSecret } from "../results/exercise";
import { CellValue } from "../results/RowTable";
import type { People } from "../ui/NamedIds";
import { focusableIfScrolling } from "../ui/scrolling";
import { formatCount } from "../ui/words";
import { Why } from "./why/Why";

type Props = { result: StatementResult; people: People; isExplained: boolean };

/** What Postgres answered to one statement, and why. */
export function AnswerView({ result: { answer, explanation: whole }, people, isExplained }: Props): ReactNode {
  const secret = use(LessonSecret);
  const explanation: typeof whole =
    secret === null ? whole : JSON.parse(JSON.stringify(whole).replaceAll(secret, "???"));
  return (
    <div className="flex min-w-0 flex-col gap-2 text-[13px] leading-5">
      {answer.ok ? (
        <p className="flex items-center gap-1.5">
          <CircleCheck aria-hidden size={14} className="text-muted" />
          <code className="font-medium text-xs">{answer.status}</code>
        </p>
      ) : (
        <div className="flex gap-1.5 rounded-md bg-danger-soft px-2.5 py-1.5">
          <CircleX aria-hidden size={14} className="mt-0.75 shrink-0 text-danger" />
          <p className="wrap-anywhere whitespace-pre-line">
            <span className="font-medium text-danger">Error {answer.error.code}</span>{" "}
            {[answer.error.message, answer.error.detail, answer.error.hint].filter(Boolean).join("\n")}
          </p>
        </div>
      )}
      {answer.notices.map((notice, index) => (
        <p key={index} className="wrap-anywhere font-mono text-muted text-xs">
          NOTICE: {notice}
        </p>
      ))}
      {answer.ok && answer.set && <Rows set={answer.set} people={people} />}
      {explanation && <Why explanation={explanation} people={people} startsOpen={isExplained} />}
    </div>
  );
}

function Rows({ set: { columns, rows, total }, people }: { set: ResultSet; people: People }): ReactNode {
  const align = (index: number): string =>
    columns[index]?.kind === "number" ? "text-right tabular-nums" : "text-left";
  return (
    <div className="font-mono text-xs leading-5">
      <div ref={focusableIfScrolling} className="max-h-64 w-fit max-w-full overflow-auto rounded-md border">
        <table aria-label="Result" className="whitespace-pre">
          <thead className="sticky top-0 bg-chrome text-muted">
            <tr>
              {columns.map(({ name, type }, index) => (
                <th key={index} title={type} className={`px-2 py-px font-normal ${align(index)}`}>
                  {name}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map((cells, row) => (
              <tr key={row} className="border-t">
                {cells.map((cell, index) => (
                  <td key={index} className={`max-w-80 truncate px-2 py-0.5 ${align(index)}`}>
                    <CellValue
                      value={columns[index]?.kind === "boolean" && cell !== null ? String(cell === "t") : cell}
                      people={people}
                    />
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
        {total === 0 && <p className="border-t px-2 py-0.5 font-sans text-muted">No rows</p>}
      </div>
      {total > rows.length && (
        <p className="mt-1 font-sans text-muted">
          The first {rows.length} of {formatCount(total, "row")}.
        </p>
      )}
    </div>
  );
}
