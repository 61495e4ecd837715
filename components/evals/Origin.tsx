import type { ReactNode } from "react";
import type { Entry } from "../../lib/teach/leaderboard/board";

/** An agent's name is whatever its file says, so whose the entry is stands beside it. */
export function Origin({ entry }: { entry: Entry }): ReactNode {
  const look = entry.isVisitors ? "rounded bg-accent-soft px-1.5 font-medium text-accent" : "font-normal text-muted";
  return (
    <span className={`whitespace-nowrap text-xs ${look}`}>{entry.isVisitors ? "Yours" : "Scripted baseline"}</span>
  );
}
