import { useCallback, useEffect, useId, useRef, useState } from "react";
import type { LogEntry } from "../../lib/core/console-state";
import type { Activity } from "../../lib/core/progress";
import type { CheckRequest } from "../../lib/core/types";
import type { RequestOf, ResultOf } from "../../lib/engine/operations";
import type { CONSOLE_OPERATIONS } from "../../lib/features/console/operations";
import type { ScratchReply, ScratchRequest } from "../../lib/features/console/types";
import { createBrowserSupervisor } from "../../workers/browser-supervisor";
import { messageOf } from "../../workers/protocol";
import { CheckStopped, type Supervisor } from "../../workers/supervisor";

type ConsoleOperation = keyof typeof CONSOLE_OPERATIONS;

export interface ScratchHandle {
  /** The database's state as of its last reply. */
  readonly reply: ScratchReply | null;
  /** Undefined while the database is idle. */
  readonly activity: Activity | null | undefined;
  readonly failure: string | null;
  /** Null if the request was stopped, or failed. */
  ask<O extends ConsoleOperation>(
    operation: O,
    request: Omit<RequestOf<O>, keyof ScratchRequest>,
  ): Promise<ResultOf<O> | null>;
  /** Discards the database and any open transaction. The next request rebuilds it from this log. */
  startOver(log: readonly LogEntry[]): void;
  stop(): void;
}

/** The page shows one console at a time. Each takes over the worker of the last, which spares it a start of Postgres. */
let supervisor: Supervisor | undefined;

/** A database in a worker of its own, so that nothing done to it can reach the analysis. */
export function useScratch(
  schema: CheckRequest,
  log: readonly LogEntry[],
  onLog: (log: readonly LogEntry[]) => void,
): ScratchHandle {
  const [reply, setReply] = useState<ScratchReply | null>(null);
  const [activity, setActivity] = useState<Activity | null | undefined>(undefined);
  const [failure, setFailure] = useState<string | null>(null);
  const running = useRef<AbortController>(null);
  const queue = useRef<Promise<unknown>>(Promise.resolve());
  const latest = useRef({ schema, log, onLog, generation: 0 });
  // Each console names its databases apart, so that none inherits another's open transaction.
  const name = useId();
  Object.assign(latest.current, { schema, onLog });

  useEffect(
    () => () => {
      latest.current.generation++; // drops the requests that are queued
      supervisor?.supersede();
    },
    [],
  );

  const ask = useCallback<ScratchHandle["ask"]>(
    (operation, rest) => {
      const { generation } = latest.current;
      const isCurrent = (): boolean => generation === latest.current.generation;
      const send = async (): Promise<ResultOf<typeof operation> | null> => {
        if (!isCurrent()) return null;
        supervisor ??= createBrowserSupervisor();
        running.current = new AbortController();
        const request = {
          ...rest,
          id: `${name} ${generation}`,
          schema: latest.current.schema,
          log: latest.current.log,
        };
        setActivity(null);
        setFailure(null);
        try {
          const options = { signal: running.current.signal, onActivity: setActivity };
          const result = await supervisor.run(operation, request as RequestOf<typeof operation>, options);
          if (!isCurrent()) return null;
          setReply(result);
          if (JSON.stringify(result.log) !== JSON.stringify(request.log)) {
            latest.current.log = result.log;
            latest.current.onLog(result.log);
          }
          return result;
        } catch (error) {
          if (!(error instanceof CheckStopped)) setFailure(messageOf(error));
          // The worker is gone, and its transaction with it.
          setReply((last) => last && { ...last, transaction: "none" });
          return null;
        } finally {
          setActivity(undefined);
        }
      };
      // Requests are queued, because each needs the log that the previous one returns.
      const result = queue.current.then(send);
      queue.current = result;
      return result;
    },
    [name],
  );

  const startOver = useCallback((next: readonly LogEntry[]) => {
    latest.current.generation++;
    latest.current.log = next;
  }, []);

  // An undo may replace the log from outside.
  useEffect(() => {
    if (JSON.stringify(log) !== JSON.stringify(latest.current.log)) startOver(log);
  }, [log, startOver]);

  return { reply, activity, failure, ask, startOver, stop: () => running.current?.abort() };
}
