/** A database on loopback for an agent to try things on. Postgres starts only if the agent connects. */
import { Worker } from "node:worker_threads";
import { type PGlite, protocol } from "@electric-sql/pglite";
import { PGLiteSocketServer } from "@electric-sql/pglite-socket";
import { type Remote, wrap } from "comlink";
import type { CheckRequest } from "../../lib/core/types";
import { nodeEndpoint } from "../node-endpoint";
import type { ScratchPostgres } from "./scratch-worker";
import { WireRecorder } from "./wire-recorder";

export interface ScratchDatabase {
  readonly port: number;
  /** Stops the database, and returns a script with the effect of everything that was run on it. */
  close(): Promise<string>;
}

const IS_SOURCE = import.meta.url.endsWith(".ts");
const ENTRY = new URL(`./scratch-worker${IS_SOURCE ? ".ts" : ".js"}`, import.meta.url);
const MAX_CONNECTIONS = 20;
/** PGlite has one session, so reset it for each new client. */
const NEW_SESSION = "set session authorization postgres; reset role; reset all; deallocate all; discard temp";

/** PGlite hangs on COPY FROM STDIN, so that is refused. */
const COPIES_IN = /\bcopy\s[^;]*\sfrom\s+stdin\b/i;
const NO_COPY = "do $$ begin raise 'The scratch database takes no COPY FROM STDIN. Use INSERT.'; end $$";

/** The error to send a client when Postgres has died. The socket server would leave the client waiting. */
function fatalError(): Buffer {
  const fields = Buffer.from("SFATAL\0C57P02\0MThe scratch database has stopped.\0\0");
  const header = Buffer.from("E\0\0\0\0");
  header.writeUInt32BE(fields.length + 4, 1);
  return Buffer.concat([header, fields, Buffer.from("Z\0\0\0\x05I")]);
}

export async function openScratchDatabase(request: CheckRequest): Promise<ScratchDatabase> {
  const journal = new WireRecorder();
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
    return started.then(async (postgres) => Buffer.from(await postgres.exchange(message))).catch(fatalError);
  };
  const recorded = async (message: Uint8Array): Promise<Buffer> => {
    const reply = await exchange(message);
    journal.record(Buffer.from(message), reply);
    return reply;
  };
  const exec = (sql: string): Promise<Buffer> => recorded(protocol.serialize.query(sql));

  // The part of PGlite's interface that the socket server uses. The server sends one message at a time.
  const remote = {
    waitReady: Promise.resolve(),
    isInTransaction: (): boolean => journal.isInTransaction,
    runExclusive: <T>(work: () => Promise<T>): Promise<T> => work(),
    exec,
    async execProtocolRawStream(message: Uint8Array, to: { onRawData(data: Uint8Array): void }): Promise<void> {
      const text = Buffer.from(message).toString();
      if (text.startsWith("Q") && COPIES_IN.test(text.slice(5))) return to.onRawData(await exec(NO_COPY));
      // Only the startup message begins with its length, and so with a zero byte.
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
