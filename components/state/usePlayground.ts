import { useEffect, useState, useSyncExternalStore } from "react";
import type { ExampleApp } from "../../content/examples";
import type { Report } from "../../lib/core/types";
import { createBrowserSupervisor } from "../../workers/browser-supervisor";
import type { Supervisor } from "../../workers/supervisor";
import { Checker, type CheckState } from "./checker";
import { browserStorage } from "./storage";
import { fromExample, hasOwnText, sameRequest, toRequest } from "./workspace";
import { type WorkspaceState, WorkspaceStore } from "./workspace-store";

export interface PageServices {
  readonly supervisor: Supervisor;
  readonly store: WorkspaceStore;
  readonly checker: Checker;
}

/** Opens on the link in the address, the user's saved work, or else the first example, and keeps it checked. */
export function usePlayground(
  examples: readonly [ExampleApp, ...ExampleApp[]],
  report: Report,
): PageServices & { work: WorkspaceState; check: CheckState } {
  const [services] = useState<PageServices>(() => {
    const opening = fromExample(examples[0]);
    const supervisor = createBrowserSupervisor();
    const checker = new Checker(supervisor, { request: toRequest(opening), report });
    const store = new WorkspaceStore(browserStorage(), opening, (workspace) => hasOwnText(workspace, examples));
    return { supervisor, checker, store };
  });
  const { store, checker } = services;

  useEffect(() => {
    let last = store.getState();
    const unsubscribe = store.subscribe(() => {
      const now = store.getState();
      const request = toRequest(now.workspace);
      if (now.opened !== last.opened) checker.open(request);
      else if (!sameRequest(request, checker.getState().request)) checker.edit(request, { atOnce: !now.isTyping });
      if (last.link !== "" && now.link === "" && location.hash === last.link)
        history.pushState(null, "", location.pathname + location.search);
      last = now;
    });
    const mounted = new AbortController();
    const { signal } = mounted;
    addEventListener("hashchange", () => store.visit(location.hash), { signal });
    addEventListener("focus", () => store.catchUp(), { signal });
    store.visit(location.hash);
    return () => {
      mounted.abort();
      unsubscribe();
      checker.stop();
    };
  }, [store, checker]);

  const work = useSyncExternalStore(store.subscribe, store.getState, store.getState);
  const check = useSyncExternalStore(checker.subscribe, checker.getState, checker.getState);
  return { ...services, work, check };
}
