import { useCallback, useState } from "react";
import type { Finding } from "../../lib/core/types";
import type { ConsoleSubject } from "../console/opened";
import type { Reveal } from "../editor/marks";
import type { FindingSelection } from "../results/causes";
import { readPreference } from "../ui/preferences";
import { hasSql } from "./workspace";
import type { WorkspaceState } from "./workspace-store";

/** Where in the workspace the user is looking. */
export interface Navigation {
  /** On a narrow screen, the one pane that shows. */
  readonly pane: "schema" | "intent" | "results";
  readonly view: string;
  /** On a wide screen, whether the editors stand beside the view. */
  readonly showsEditors: boolean;
  readonly selection: FindingSelection;
  readonly reveal: Reveal | null;
  readonly highlighted: Finding | null;
  readonly consoleFinding: ConsoleSubject | null;
  readonly isSharing: boolean;
  readonly fixing: Finding | "all" | null;
}

/** Starts afresh with each workspace that is opened, in the layout that the user last chose. */
export function useNavigation({
  workspace,
  opened,
}: WorkspaceState): [Navigation, (change: Partial<Navigation>) => void] {
  const start: Navigation & { opened: number } = {
    opened,
    pane: hasSql(workspace) ? "results" : "schema",
    view: (opened > 0 && readPreference("view")) || "report",
    showsEditors: opened > 0 && (readPreference("editors") === "shown" || !hasSql(workspace)),
    selection: workspace.finding,
    reveal: null,
    highlighted: null,
    consoleFinding: null,
    isSharing: false,
    fixing: null,
  };
  const [place, setPlace] = useState(start);
  if (place.opened !== opened) setPlace(start);
  return [place, useCallback((change) => setPlace((last) => ({ ...last, ...change })), [])];
}
