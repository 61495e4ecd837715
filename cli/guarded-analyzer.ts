import type { CheckRequest } from "../lib/core/request";
import type { Diagnostic, Report } from "../lib/core/types";
import { nothingCompared } from "../lib/features/diff/empty";
import { nothingFixed } from "../lib/features/fix/empty";
import { nothingTested } from "../lib/features/testgen/empty";
import type { TestResults } from "../lib/features/testgen/types";
import { CheckStopped, EngineFailure, type Supervisor } from "../workers/supervisor";
import type { Analyzer, CallOptions, CheckCallOptions, RunTestsRequest } from "./api-types";
import { readLiveSchema } from "./live/catalog";
import { runLive } from "./live/run-tests";
import { validCallOptions, validCheck, validCheckOptions, validDiff, validFix, validTests } from "./valid-requests";

/** Validates each call's arguments, and turns an engine failure into a result with diagnostics. */
export function guardedAnalyzer(supervisor: Supervisor, timeoutMs?: number): Analyzer {
  const pending = new Set<Promise<unknown>>();
  let closing: Promise<void> | undefined;
  const call = async <T>(start: () => Promise<T>): Promise<T> => {
    if (closing) throw new CheckStopped("closed");
    const result = start();
    pending.add(result);
    return result.finally(() => pending.delete(result));
  };
  const check = (request: CheckRequest, { signal, onFinding, onProgress }: CheckCallOptions): Promise<Report> =>
    supervisor.check(request, {
      signal,
      onFinding,
      onActivity: onProgress && (({ stage, label, done, total }) => onProgress({ stage, label, done, total })),
    });
  const runTests = async (
    { databaseUrl, files = [], ...request }: RunTestsRequest,
    options: CallOptions,
  ): Promise<TestResults> => {
    if (databaseUrl === undefined) return supervisor.run("runTests", { ...request, files }, options);
    const startedAt = new Date();
    const plan = await supervisor.run("planTests", { ...request, files: [await readLiveSchema(databaseUrl)] }, options);
    return runLive(databaseUrl, plan, { ...options, startedAt, timeoutMs, wantsPgTap: request.pgtap ?? false });
  };
  return {
    check: (request, options = {}) => call(() => check(validCheck(request), validCheckOptions(options))),
    fix: (request, options = {}) =>
      call(() => supervisor.run("fix", validFix(request), validCallOptions(options)).catch(orElse(nothingFixed))),
    diff: (request, options = {}) =>
      call(() => supervisor.run("diff", validDiff(request), validCallOptions(options)).catch(orElse(nothingCompared))),
    runTests: (request, options = {}) =>
      call(() => runTests(validTests(request), validCallOptions(options)).catch(orElse(nothingTested))),
    close(): Promise<void> {
      closing ??= Promise.allSettled(pending).then(() => supervisor.close());
      return closing;
    },
  };
}

function orElse<T>(empty: (diagnostics: readonly Diagnostic[]) => T): (error: unknown) => T {
  return (error) => {
    if (error instanceof EngineFailure) return empty(error.diagnostics);
    throw error;
  };
}
