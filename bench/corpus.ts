/** Checks and fixes every project in a folder, with no intent, as the CLI would. */

import { mkdir, readdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { openPath } from "../cli/inputs-on-disk";
import type { CheckRequest, Report } from "../lib/core/types";
import type { FixResult } from "../lib/features/fix/types";
import { UNPROVED } from "../lib/features/fix/verify/losses";
import { inert } from "../lib/render/escape";
import { columns } from "../lib/render/terminal/text";
import { messageOf } from "../workers/protocol";
import type { Supervisor } from "../workers/supervisor";
import { median, ranking, share, undecided } from "./figures";
import { OTHER_SCHEMA } from "./schemas";
import { shippedEngine } from "./shipped-engine";

export interface CorpusOptions {
  readonly only: RegExp;
  readonly fixes: boolean;
  /** A folder for each project's results. */
  readonly save: string | undefined;
}

export interface CorpusProject {
  readonly name: string;
  readonly request: CheckRequest;
}

interface Measured {
  readonly report: Report;
  readonly seconds: number;
  readonly fixed: FixResult | null;
  readonly fixSeconds: number;
}

/** A fix that takes longer than this counts as not proved. */
const MAX_FIX_MS = 600_000;
const MAX_CAUSES = 15;

export async function readProjects(folder: string, only: RegExp): Promise<CorpusProject[]> {
  const entries = await readdir(folder, { withFileTypes: true });
  const names = entries.filter((entry) => entry.isDirectory() && only.test(entry.name)).map(({ name }) => name);
  const projects: CorpusProject[] = [];
  for (const name of names.sort()) {
    const { files, options } = await openPath(".", { cwd: join(folder, name), stdin: () => process.stdin });
    projects.push({ name, request: { ...options, files } });
  }
  return projects;
}

export async function benchCorpus(folder: string, { only, fixes, save }: CorpusOptions): Promise<void> {
  const supervisor = await shippedEngine();
  const measured: Measured[] = [];
  if (save) await mkdir(save, { recursive: true });
  await supervisor.check(OTHER_SCHEMA);
  for (const project of await readProjects(folder, only)) {
    const one = await measure(supervisor, project, fixes);
    measured.push(one);
    console.log(`${inert(project.name)}: ${lineOn(one)}`);
    if (save) await writeFile(join(save, `${project.name}.json`), JSON.stringify(one));
  }
  await supervisor.close();
  console.log(`\n${summary(measured).join("\n")}`);
}

async function measure(supervisor: Supervisor, { name, request }: CorpusProject, fixes: boolean): Promise<Measured> {
  const start = performance.now();
  const report = await supervisor.check(request);
  const seconds = (performance.now() - start) / 1000;
  if (!fixes || report.counts.vulnerable === 0) return { report, seconds, fixed: null, fixSeconds: 0 };
  const fixed = await supervisor
    .run("fix", request, { signal: AbortSignal.timeout(MAX_FIX_MS) })
    .catch((error: unknown) => {
      console.log(`${inert(name)}: the fix did not finish: ${inert(messageOf(error))}`);
      return null;
    });
  const fixSeconds = (performance.now() - start) / 1000 - seconds;
  // Aborting the fix killed the engine. Restart it now, so that the next project's time doesn't include the boot.
  if (!fixed) await supervisor.check(OTHER_SCHEMA);
  return { report, seconds, fixed, fixSeconds };
}

const isCrashed = ({ report }: Measured): boolean =>
  report.results.length === 0 || report.diagnostics.some(({ source }) => source === "analysis");

/** Counts the findings with a proved fix. `isWhole` leaves out fixes whose proof excludes a view or function. */
function provedFixes({ report, fixed }: Measured, isWhole = false): number {
  const proved = new Set(
    fixed?.repairs.flatMap(({ findings, fixes: [fix] }) =>
      fix?.status === "proved" && !(isWhole && fix.gives_up.some((loss) => loss.startsWith(UNPROVED))) ? findings : [],
    ),
  );
  return report.findings.filter(({ id, verdict }) => verdict === "VULNERABLE" && proved.has(id)).length;
}

function lineOn(one: Measured): string {
  const { report, seconds, fixed } = one;
  const cells = report.results.length;
  return [
    `${seconds.toFixed(1)} s`,
    `${undecided(report).length} of ${cells} cells undecided`,
    `${report.questions.length} questions`,
    ...(fixed
      ? [`${provedFixes(one)} of ${report.counts.vulnerable} fixes proved in ${one.fixSeconds.toFixed(1)} s`]
      : []),
    ...(isCrashed(one) ? ["THE ENGINE FAILED"] : []),
  ].join(", ");
}

function summary(measured: readonly Measured[]): string[] {
  const sum = (of: (one: Measured) => number): number => measured.reduce((total, one) => total + of(one), 0);
  const cells = sum(({ report }) => report.results.length);
  const [open, unknown] = [sum(({ report }) => undecided(report).length), sum(({ report }) => report.counts.unknown)];
  const verdicts = (["isolated", "vulnerable", "broken", "unknown"] as const).map(
    (verdict) => `${sum(({ report }) => report.counts[verdict])} ${verdict}`,
  );
  const causes = ranking(measured.map(({ report }) => report)).slice(0, MAX_CAUSES);
  return [
    ...columns([
      ["projects", String(measured.length)],
      ["with a failure of the engine", String(measured.filter(isCrashed).length)],
      ["verdicts", verdicts.join(", ")],
      ["cells with a verdict", share(cells - unknown, cells)],
      ["cells that wait on a question", share(unknown - open, cells)],
      ["cells undecided", share(open, cells)],
      ["questions in the median project", String(median(measured.map(({ report }) => report.questions.length)))],
      ...(measured.some(({ fixed }) => fixed)
        ? [
            [
              "VULNERABLE findings with a proved fix",
              share(
                sum(provedFixes),
                sum(({ report }) => report.counts.vulnerable),
              ),
            ],
            ["of those, with no view or function beyond the proof", String(sum((one) => provedFixes(one, true)))],
            [
              "seconds for a fix, median and most",
              middleAndMost(measured.flatMap(({ fixSeconds }) => fixSeconds || [])),
            ],
          ]
        : []),
      ["seconds for a check, median and most", middleAndMost(measured.map(({ seconds }) => seconds))],
    ]),
    "",
    ...columns([
      ["cells", "projects", "cause of UNKNOWN"],
      ...causes.map(({ cells, projects, cause }) => [String(cells), String(projects), inert(cause)]),
    ]),
  ];
}

function middleAndMost(times: readonly number[]): string {
  return `${median(times).toFixed(1)}, ${Math.max(...times).toFixed(1)}`;
}
