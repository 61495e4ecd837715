/** Checks a folder of cases in one process, and prints the labels that each case doesn't meet. */
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import type { Report } from "../lib/core/types";
import { CASES_FOLDER, type Case, casesIn, requestForCase } from "../test/support/cases";
import { cellName, sharedEngine } from "../test/support/engine";
import { unmetLabels } from "../test/support/labels";

const USAGE = "Usage: npm run cases -- [FOLDER] [NAME_REGEX] [--verbose]";

function readArguments(): { cases: Case[]; verbose: boolean } {
  const options = { verbose: { type: "boolean", short: "v", default: false } } as const;
  const { values, positionals } = parseArgs({ options, allowPositionals: true });
  const [folder = CASES_FOLDER, pattern = "", extra] = positionals;
  if (extra !== undefined) throw new Error(`Unexpected argument "${extra}".`);
  const names = new RegExp(pattern);
  // npm runs a script at the package's root, and keeps the user's own folder in INIT_CWD.
  const cases = casesIn(resolve(process.env.INIT_CWD ?? ".", folder)).filter(({ name }) => names.test(name));
  if (cases.length === 0) throw new Error(`No case in ${folder} matches ${names}.`);
  return { cases, verbose: values.verbose };
}

function titlesIn({ problems, questions, findings }: Report): string[] {
  return [
    ...problems.map(({ title }) => `problem: ${title}`),
    ...questions.map(({ title }) => `question: ${title}`),
    ...findings.map(
      (finding) =>
        `${finding.verdict} ${finding.rule}${finding.command ? ` on ${cellName(finding)}` : ""}: ${finding.title}`,
    ),
  ];
}

async function checkCase(app: Case): Promise<{ unmet: string[]; titles: string[] }> {
  const engine = await sharedEngine();
  try {
    const report = await engine.check(await requestForCase(app));
    return { unmet: unmetLabels(app, report), titles: titlesIn(report) };
  } catch (error) {
    return { unmet: [error instanceof Error ? (error.stack ?? error.message) : String(error)], titles: [] };
  }
}

async function main(): Promise<number> {
  const { cases, verbose } = readArguments();
  let failed = 0;
  for (const app of cases) {
    const { unmet, titles } = await checkCase(app);
    if (unmet.length > 0) failed++;
    if (unmet.length > 0 || verbose) console.log(`${unmet.length > 0 ? "FAIL" : "ok"} ${app.group}/${app.name}`);
    for (const line of unmet) console.log(`  ✗ ${line}`);
    for (const line of verbose ? titles : []) console.log(`    ${line}`);
  }
  await (await sharedEngine()).close();
  console.log(`${cases.length - failed} of ${cases.length} cases meet their labels.`);
  return failed > 0 ? 1 : 0;
}

process.exitCode = await main().catch((error: Error) => {
  console.error(`${error.message}\n${USAGE}`);
  return 2;
});
