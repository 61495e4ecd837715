import { useEffect, useState, useSyncExternalStore } from "react";
import type { Lesson } from "../../lib/teach/learn/types";
import { createBrowserSupervisor } from "../../workers/browser-supervisor";
import { Checker, type CheckState } from "../state/checker";
import type { PageServices } from "../state/usePlayground";
import { sameRequest, toRequest } from "../state/workspace";
import { type WorkspaceState, WorkspaceStore } from "../state/workspace-store";
import { lessonStorage, openingWorkspace } from "./workspace";

/** Opens on the learner's saved edits, or else the lesson's schema, and keeps it checked. */
export function useLessonWorkspace(lesson: Lesson): PageServices & { work: WorkspaceState; check: CheckState } {
  const [services] = useState<PageServices>(() => {
    const supervisor = createBrowserSupervisor();
    const opening = openingWorkspace(lesson);
    const checker = new Checker(supervisor, { request: toRequest(opening) });
    return { supervisor, checker, store: new WorkspaceStore(lessonStorage(lesson), opening) };
  });
  const { store, checker } = services;

  useEffect(() => {
    let { opened } = store.getState();
    const unsubscribe = store.subscribe(() => {
      const now = store.getState();
      const request = toRequest(now.workspace);
      if (now.opened !== opened) checker.open(request);
      else if (!sameRequest(request, checker.getState().request)) checker.edit(request, { atOnce: !now.isTyping });
      opened = now.opened;
    });
    store.visit("");
    return () => {
      unsubscribe();
      checker.stop();
    };
  }, [store, checker]);

  const work = useSyncExternalStore(store.subscribe, store.getState, store.getState);
  const check = useSyncExternalStore(checker.subscribe, checker.getState, checker.getState);
  return { ...services, work, check };
}
