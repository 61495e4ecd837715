/** A database on loopback for an agent to try things on. Postgres starts only if the agent connects. */
import { Worker } from "node:worker_threads";
import { type PGlite, protocol } from "@electric-sql/pglite";
import { PGLiteSocketServer } from "@electric-sql/pglite-socket";
import { type Remote, wrap } from "comlink";
import type { CheckRequest } from "../../lib/report/types";
import { nodeEndpoint } from "../node-endpoint";
import { Journal } from "./journal";
import type { ScratchPostgres } from "./scratch-worker";

export interface ScratchDatabase {
  readonly port: number;
  /** Gives the SQL that has the effect of what was run on it. */
  close(): Promise<string>;
}

const IS_SOURCE = import.meta.url.endsWith(".ts");
const ENTRY = new URL(`./scratch-worker${IS_SOURCE ? ".ts" : ".js"}`, import.meta.url);
const MAX_CONNECTIONS = 20;
/** PGlite has one session, which each client would otherwise find as the last one left it. */
const NEW_SESSION = "set session authorization postgres; reset role; reset all; deallocate all; discard temp";

export async function openScratchDatabase(request: CheckRequest): Promise<ScratchDatabase> {
  const journal = new Journal();
  let worker: Worker | undefined;
  let started: Promise<Remote<ScratchPostgres>> | undefined;
  let isClosed = false;

  const start = (): Promise<Remote<ScratchPostgres>> =>
    new Promise((resolve, reject) => {
      worker = new Worker(IS_SOURCE ? new URL("../typescript-worker.mjs", import.meta.url) : ENTRY, {
        workerData: ENTRY.href,
        resourceLimits: { stackSizeMb: 64 },
        execArgv: [],
      }).on("error", reject);
      const postgres = wrap<ScratchPostgres>(nodeEndpoint(worker));
      postgres.load(request).then(() => resolve(postgres), reject);
    });
  const exchange = async (message: Uint8Array): Promise<Buffer> => {
    if (isClosed) return Buffer.alloc(0);
    started ??= start();
    return Buffer.from(await (await started).exchange(message));
  };
  const recorded = async (message: Uint8Array): Promise<Buffer> => {
    const reply = await exchange(message);
    journal.record(Buffer.from(message), reply);
    return reply;
  };
  const exec = (sql: string): Promise<Buffer> => recorded(protocol.serialize.query(sql));

  // All that the socket server asks of a PGlite. Its own queue sends one message at a time.
  const remote = {
    waitReady: Promise.resolve(),
    isInTransaction: (): boolean => journal.isInTransaction,
    runExclusive: <T>(work: () => Promise<T>): Promise<T> => work(),
    exec,
    async execProtocolRawStream(message: Uint8Array, to: { onRawData(data: Uint8Array): void }): Promise<void> {
      // Only the message that opens a connection starts with its length.
      if (message[0] !== 0) return to.onRawData(await recorded(message));
      if (started && server.getStats().activeConnections === 1) await exec(NEW_SESSION);
      to.onRawData(await exchange(message));
    },
  };
  const server = new PGLiteSocketServer({
    db: remote as unknown as PGlite,
    host: "127.0.0.1",
    port: 0,
    maxConnections: MAX_CONNECTIONS,
  });
  await server.start();
  return {
    port: Number(server.getServerConn().split(":").at(-1)),
    async close(): Promise<string> {
      const script = journal.script();
      isClosed = true;
      await Promise.all([server.stop(), worker?.terminate()]);
      return script;
    },
  };
}
