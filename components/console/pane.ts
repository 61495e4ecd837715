import type { Caller, ConsoleState, ConsoleUser, LogEntry } from "../../lib/core/console-state";
import type { RunResult, ScratchInfo } from "../../lib/features/console/types";
import type { Outline } from "../../lib/features/outline/types";
import type { People } from "../ui/Named";
import type { Scratch } from "./useScratch";

/** A console that comes with rows of its own, and is watched. */
export interface Exercise {
  /** What a reset goes back to. */
  readonly log: readonly LogEntry[];
  readonly onRun: (caller: Caller, result: RunResult) => void;
  readonly onReset: () => void;
}

/** What both halves of the console are given. */
export interface PaneProps {
  readonly state: ConsoleState;
  readonly scratch: Scratch;
  /** Null until the database has been built. */
  readonly info: ScratchInfo | null;
  readonly users: readonly ConsoleUser[];
  readonly people: People;
  readonly outline: Outline | null;
  /** Changes with the schema, and when rows are added or reset. Earlier answers may then no longer hold. */
  readonly revision: number;
  readonly onChange: (change: Partial<ConsoleState>) => void;
}
