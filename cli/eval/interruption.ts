import { UsageError } from "../errors";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** Turns Ctrl+C into an abort signal. The agent is in its own process group, so `work` has to end it. */
export async function interruptibly<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const controller = new AbortController();
  const interrupt = (): void => {
    // Exiting kills the agent's group at once.
    if (controller.signal.aborted) process.exit(2);
    controller.abort(new UsageError("the run was interrupted", "The same command resumes it."));
  };
  for (const signal of SIGNALS) process.on(signal, interrupt);
  try {
    return await work(controller.signal);
  } catch (error) {
    throw controller.signal.aborted ? controller.signal.reason : error;
  } finally {
    for (const signal of SIGNALS) process.off(signal, interrupt);
  }
}
