/** Loads a patched schema beside the original, and rechecks the queries that the patch can affect. */

import type { Supervision } from "../../../core/progress";
import { qualifiedName } from "../../../core/sql/quote";
import type { CellResult, CheckRequest } from "../../../core/types";
import { must } from "../../../core/unreachable";
import type { CheckedCalls } from "../../../diagnose/calls/check-calls";
import type { FixSubject } from "../../../diagnose/findings/subject";
import { prepareAnalysis } from "../../../diagnose/prepare";
import { judgeCells, type Verdicts } from "../../../diagnose/verdicts";
import type { EngineContext } from "../../../schema/engine-context";
import { keysOf, QueryCache } from "../../../verify/checks/cache/query-cache";
import type { CellVerifier } from "../../../verify/checks/cell-verifier";
import type { Analysis, Cell } from "../../../verify/checks/types";
import { type EntryPoint, entryKey } from "../../../verify/routes/entry-points";
import type { TimeBudget } from "../budget";
import { asJudged } from "../judged";
import type { CallCheck } from "./broken-calls";
import { checkCallsAfter } from "./broken-calls";
import { changedObjects } from "./objects";
import { underSameRules } from "./same-rules";

/** A cell's verdict, with the verifier and the schema that produced it. */
export interface VerifiedCell {
  readonly result: CellResult;
  readonly verifier: CellVerifier;
  readonly analysis: Analysis;
}

export interface VerifiedSchema {
  readonly analysis: Analysis;
  /** By `cellKey`. */
  readonly cells: ReadonlyMap<string, VerifiedCell>;
}

/** Postgres did not accept the statement on this line. */
export interface Rejection {
  readonly line: number | null;
  readonly message: string;
}

const FILE = "hedgerow-fix.sql";
const PREFIX = "fix:";

export function cellKey({ table, command }: Pick<Cell, "table" | "command">): string {
  return `${qualifiedName(table)} ${command}`;
}

function judgedIn(analysis: Analysis, { verifiers, results }: Verdicts): [string, VerifiedCell][] {
  return verifiers.map((verifier, index) => [
    cellKey(verifier.cell),
    { verifier, analysis, result: must(results[index]) },
  ]);
}

/** Prefixes activity keys, so that a timeout on the patched schema doesn't abandon the same query on the original. */
function apart({ onActivity, abandoned }: Supervision, budget: TimeBudget): Supervision {
  return {
    onActivity(activity): void {
      budget.enforce();
      onActivity({ ...activity, key: PREFIX + activity.key, label: `Verifying the fix: ${activity.label}` });
    },
    onResult: () => {},
    abandoned: new Set([...abandoned].map((key) => (key.startsWith(PREFIX) ? key.slice(PREFIX.length) : key))),
  };
}

export class PatchVerifier {
  /** Its inferred rules are as wide as the check found them to be. */
  readonly original: VerifiedSchema;
  private latest: VerifiedSchema;

  constructor(
    private readonly engineContext: EngineContext,
    private readonly request: CheckRequest,
    private readonly analysis: Analysis,
    verdicts: Verdicts,
    private readonly calls: CheckedCalls,
    readonly budget: TimeBudget,
  ) {
    this.latest = { analysis, cells: new Map(judgedIn(analysis, verdicts)) };
    this.original = { ...this.latest, analysis: asJudged(analysis, verdicts.verifiers) };
  }

  /** Tries the app's working calls on the schema that was examined last. `subjects` are what it is meant to fix. */
  checkCalls({ analysis }: VerifiedSchema, subjects: readonly FixSubject[]): Promise<CallCheck> {
    const attacks = subjects.flatMap((subject) => (subject.kind === "counterexample" ? subject.counterexample : []));
    return checkCallsAfter(this.calls, analysis, attacks);
  }

  /** Loads and checks the migration. The result's database is valid only until the next call. */
  async examine(migration: string): Promise<VerifiedSchema | Rejection> {
    this.budget.enforce();
    const appended = [...(this.request.appended ?? [])];
    const name = appended.some((file) => file.name === FILE) ? `${appended.length}-${FILE}` : FILE;
    const request = { ...this.request, smtlib: false, appended: [...appended, { name, text: migration }] };
    const loaded = await this.engineContext.loadBeside(request);
    const failure = loaded.failures.find(({ location }) => location?.file === name);
    if (failure) return { line: failure.location?.line ?? null, message: failure.error.message };
    const prepared = await prepareAnalysis(loaded, request, apart(this.engineContext.supervision, this.budget));
    if (!prepared.analysis)
      return {
        line: null,
        message: prepared.diagnostics.findLast(({ severity }) => severity === "error")?.message ?? "",
      };

    const analysis = await underSameRules(this.analysis, prepared.analysis);
    const from = this.latest.analysis;
    const cache = QueryCache.of(from) ?? new QueryCache(false);
    cache.carried(from, analysis, changedKeys(from, analysis), false).serve(analysis);
    this.latest = { analysis, cells: new Map(judgedIn(analysis, await judgeCells(analysis, loaded.failures))) };
    return this.latest;
  }
}

/**
 * The changed objects, and the tables that callers have a new route to read, since such a route may reveal a copied
 * value.
 */
function changedKeys(before: Analysis, after: Analysis): Set<string> {
  const waysIn = ({ routes }: Analysis): [string, EntryPoint][] =>
    routes.entries.flatMap((entry) =>
      entry.roles.map((role): [string, EntryPoint] => [`${entryKey(entry)} ${role}`, entry]),
    );
  const known = new Map(waysIn(before));
  const opened = waysIn(after).flatMap(([disjunct, { effects }]) => (known.has(disjunct) ? [] : [...effects.reads]));
  return new Set([
    ...changedObjects(before, after).map(({ kind, target }) => (kind === "bucket" ? "storage.objects" : target)),
    ...keysOf(after, opened),
  ]);
}
