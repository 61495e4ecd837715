import { createStore, delMany, entries, setMany } from "idb-keyval";
import { useEffect, useState } from "react";
import type { CheckRequest } from "../../lib/core/request";
import { shortHash } from "../../lib/core/sql/rewrite";
import type { Coverage, TestResults } from "../../lib/features/testgen/types";
import { isSameProject } from "../state/projects";

/** A run as the browser keeps it. */
export interface StoredRun {
  /** Null for all tables. */
  readonly table: string | null;
  /** `stored` for a suite that was run again. */
  readonly coverage: Coverage | "stored";
  readonly results: TestResults;
  /** The tables of its project, and a hash of the request that it ran on. Runs from earlier releases have neither. */
  readonly tables?: readonly string[];
  readonly revision?: string;
}

export function revisionOf({
  files,
  appended,
  intent,
  platform,
  defaultGrants,
  exposedSchemas,
  postgresVersion,
}: CheckRequest): string {
  return shortHash(JSON.stringify([files, appended, intent, platform, defaultGrants, exposedSchemas, postgresVersion]));
}

function isOfProject({ tables, results }: StoredRun, project: readonly string[]): boolean {
  if (tables) return isSameProject(tables, project) || tables.join() === project.join();
  return results.details.some(({ test }) => project.includes(test.path.replace(/.*\//, "").toLowerCase()));
}

/** For each project. */
const MAX_RUNS = 20;
/** The format is in the key, and the timestamp follows it. */
const PREFIX = "run.1.";

let opened: ReturnType<typeof createStore> | undefined;

function store(): ReturnType<typeof createStore> {
  opened ??= createStore("hedgerow-tests", "runs");
  return opened;
}

function keyOf({ results }: StoredRun): string {
  return PREFIX + results.timestamp;
}

async function readRuns(): Promise<StoredRun[]> {
  const all = await entries<string, StoredRun>(store());
  return all.filter(([key]) => key.startsWith(PREFIX)).map(([, run]) => run);
}

export interface Runs {
  readonly runs: readonly StoredRun[];
  readonly add: (runs: readonly StoredRun[]) => void;
  readonly remove: (runs: readonly StoredRun[]) => void;
}

/** The latest runs of the project with these tables, newest first. Where the browser forbids storage, they last until a reload. */
export function useRuns(project: readonly string[]): Runs {
  const [all, setAll] = useState<readonly StoredRun[]>([]);
  useEffect(() => {
    readRuns().then(
      (stored) => setAll((own) => [...new Map([...stored, ...own].map((run) => [keyOf(run), run])).values()]),
      () => {},
    );
  }, []);
  const runs = all.filter((run) => isOfProject(run, project)).sort((a, b) => keyOf(b).localeCompare(keyOf(a)));

  function remove(removed: readonly StoredRun[]): void {
    setAll((last) => last.filter((run) => !removed.includes(run)));
    inStore(() => delMany(removed.map(keyOf), store()));
  }
  function add(added: readonly StoredRun[]): void {
    remove(runs.slice(Math.max(0, MAX_RUNS - added.length)));
    setAll((last) => [...last, ...added]);
    inStore(() =>
      setMany(
        added.map((run) => [keyOf(run), run]),
        store(),
      ),
    );
  }
  return { runs, add, remove };
}

function inStore(work: () => Promise<void>): void {
  Promise.resolve()
    .then(work)
    .catch(() => {});
}
