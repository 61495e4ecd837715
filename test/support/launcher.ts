import { fork } from "node:child_process";

export interface Launcher {
  /** The output is standard output and standard error together. */
  execute(command: string[], input?: string): Promise<{ ok: boolean; output: string }>;
  stop(): void;
}

/** Starts programs from a small process, since forking one that holds PGlite and Z3 costs more than most runs of psql. */
export function startLauncher(env: Record<string, string | undefined>): Launcher {
  const child = fork(new URL("./launcher-process.mjs", import.meta.url), {
    env: env as NodeJS.ProcessEnv,
    execArgv: [],
  });
  const waiting = new Map();
  let lastId = 0;
  child.on("message", ({ id, error, ...result }: { id: number; error?: string }) => {
    const call = waiting.get(id);
    waiting.delete(id);
    if (error) call?.reject(new Error(error));
    else call?.resolve(result);
  });
  child.on("exit", () => {
    for (const { reject } of waiting.values()) reject(new Error("The launcher ended."));
  });
  return {
    execute: (command, input = "") =>
      new Promise((resolve, reject) => {
        waiting.set(++lastId, { resolve, reject });
        child.send({ id: lastId, command, input }, (error) => error && reject(error));
      }),
    stop: () => child.disconnect(),
  };
}
