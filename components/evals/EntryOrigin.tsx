import type { ReactNode } from "react";
import type { BoardEntry } from "../../lib/teach/leaderboard/board";

/** Shows whether an entry is shipped or the visitor's, because a results file can claim any agent name. */
export function EntryOrigin({ entry }: { entry: BoardEntry }): ReactNode {
  const look = entry.isVisitors ? "rounded bg-accent-soft px-1.5 font-medium text-accent" : "font-normal text-muted";
  return (
    <span className={`whitespace-nowrap text-xs ${look}`}>{entry.isVisitors ? "Yours" : "Scripted baseline"}</span>
  );
}
