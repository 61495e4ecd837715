import type { CellResult, Verdict } from "../../lib/core/types";
import type { Run } from "../support/native-postgres";
import { generateApp } from "./generator/app";
import { type App, cellsOf, hasGap } from "./generator/model";
import { bruteForce, type OracleViolation } from "./oracle";
import { provable, verdictsOn } from "./verdicts";
import { type World, worldsFor } from "./worlds";

export interface CompareOptions {
  /** Every app whose seed is a multiple of this gets all its verdicts. The rest are asked only for false proofs. */
  readonly inFullEvery: number;
  /** Multiplies the number of worlds. */
  readonly effort: number;
}

/** A cell that brute force violates and that Hedgerow doesn't call VULNERABLE. */
export interface Disagreement {
  readonly app: App;
  readonly world: World;
  readonly violation: OracleViolation;
  readonly result: Pick<CellResult, "verdict" | "reason" | "detail">;
}

export class Totals {
  apps = 0;
  cells = 0;
  moves = 0;
  readonly violations = { rule: 0, protection: 0, escalation: 0 };
  /** The violations in apps that have a failed statement or opaque code. */
  violatedWithGap = 0;
  /** Of the apps that got all their verdicts. */
  readonly inFull = {
    apps: 0,
    cells: { ISOLATED: 0, VULNERABLE: 0, BROKEN: 0, UNKNOWN: 0 } satisfies Record<Verdict, number>,
    violated: { ISOLATED: 0, VULNERABLE: 0, BROKEN: 0, UNKNOWN: 0 } satisfies Record<Verdict, number>,
    /** The cells of each kind of UNKNOWN. */
    unknowns: new Map<string, string[]>(),
  };
  readonly falseProofs: Disagreement[] = [];
  readonly missedAttacks: Disagreement[] = [];
  readonly failures: { readonly seed: number; readonly message: string }[] = [];
}

/** Compares Hedgerow with brute force on the apps of these seeds, which share one load. */
export async function compareWithBruteForce(
  run: Run,
  seeds: readonly number[],
  options: CompareOptions,
  totals: Totals,
): Promise<void> {
  const searches = seeds
    .map(generateApp)
    .map((app) => ({ app, cells: cellsOf(app), worlds: worldsFor(app, options.effort) }));
  const findings = await bruteForce(run, searches);
  const trials = searches.map((search, index) => ({
    ...search,
    ...(findings[index] ?? { tried: 0, violations: [] }),
    isInFull: search.app.seed % options.inFullEvery === 0,
  }));

  // A false proof needs a violation, so the cells that have none need no verdict.
  const screened = trials.filter(({ isInFull, violations }) => !isInFull && violations.length > 0);
  const violated = new Set(screened.flatMap(({ violations }) => violations.map(({ reach }) => reach.cell)));
  const apps = screened.map(({ app }) => app);
  // A gap could withhold the proofs of the apps beside it, so an app that has one is loaded alone.
  const loads = [apps.filter((app) => !hasGap(app)), ...apps.filter(hasGap).map((app) => [app])];
  const suspects = new Set<string>();
  for (const group of loads.filter(({ length }) => length > 0))
    for (const cell of await provable(group, violated).catch(() => group.flatMap(cellsOf))) suspects.add(cell);

  for (const { app, cells, worlds, tried, violations, isInFull } of trials) {
    totals.apps++;
    totals.cells += cells.length;
    totals.moves += tried;
    if (hasGap(app)) totals.violatedWithGap += violations.length;
    for (const { kind } of violations) totals.violations[kind]++;
    if (!isInFull && !cells.some((cell) => suspects.has(cell))) continue;
    try {
      const verdicts = await verdictsOn(app);
      if (isInFull) tally(totals.inFull, verdicts, violations);
      for (const violation of violations) {
        const [result, world] = [verdicts.get(violation.reach.cell), worlds[violation.world]];
        if (!result || !world) throw new Error(`There is no verdict on ${violation.reach.cell}.`);
        if (result.verdict === "ISOLATED") totals.falseProofs.push({ app, world, violation, result });
        else if (result.verdict === "UNKNOWN") totals.missedAttacks.push({ app, world, violation, result });
      }
    } catch (error) {
      totals.failures.push({ seed: app.seed, message: error instanceof Error ? error.message : String(error) });
    }
  }
}

function tally(
  inFull: Totals["inFull"],
  verdicts: Map<string, CellResult>,
  violations: readonly OracleViolation[],
): void {
  inFull.apps++;
  for (const [cell, { verdict, reason, detail }] of verdicts) {
    inFull.cells[verdict]++;
    if (violations.some(({ reach }) => reach.cell === cell)) inFull.violated[verdict]++;
    if (verdict !== "UNKNOWN") continue;
    const kind = `${reason}: ${detail?.replace(/(public|private)\.\w+|\w+_\d+|\d+/g, "_")}`;
    inFull.unknowns.set(kind, [...(inFull.unknowns.get(kind) ?? []), cell]);
  }
}

export function describe({ app, violation, result }: Disagreement): string {
  return `seed ${app.seed}: ${violation.reach.cell} is ${result.verdict}, but has a violation (${violation.kind})`;
}
