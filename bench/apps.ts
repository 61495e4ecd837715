/**
 * `npm run bench:apps -- FOLDER`: checks and fixes each whole repository in a folder, with its app's code and no intent.
 * Times are the processor's, on one solver thread, so a busy machine distorts them less than it would the clock's.
 */
import { existsSync } from "node:fs";
import { mkdir, readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { setFlagsFromString } from "node:v8";
import { openPath } from "../cli/inputs-on-disk";
import { V8_FLAGS } from "../cli/v8-flags";
import type { CodeNote, Report } from "../lib/core/types";
import type { FixResult } from "../lib/features/fix/types";
import { inert } from "../lib/render/escape";
import { columns } from "../lib/render/terminal/text";
import { median, share } from "./figures";
import { shippedEngine } from "./shipped-engine";

interface Measured {
  readonly report: Report;
  readonly fixed: FixResult | null;
  readonly checkSeconds: number;
  /** For the fix that follows the check, and starts from its work. */
  readonly fixSeconds: number;
}

/** A budget is by the clock, so with `--default-budget` the results depend on how busy the machine is. */
const BUDGET_SECONDS = 1800;
const OPEN_TABLE = {
  files: [{ name: "schema.sql", text: "create table notes (user_id uuid references auth.users);" }],
};

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    only: { type: "string", default: "" },
    skip: { type: "string" },
    save: { type: "string" },
    resume: { type: "boolean" },
    "default-budget": { type: "boolean" },
    "no-fix": { type: "boolean" },
  },
});
const [folder = "."] = positionals;
const isWanted = (name: string): boolean =>
  new RegExp(values.only, "i").test(name) && !(values.skip && new RegExp(values.skip, "i").test(name));

// The command sets these flags too.
for (const flag of V8_FLAGS) setFlagsFromString(flag);
const supervisor = await shippedEngine(1);

async function withSeconds<T>(work: () => Promise<T>): Promise<[T, number]> {
  const start = process.cpuUsage();
  const result = await work();
  const { user, system } = process.cpuUsage(start);
  return [result, (user + system) / 1e6];
}

async function measure(name: string): Promise<Measured> {
  const host = { cwd: join(folder, name), stdin: () => process.stdin };
  const { options, files, sources } = await openPath(".", host, { readsApp: true });
  const request = { ...options, files, sources };
  const [report, checkSeconds] = await withSeconds(() => supervisor.check(request));
  const [fixed, fixSeconds] =
    report.problems.length > 0 && !values["no-fix"]
      ? await withSeconds(() =>
          supervisor.run("fix", { ...request, budget: values["default-budget"] ? undefined : BUDGET_SECONDS }),
        )
      : [null, 0];
  return { report, fixed, checkSeconds, fixSeconds };
}

/** Each project is saved as it ends, so a run can be made in parts, and `--resume` adds them up. */
async function measureOnce(name: string): Promise<Measured> {
  const path = values.save && join(values.save, `${name}.json`);
  if (path && values.resume && existsSync(path)) return JSON.parse(await readFile(path, "utf8"));
  const one = await measure(name);
  if (path) await writeFile(path, JSON.stringify(one));
  return one;
}

function placeOf({ location }: Pick<CodeNote, "location">): string {
  return `${location.file}:${location.line}:${location.column}`;
}

/** A call that is read only in part counts as unread, and one that may name several tables has a status for each. */
function callCounts({
  calls = [],
  unread_calls = [],
}: Report): Record<"read" | "unread" | "all" | "decided" | "refused", number> {
  const unread = new Set(unread_calls.map(placeOf));
  return {
    read: new Set(calls.map(placeOf).filter((place) => !unread.has(place))).size,
    unread: unread.size,
    all: calls.length,
    decided: calls.filter(({ status }) => status !== "unknown").length,
    refused: calls.filter(({ status }) => status === "refused").length,
  };
}

/** A problem is proved fixed if all its findings are. The hole's own calls are those that the report lists as its uses. */
function problemCounts({ report, fixed }: Measured): Record<"all" | "proved" | "onlyOwn" | "none", number> {
  const proved = report.problems.flatMap(({ id, uses = [] }) => {
    const fixes = (fixed?.repairs ?? [])
      .filter(({ problem }) => problem === id)
      .flatMap(({ fixes: [first] }) => first ?? []);
    const breaks = fixes.flatMap((fix) => fix.breaks.map(placeOf));
    const own = new Set(uses.map(placeOf));
    return fixes.length > 0 && fixes.every(({ status }) => status === "proved") ? { breaks, own } : [];
  });
  return {
    all: report.problems.length,
    proved: proved.length,
    onlyOwn: proved.filter(({ breaks, own }) => breaks.every((place) => own.has(place))).length,
    none: proved.filter(({ breaks }) => breaks.length === 0).length,
  };
}

function summary(measured: readonly Measured[]): string[][] {
  const sum = (of: (one: Measured) => number): number => measured.reduce((total, one) => total + of(one), 0);
  const calls = (key: keyof ReturnType<typeof callCounts>): number => sum(({ report }) => callCounts(report)[key]);
  const problems = (key: keyof ReturnType<typeof problemCounts>): number => sum((one) => problemCounts(one)[key]);
  const ratios = measured.flatMap(({ fixed, fixSeconds, checkSeconds }) => (fixed ? fixSeconds / checkSeconds : []));
  const notices = sum(({ report }) => report.findings.filter(({ rule }) => rule.endsWith("-service-key")).length);
  return [
    ["projects, and those with a problem", `${measured.length}, ${ratios.length}`],
    ["calls read", share(calls("read"), calls("read") + calls("unread"))],
    ["calls with a status", share(calls("decided"), calls("all"))],
    ["of those, refused", String(calls("refused"))],
    ["notices about the service key", String(notices)],
    ["problems with a proved fix", share(problems("proved"), problems("all"))],
    ["that breaks no call but the hole's own", share(problems("onlyOwn"), problems("all"))],
    ["that breaks no call at all", share(problems("none"), problems("all"))],
    ["fixes that ran out of time", String(measured.filter(({ fixed }) => fixed?.out_of_time).length)],
    ["a fix against its check, median and worst", `${median(ratios).toFixed(2)}, ${Math.max(...ratios).toFixed(2)}`],
  ];
}

// The first fix boots the second Postgres.
await supervisor.run("fix", OPEN_TABLE);
if (values.save) await mkdir(values.save, { recursive: true });
const measured: Measured[] = [];
for (const name of (await readdir(folder)).filter(isWanted).sort()) {
  const one = await measureOnce(name);
  const [calls, problems] = [callCounts(one.report), problemCounts(one)];
  measured.push(one);
  console.log(
    `${inert(name)}: ${calls.read} of ${calls.read + calls.unread} calls read, ${calls.decided} of ${calls.all} decided, ` +
      `${problems.proved} of ${problems.all} problems fixed, ${problems.onlyOwn} with no call broken but the hole's own, ${problems.none} with none, ` +
      `${one.checkSeconds.toFixed(1)} s to check and ${one.fixSeconds.toFixed(1)} s to fix${one.fixed?.out_of_time ? ", out of time" : ""}`,
  );
}
await supervisor.close();
console.log(`\n${columns(summary(measured)).join("\n")}`);
