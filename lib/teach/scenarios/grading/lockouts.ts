/** Proves that nobody is locked out. Unlike in a check, a lock-out that is neither shown nor ruled out is UNKNOWN. */

import { describeBroken } from "../../../diagnose/findings/broken";
import { describeLockout } from "../../../diagnose/findings/lockout";
import { describeCause } from "../../../diagnose/findings/unknown";
import type { Verdicts } from "../../../diagnose/verdicts";
import type { TestCaller } from "../../../features/testgen/types";
import { tableName } from "../../../schema/catalog/lookup";
import { SandboxCrash } from "../../../schema/connection";
import type { CellVerifier } from "../../../verify/checks/cell-verifier";
import { checkLockout } from "../../../verify/checks/lockout";
import type { Analysis, Cell } from "../../../verify/checks/types";
import type { Objection } from "../checks";
import { obstaclesTo } from "./obstacles";
import { platformCallers, tryOnSeedRows } from "./seed-trials";

export async function lockoutsIn(
  analysis: Analysis,
  { verifiers }: Verdicts,
  ownCallers: readonly TestCaller[],
  stopsEarly: boolean,
): Promise<Objection[]> {
  const callers = [...ownCallers, ...(await platformCallers(analysis))];
  const objections: Objection[] = [];
  for (const verifier of verifiers) {
    const { table, command, intent } = verifier.cell;
    const rule = intent.rules[command];
    if (rule.source !== "declared" || rule.sql === "false") continue;
    const name = `${tableName(table)} ${command}`;
    const found = await lockoutsOf(analysis, verifier, callers, `lockout:${name}`);
    objections.push(...found.map((objection) => ({ ...objection, note: `${name}: ${objection.note}` })));
    if (stopsEarly && found.some(({ unknown }) => !unknown)) break;
  }
  return objections;
}

async function lockoutsOf(
  analysis: Analysis,
  { cell, failure }: CellVerifier,
  callers: readonly TestCaller[],
  key: string,
): Promise<Objection[]> {
  if (failure) {
    const { title, reproduction } = describeBroken(cell, failure);
    return [{ note: title, exploit: reproduction }];
  }
  const { supervision, intent, labelOf } = analysis;
  if (supervision.abandoned.has(key)) return [{ note: "The search did not finish in time.", unknown: true }];
  supervision.onActivity({ key, stage: "replaying", label: labelOf({ kind: "lockout", cell }) });
  const objections: Objection[] = [];
  for (const role of intent.callers.roles.toReversed()) {
    objections.push(...(await refusalsTo(analysis, cell, role)));
    if (objections.some(({ unknown }) => !unknown)) return objections;
  }
  return [...objections, ...(await tryOnSeedRows(analysis, cell, callers))];
}

async function refusalsTo(analysis: Analysis, cell: Cell, role: string): Promise<Objection[]> {
  try {
    const outcome = await checkLockout(analysis, cell, role);
    if (outcome.kind === "proved") return obstaclesTo(analysis, cell, role);
    if (outcome.kind === "violated") {
      const { title, reproduction } = describeLockout({ ...outcome.counterexample, cell });
      return [{ note: title, exploit: reproduction }];
    }
    const why = outcome.kind === "open" ? ` ${describeCause(outcome.cause)}` : "";
    return [{ note: `A lock-out of ${role} could not be ruled out.${why}`, unknown: true }];
  } catch (error) {
    if (error instanceof SandboxCrash) throw error;
    return [{ note: `Hedgerow failed: ${error instanceof Error ? error.message : String(error)}`, unknown: true }];
  }
}
