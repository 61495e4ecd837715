import { useEffect, useState, useSyncExternalStore } from "react";
import type { Report } from "../../lib/core/types";
import type { Workspace } from "../../lib/features/share/workspace";
import { createBrowserSupervisor } from "../../workers/browser-supervisor";
import type { Supervisor } from "../../workers/supervisor";
import { Checker, type CheckState } from "./checker";
import { Desk, type DeskState } from "./desk";
import { browserStorage } from "./storage";
import { sameRequest, toRequest } from "./workspace";

export interface Machinery {
  readonly supervisor: Supervisor;
  readonly desk: Desk;
  readonly checker: Checker;
}

/** Opens on the link in the address, the user's saved work, or else `opening`, and keeps it checked. */
export function usePlayground(opening: Workspace, report: Report): Machinery & { work: DeskState; check: CheckState } {
  const [machinery] = useState<Machinery>(() => {
    const supervisor = createBrowserSupervisor();
    const checker = new Checker(supervisor, { request: toRequest(opening), report });
    return { supervisor, checker, desk: new Desk(browserStorage(), opening) };
  });
  const { desk, checker } = machinery;

  useEffect(() => {
    let last = desk.getState();
    const unsubscribe = desk.subscribe(() => {
      const now = desk.getState();
      const request = toRequest(now.workspace);
      if (now.opened !== last.opened) checker.open(request);
      else if (!sameRequest(request, checker.getState().request)) checker.edit(request, { atOnce: !now.isTyping });
      if (last.link !== "" && now.link === "" && location.hash === last.link)
        history.pushState(null, "", location.pathname + location.search);
      last = now;
    });
    const mounted = new AbortController();
    const { signal } = mounted;
    addEventListener("hashchange", () => desk.visit(location.hash), { signal });
    addEventListener("focus", () => desk.catchUp(), { signal });
    desk.visit(location.hash);
    return () => {
      mounted.abort();
      unsubscribe();
      checker.stop();
    };
  }, [desk, checker]);

  const work = useSyncExternalStore(desk.subscribe, desk.getState, desk.getState);
  const check = useSyncExternalStore(checker.subscribe, checker.getState, checker.getState);
  return { ...machinery, work, check };
}
