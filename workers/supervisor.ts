/**
 * Runs tasks one at a time on an engine in a worker. PGlite can't be interrupted, so the only way to stop SQL that
 * never ends is to throw the worker away and run the task again without the step that hung.
 */

import type { Activity } from "../lib/core/progress";
import type { CellResult, CheckRequest, Diagnostic, Finding, Report } from "../lib/core/types";
import { nothingChecked } from "../lib/diagnose/empty";
import type { Operation, RequestOf, ResultOf, Task } from "../lib/engine/operations";
import { type EngineEvent, type EngineHandle, messageOf } from "./protocol";

export interface SupervisorOptions {
  /** How long one statement, proof or replay may stay silent. The default is 20 seconds. */
  readonly silenceMs?: number;
  /** The limit for starting Postgres and reading the catalog. The default is 2 minutes, or `silenceMs` if longer. */
  readonly slowStageSilenceMs?: number;
  /** How many new workers one check may use before it gives up. The default is 4. */
  readonly maxRestarts?: number;
  /** How long a superseded check may go on, to save starting Postgres again. The default is 1.5 seconds. */
  readonly graceMs?: number;
}

export interface CheckOptions {
  readonly onActivity?: (activity: Activity) => void;
  /** After a restart, a cell's result may be reported again. */
  readonly onResult?: (result: CellResult) => void;
  /** Gets each problem once, as soon as it is replayed. The report adds its id and its fix. */
  readonly onFinding?: (finding: Finding) => void;
  /** Stops the check at once, by terminating the worker. The check rejects with `CheckStopped`. */
  readonly signal?: AbortSignal;
  /**
   * Rejects every earlier check with `CheckStopped`. A running check gets `graceMs` to finish, with no callbacks, before
   * its worker is terminated. Don't also abort its signal first, which would terminate the worker at once.
   */
  readonly supersede?: boolean;
}

export interface Supervisor {
  /** Rejects only with `CheckStopped`. If the engine can't finish, the report says so in its diagnostics. */
  check(request: CheckRequest, options?: CheckOptions): Promise<Report>;
  /** Any operation. If the engine can't finish, it rejects with `EngineFailure`. */
  run<O extends Operation>(operation: O, request: RequestOf<O>, options?: CheckOptions): Promise<ResultOf<O>>;
  /** Rejects every task so far, as the `supersede` option does, and starts none. */
  supersede(): void;
  /** Stops every task and terminates the worker. */
  close(): Promise<void>;
}

export class CheckStopped extends Error {
  override readonly name = "AbortError";
  constructor(readonly why: "aborted" | "superseded" | "closed") {
    super(why === "closed" ? "The analyzer was closed." : `The check was ${why}.`);
  }
}

export class EngineFailure extends Error {
  override readonly name = "EngineFailure";
  constructor(readonly diagnostics: readonly Diagnostic[]) {
    super(diagnostics.map(({ message }) => message).join(" "));
  }
}

export function createSupervisor(spawn: () => EngineHandle, options: SupervisorOptions = {}): Supervisor {
  const { silenceMs = 20_000, maxRestarts = 4, graceMs = 1_500 } = options;
  const { slowStageSilenceMs = Math.max(120_000, silenceMs) } = options;
  return new WorkerSupervisor(spawn, { silenceMs, slowStageSilenceMs, maxRestarts, graceMs });
}

const STARTING: Activity = { key: "starting", stage: "starting", label: "Starting Postgres" };

/** If the owner's thread was busy, events may be queued behind an expired timer. This extra wait lets them arrive. */
const QUEUED_EVENTS_MS = 50;

interface Job {
  readonly task: Task;
  readonly options: CheckOptions;
  readonly finish: (outcome: JobOutcome) => void;
  readonly stop: (why: CheckStopped["why"]) => void;
  /** The findings that the caller has been given, which a restart would find again. */
  readonly told: Set<string>;
  /** Whether the caller still waits for the job's result. */
  wanted: boolean;
}

