/** Runs the scripted agents through the built command, and stores what it prints in content/results. */
import { spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { EXIT } from "../../lib/render/exit-status";

const pathOf = (path: string): string => fileURLToPath(new URL(path, import.meta.url));
const shell = (...words: string[]): string => words.map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(" ");

const HEDGEROW = pathOf("../../dist/hedgerow.js");
const AGENT = shell(process.execPath, "--import", import.meta.resolve("tsx"), pathOf("agent.ts"));

const BASELINES = [
  { slug: "does-nothing", name: "Script: does nothing", command: "true" },
  { slug: "allow-all", name: "Script: allow-all", command: `${AGENT} allow-all` },
  { slug: "deny-all", name: "Script: deny-all", command: `${AGENT} deny-all` },
  { slug: "hedgerow-fix", name: "Script: hedgerow fix, with no intent", command: `${AGENT} fix ${shell(HEDGEROW)}` },
];

const wanted = process.argv.slice(2);
mkdirSync(pathOf("../../content/results"), { recursive: true });
for (const { slug, name, command } of BASELINES.filter(({ slug }) => wanted.length === 0 || wanted.includes(slug))) {
  // A script is deterministic, so it gets no retry.
  const args = ["eval", "--agent", command, "--name", name, "--no-retry", "--fresh", "--json"];
  const { stdout, status } = spawnSync(process.execPath, [HEDGEROW, ...args], { stdio: ["ignore", "pipe", "inherit"] });
  if (status !== EXIT.clean && status !== EXIT.failed)
    throw new Error(`${slug} did not finish. Has \`npm run build:package\` been run?`);
  writeFileSync(pathOf(`../../content/results/${slug}.json`), stdout);
}
