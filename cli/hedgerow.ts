#!/usr/bin/env node
import { setFlagsFromString } from "node:v8";
import { EXIT } from "../lib/render/exit-status";
import { spawnEngineThread } from "./engine-thread";
import { complaint, main } from "./main";

// Optimising Postgres's wasm costs more than one check wins back. The flag is for the whole process, so the library
// leaves it to its host.
setFlagsFromString("--liftoff-only");

process.on("uncaughtException", (error) => {
  process.stderr.write(complaint(error));
  process.exit(EXIT.notAsked);
});

// Not `process.exit`, which would cut off output that a pipe has yet to take.
process.exitCode = await main(process.argv.slice(2), {
  cwd: process.cwd(),
  env: process.env,
  stdin: () => process.stdin,
  stdout: process.stdout,
  stderr: process.stderr,
  spawnEngine: () => spawnEngineThread(),
});
