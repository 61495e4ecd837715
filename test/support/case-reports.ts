/** Each case is checked once in a run, and the suites share its report. */
import { readFile, writeFile } from "node:fs/promises";
import type { Report } from "../../lib/core/types";
import { type Case, requestForCase } from "./cases";
import { sharedEngine } from "./engine";
import { sharedPath } from "./shared-path";

const fileName = ({ group, name }: Case) => `${group}.${name}.json`;

async function check(app: Case): Promise<Report> {
  return (await sharedEngine()).check({ ...(await requestForCase(app)), smtlib: true });
}

/** The report on a case, with its proofs as SMT-LIB. */
export async function reportOn(app: Case): Promise<Report> {
  const path = await sharedPath(fileName(app), async (draft) => writeFile(draft, JSON.stringify(await check(app))));
  return JSON.parse(await readFile(path, "utf8"));
}

/** Like `reportOn`, but always runs the check, for the suite that listens to the solver. */
export async function checkAndShare(app: Case): Promise<Report> {
  const report = await check(app);
  await sharedPath(fileName(app), (draft) => writeFile(draft, JSON.stringify(report)));
  return report;
}
