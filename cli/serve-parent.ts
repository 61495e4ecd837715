import { parentPort } from "node:worker_threads";
import { must } from "../lib/core/unreachable";
import { serveEngine, type WorkingEngine } from "../workers/protocol";
import { nodeEndpoint } from "./node-endpoint";

/** Runs in a thread that `spawnEngineThread` started. */
export function serveParent(startEngine: () => Promise<WorkingEngine>): void {
  // Discard what Postgres prints, or it could corrupt a JSON report. Piping it to the parent would keep the process
  // alive.
  for (const output of [process.stdout, process.stderr]) output.write = () => true;
  serveEngine(nodeEndpoint(must(parentPort, "a worker thread")), startEngine);
}
