import { createStore, del, get, keys, set } from "idb-keyval";
import { useCallback, useEffect, useState } from "react";
import type { Coverage, TestResults } from "../../lib/features/testgen/types";

/** A run as the browser keeps it. */
export interface StoredRun {
  /** Null for all tables. */
  readonly table: string | null;
  /** `stored` for a suite that was run again. */
  readonly coverage: Coverage | "stored";
  readonly results: TestResults;
}

const MAX_RUNS = 20;
/** The format is in the key, and the timestamp follows it. */
const PREFIX = "run.1.";

let opened: ReturnType<typeof createStore> | undefined;

function store(): ReturnType<typeof createStore> {
  opened ??= createStore("hedgerow-tests", "runs");
  return opened;
}

async function newestFirst(): Promise<string[]> {
  return (await keys<string>(store()))
    .filter((key) => key.startsWith(PREFIX))
    .sort()
    .reverse();
}

async function keep(run: StoredRun): Promise<void> {
  await set(PREFIX + run.results.timestamp, run, store());
  for (const key of (await newestFirst()).slice(MAX_RUNS)) await del(key, store());
}

/** The latest runs, newest first. Where the browser forbids storage, they last until a reload. */
export function useRuns(): { runs: readonly StoredRun[]; add: (run: StoredRun) => void; clear: () => void } {
  const [runs, setRuns] = useState<readonly StoredRun[]>([]);
  useEffect(() => {
    const load = async (): Promise<void> => {
      const stored = await Promise.all((await newestFirst()).map((key) => get<StoredRun>(key, store())));
      setRuns((own) => (own.length > 0 ? own : stored.filter((run) => run !== undefined)));
    };
    load().catch(() => {});
  }, []);
  const add = useCallback((run: StoredRun) => {
    setRuns((earlier) => [run, ...earlier].slice(0, MAX_RUNS));
    keep(run).catch(() => {});
  }, []);
  const clear = (): void => {
    setRuns([]);
    newestFirst()
      .then((all) => Promise.all(all.map((key) => del(key, store()))))
      .catch(() => {});
  };
  return { runs, add, clear };
}
