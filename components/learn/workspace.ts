import { type ConsoleState, EMPTY_CONSOLE, OWNER } from "../../lib/core/console-state";
import type { Workspace } from "../../lib/features/share/workspace";
import { lessonRequest } from "../../lib/teach/learn/schema";
import type { Lesson } from "../../lib/teach/learn/types";
import { seedOf, userOf } from "../../lib/teach/learn/users";
import type { Saved, WorkStorage } from "../state/storage";
import { readSaved, writeSaved } from "./saved";

export function openingConsole({ setting }: Lesson): ConsoleState {
  return {
    ...EMPTY_CONSOLE,
    users: [userOf("alice", setting), userOf("bob", setting)],
    log: [{ kind: "statements", caller: OWNER, statements: [seedOf(setting)] }],
  };
}

export function openingWorkspace(lesson: Lesson): Workspace {
  const { files, intent, platform } = lessonRequest(lesson);
  return { files, intent, platform, console: openingConsole(lesson) };
}

/** Keeps the learner's schema and the console's text. The intent and the rows are always the lesson's. */
export function lessonStorage(lesson: Lesson): WorkStorage {
  const opening = openingWorkspace(lesson);
  return {
    async load(slot): Promise<Saved | null> {
      const edits = slot === "own" && readSaved(lesson.id, "edits");
      if (!edits) return null;
      const console = { ...openingConsole(lesson), ...edits.console };
      return { workspace: { ...opening, files: edits.files ?? opening.files, console }, account: null, link: "" };
    },
    async save(_, { workspace: { files, console = openingConsole(lesson) } }): Promise<void> {
      const isEdited = JSON.stringify(files) !== JSON.stringify(opening.files);
      const { sql, runAs, users } = console;
      writeSaved(lesson.id, "edits", { files: isEdited ? [...files] : null, console: { sql, runAs, users } });
    },
  };
}
