import { ChevronDown } from "lucide-react";
import { type ReactNode, useEffect, useRef, useState } from "react";
import type { Line } from "../../lib/teach/leaderboard/board";
import { formatCount } from "../ui/words";
import { AttemptDetail } from "./AttemptDetail";
import { labelOf } from "./labels";
import { Mark, statusOf } from "./Mark";

const ROW = "flex w-full items-start gap-2 px-4 py-2 text-left";

type Props = {
  line: Line;
  /** Whether the URL names this scenario, which is so for the one that was opened last. */
  isLinked: boolean;
  onLink: (scenario: string | null) => void;
};

export function ScenarioRow({ line: { scenario, result }, isLinked, onLink }: Props): ReactNode {
  const [isOpen, setOpen] = useState(false);
  const button = useRef<HTMLButtonElement>(null);
  useEffect(() => {
    if (!isLinked || isOpen) return;
    setOpen(true);
    button.current?.focus({ preventScroll: true });
    button.current?.scrollIntoView({ block: "start" });
  }, [isLinked, isOpen]);

  function toggle(): void {
    setOpen(!isOpen);
    if (!isOpen || isLinked) onLink(isOpen ? null : scenario.scenario);
  }

  const attempts = result?.attempts ?? [];
  const heading = (
    <>
      <Mark standing={statusOf(result)} />{" "}
      <span className="wrap-anywhere min-w-0 flex-1">
        <span className="block font-medium text-[13px] leading-5">
          {scenario.title}{" "}
          {scenario.hard && <span className="ml-1 rounded border px-1.5 text-muted text-xs">Hard</span>}
        </span>{" "}
        <span className="flex flex-wrap gap-x-3 text-muted text-xs leading-5">
          <code>{scenario.scenario}</code>{" "}
          <span>{[scenario.stage, ...scenario.product, ...scenario.topic].map(labelOf).join(" · ")}</span>{" "}
          {attempts.length > 1 && <span className="font-medium">{formatCount(attempts.length, "attempt")}</span>}
        </span>
      </span>
    </>
  );
  if (!result) return <li className={`${ROW} border-t`}>{heading}</li>;
  return (
    <li className="border-t">
      <button
        ref={button}
        type="button"
        aria-expanded={isOpen}
        className={`${ROW} focus-inside scroll-mt-24 hover:bg-chrome`}
        onClick={toggle}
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
