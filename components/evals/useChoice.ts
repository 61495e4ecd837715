import { useEffect, useState } from "react";
import { type Choice, choiceIn, fragmentOf } from "../../lib/teach/leaderboard/link";

/** The selection, kept in the URL so that it can be shared and survives a reload. */
export function useChoice(): [Choice | null, (choice: Choice | null) => void] {
  const [choice, setChoice] = useState<Choice | null>(null);
  useEffect(() => {
    const follow = (): void => setChoice(choiceIn(location.hash));
    follow();
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);

  function choose(next: Choice | null): void {
    setChoice(next);
    history.replaceState(history.state, "", next ? fragmentOf(next) : location.pathname + location.search);
  }
  return [choice, choose];
}
