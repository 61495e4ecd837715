import { startBlobWorker, takeEarlyEngine } from "./blob-worker";
import { connectEngine, type EngineHandle } from "./protocol";
import { createSupervisor, type Supervisor } from "./supervisor";

/** How long one step may take. It is shorter than in the CLI, because a user is waiting. */
const SILENCE_MS = 10_000;

export function createBrowserSupervisor(): Supervisor {
  return createSupervisor(spawnEngine, { silenceMs: SILENCE_MS });
}

function spawnEngine(): EngineHandle {
  const worker = takeEarlyEngine() ?? startBlobWorker("engine");
  return connectEngine({
    endpoint: worker,
    // The event for a script that didn't load has no message.
    onDeath: (listener) =>
      worker.addEventListener("error", (event) => listener(event.message || "engine.worker.js could not be loaded")),
    terminate: () => worker.terminate(),
  });
}
