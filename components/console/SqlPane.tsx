import { Play, SquareTerminal, UserPen } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useState } from "react";
import type { ConsoleUser } from "../../lib/core/console-state";
import { callerFor } from "../../lib/features/console/callers";
import type { RunResult } from "../../lib/features/console/types";
import { SourceEditor } from "../editor/SourceEditor";
import { Button } from "../ui/Button";
import { Highlighted } from "../ui/CodeBlock";
import { EmptyState } from "../ui/EmptyState";
import { useGrowing } from "../ui/useGrowing";
import { formatCount } from "../ui/words";
import { AnswerView } from "./AnswerView";
import { IdentityPicker } from "./IdentityPicker";
import type { ConsolePaneProps, Exercise } from "./pane";
import { UserDialog } from "./UserDialog";

const NO_MARKS = { diagnostics: [], findings: [] };

type Run = RunResult & { readonly who: string; readonly revision: number; readonly number: number };

export function SqlPane(props: ConsolePaneProps & Partial<Pick<Exercise, "onRun">>): ReactNode {
  const { state, scratch, info, users, people, outline, revision, onChange, onRun } = props;
  const [run, setRun] = useState<Run | null>(null);
  const [edited, setEdited] = useState<ConsoleUser | null>(null);
  const { runAs } = state;
  const user = users.find(({ name }) => runAs.kind === "user" && name === runAs.name);
  const example = `select * from ${info?.tables[0]?.sql ?? "my_table"};`;
  const canRun = info !== null && scratch.activity === undefined;

  async function send(): Promise<void> {
    if (!canRun) return;
    const sql = state.sql.trim() === "" ? example : state.sql;
    if (sql !== state.sql) onChange({ sql });
    const caller = callerFor(runAs, info, state.users);
    const result = await scratch.ask("runInConsole", { sql, caller });
    if (!result) return;
    setRun({ ...result, who: caller.name, revision, number: (run?.number ?? 0) + 1 });
    onRun?.(caller, result);
  }

  function sendOnShortcut(event: KeyboardEvent): void {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    event.stopPropagation();
    send();
  }

  function save(saved: ConsoleUser): void {
    onChange({
      users: [...state.users.filter(({ name }) => name !== saved.name), saved],
      runAs: { kind: "user", name: saved.name },
    });
    setEdited(null);
  }

  return (
    <>
      <section aria-label="Statements" className="shrink-0 border-b" onKeyDownCapture={sendOnShortcut}>
        <div className="h-32">
          <SourceEditor
            file="console.sql"
            label="SQL to run"
            language="sql"
            placeholder={example}
            text={state.sql}
            marks={NO_MARKS}
            reveal={null}
            outline={outline}
            opened={0}
            onChange={(sql) => onChange({ sql })}
          />
        </div>
        <div className="flex items-center gap-2 border-t px-4 py-2 text-[13px]">
          <Button
            data-run
            look="primary"
            icon={Play}
            title="Ctrl+Enter or ⌘+Enter"
            disabled={info === null}
            onClick={send}
          >
            Run
          </Button>
          <span className="text-muted">as</span>
          {info && (
            <IdentityPicker
              label="Run as"
              value={runAs}
              users={users}
              onChange={(identity) => onChange({ runAs: identity })}
            />
          )}
          {user && (
            <Button look="compact" icon={UserPen} onClick={() => setEdited(user)}>
              Claims
            </Button>
          )}
        </div>
      </section>
      {edited && <UserDialog user={edited} roles={info?.roles ?? []} onSave={save} onClose={() => setEdited(null)} />}
      {run ? (
        // Stale results stay until the next run. They are greyed rather than faded, to keep their contrast.
        <div data-stale={run.revision !== revision || undefined} className="data-stale:grayscale">
          {run.revision !== revision && (
            <p className="border-b bg-chrome px-4 py-1.5 text-muted text-xs">
              The database has changed since this answer. Run it again.
            </p>
          )}
          <Outcomes key={run.number} run={run} people={people} />
        </div>
      ) : (
        <EmptyState icon={SquareTerminal} title="Try it as a user">
          {state.log.length === 0 && "Add sample rows, and run a statement. "}Each answer comes with the grants and
          policies behind it. Nothing that you do here changes the analysis.
        </EmptyState>
      )}
    </>
  );
}

function Outcomes({
  run: { statements, notRun, who },
  people,
}: { run: Run } & Pick<ConsolePaneProps, "people">): ReactNode {
  // Show the end of a long script first, because its last statement or error matters most.
  const [latest, more] = useGrowing(statements.toReversed(), { step: 12 });
  return (
    <section aria-label={`Answers to ${who}`}>
      {more}
      {statements.length === 0 && <p className="px-4 py-3 text-[13px] text-muted">There was no statement to run.</p>}
      <ol>
        {latest.toReversed().map((result, index) => (
          <li key={latest.length - index} className="flex flex-col gap-2 border-b px-4 py-3">
            <p className="flex justify-between gap-3 text-xs leading-5">
              <code className="truncate">
                <Highlighted text={result.sql.slice(0, 400)} people={people} />
              </code>
              <span className="shrink-0 text-muted">as {who}</span>
            </p>
            <AnswerView result={result} people={people} isExplained={index === latest.length - 1} />
          </li>
        ))}
      </ol>
      {notRun > 0 && (
        <p className="px-4 py-3 text-[13px] text-muted">
          The error stopped the run, with {formatCount(notRun, "statement")} left.
        </p>
      )}
    </section>
  );
}
