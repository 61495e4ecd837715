import { Worker } from "node:worker_threads";
import { LARGE_STACK_MB } from "../lib/schema/database/stack";
import { connectEngine, type EngineHandle, messageOf } from "../workers/protocol";
import { nodeEndpoint } from "./node-endpoint";

/** A solver query's terms are short-lived. A large young generation lets most be collected without being copied. */
const YOUNG_GENERATION_MB = 144;

const ENGINE_WORKER = new URL(`./engine-worker${import.meta.url.endsWith(".ts") ? ".ts" : ".js"}`, import.meta.url);

/** Starts a worker thread on a module that calls `serveParent`. It keeps the process alive only during a task. */
export function spawnEngineThread(entry: URL = ENGINE_WORKER): EngineHandle {
  const isSource = entry.pathname.endsWith(".ts");
  const worker = new Worker(isSource ? new URL("./typescript-worker.mjs", import.meta.url) : entry, {
    workerData: entry.href,
    resourceLimits: { stackSizeMb: LARGE_STACK_MB, maxYoungGenerationSizeMb: YOUNG_GENERATION_MB },
    // The host's flags are about its own entry point, and some, like --input-type, stop a worker from loading.
    execArgv: [],
  });
  const engine = connectEngine({
    endpoint: nodeEndpoint(worker),
    onDeath(listener): void {
      worker.on("error", (error) => listener(messageOf(error)));
      worker.on("exit", (status) => listener(`its thread exited with status ${status}`));
    },
    async terminate(): Promise<void> {
      await worker.terminate();
    },
  });
  return {
    run(task, abandoned, onEvent): ReturnType<EngineHandle["run"]> {
      worker.ref();
      return engine.run(task, abandoned, onEvent).finally(() => worker.unref());
    },
    terminate: engine.terminate,
  };
}
