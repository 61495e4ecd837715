import { readFile, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import * as v from "valibot";
import { inertJson } from "../../lib/render/escape";
import { type ScenarioResult, ScenarioResultSchema } from "../../lib/teach/scenarios/results";
import { cannot } from "../errors";

/** The stored result with this fingerprint, or null. An unreadable result counts as missing. */
export async function earlierResult(out: string, id: string, fingerprint: string): Promise<ScenarioResult | null> {
  try {
    const result = v.parse(ScenarioResultSchema, JSON.parse(await readFile(join(out, `${id}.json`), "utf8")));
    return result.fingerprint === fingerprint ? result : null;
  } catch {
    return null;
  }
}

/** An interruption leaves the old file or the new one, and never half of it. */
export async function storeResult(out: string, result: ScenarioResult): Promise<void> {
  const path = join(out, `${result.scenario}.json`);
  await writeFile(`${path}.draft`, `${inertJson(result)}\n`)
    .then(() => rename(`${path}.draft`, path))
    .catch(cannot("write", path));
}
