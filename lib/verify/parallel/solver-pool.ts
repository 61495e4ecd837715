/**
 * Hands a round's cells to solver workers from the last one backwards, while the engine works from the first. The engine
 * never waits for a worker, so the report is the same with any number of them, and one that dies costs only time.
 */

import { proxy, type Remote, wrap } from "comlink";
import type { SolverThreads, WorkerLink } from "../../core/threads";
import { budgetOf } from "../checks/budget";
import { solvedAhead } from "../checks/cache/solved-ahead";
import type { Analysis, Cell } from "../checks/types";
import type { RemoteQuery, SolverService } from "./solver-worker";

const START_AFTER_MS = 1000;
/** The engine reads its messages only this often, so each worker is given several cells at a time. */
const LISTEN_EVERY_MS = 40;
const CELLS_PER_WORKER = 8;

interface SolverWorker {
  readonly link: WorkerLink;
  readonly service: Remote<SolverService>;
  readonly loaded: Promise<void>;
}

export class SolverPool {
  private workers: SolverWorker[] | null = null;
  /** The cells of this round that nobody has started on. */
  private waiting: Cell[] = [];
  private readonly createdAt = Date.now();
  private listenedAt = 0;

  constructor(
    private readonly analysis: Analysis,
    private readonly threads: SolverThreads | undefined,
  ) {}

  startRound(cells: readonly Cell[]): void {
    this.waiting = [...cells];
    for (const worker of this.workers ?? []) this.feed(worker);
  }

  /** The engine calls this before it finishes a cell, which no worker then starts on. */
  claim({ table, command }: Cell): Promise<void> {
    const [next] = this.waiting;
    if (next?.table === table && next.command === command) this.waiting.shift();
    return this.listen();
  }

  /** Starts the workers once the check has proved long, and takes in their answers. */
  async listen(): Promise<void> {
    const { threads } = this;
    if (!threads || threads.count === 0) return;
    const now = Date.now();
    if (!this.workers && this.waiting.length > 0 && now - this.createdAt >= (threads.startAfterMs ?? START_AFTER_MS))
      this.workers = Array.from({ length: threads.count }, () => this.start(threads.spawn()));
    if (!this.workers || now - this.listenedAt < LISTEN_EVERY_MS) return;
    await new Promise((resolve) => setTimeout(resolve));
    this.listenedAt = Date.now();
  }

  close(): void {
    this.waiting = [];
    for (const { link } of this.workers ?? []) void link.terminate();
  }

  private start(link: WorkerLink): SolverWorker {
    const { schema, intent, app, smtlib, assumesApplicationRole, isPartial, db } = this.analysis;
    const { effects: _, ...portable } = schema;
    const service = wrap<SolverService>(link.endpoint);
    // Without a listener, a worker's error would end the engine too.
    link.onDeath(() => {});
    const query: RemoteQuery = (method, sql) => db[method](sql);
    const loaded = service.load(
      { schema: portable, intent, app, smtlib, assumesApplicationRole, isPartial },
      proxy(query),
    );
    const worker = { link, service, loaded };
    this.feed(worker);
    return worker;
  }

  private feed({ service, loaded }: SolverWorker): void {
    const { analysis, waiting } = this;
    const { round } = budgetOf(analysis);
    const work = async (): Promise<void> => {
      await loaded;
      for (let cell = waiting.pop(); cell && waiting === this.waiting; cell = waiting.pop())
        for (const [key, answer] of await service.solveCell(cell.table.oid, cell.command, round))
          solvedAhead(analysis).add(key, answer);
    };
    // The engine meets the same error in its own turn, and reports it.
    for (let lane = 0; lane < CELLS_PER_WORKER; lane++) work().catch(() => {});
  }
}
