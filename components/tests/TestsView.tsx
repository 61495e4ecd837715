import { FlaskConical, MessageSquareText, Play } from "lucide-react";
import { type ReactNode, useEffect, useEffectEvent, useMemo, useState } from "react";
import { shortTable } from "../../lib/core/words";
import {
  COVERAGES,
  type Coverage,
  DEFAULT_COVERAGE,
  type TestResults,
  type TestsRequest,
} from "../../lib/features/testgen/types";
import { SELECT } from "../console/IdentityPicker";
import { isChecking } from "../state/checker";
import { tablesIn } from "../state/projects";
import { useOperation } from "../state/useOperation";
import { hasSql } from "../state/workspace";
import { Button } from "../ui/Button";
import { EmptyState } from "../ui/EmptyState";
import { UndoStrip } from "../ui/UndoStrip";
import { Working } from "../ui/Working";
import { formatCount } from "../ui/words";
import type { ViewProps } from "../views";
import { ModelDialog } from "./ModelDialog";
import { RunHistory } from "./RunHistory";
import { RunReport } from "./RunReport";
import { revisionOf, type StoredRun, useRuns } from "./useRuns";

const LEVELS: Readonly<Record<Coverage, string>> = {
  basic: "Basic: read and add",
  crud: "CRUD: all four commands",
  edge: "Edge: every case",
};

/** Generates tests from the intent, runs them, and keeps the runs. */
export function TestsView({ work, check }: ViewProps): ReactNode {
  const project = useMemo(() => tablesIn(check.request.files), [check.request.files]);
  const revision = useMemo(() => revisionOf(check.request), [check.request]);
  const { runs, add, remove } = useRuns(project);
  const [cleared, setCleared] = useState<readonly StoredRun[]>([]);
  const [chosen, setChosen] = useState({ table: "", coverage: DEFAULT_COVERAGE });
  const [pending, setPending] = useState<TestsRequest | null>(null);
  const [shown, show] = useState<StoredRun | null>(null);
  const [asking, setAsking] = useState<TestsRequest | null>(null);
  const tables = [...new Set(check.checked?.report.results.map(({ table }) => table))];
  const table = tables.includes(chosen.table) ? chosen.table : "";
  const request: TestsRequest = { ...check.request, table: table || undefined, coverage: chosen.coverage, pgtap: true };
  const isReady = !isChecking(check);
  const canRun = hasSql(work.workspace) && pending === null;

  function finish(results: TestResults): void {
    if (!pending) return;
    const facts = { results, tables: tablesIn(pending.files), revision: revisionOf(pending) };
    const run: StoredRun = pending.suite
      ? { table: shown?.table ?? null, coverage: "stored", ...facts }
      : { table: pending.table ?? null, coverage: pending.coverage ?? DEFAULT_COVERAGE, ...facts };
    if (results.total > 0) add([run]);
    show(run);
    setPending(null);
  }

  return (
    <section aria-label="Tests">
      <div className="flex flex-wrap items-center gap-2 border-b px-4 py-2">
        <select
          aria-label="Table"
          className={`${SELECT} max-w-44`}
          value={table}
          onChange={({ target }) => setChosen({ ...chosen, table: target.value })}
        >
          <option value="">All tables</option>
          {tables.map((name) => (
            <option key={name} value={name}>
              {shortTable(name)}
            </option>
          ))}
        </select>
        <select
          aria-label="Level"
          className={SELECT}
          value={chosen.coverage}
          onChange={({ target }) =>
            setChosen({ ...chosen, coverage: COVERAGES[target.selectedIndex] ?? DEFAULT_COVERAGE })
          }
        >
          {COVERAGES.map((level) => (
            <option key={level} value={level}>
              {LEVELS[level]}
            </option>
          ))}
        </select>
        <Button look="primary" icon={Play} disabled={!canRun} onClick={() => setPending(request)}>
          Run tests
        </Button>
        <Button
          look="small"
          icon={MessageSquareText}
          className="ml-auto"
          disabled={!canRun}
          onClick={() => setAsking(request)}
        >
          Ask a model
        </Button>
      </div>
      {pending ? (
        <Running request={pending} isReady={isReady} onDone={finish} onCancel={() => setPending(null)} />
      ) : shown ? (
        <RunReport
          key={shown.results.timestamp}
          results={shown.results}
          isStale={shown.revision !== revision}
          earlier={runs.filter(({ results }) => results.timestamp < shown.results.timestamp)}
          onRunAgain={() => setPending({ ...check.request, suite: shown.results.suite, pgtap: true })}
        />
      ) : (
        <EmptyState icon={FlaskConical} title="Tests for your repository">
          The solver finds the cases and their rows, and the intent gives the expected answers. So a wrong policy fails
          its tests.
        </EmptyState>
      )}
      {cleared.length > 0 && (
        <UndoStrip
          done={`Cleared ${formatCount(cleared.length, "run")}.`}
          onUndo={() => {
            add(cleared);
            setCleared([]);
          }}
          onDismiss={() => setCleared([])}
        />
      )}
      <RunHistory
        runs={runs}
        shown={shown}
        revision={revision}
        onShow={show}
        onClear={() => {
          remove(runs);
          setCleared(runs);
        }}
      />
      {asking && (
        <ModelDialog
          request={asking}
          isReady={isReady}
          onClose={() => setAsking(null)}
          onReply={(reply) => {
            setPending({ ...asking, replies: [reply] });
            setAsking(null);
          }}
        />
      )}
    </section>
  );
}

type RunningProps = {
  request: TestsRequest;
  isReady: boolean;
  onDone: (results: TestResults) => void;
  onCancel: () => void;
};

function Running({ request, isReady, onDone, onCancel }: RunningProps): ReactNode {
  const [state, retry] = useOperation("runTests", request, isReady);
  const done = useEffectEvent(onDone);
  useEffect(() => {
    if (state.kind === "done") done(state.result);
  }, [state]);
  if (state.kind === "done") return null;
  return (
    <div className="flex flex-col items-center border-b pb-6 *:max-w-full">
      <Working title="Making and running the tests" state={state} onRetry={retry} />
      <Button look="compact" onClick={onCancel}>
        Cancel
      </Button>
    </div>
  );
}
