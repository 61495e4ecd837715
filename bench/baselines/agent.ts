/** A scripted agent for `hedgerow eval`: `allow-all`, `deny-all`, or `fix` with the path of the built command. */
import { spawnSync } from "node:child_process";
import { readFolder, writeFolder } from "../../cli/eval/folders";
import { extremeAnswer, placesIn } from "./answers";

const [kind, command] = process.argv.slice(2);
const project = await readFolder(".");

if (kind === "allow-all" || kind === "deny-all") await writeFolder(".", extremeAnswer(kind, project));
else if (kind === "fix" && command) {
  const { folder, last } = placesIn(project);
  const { stdout } = spawnSync(process.execPath, [command, "fix", folder], {
    encoding: "utf8",
    stdio: ["ignore", "pipe", "inherit"],
  });
  await writeFolder(".", { [last]: stdout });
} else throw new Error("Usage: agent.ts allow-all | deny-all | fix PATH");
