import { megabytes } from "../../lib/core/limits";
import { BadResults, readResults } from "../../lib/teach/leaderboard/read";
import type { ScenarioResult } from "../../lib/teach/scenarios/results";
import { messageOf } from "../../workers/protocol";
import { type Found, walkEntry } from "../open/entries";
import type { Given } from "../open/read-files";

const MAX_FILES = 2_000;
const MAX_BYTES = 50_000_000;

export interface ReadResults {
  readonly results: readonly ScenarioResult[];
  /** A sentence for each file that was left out. */
  readonly refusals: readonly string[];
}

/** In a folder only JSON files are read. A file that was itself picked is read whatever its name. */
function isWanted(path: string): boolean {
  return !path.includes("/") || /\.json$/i.test(path);
}

export async function readGiven(given: readonly Given[]): Promise<ReadResults> {
  const refused = (refusal: string): ReadResults => ({ results: [], refusals: [refusal] });
  let found: Found[];
  try {
    const lists = given.map((one) =>
      one instanceof File ? [{ path: one.webkitRelativePath || one.name, file: one }] : walkEntry(one, isWanted),
    );
    found = (await Promise.all(lists)).flat().filter(({ path }) => isWanted(path));
  } catch (error) {
    return refused(`The folder couldn't be read: ${messageOf(error)}`);
  }
  const size = found.reduce((sum, { file }) => sum + file.size, 0);
  if (found.length === 0) return refused("There is no JSON file there.");
  if (found.length > MAX_FILES) return refused(`That is ${found.length} files, and the limit is ${MAX_FILES}.`);
  if (size > MAX_BYTES) return refused(`That is ${megabytes(size)}, and the limit is ${megabytes(MAX_BYTES)}.`);

  const readings = await Promise.all(
    found.map(async ({ path, file }): Promise<ReadResults> => {
      try {
        return { results: readResults(await file.text()), refusals: [] };
      } catch (error) {
        return refused(`\`${path}\` was left out. ${error instanceof BadResults ? error.message : messageOf(error)}`);
      }
    }),
  );
  return {
    results: readings.flatMap(({ results }) => results),
    refusals: readings.flatMap(({ refusals }) => refusals),
  };
}
