/** Runs an agent's command line, and leaves none of its processes behind. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { open } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import type { ScenarioAttempt } from "../../lib/teach/scenarios/results";
import { cannot } from "../errors";
import type { Host } from "../host";

export interface AgentRun {
  readonly command: string;
  readonly cwd: string;
  readonly env: Host["env"];
  readonly prompt: string;
  readonly limitMs: number;
  /** Log files for the agent's output. Pipes would stay open for as long as any child of the agent lives. */
  readonly logs: { readonly stdout: string; readonly stderr: string };
  readonly signal: AbortSignal;
}

const GRACE_MS = 1_000;
const POLL_MS = 25;

/** False once the group has no process left. */
function signalGroup(id: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(-id, signal);
  } catch {
    return false;
  }
}

async function endGroup(id: number): Promise<void> {
  signalGroup(id, "SIGTERM");
  for (let waited = 0; waited < GRACE_MS; waited += POLL_MS) {
    if (!signalGroup(id, 0)) return;
    await sleep(POLL_MS);
  }
  signalGroup(id, "SIGKILL");
}

export async function runAgent(run: AgentRun): Promise<Pick<ScenarioAttempt, "seconds" | "exit_status" | "timed_out">> {
  const { command, cwd, env, prompt, limitMs, logs, signal } = run;
  const stdout = await open(logs.stdout, "w").catch(cannot("write", logs.stdout));
  const stderr = await open(logs.stderr, "w").catch(cannot("write", logs.stderr));
  try {
    signal.throwIfAborted();
    const startedAt = performance.now();
    // A detached child leads its own process group, whose id is the child's pid.
    const child = spawn(command, {
      cwd,
      env: env as NodeJS.ProcessEnv,
      shell: true,
      detached: true,
      stdio: ["pipe", stdout.fd, stderr.fd],
    });
    const exited = once(child, "exit");
    const { pid } = child;
    if (pid === undefined) throw await exited.catch((error: unknown) => error);
    // An agent need not read its prompt.
    child.stdin?.on("error", () => {}).end(prompt);

    const killOnCrash = (): boolean => signalGroup(pid, "SIGKILL");
    process.once("exit", killOnCrash);
    const done = new AbortController();
    const interrupt = (): void => done.abort();
    signal.addEventListener("abort", interrupt);
    const ending = await Promise.race([
      exited.then(([status]: (number | null)[]) => ({ exit_status: status ?? null, timed_out: false })),
      sleep(limitMs, null, { signal: done.signal })
        .catch(() => null)
        .then(() => ({ exit_status: null, timed_out: true })),
    ]);
    const seconds = Math.round((performance.now() - startedAt) / 100) / 10;
    done.abort();
    signal.removeEventListener("abort", interrupt);
    await endGroup(pid);
    await exited;
    process.off("exit", killOnCrash);
    signal.throwIfAborted();
    return { seconds, ...ending };
  } finally {
    await Promise.all([stdout.close(), stderr.close()]);
  }
}