type FailedAttempt =
  | { readonly kind: "silent"; readonly activity: Activity; readonly limitMs: number }
  | { readonly kind: "crashed"; readonly activity: Activity; readonly message: string };

/** `finished` is missing if the engine gave up. */
interface JobOutcome {
  readonly finished?: { readonly result: ResultOf<Operation> };
  readonly failures: readonly FailedAttempt[];
}

type AttemptOutcome =
  FailedAttempt | { readonly kind: "finished"; readonly result: ResultOf<Operation> } | { readonly kind: "stopped" };

/** One run of a job on one worker. */
interface Attempt {
  readonly job: Job;
  readonly stopNow: () => void;
  readonly stopAfterGrace: () => void;
}

class WorkerSupervisor implements Supervisor {
  private readonly jobs = new Set<Job>();
  private queue: Promise<void> = Promise.resolve();
  private engine: EngineHandle | undefined;
  private current: Attempt | undefined;
  private closed = false;

  constructor(
    private readonly spawn: () => EngineHandle,
    private readonly limits: Required<SupervisorOptions>,
  ) {}

  async check(request: CheckRequest, options: CheckOptions = {}): Promise<Report> {
    const { finished, failures } = await this.enqueue({ operation: "check", request }, options);
    if (finished) return withCrashes(finished.result as Report, failures);
    return nothingChecked(
      failures.map((failure) => diagnose(failure, "error")),
      request.platform,
    );
  }

  async run<O extends Operation>(
    operation: O,
    request: RequestOf<O>,
    options: CheckOptions = {},
  ): Promise<ResultOf<O>> {
    const { finished, failures } = await this.enqueue({ operation, request }, options);
    if (!finished) throw new EngineFailure(failures.map((failure) => diagnose(failure, "error")));
    return finished.result as ResultOf<O>;
  }

  private enqueue(task: Task, options: CheckOptions): Promise<JobOutcome> {
    if (this.closed) return Promise.reject(new CheckStopped("closed"));
    if (options.signal?.aborted) return Promise.reject(new CheckStopped("aborted"));
    if (options.supersede) this.supersede();

    return new Promise((resolve, reject) => {
      const abort = (): void => {
        job.stop("aborted");
        if (this.current?.job === job) this.current.stopNow();
      };
      const release = (): void => {
        job.wanted = false;
        this.jobs.delete(job);
        options.signal?.removeEventListener("abort", abort);
      };
      const job: Job = {
        task,
        options,
        told: new Set(),
        wanted: true,
        finish: (outcome) => {
          release();
          resolve(outcome);
        },
        stop: (why) => {
          release();
          reject(new CheckStopped(why));
        },
      };
      this.jobs.add(job);
      options.signal?.addEventListener("abort", abort);
      this.queue = this.queue.then(() => this.work(job));
    });
  }

  supersede(): void {
    for (const job of this.jobs) job.stop("superseded");
    this.current?.stopAfterGrace();
  }

  close(): Promise<void> {
    this.closed = true;
    for (const job of this.jobs) job.stop("closed");
    this.current?.stopNow();
    this.queue = this.queue.then(() => this.discardEngine());
    return this.queue;
  }

  private async work(job: Job): Promise<void> {
    const failures: FailedAttempt[] = [];
    while (job.wanted) {
      const abandoned = failures.filter(({ activity }) => activity !== STARTING).map(({ activity }) => activity.key);
      const outcome = await this.attempt(job, abandoned);
      if (outcome.kind === "finished") return job.finish({ finished: outcome, failures });

      await this.discardEngine();
      if (outcome.kind === "stopped") return;

      // A step that fails again after being abandoned is one that the engine can't skip.
      const repeated = failures.some(({ activity }) => activity.key === outcome.activity.key);
      if (!repeated) failures.push(outcome);
      if (repeated || failures.length > this.limits.maxRestarts) return job.finish({ failures });
    }
  }

