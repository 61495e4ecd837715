import { useEffect, useState } from "react";
import { type Choice, choiceIn, fragmentOf } from "../../lib/teach/leaderboard/link";

/** What is open, kept in the address so that it can be shared and outlives a reload. */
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
