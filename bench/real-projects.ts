/** Cold checks of real projects, beside those of an earlier build. */

import { execFile } from "node:child_process";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { V8_FLAGS } from "../cli/v8-flags";
import type { CheckRequest } from "../lib/core/types";
import { inert } from "../lib/render/escape";
import type { CorpusProject } from "./corpus";
import { median } from "./figures";
import { atLeast, atMost, type Measure, seconds } from "./measure";
import { shippedPackage } from "./shipped-engine";

/** Times are in milliseconds since the process started. */
interface ColdCheck {
  readonly loaded: number | null;
  readonly firstProblem: number | null;
  readonly whole: number;
  readonly megabytes: number;
}

const SLOWEST = 5;

/** `earlier` is the dist folder of the build to compare with. Today's reports are written into `save`. */
export async function onRealProjects(
  projects: readonly CorpusProject[],
  earlier: string | undefined,
  save: string | undefined,
): Promise<Measure[]> {
  const runs: { now: ColdCheck; was: ColdCheck | null }[] = [];
  if (save) await mkdir(save, { recursive: true });
  for (const { name, request } of projects) {
    const now = await coldCheck(await shippedPackage(), request, true, save && join(save, `${name}.json`));
    const { files, platform, defaultGrants, exposedSchemas } = request;
    const was = earlier ? await coldCheck(earlier, { files, platform, defaultGrants, exposedSchemas }, false) : null;
    runs.push({ now, was });
    const first = now.firstProblem === null ? "no problem" : `first problem after ${seconds(now.firstProblem)}`;
    console.log(
      `${inert(name)}: ${seconds(now.whole)}${was ? ` against ${seconds(was.whole)}` : ""}, loaded after ${seconds(now.loaded ?? 0)}, ${first}, ${Math.round(now.megabytes)} MB`,
    );
  }
  const slowest = runs.toSorted((a, b) => (b.was ?? b.now).whole - (a.was ?? a.now).whole).slice(0, SLOWEST);
  const speedUp = (name: string, target: number, some: typeof runs, of: (times: number[]) => number): Measure[] => {
    const [was, now] = [of(some.flatMap(({ was }) => was?.whole ?? [])), of(some.map(({ now }) => now.whole))];
    return earlier ? [atLeast(name, was / now, target, "×", `${seconds(now)} against ${seconds(was)}`)] : [];
  };
  const waits = slowest.flatMap(({ now: { firstProblem, loaded } }) =>
    firstProblem && loaded ? firstProblem / loaded : [],
  );
  return [
    ...speedUp("the five slowest checks, in times faster", 8, slowest, (times) => times.reduce((a, b) => a + b, 0)),
    ...speedUp("the median check, in times faster", 2, runs, median),
    atMost(
      "their first problem, against booting and loading",
      median(waits),
      2,
      "×",
      `the median of ${waits.map((wait) => wait.toFixed(1)).join(", ")}`,
    ),
    atMost("peak memory on two threads", Math.max(...runs.map(({ now }) => now.megabytes)), 1200, " MB"),
  ];
}

async function coldCheck(
  dist: string,
  request: CheckRequest,
  isToday: boolean,
  reportFile?: string,
): Promise<ColdCheck> {
  const folder = await mkdtemp(join(tmpdir(), "hedgerow-bench-"));
  try {
    const requestFile = join(folder, "request.json");
    await writeFile(requestFile, JSON.stringify({ request, isToday }));
    const script = fileURLToPath(new URL("./cold-check.mjs", import.meta.url));
    const args = [...V8_FLAGS, script, dist, requestFile, reportFile ?? join(folder, "report.json")];
    return JSON.parse((await promisify(execFile)(process.execPath, args)).stdout);
  } finally {
    await rm(folder, { recursive: true });
  }
}
