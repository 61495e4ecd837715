import { RefreshCw, Wrench } from "lucide-react";
import type { MouseEvent, ReactNode } from "react";
import type { Report } from "../../lib/core/types";
import { summaryOf } from "../../lib/render/overview/summary";
import { useActions } from "../actions";
import { Button } from "../ui/Button";
import { Bullets, FieldList, LabelledField } from "../ui/FieldList";
import { VERDICTS } from "../ui/verdicts";

type Props = { report: Report; isStale: boolean; isExample: boolean };

/** The report in one sentence, the next step, and what was not checked. */
export function ReportTop({ report, isStale, isExample }: Props): ReactNode {
  const { fix, showGuide } = useActions();
  const { verdict, sentence, provedTables, notChecked } = summaryOf(report);
  const { icon: Icon, text, fill } = VERDICTS[verdict];
  const { problems, questions, calls = [], tables_analyzed } = report;
  const refused = calls.filter(({ status }) => status === "refused").length;
  const figures = [
    ["Problems", problems.length, problems.length === 1 ? "problem" : "problems"],
    ["Questions and assumptions", questions.length, questions.length === 1 ? "question for you" : "questions for you"],
    ["Who can do what", `${provedTables} of ${tables_analyzed}`, "tables proved safe"],
    ...(calls.length > 0
      ? [["The app's calls", `${refused} of ${calls.length}`, "calls always refused"] as const]
      : []),
  ] as const;

  return (
    <section aria-label="Summary" className="overflow-hidden rounded-xl border">
      <div className="flex flex-wrap items-center gap-x-6 gap-y-3 p-5">
        <div className="flex min-w-0 flex-1 basis-80 items-center gap-4">
          <span className={`grid size-11 shrink-0 place-items-center rounded-xl ${text} ${fill}`}>
            <Icon aria-hidden size={24} />
          </span>
          <h2 aria-live="polite" className="font-semibold @xl:text-xl text-base">
            {sentence}
          </h2>
        </div>
        <div className="flex flex-wrap gap-2 empty:hidden">
          {problems.length > 0 && (
            <Button
              look={isExample ? "outline" : "primary"}
              icon={Wrench}
              disabled={isStale}
              onClick={() => fix("all")}
            >
              Fix all
            </Button>
          )}
          {!isExample && (
            <Button icon={RefreshCw} onClick={showGuide}>
              Check a newer copy
            </Button>
          )}
        </div>
      </div>
      <ul className="grid auto-cols-fr grid-flow-col border-t">
        {figures.map(([section, figure, label]) => (
          <li key={section}>
            <button
              type="button"
              disabled={figure === 0}
              className="focus-inside flex size-full flex-col @xl:px-5 py-2.5 pl-4 text-left enabled:hover:bg-chrome"
              onClick={(event) => goToSection(event, section)}
            >
              <span className="font-semibold @xl:text-lg tabular-nums leading-6">{figure}</span>{" "}
              <span className="text-muted text-xs">{label}</span>
            </button>
          </li>
        ))}
      </ul>
      <div className="border-t bg-chrome px-5 py-3 text-muted">
        <FieldList>
          <LabelledField label="Not checked">
            <Bullets items={notChecked} />
          </LabelledField>
        </FieldList>
      </div>
    </section>
  );
}

/** A link to an anchor would replace the address's fragment, which may hold the workspace. */
function goToSection({ currentTarget }: MouseEvent, title: string): void {
  const section = currentTarget.closest("[data-report]")?.querySelector<HTMLElement>(`section[aria-label="${title}"]`);
  section?.focus({ preventScroll: true });
  section?.scrollIntoView({ block: "start" });
}
