import { useState } from "react";
import type { Navigation } from "../state/useNavigation";

export type LessonView = "console" | "findings";
export type Pane = "lesson" | "schema" | "intent" | LessonView;

const PANES: readonly Pane[] = ["lesson", "schema", "intent", "console", "findings"];

export interface Shown {
  /** On a narrow screen, the one pane that shows. */
  readonly pane: Pane;
  /** On a wide screen, the view beside the editors. */
  readonly view: LessonView;
  /** Counts the requests to move the keyboard focus to the view. */
  readonly focusRequests: number;
  readonly show: (pane: string) => void;
  /** Shows a pane and focuses it, for a button that is far from the pane or that disappears. */
  readonly lead: (pane: string) => void;
}

/** A lesson opens on its text and its console, and follows a finding that leads to a line or to the console. */
export function usePane({ pane: target, reveal, consoleFinding }: Navigation): Shown {
  const [shown, setShown] = useState<Pick<Shown, "pane" | "view">>({ pane: "lesson", view: "console" });
  const [focusRequests, setFocusRequests] = useState(0);
  const [followed, setFollowed] = useState({ reveal, consoleFinding });
  const show = (id: string): void => {
    const pane = PANES.find((known) => known === id) ?? "lesson";
    setShown(({ view }) => ({ pane, view: pane === "console" || pane === "findings" ? pane : view }));
  };
  const lead = (id: string): void => {
    show(id);
    if (id === "console" || id === "findings") setFocusRequests(focusRequests + 1);
  };
  if (followed.reveal !== reveal || followed.consoleFinding !== consoleFinding) {
    setFollowed({ reveal, consoleFinding });
    if (consoleFinding && consoleFinding !== followed.consoleFinding) show("console");
    else if (reveal?.focus) show(target);
  }
  return { ...shown, focusRequests, show, lead };
}
