// Runs programs for `startLauncher`, and ends with its parent.
import { spawn } from "node:child_process";

process.on("message", ({ id, command: [program, ...args], input }) => {
  const child = spawn(program, args, { cwd: "/" });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding("utf8").on("data", (chunk) => {
      output += chunk;
    });
  }
  child.on("error", (error) => process.send({ id, error: error.message }));
  child.on("close", (status) => process.send({ id, ok: status === 0, output }));
  // After an error psql stops reading, which is no further fault.
  child.stdin.on("error", () => {}).end(input);
});
