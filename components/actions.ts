import { createContext, use } from "react";
import type { Finding, Location } from "../lib/core/types";
import { must } from "../lib/core/unreachable";
import type { Workspace } from "../lib/features/share/workspace";
import type { Supervisor } from "../workers/supervisor";
import type { ConsoleSubject } from "./console/opened";

/** The actions that any component of the playground can call. */
export interface Actions {
  /** Selects the text and leaves the focus where it is. */
  select(location: Location): void;
  /** Selects the text and takes the user to it. */
  goTo(location: Location): void;
  /** Highlights a finding's SQL and its line of the intent. Null clears the highlight. */
  highlight(finding: Finding | null): void;
  run(options?: { readonly smtlib?: boolean }): void;
  /** Runs any operation on the page's engine. The next check stops it, and it then rejects with `CheckStopped`. */
  readonly operate: Supervisor["run"];
  /** Changes the workspace and checks it at once. `done` is shown in a notice, with an undo button. */
  apply(done: string, change: (workspace: Workspace) => Partial<Workspace>): void;
  /** Adds SQL after the schema, in a way that can be undone. */
  append(done: string, sql: string): void;
  checkWithoutIntent(): void;
  openInConsole(subject: ConsoleSubject): void;
  share(finding: Finding): void;
  /** Proves and previews a fix for the finding's problem, or for every problem. */
  fix(subject: Finding | "all"): void;
  showGuide(): void;
  pick(what: "files" | "folder"): void;
}

export const ActionsContext = createContext<Actions | null>(null);

export function useActions(): Actions {
  return must(use(ActionsContext), "the page's actions");
}
