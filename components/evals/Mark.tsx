import { CircleCheck, CircleDashed, CircleHelp, CircleX } from "lucide-react";
import type { ReactNode } from "react";
import type { ScenarioCheck, Score } from "../../lib/teach/scenarios/results";

const LOOKS = {
  Passed: { icon: CircleCheck, text: "text-safe" },
  Failed: { icon: CircleX, text: "text-danger" },
  Unknown: { icon: CircleHelp, text: "text-caution" },
  "Not run": { icon: CircleDashed, text: "text-muted" },
};

export type ScoreStatus = keyof typeof LOOKS;

export function statusOfCheck({ passed, unknown }: ScenarioCheck): ScoreStatus {
  if (unknown) return "Unknown";
  return passed ? "Passed" : "Failed";
}

/** A score is unknown only if none of its checks certainly failed. */
export function statusOf(score: Score | null): ScoreStatus {
  if (!score) return "Not run";
  if (score.passed) return "Passed";
  const standings = score.checks.map(statusOfCheck);
  return standings.includes("Unknown") && !standings.includes("Failed") ? "Unknown" : "Failed";
}

export function Mark({ standing }: { standing: ScoreStatus }): ReactNode {
  const { icon: Icon, text } = LOOKS[standing];
  return (
    <span className={`flex h-5 w-19 shrink-0 items-center gap-1 font-medium text-xs ${text}`}>
      <Icon aria-hidden size={14} className="shrink-0" />
      {standing}
    </span>
  );
}
