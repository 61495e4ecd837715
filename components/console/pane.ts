import type { Caller, ConsoleState, ConsoleUser, LogEntry } from "../../lib/core/console-state";
import type { RunResult, ScratchInfo } from "../../lib/features/console/types";
import type { SchemaOutline } from "../../lib/features/outline/types";
import type { People } from "../ui/NamedIds";
import type { ScratchHandle } from "./useScratch";

/** A lesson's console, which starts with its own rows and reports each run. */
export interface Exercise {
  /** The log that a reset restores. */
  readonly log: readonly LogEntry[];
  readonly onRun: (caller: Caller, result: RunResult) => void;
  readonly onReset: () => void;
}

/** The props that both of the console's panes take. */
export interface ConsolePaneProps {
  readonly state: ConsoleState;
  readonly scratch: ScratchHandle;
  /** Null until the database has been built. */
  readonly info: ScratchInfo | null;
  readonly users: readonly ConsoleUser[];
  readonly people: People;
  readonly outline: SchemaOutline | null;
  /** Changes with the schema, and when rows are added or reset. Earlier answers may then no longer hold. */
  readonly revision: number;
  readonly onChange: (change: Partial<ConsoleState>) => void;
}
