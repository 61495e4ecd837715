import { Mutex } from "@electric-sql/pglite";
import { type Baseline, baselineOf } from "../catalog/baseline";
import { SandboxCrash } from "../connection";
import { BASELINE_FILE, bundleFile, DATA_DIR_FILE, PROFILE_BUNDLES, readUnzipped, type SandboxAssets } from "./assets";
import { Instance } from "./instance";
import { SandboxSession } from "./session";
import type { StackLimits } from "./stack";
import { LARGE_STACK, LARGE_STACK_MB, SMALL_STACK } from "./stack";

export type { SandboxAssets } from "./assets";

/** Rolled-back work leaves dead rows and WAL behind. After this many transactions, booting a new instance is cheaper. */
const TRANSACTIONS_PER_INSTANCE = 20_000;

/** A private Postgres that holds one schema at a time. */
export class Sandbox {
  private readonly mutex = new Mutex();
  private session: SandboxSession | null = null;
  private installedFiles: string[] = [];
  private closed = false;

  private constructor(
    private readonly tar: (fileName: string) => Promise<Uint8Array<ArrayBuffer>>,
    private readonly stack: StackLimits,
    private instance: Instance | null,
    /** The catalog of an empty Supabase project. */
    readonly baseline: Baseline,
  ) {}

  static async boot(assets: SandboxAssets): Promise<Sandbox> {
    const tars = new Map<string, Uint8Array<ArrayBuffer>>();
    const tar = async (fileName: string): Promise<Uint8Array<ArrayBuffer>> => {
      const bytes = tars.get(fileName) ?? (await readUnzipped(assets, fileName));
      tars.set(fileName, bytes);
      return bytes;
    };
    const stack = (assets.stackSizeMb ?? 0) >= LARGE_STACK_MB ? LARGE_STACK : SMALL_STACK;
    const [instance, json] = await Promise.all([startInstance(tar, stack), readUnzipped(assets, BASELINE_FILE)]);
    const rows = JSON.parse(new TextDecoder().decode(json));
    return new Sandbox(tar, stack, instance, baselineOf(rows, instance.nextTransactionId));
  }

  /** Runs one load at a time. */
  exclusively<T>(work: () => Promise<T>): Promise<T> {
    return this.mutex.runExclusive(work);
  }

  /** Ends the previous session, undoes all of its effects, and starts a new one. */
  async openSession(): Promise<SandboxSession> {
    if (this.closed) throw new Error("The sandbox is closed");
    await this.session?.end();
    if (this.instance && !(await this.restore(this.instance))) this.instance = null;
    this.installedFiles = [];
    this.session = null;
    this.instance ??= await startInstance(this.tar, this.stack);
    this.session = await SandboxSession.begin(this.instance);
    return this.session;
  }

  /**
   * Whether the session is still the current one, and its instance can take more work. Transactions before `loadedAt`
   * don't count, because a new load would take as many.
   */
  canReuse(session: SandboxSession, loadedAt: number): boolean {
    return session === this.session && session.isAlive && !this.isBloated(session.instance, loadedAt);
  }

  /** Makes extensions available to CREATE EXTENSION, for this session alone. */
  async installExtensions(
    session: SandboxSession,
    bundles: readonly string[],
    files: Readonly<Record<string, string>>,
  ): Promise<void> {
    const tars = await Promise.all(bundles.map((bundle) => this.tar(bundleFile(bundle))));
    const { instance } = session;
    this.installedFiles.push(...tars.flatMap((tar) => instance.installBundle(tar)), ...instance.install(files));
  }

  /** The instance is all in memory and has no timers, so letting go of it is enough. */
  close(): Promise<void> {
    return this.exclusively(async () => {
      this.closed = true;
      await this.session?.end();
      this.session = null;
      this.instance = null;
    });
  }

  private isBloated(instance: Instance, since = this.baseline.transactionId): boolean {
    return instance.nextTransactionId - since > TRANSACTIONS_PER_INSTANCE;
  }

  private async restore(instance: Instance): Promise<boolean> {
    if (!this.session) return !instance.isDirty;
    if (instance.isDirty || this.isBloated(instance)) return false;
    try {
      // DISCARD removes what outlives a rollback: prepared statements, advisory locks, cached plans and sequence values.
      if (!(await instance.script("rollback")).ok || !(await instance.script("discard all")).ok) return false;
      await instance.rows("set session authorization postgres");
    } catch (error) {
      if (error instanceof SandboxCrash) return false;
      throw error;
    }
    instance.placeholders.forgetAllBut(new Set());
    for (const path of new Set(this.installedFiles)) instance.removeFile(path);
    return true;
  }
}

async function startInstance(
  tar: (fileName: string) => Promise<Uint8Array<ArrayBuffer>>,
  stack: StackLimits,
): Promise<Instance> {
  const [instance, bundles] = await Promise.all([
    tar(DATA_DIR_FILE).then((dataDir) => Instance.start({ loadDataDir: new Blob([dataDir]) }, stack)),
    Promise.all(PROFILE_BUNDLES.map((bundle) => tar(bundleFile(bundle)))),
  ]);
  for (const bundle of bundles) instance.installBundle(bundle);
  return instance;
}
