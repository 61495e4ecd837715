import { CircleCheck, CircleX, Download, History, RotateCw } from "lucide-react";
import type { ReactNode } from "react";
import { shortTable } from "../../lib/core/words";
import { changesInWords, changesSince, testTally } from "../../lib/features/testgen/history";
import type { TestOutcome, TestResults } from "../../lib/features/testgen/types";
import { Diagnostics } from "../results/Diagnostics";
import { Banner } from "../results/Summary";
import { Button } from "../ui/Button";
import { Disclosure } from "../ui/Disclosure";
import { download } from "../ui/download";
import { Bullets } from "../ui/FieldList";
import { useGrowing } from "../ui/useGrowing";
import { formatCount } from "../ui/words";
import { TestResultRow } from "./TestResultRow";
import type { StoredRun } from "./useRuns";

type Props = { results: TestResults; isStale: boolean; earlier: readonly StoredRun[]; onRunAgain: () => void };

const FEW_NOTES = 3;

const urgencyOf = ({ success, todo }: TestOutcome): number => (!success ? 0 : todo !== null ? 1 : 2);
const json = (value: unknown): string => `${JSON.stringify(value, null, 2)}\n`;

export function RunReport({ results, isStale, earlier, onRunAgain }: Props): ReactNode {
  const { suite, pgtap, ...stored } = results;
  const { total, failed, branches, notes } = results;
  const [shown, more] = useGrowing(
    results.details.toSorted((a, b) => urgencyOf(a) - urgencyOf(b)),
    { step: 30 },
  );
  const changes = earlier.map((run) => changesSince(run.results, results)).find(({ added }) => added < total);
  const isClean = total > 0 && failed === 0;
  const Icon = isStale ? History : isClean ? CircleCheck : CircleX;
  const facts = [
    isStale && "The schema, the intent or the options have changed since this run.",
    `It took ${(results.duration_ms / 1000).toFixed(1)} s, and covered ${branches.covered} of ${branches.total} policy branches.`,
    changes && `Since the run before: ${changesInWords(changes)}.`,
  ];
  const missed = branches.missed.map(({ table, policy, sql }) => `\`${shortTable(table)}\`, "${policy}": \`${sql}\``);
  const files = [
    ["pgTAP", "rls.test.sql", () => pgtap ?? ""],
    ["Suite", "hedgerow-tests.json", () => json(suite)],
    ["Results", "hedgerow-results.json", () => json(stored)],
  ] as const;

  return (
    <>
      <Banner
        icon={<Icon aria-hidden size={20} />}
        tone={isStale ? "bg-hover text-muted" : isClean ? "text-safe bg-safe-soft" : "text-danger bg-danger-soft"}
        title={total > 0 ? `${isStale ? "Out of date: " : ""}${testTally(results)}` : "No test was run"}
        detail={total > 0 ? facts.filter(Boolean).join(" ") : "The schema and the intent must load first."}
      />
      <Diagnostics diagnostics={results.diagnostics.filter(({ severity }) => severity === "error")} limit={2} />
      {total > 0 && (
        <div className="flex flex-wrap items-center gap-1 border-b bg-chrome px-2.5 py-1">
          <Button look="small" icon={RotateCw} className="mr-auto" onClick={onRunAgain}>
            Run this suite again
          </Button>
          {files.map(([label, name, text]) => (
            <Button
              key={label}
              look="small"
              icon={Download}
              aria-label={`Download ${label}`}
              onClick={() => download(text(), name)}
            >
              {label}
            </Button>
          ))}
        </div>
      )}
      {/* Notes go above the tests, because one may report a leak that no test can show. */}
      {notes.length + missed.length > 0 && (
        <div className="wrap-anywhere flex flex-col gap-2 border-b px-4 py-3 text-[13px] leading-5">
          {notes.length > 0 && (
            <Disclosure
              summary={`${formatCount(notes.length, "note")} on what was tested`}
              startsOpen={notes.length <= FEW_NOTES}
            >
              <Bullets items={notes} />
            </Disclosure>
          )}
          {missed.length > 0 && (
            <Disclosure summary="Policy branches that no test went through">
              <Bullets items={missed} />
            </Disclosure>
          )}
        </div>
      )}
      <ul aria-label="Test results" className={isStale ? "grayscale" : ""}>
        {shown.map((outcome, index) => (
          <TestResultRow key={index} outcome={outcome} startsOpen={index === 0 && !outcome.success} />
        ))}
      </ul>
      {more}
    </>
  );
}
