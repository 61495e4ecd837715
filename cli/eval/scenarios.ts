/** Finds and reads scenarios on disk. */
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { distance } from "fastest-levenshtein";
import { INTENT_FILE } from "../../lib/teach/scenarios/layout";
import { readScenario } from "../../lib/teach/scenarios/read";
import type { Scenario } from "../../lib/teach/scenarios/types";
import { cannot, UsageError } from "../errors";
import { loadEvaluation } from "./eval-module";
import { readFolder } from "./folders";

/** The folder, beside the bundled code, into which the package's build copies the scenarios. */
export const PACKAGED_SCENARIOS = "scenarios";

/** The entries that mark a folder as a scenario. A folder with only some of them is a malformed scenario. */
const MARKS = ["PROMPT.md", INTENT_FILE, "project", "EVAL.ts"];

export interface StoredScenario extends Scenario {
  /** A hash of all the scenario's files. */
  readonly digest: string;
}

export function shippedScenarios(): string {
  const here = dirname(fileURLToPath(import.meta.url));
  const packaged = join(here, PACKAGED_SCENARIOS);
  return existsSync(packaged) ? packaged : resolve(here, "../../content/scenarios");
}

/** `root` holds scenarios, or is one. `shown` names it in errors. */
export async function loadScenarios(root: string, shown: string, only?: string): Promise<StoredScenario[]> {
  const entries = await readdir(root, { withFileTypes: true }).catch(cannot("read", shown));
  const folders = entries.some(({ name }) => name === "PROMPT.md")
    ? [{ id: basename(root), path: root, place: shown }]
    : entries
        .filter(({ name }) => MARKS.some((mark) => existsSync(join(root, name, mark))))
        .map(({ name }) => ({ id: name, path: join(root, name), place: join(shown, name) }))
        .sort((a, b) => (a.id < b.id ? -1 : 1));
  if (folders.length === 0)
    throw new UsageError(`${shown} has no scenario`, "A scenario is a folder with a PROMPT.md.");
  const wanted = folders.filter(({ id }) => only === undefined || id === only);
  if (only !== undefined && wanted.length === 0) {
    // Also compare each word of an id, since users often type only one.
    const gap = (id: string): number => Math.min(...[id, ...id.split("-")].map((part) => distance(part, only)));
    const [nearest] = folders.map(({ id }) => id).sort((a, b) => gap(a) - gap(b));
    throw new UsageError(`there is no scenario "${only}"`, `The nearest is "${nearest}". --list shows them all.`);
  }

  const scenarios: StoredScenario[] = [];
  for (const { id, path, place } of wanted) {
    const files = await readFolder(path).catch(cannot("read", place));
    const source = files["EVAL.ts"];
    const evaluation =
      source === undefined ? {} : await loadEvaluation(source, join(path, "EVAL.ts"), `${place}/EVAL.ts`);
    const digest = createHash("sha256").update(JSON.stringify(files)).digest("hex");
    scenarios.push({ ...readScenario(id, place, files, evaluation), digest });
  }
  return scenarios;
}
