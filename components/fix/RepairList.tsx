import { CircleCheck, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import type { Report } from "../../lib/core/types";
import { callsCheckedLine } from "../../lib/features/fix/call-words";
import type { Fix } from "../../lib/features/fix/types";
import { splitTitle } from "../../lib/render/overview/story";
import { CodeNotes } from "../report/CodeNotes";
import { Disclosure } from "../ui/Disclosure";
import { DisclosureRow } from "../ui/DisclosureRow";
import { Prose } from "../ui/Prose";
import { useGrowing } from "../ui/useGrowing";
import { formatCount } from "../ui/words";
import { FixDetail, FixStatus } from "./FixDetail";
import type { ProblemFixes } from "./handover";

/** What the migration does about each problem, after the calls in the app that it breaks. */
export function RepairList({ problems, report }: { problems: readonly ProblemFixes[]; report: Report }): ReactNode {
  const [shown, more] = useGrowing(problems, { step: 8 });
  const all = problems.flatMap(({ fixes }) => fixes.flatMap(({ breaks }) => breaks));
  const breaks = [...new Map(all.map((note) => [JSON.stringify(note), note])).values()];
  const checked = Math.max(0, ...problems.flatMap(({ fixes }) => fixes.map(({ calls_checked }) => calls_checked)));
  if (problems.length === 0) return null;
  return (
    <>
      {breaks.length === 0 && checked > 0 && (
        <p className="flex gap-2 rounded-lg bg-safe-soft px-3 py-2">
          <CircleCheck aria-hidden size={14} className="mt-0.75 shrink-0 text-safe" />
          {callsCheckedLine(checked, 0)}
        </p>
      )}
      {breaks.length > 0 && (
        <div className="flex gap-2 rounded-lg bg-caution-soft px-3 py-2">
          <TriangleAlert aria-hidden size={14} className="mt-0.75 shrink-0 text-caution" />
          <div className="flex min-w-0 flex-col gap-1">
            <p>
              <b className="font-medium">
                It breaks {breaks.length} of your app's {formatCount(checked, "working call")}.
              </b>{" "}
              The prompt asks your app builder to change {breaks.length === 1 ? "that" : "those"} too.
            </p>
            <Disclosure summary="Where, and what to change">
              <CodeNotes notes={breaks} />
            </Disclosure>
          </div>
        </div>
      )}
      <ul className="rounded-lg border">
        {shown.map((problem) => (
          <Row key={problem.id} problem={problem} report={report} />
        ))}
        {more && <li className="border-t">{more}</li>}
      </ul>
    </>
  );
}

function Row({ problem: { title, status, fixes }, report }: { problem: ProblemFixes; report: Report }): ReactNode {
  return (
    <li className="border-t first:border-t-0">
      <DisclosureRow
        arrow="trailing"
        className="items-start gap-2 rounded-lg px-3 py-2 hover:bg-chrome"
        summary={
          <span className="flex min-w-0 flex-1 @max-lg:flex-col gap-x-2">
            <span className="flex w-20 shrink-0">
              <FixStatus status={status} word={status === "proved" ? "Fixed" : "Still open"} />
            </span>{" "}
            <span className="wrap-anywhere min-w-0">
              <Prose text={splitTitle(title).title} />
            </span>
          </span>
        }
      >
        <div className="wrap-anywhere flex flex-col gap-3 px-3 pb-3 @lg:pl-25">
          {fixes.map((fix) => (
            <InWords key={fix.title} fix={fix} report={report} />
          ))}
        </div>
      </DisclosureRow>
    </li>
  );
}

function InWords({ fix, report }: { fix: Fix; report: Report }): ReactNode {
  const effects = distinctSentences([...fix.gives_up, ...fix.opens]).join(" ");
  const isAdvice = fix.status === "advice";
  return (
    <div className="flex flex-col gap-1">
      <p className="font-medium">
        {isAdvice && "Not proved, so not run: "}
        {fix.title}.
      </p>
      <p className="text-muted empty:hidden">
        <Prose text={isAdvice ? (fix.obstacle ?? "") : effects} />
      </p>
      <Disclosure summary="The SQL and the proof">
        <FixDetail fix={fix} report={report} />
      </Disclosure>
    </div>
  );
}

/** A sentence that ends several of the texts is said once, after the last of them. */
function distinctSentences(texts: readonly string[]): string[] {
  const all = texts.flatMap((text) => text.split(/(?<=\.) (?=[A-Z])/));
  return all.filter((sentence, index) => all.lastIndexOf(sentence) === index);
}
