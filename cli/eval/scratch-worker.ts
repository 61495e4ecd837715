/** The scratch database's worker thread. An agent's endless query blocks only this thread, which can be terminated. */
import { parentPort } from "node:worker_threads";
import { expose } from "comlink";
import type { CheckRequest } from "../../lib/core/types";
import { must } from "../../lib/core/unreachable";
import type { Instance } from "../../lib/schema/database/instance";
import { loadSchema } from "../../lib/schema/database/load";
import { Sandbox } from "../../lib/schema/database/sandbox";
import { SandboxSession } from "../../lib/schema/database/session";
import { nodeAssets } from "../assets";
import { nodeEndpoint } from "../node-endpoint";

let instance: Instance | undefined;

const postgres = {
  async load(request: CheckRequest): Promise<void> {
    const { db } = await loadSchema(await Sandbox.boot(await nodeAssets()), request);
    instance = must(db instanceof SandboxSession ? db.instance : undefined, "a session");
    // Loading leaves a transaction open. Commit it, so that clients can begin their own.
    await instance.rows("commit");
  },

  async exchange(message: Uint8Array): Promise<Uint8Array> {
    const parts: Uint8Array[] = [];
    await must(instance).pglite.execProtocolRawStream(message, {
      syncToFs: false,
      onRawData: (data) => parts.push(data.slice()),
    });
    return Buffer.concat(parts);
  },
};

export type ScratchPostgres = typeof postgres;

for (const output of [process.stdout, process.stderr]) output.write = () => true;
expose(postgres, nodeEndpoint(must(parentPort, "a worker thread")));
