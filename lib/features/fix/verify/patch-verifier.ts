/**
 * Holds the patched schema beside the original. Each patch replaces the last in a savepoint, and only the queries that
 * it can affect are solved again.
 */

import type { Supervision } from "../../../core/progress";
import { qualifiedName } from "../../../core/sql/quote";
import type { CellResult, CheckRequest } from "../../../core/types";
import { COMMANDS } from "../../../core/types";
import { must } from "../../../core/unreachable";
import type { CheckedCalls } from "../../../diagnose/calls/check-calls";
import type { FixSubject } from "../../../diagnose/findings/subject";
import { prepareAnalysis } from "../../../diagnose/prepare";
import { judgeCells, type Verdicts } from "../../../diagnose/verdicts";
import { relationOf } from "../../../schema/catalog/lookup";
import type { LoadedSchema } from "../../../schema/database/load";
import type { EngineContext } from "../../../schema/engine-context";
import { affectedBy } from "../../../verify/checks/cache/dependencies";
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
  /** By `cellKey`. Until the schema is `completed`, these are estimates for a sample of the cells. */
  readonly cells: ReadonlyMap<string, VerifiedCell>;
  readonly isComplete: boolean;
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
  private latest: Analysis;
  private lastCalls: { readonly analysis: Analysis; readonly broken: CallCheck["broken"] };
  private readonly loads = new WeakMap<Analysis, { readonly loaded: LoadedSchema; readonly request: CheckRequest }>();

  constructor(
    private readonly engineContext: EngineContext,
    private readonly request: CheckRequest,
    private readonly analysis: Analysis,
    verdicts: Verdicts,
    private readonly calls: CheckedCalls,
    readonly budget: TimeBudget,
  ) {
    this.latest = analysis;
    this.lastCalls = { analysis, broken: [] };
    this.original = {
      analysis: asJudged(analysis, verdicts.verifiers),
      cells: new Map(judgedIn(analysis, verdicts)),
      isComplete: true,
    };
  }

  /**
   * Tries the app's working calls on the schema that was examined last. `subjects` are what it is meant to fix. With
   * `onlyAffected`, a call keeps its last result unless it names something that leads to an object changed since.
   */
  async checkCalls(
    { analysis }: VerifiedSchema,
    subjects: readonly FixSubject[],
    onlyAffected = false,
  ): Promise<CallCheck> {
    const attacks = subjects.flatMap((subject) => (subject.kind === "counterexample" ? subject.counterexample : []));
    const { analysis: earlier, broken } = this.lastCalls;
    const since = onlyAffected ? { affected: affectedBy(this.analysis, changedKeys(earlier, analysis)), broken } : null;
    const check = await checkCallsAfter(this.calls, analysis, attacks, since);
    this.lastCalls = { analysis, broken: check.broken };
    return check;
  }

  /**
   * Applies the migration, and checks every cell, or a sample by `cellKey`. The result's database is valid only until
   * the next call.
   */
  async examine(migration: string, sample?: ReadonlySet<string>): Promise<VerifiedSchema | Rejection> {
    this.budget.enforce();
    const appended = [...(this.request.appended ?? [])];
    const name = appended.some((file) => file.name === FILE) ? `${appended.length}-${FILE}` : FILE;
    const request = { ...this.request, appended: [...appended, { name, text: migration }] };
    const loaded = await this.engineContext.loadBeside(request, true);
    const failure = loaded.failures.find(({ location }) => location?.file === name);
    if (failure) return { line: failure.location?.line ?? null, message: failure.error.message };
    const prepared = await prepareAnalysis(loaded, request, apart(this.engineContext.supervision, this.budget));
    if (!prepared.analysis)
      return {
        line: null,
        message: prepared.diagnostics.findLast(({ severity }) => severity === "error")?.message ?? "",
      };

    const analysis = await underSameRules(this.analysis, prepared.analysis);
    const from = this.latest;
    const cache = QueryCache.of(from) ?? new QueryCache(false);
    cache.carried(from, analysis, changedKeys(from, analysis), false).serve(analysis);
    this.latest = analysis;
    this.loads.set(analysis, { loaded, request });
    return this.judge(analysis, sample);
  }

  /** The schema that was examined last, with the verdict of every cell. */
  async completed(after: VerifiedSchema): Promise<VerifiedSchema> {
    return after.isComplete ? after : this.judge(after.analysis);
  }

  /**
   * Why the schema that was verified is not the one that the migration builds from a cold load. Null if it is. This
   * ends the use of its database.
   */
  async differenceFromCold({ analysis }: VerifiedSchema): Promise<string | null> {
    const { loaded, request } = must(this.loads.get(analysis));
    if (!loaded.isRewound) return null;
    const cold = await this.engineContext.loadBeside(request);
    const [changed] = changedObjects(loaded.catalog, cold.catalog);
    if (changed) return `On a new database it leaves the ${changed.kind} ${changed.name} other than it was verified.`;
    return cold.failures.length === loaded.failures.length ? null : "On a new database other statements fail.";
  }

  private async judge(analysis: Analysis, sample?: ReadonlySet<string>): Promise<VerifiedSchema> {
    const { catalog } = analysis.schema;
    Object.assign(analysis.progress, { done: 0, total: sample?.size ?? analysis.intent.tables.size * COMMANDS.length });
    const verdicts = await judgeCells(
      analysis,
      must(this.loads.get(analysis)).loaded.failures,
      sample && ((oid, command) => sample.has(cellKey({ table: relationOf(catalog, oid), command }))),
    );
    return { analysis, cells: new Map(judgedIn(analysis, verdicts)), isComplete: !sample };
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
    ...changedObjects(before.schema.catalog, after.schema.catalog).map(({ kind, target }) =>
      kind === "bucket" ? "storage.objects" : target,
    ),
    ...keysOf(after, opened),
  ]);
}
