import type { Activity } from "../../lib/core/progress";
import type { CellResult, CheckRequest, Finding, Report } from "../../lib/core/types";
import { messageOf } from "../../workers/protocol";
import type { Supervisor } from "../../workers/supervisor";
import { Observable } from "./observable";
import { hasSql, sameRequest } from "./workspace";

const DEBOUNCE_MS = 400;
/** A large schema sends thousands of events, and the page needs to draw only a few of them a second. */
const PROGRESS_MS = 200;
/** Always the same arrays, so that a keystroke doesn't redraw the grid. */
const NO_PROGRESS: Progress = { streamed: [], found: [] };

/** A report, with the input that it is about. */
export interface Checked {
  readonly request: CheckRequest;
  readonly report: Report;
}

export type Phase =
  | { readonly kind: "idle" }
  | { readonly kind: "waiting" }
  | { readonly kind: "running"; readonly activity: Activity | null }
  | { readonly kind: "stopped"; readonly activity: Activity | null }
  | { readonly kind: "done"; readonly elapsedMs: number }
  | { readonly kind: "failed"; readonly message: string };

/** What an unfinished check of the present text has reached. An array is replaced only when it has news. */
interface Progress {
  readonly streamed: readonly CellResult[];
  /** The problems that have been replayed. */
  readonly found: readonly Finding[];
}

export interface CheckState extends Progress {
  readonly request: CheckRequest;
  readonly phase: Phase;
  /** The latest report, which may be stale. */
  readonly checked: Checked | null;
}

/** The report on the text as it now stands, if there is one. */
export function currentReport({ checked, request }: CheckState): Report | null {
  return checked && sameRequest(checked.request, request) ? checked.report : null;
}

export function isChecking({ phase }: Pick<CheckState, "phase">): boolean {
  return phase.kind === "running" || phase.kind === "waiting";
}

/** Keeps a request checked. Each edit, run and stop starts a revision, and replies to older revisions are dropped. */
export class Checker extends Observable<CheckState> {
  private revision = 0;
  private debounce: ReturnType<typeof setTimeout> | undefined;
  private running: AbortController | undefined;
  /** Shows at once what the running check has reported since it was last drawn. */
  private flush = (): void => {};

  constructor(
    private readonly supervisor: Pick<Supervisor, "check" | "supersede">,
    { request, report }: Pick<Checked, "request"> & Partial<Checked>,
  ) {
    super({ request, phase: { kind: "waiting" }, checked: report ? { request, report } : null, ...NO_PROGRESS });
  }

  /** Checks once the typing pauses. Until then the last report stays, marked as stale. */
  edit(request: CheckRequest, { atOnce = false } = {}): void {
    if (!hasSql(request)) {
      this.open(request);
      return;
    }
    this.nextRevision();
    this.update({ request, phase: { kind: "waiting" }, ...NO_PROGRESS });
    if (atOnce) this.run();
    else this.debounce = setTimeout(() => this.run(), DEBOUNCE_MS);
  }

  /** Checks at once, and forgets any report on other text. */
  open(request: CheckRequest): void {
    const stillHolds = currentReport({ ...this.state, request }) !== null;
    this.update({ request, checked: stillHolds ? this.state.checked : null });
    this.run();
  }

  run({ smtlib = false } = {}): void {
    const revision = this.nextRevision();
    const { request } = this.state;
    if (!hasSql(request)) {
      // An abort would terminate the worker, and the next text would wait for Postgres to start again.
      if (isChecking(this.state)) this.supervisor.supersede();
      this.update({ phase: { kind: "idle" }, checked: null, ...NO_PROGRESS });
      return;
    }

    let startedAt: number | undefined; // once Postgres is up
    const cells = new Map<string, CellResult>();
    let { streamed, found } = NO_PROGRESS;
    let hasNewCells = false;
    let activity: Activity | null = null;
    let progress: ReturnType<typeof setTimeout> | undefined;
    const reply = (change: Partial<CheckState>): void => {
      clearTimeout(progress);
      progress = undefined;
      if (revision === this.revision) this.update(change);
    };
    const showProgress = (): void => {
      if (hasNewCells) streamed = [...cells.values()];
      hasNewCells = false;
      reply({ phase: { kind: "running", activity }, streamed, found });
    };

    showProgress();
    this.flush = showProgress;
    this.running = new AbortController();
    this.supervisor
      .check(
        { ...request, smtlib },
        {
          supersede: true,
          signal: this.running.signal,
          onActivity: (next) => {
            activity = next;
            if (next.stage !== "starting") startedAt ??= performance.now();
            progress ??= setTimeout(showProgress, PROGRESS_MS);
          },
          onFinding: (finding) => {
            found = [...found, finding];
            progress ??= setTimeout(showProgress, PROGRESS_MS);
          },
          onResult: (cell) => {
            cells.set(`${cell.command} ${cell.table}`, cell);
            hasNewCells = true;
            progress ??= setTimeout(showProgress, PROGRESS_MS);
          },
        },
      )
      .then(
        (report) => {
          const elapsedMs = startedAt === undefined ? 0 : performance.now() - startedAt;
          // An engine that gave up reports nothing, and what it had replayed is still true.
          const kept = report.results.length === 0 && { found };
          reply({ phase: { kind: "done", elapsedMs }, checked: { request, report }, ...NO_PROGRESS, ...kept });
        },
        // A stopped or superseded check also rejects, but `reply` drops that because its revision is old.
        (error: unknown) => reply({ phase: { kind: "failed", message: messageOf(error) }, ...NO_PROGRESS, found }),
      );
  }

  stop(): void {
    if (!isChecking(this.state)) return;
    this.flush();
    const { phase } = this.state;
    this.nextRevision();
    this.running?.abort();
    this.update({
      phase: { kind: "stopped", activity: phase.kind === "running" ? phase.activity : null },
      checked: currentReport(this.state) ? this.state.checked : null,
    });
  }

  private nextRevision(): number {
    clearTimeout(this.debounce);
    return ++this.revision;
  }
}
