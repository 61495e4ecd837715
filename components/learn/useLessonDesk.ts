import { useEffect, useState, useSyncExternalStore } from "react";
import type { Lesson } from "../../lib/teach/learn/types";
import { createBrowserSupervisor } from "../../workers/browser-supervisor";
import { Checker, type CheckState } from "../state/checker";
import { Desk, type DeskState } from "../state/desk";
import type { Machinery } from "../state/usePlayground";
import { sameRequest, toRequest } from "../state/workspace";
import { lessonStorage, openingWorkspace } from "./workspace";

/** Opens on the learner's saved edits, or else the lesson's schema, and keeps it checked. */
export function useLessonDesk(lesson: Lesson): Machinery & { work: DeskState; check: CheckState } {
  const [machinery] = useState<Machinery>(() => {
    const supervisor = createBrowserSupervisor();
    const opening = openingWorkspace(lesson);
    const checker = new Checker(supervisor, { request: toRequest(opening) });
    return { supervisor, checker, desk: new Desk(lessonStorage(lesson), opening) };
  });
  const { desk, checker } = machinery;

  useEffect(() => {
    let { opened } = desk.getState();
    const unsubscribe = desk.subscribe(() => {
      const now = desk.getState();
      const request = toRequest(now.workspace);
      if (now.opened !== opened) checker.open(request);
      else if (!sameRequest(request, checker.getState().request)) checker.edit(request, { atOnce: !now.isTyping });
      opened = now.opened;
    });
    desk.visit("");
    return () => {
      unsubscribe();
      checker.stop();
    };
  }, [desk, checker]);

  const work = useSyncExternalStore(desk.subscribe, desk.getState, desk.getState);
  const check = useSyncExternalStore(checker.subscribe, checker.getState, checker.getState);
  return { ...machinery, work, check };
}
