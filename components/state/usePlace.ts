import { useCallback, useState } from "react";
import type { Finding } from "../../lib/core/types";
import type { Rehearsal } from "../console/opened";
import type { Reveal } from "../editor/marks";
import type { Selection } from "../results/causes";
import type { DeskState } from "./desk";
import { hasSql } from "./workspace";

/** Where in the workspace the user is looking. */
export interface Place {
  /** On a narrow screen, the one pane that shows. */
  readonly pane: "schema" | "intent" | "results";
  readonly view: string;
  readonly selection: Selection;
  readonly reveal: Reveal | null;
  readonly lit: Finding | null;
  readonly consoleFinding: Rehearsal | null;
  readonly isSharing: boolean;
  readonly fixing: Finding | "all" | null;
}

/** Starts afresh with each workspace that is opened. */
export function usePlace({ workspace, opened }: DeskState): [Place, (change: Partial<Place>) => void] {
  const start: Place & { opened: number } = {
    opened,
    pane: hasSql(workspace) ? "results" : "schema",
    view: "findings",
    selection: workspace.finding,
    reveal: null,
    lit: null,
    consoleFinding: null,
    isSharing: false,
    fixing: null,
  };
  const [place, setPlace] = useState(start);
  if (place.opened !== opened) setPlace(start);
  return [place, useCallback((change) => setPlace((last) => ({ ...last, ...change })), [])];
}
