import { ChevronDown } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Line } from "../../lib/leaderboard/board";
import { count } from "../ui/words";
import { AttemptDetail } from "./AttemptDetail";
import { labelOf } from "./labels";
import { Mark, standingOf } from "./Mark";

const ROW = "flex w-full items-start gap-2 px-4 py-2 text-left";

export function ScenarioRow({ line: { scenario, result } }: { line: Line }): ReactNode {
  const [isOpen, setOpen] = useState(false);
  const attempts = result?.attempts ?? [];
  const heading = (
    <>
      <Mark standing={standingOf(result)} />{" "}
      <span className="wrap-anywhere min-w-0 flex-1">
        <span className="block font-medium text-[13px] leading-5">{scenario.title}</span>{" "}
        <span className="flex flex-wrap gap-x-3 text-muted text-xs leading-5">
          <code>{scenario.scenario}</code>{" "}
          <span>{[scenario.stage, ...scenario.product, ...scenario.topic].map(labelOf).join(" · ")}</span>{" "}
          {attempts.length > 1 && <span className="font-medium">{count(attempts.length, "attempt")}</span>}
        </span>
      </span>
    </>
  );
  if (!result) return <li className={`${ROW} border-t`}>{heading}</li>;
  return (
    <li className="border-t">
      <button
        type="button"
        aria-expanded={isOpen}
        className={`${ROW} focus-inside hover:bg-chrome`}
        onClick={() => setOpen(!isOpen)}
      >
        {heading}
        <ChevronDown aria-hidden size={14} className={`mt-0.75 shrink-0 text-muted ${isOpen ? "rotate-180" : ""}`} />
      </button>
      {isOpen && (
        <div className="flex flex-col gap-3 px-4 pb-4 @lg:pl-25">
          {attempts.map((attempt, index) => (
            <AttemptDetail key={index} attempt={attempt} number={index + 1} />
          ))}
          <p className="wrap-anywhere text-muted text-xs">Recorded {result.timestamp}</p>
        </div>
      )}
    </li>
  );
}
