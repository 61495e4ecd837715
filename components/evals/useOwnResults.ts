import { useCallback, useEffect, useRef, useState } from "react";
import { latestOf } from "../../lib/teach/leaderboard/board";
import { readResults } from "../../lib/teach/leaderboard/read";
import { RESULT_VERSION, type ScenarioResult } from "../../lib/teach/scenarios/results";

const KEY = `hedgerow.evals.${RESULT_VERSION}`;

export interface OwnResults {
  readonly results: readonly ScenarioResult[];
  /** Whether the results were stored, and so survive a reload. */
  readonly isKept: boolean;
  /** Whether the results in session storage have been loaded yet. */
  readonly isRead: boolean;
  readonly add: (results: readonly ScenarioResult[]) => void;
  readonly remove: (agent: string) => void;
}

/** The visitor's results. Session storage keeps them for as long as the tab is open. */
export function useOwnResults(): OwnResults {
  const [state, setState] = useState<Pick<OwnResults, "results" | "isKept">>({ results: [], isKept: true });
  const [isRead, setRead] = useState(false);
  // A ref, because two drops may finish reading between renders.
  const latest = useRef(state.results);
  const change = useCallback((results: readonly ScenarioResult[]) => {
    latest.current = results;
    setState({ results, isKept: keep(results) });
  }, []);

  useEffect(() => {
    const kept = readKept();
    if (kept.length > 0) change(kept);
    setRead(true);
  }, [change]);

  const add = useCallback<OwnResults["add"]>((added) => change(latestOf([...latest.current, ...added])), [change]);
  return {
    ...state,
    isRead,
    add,
    remove: (agent) => change(latest.current.filter((result) => result.agent !== agent)),
  };
}

function readKept(): ScenarioResult[] {
  try {
    return readResults(sessionStorage.getItem(KEY) ?? "");
  } catch {
    return [];
  }
}

function keep(results: readonly ScenarioResult[]): boolean {
  try {
    // Remove the old results first, so that they don't come back on reload if the new ones don't fit.
    sessionStorage.removeItem(KEY);
    if (results.length > 0) sessionStorage.setItem(KEY, JSON.stringify({ results }));
    return true;
  } catch {
    return results.length === 0;
  }
}
