import { useState } from "react";
import type { Place } from "../state/usePlace";

export type View = "console" | "findings";
export type Pane = "lesson" | "schema" | "intent" | View;

const PANES: readonly Pane[] = ["lesson", "schema", "intent", "console", "findings"];

export interface Shown {
  /** On a narrow screen, the one pane that shows. */
  readonly pane: Pane;
  /** On a wide screen, the view beside the editors. */
  readonly view: View;
  /** Counts the requests to move the keyboard focus to the view. */
  readonly led: number;
  readonly show: (pane: string) => void;
  /** Shows a pane and focuses it, for a button that is far from the pane or that disappears. */
  readonly lead: (pane: string) => void;
}

/** A lesson opens on its text and its console, and follows a finding that leads to a line or to the console. */
export function usePane({ pane: target, reveal, consoleFinding }: Place): Shown {
  const [shown, setShown] = useState<Pick<Shown, "pane" | "view">>({ pane: "lesson", view: "console" });
  const [led, setLed] = useState(0);
  const [followed, setFollowed] = useState({ reveal, consoleFinding });
  const show = (id: string): void => {
    const pane = PANES.find((known) => known === id) ?? "lesson";
    setShown(({ view }) => ({ pane, view: pane === "console" || pane === "findings" ? pane : view }));
  };
  const lead = (id: string): void => {
    show(id);
    if (id === "console" || id === "findings") setLed(led + 1);
  };
  if (followed.reveal !== reveal || followed.consoleFinding !== consoleFinding) {
    setFollowed({ reveal, consoleFinding });
    if (consoleFinding && consoleFinding !== followed.consoleFinding) show("console");
    else if (reveal?.focus) show(target);
  }
  return { ...shown, led, show, lead };
}
