import { useMemo } from "react";
import type { Actions } from "../actions";
import type { Opener } from "../open/useOpening";
import type { Navigation } from "./useNavigation";
import type { PageServices } from "./usePlayground";
import { appendSql, intentFileOf } from "./workspace";

export function useActionsFor(
  { store, checker, supervisor }: PageServices,
  move: (change: Partial<Navigation>) => void,
  opener: Opener,
): Actions {
  return useMemo(() => {
    const apply: Actions["apply"] = (done, change) => store.apply(done, change(store.getState().workspace));
    return {
      select: (location) => move({ reveal: { location, focus: false } }),
      goTo(location): void {
        const pane = location.file === intentFileOf(store.getState().workspace) ? "intent" : "schema";
        move({
          pane,
          showsEditors: true,
          reveal: { location, focus: true },
          highlighted: null,
          isSharing: false,
          fixing: null,
        });
      },
      highlight: (highlighted) => move({ highlighted }),
      run: (options) => checker.run(options),
      operate: (operation, request, options) => supervisor.run(operation, request, options),
      apply,
      append: (done, sql) => apply(done, (workspace) => appendSql(workspace, sql)),
      checkWithoutIntent: () => apply("Left the intent out. Its text is kept.", () => ({ useIntent: false })),
      openInConsole: (finding) => move({ pane: "results", view: "console", consoleFinding: { ...finding } }),
      share: (finding) => move({ selection: finding.id, isSharing: true }),
      fix: (fixing) => move({ fixing }),
      showGuide: opener.showGuide,
      pick: opener.pick,
    };
  }, [store, checker, supervisor, move, opener]);
}
