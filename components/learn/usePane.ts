import { useState } from "react";
import type { Place } from "../state/usePlace";

export type View = "console" | "findings";
export type Pane = "lesson" | "schema" | "intent" | View;

const PANES: readonly Pane[] = ["lesson", "schema", "intent", "console", "findings"];

export interface Shown {
  /** On a narrow screen, the one pane that shows. */
  readonly pane: Pane;
  /** On a wide one, what is beside the editors. */
  readonly view: View;
  readonly show: (pane: string) => void;
}

/** A lesson opens on its text and its console, and follows a finding that leads to a line or to the console. */
export function usePane({ pane: target, reveal, consoleFinding }: Place): Shown {
  const [shown, setShown] = useState<Omit<Shown, "show">>({ pane: "lesson", view: "console" });
  const [followed, setFollowed] = useState({ reveal, consoleFinding });
  const show = (id: string): void => {
    const pane = PANES.find((known) => known === id) ?? "lesson";
    setShown(({ view }) => ({ pane, view: pane === "console" || pane === "findings" ? pane : view }));
  };
  if (followed.reveal !== reveal || followed.consoleFinding !== consoleFinding) {
    setFollowed({ reveal, consoleFinding });
    if (consoleFinding && consoleFinding !== followed.consoleFinding) show("console");
    else if (reveal?.focus) show(target);
  }
  return { ...shown, show };
}
