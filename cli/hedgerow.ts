#!/usr/bin/env node
import { setFlagsFromString } from "node:v8";
import { EXIT } from "../lib/render/exit-status";
import { spawnEngineThread } from "./engine-thread";
import { errorText, main } from "./main";
import { V8_FLAGS } from "./v8-flags";

// Flags apply to the whole process, so only the command sets them, and the library doesn't.
for (const flag of V8_FLAGS) setFlagsFromString(flag);

process.on("uncaughtException", (error) => {
  process.stderr.write(errorText(error));
  process.exit(EXIT.notAsked);
});

// `process.exit` would cut off output that a pipe has not yet read.
process.exitCode = await main(process.argv.slice(2), {
  cwd: process.cwd(),
  env: process.env,
  stdin: () => process.stdin,
  stdout: process.stdout,
  stderr: process.stderr,
  spawnEngine: (jobs) => spawnEngineThread(undefined, jobs),
});