  private attempt(job: Job, abandoned: string[]): Promise<AttemptOutcome> {
    const { silenceMs, slowStageSilenceMs, graceMs } = this.limits;
    const silence = new Timer();
    const grace = new Timer();
    let activity = STARTING;
    let ended = false;

    return new Promise((resolve) => {
      const end = (outcome: AttemptOutcome): void => {
        if (ended) return;
        ended = true;
        silence.clear();
        grace.clear();
        this.current = undefined;
        resolve(outcome);
      };
      const stopNow = (): void => end({ kind: "stopped" });
      // A new worker would only have to start again, so the grace period begins once Postgres is up.
      const stopAfterGrace = (): void => {
        if (!grace.isSet && activity.stage !== "starting") grace.set(graceMs, stopNow);
      };
      const watch = (): void => {
        const limitMs = activity.stage === "starting" || activity.stage === "reading" ? slowStageSilenceMs : silenceMs;
        silence.set(limitMs, () => silence.set(QUEUED_EVENTS_MS, () => end({ kind: "silent", activity, limitMs })));
      };
      const onEvent = (event: EngineEvent): void => {
        if (ended) return;
        if (event.kind === "activity") activity = event.activity;
        watch();
        if (!job.wanted) stopAfterGrace();
        else if (event.kind === "activity") job.options.onActivity?.(event.activity);
        else if (event.kind === "result") job.options.onResult?.(event.result);
        else passOn(job, event.finding);
      };
      const start = async (): Promise<ResultOf<Operation>> => {
        const isNew = this.engine === undefined;
        this.engine ??= this.spawn();
        if (isNew) job.options.onActivity?.(STARTING);
        return this.engine.run(job.task, abandoned, onEvent);
      };

      this.current = { job, stopNow, stopAfterGrace };
      watch();
      start().then(
        (result) => end({ kind: "finished", result }),
        (error: unknown) => end({ kind: "crashed", activity, message: messageOf(error) }),
      );
    });
  }

  private async discardEngine(): Promise<void> {
    const engine = this.engine;
    this.engine = undefined;
    try {
      await engine?.terminate();
    } catch {
      // A worker that can't be terminated is already gone, and must not block the checks behind it.
    }
  }
}

function passOn({ told, options }: Job, finding: Finding): void {
  const key = JSON.stringify([finding.table, finding.command, finding.policy, finding.title]);
  if (told.has(key)) return;
  told.add(key);
  options.onFinding?.(finding);
}

class Timer {
  /** `setTimeout` fires at once when given more. */
  private static readonly LONGEST_MS = 2 ** 31 - 1;
  private handle: ReturnType<typeof setTimeout> | undefined;

  get isSet(): boolean {
    return this.handle !== undefined;
  }

  set(delayMs: number, action: () => void): void {
    this.clear();
    this.handle = setTimeout(action, Math.min(delayMs, Timer.LONGEST_MS));
  }

  clear(): void {
    clearTimeout(this.handle);
    this.handle = undefined;
  }
}

/** Adds the cause of each crash. The engine reports the steps that it skipped, but only the supervisor knows why. */
function withCrashes(report: Report, failures: readonly FailedAttempt[]): Report {
  const crashes = failures.filter(({ kind, activity }) => kind === "crashed" && activity !== STARTING);
  if (crashes.length === 0) return report;
  return { ...report, diagnostics: [...report.diagnostics, ...crashes.map((crash) => diagnose(crash, "warning"))] };
}

function diagnose(failure: FailedAttempt, severity: Diagnostic["severity"]): Diagnostic {
  const { label, location = null } = failure.activity;
  const message =
    failure.kind === "silent"
      ? `This step never ended, and was stopped after ${failure.limitMs / 1000} s: ${label}`
      : `The engine failed at this step: ${label} (${failure.message})`;
  return { severity, source: "analysis", message, location };
}
