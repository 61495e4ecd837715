import { Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { shortTable } from "../../lib/core/words";
import { testTally } from "../../lib/features/testgen/history";
import { Bar } from "../ui/Bar";
import { Button } from "../ui/Button";
import type { StoredRun } from "./useRuns";

type Props = {
  runs: readonly StoredRun[];
  shown: StoredRun | null;
  /** That of the text as it stands. */
  revision: string;
  onShow: (run: StoredRun) => void;
  onClear: () => void;
};

export function RunHistory({ runs, shown, revision, onShow, onClear }: Props): ReactNode {
  if (runs.length === 0) return null;
  return (
    <section aria-label="Runs">
      <Bar title={`Runs (${runs.length})`} note="This project's, kept in this browser">
        <Button look="small" icon={Trash2} onClick={onClear}>
          Clear
        </Button>
      </Bar>
      <ul>
        {runs.map((run) => (
          <li key={run.results.timestamp} className="border-b">
            <button
              type="button"
              aria-current={run === shown}
              className="focus-inside flex w-full flex-wrap items-baseline gap-x-3 px-4 py-1.25 text-left text-[13px] leading-5 hover:bg-hover aria-[current=true]:bg-accent-soft"
              onClick={() => onShow(run)}
            >
              <span className={run.results.failed > 0 ? "font-medium text-danger" : ""}>{testTally(run.results)}</span>
              <span className="wrap-anywhere flex-1 text-muted">
                {run.table === null ? "all tables" : shortTable(run.table)},{" "}
                {run.coverage === "stored" ? "the same suite again" : run.coverage}
                {run.revision !== revision && ", on an earlier version"}
              </span>
              <time dateTime={run.results.timestamp} className="text-muted text-xs">
                {new Date(run.results.timestamp).toLocaleString([], { dateStyle: "medium", timeStyle: "short" })}
              </time>
            </button>
          </li>
        ))}
      </ul>
    </section>
  );
}
