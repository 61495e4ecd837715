import { useEffect, useState } from "react";
import { type BoardSelection, choiceIn, fragmentOf } from "../../lib/teach/leaderboard/link";

/** The selection, kept in the URL so that it can be shared and survives a reload. */
export function useChoice(): [BoardSelection | null, (choice: BoardSelection | null) => void] {
  const [choice, setChoice] = useState<BoardSelection | null>(null);
  useEffect(() => {
    const follow = (): void => setChoice(choiceIn(location.hash));
    follow();
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);

  function choose(next: BoardSelection | null): void {
    setChoice(next);
    history.replaceState(history.state, "", next ? fragmentOf(next) : location.pathname + location.search);
  }
  return [choice, choose];
}
