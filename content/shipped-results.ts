import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { readResults } from "../lib/teach/leaderboard/read";
import type { ScenarioResult } from "../lib/teach/scenarios/results";

/** The runs that the leaderboard is built with. A file that can't be read fails the build. */
export function readShippedResults(folder = join(process.cwd(), "content", "results")): ScenarioResult[] {
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith(".json")) : [];
  return names.sort().flatMap((name) => {
    try {
      return readResults(readFileSync(join(folder, name), "utf8")).map(sharingChecks);
    } catch (cause) {
      throw new Error(`${name} can't go on the leaderboard. ${cause instanceof Error ? cause.message : cause}`);
    }
  });
}

/** Makes `checks` the same object as the last attempt's, so that the page serialises the large exploits only once. */
function sharingChecks(result: ScenarioResult): ScenarioResult {
  return { ...result, checks: result.attempts.at(-1)?.checks ?? result.checks };
}
