import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { must } from "../../lib/core/unreachable";
import { type NativePostgres, nativePostgresAvailable, startNativePostgres } from "../support/native-postgres";
import { IS_FULL_SWEEP } from "../support/sweep";
import { writeCase } from "./case-folder";
import { compareWithBruteForce, describe as describeDisagreement, Totals } from "./compare";
import { generateApp } from "./generator/app";
import { cellsOf, hasGap } from "./generator/model";
import { bruteForce, ORACLE_SCHEMA } from "./oracle";
import { provable, verdictsOn } from "./verdicts";
import { worldsFor } from "./worlds";

const seeds = (from: number, count: number) => Array.from({ length: count }, (_, index) => from + index);

describe.skipIf(!nativePostgresAvailable())("random apps", () => {
  let postgres: NativePostgres;
  beforeAll(async () => {
    postgres = await startNativePostgres();
  });
  afterAll(() => postgres.stop());

  test("no ISOLATED cell has a violation that brute force can find", { timeout: 600_000 }, async () => {
    const share = IS_FULL_SWEEP ? 1 : 0.2;
    const totals = new Totals();
    await postgres.withSchema(ORACLE_SCHEMA, async (run) => {
      // Every eighth app has a gap. An interval with no factor in common gives the whole checks the same share of them.
      for (let from = 0; from < 200 * share; from += 20)
        await compareWithBruteForce(run, seeds(from, 20), { inFullEvery: 11, effort: 1 }, totals);
    });
    expect(totals.falseProofs.map(describeDisagreement)).toEqual([]);
    expect(totals.failures).toEqual([]);

    // The comparison means something only if there is much to prove and much to find, and brute force finds it.
    const { violations, inFull } = totals;
    expect(violations.rule).toBeGreaterThan(200 * share);
    expect(totals.violatedWithGap).toBeGreaterThan(40 * share);
    expect(violations.escalation).toBeGreaterThan(30 * share);
    expect(violations.protection).toBeGreaterThan(4 * share);
    expect(inFull.cells.ISOLATED).toBeGreaterThan(60 * share);
    expect(inFull.cells.VULNERABLE).toBeGreaterThan(15 * share);
    expect(inFull.violated.VULNERABLE).toBeGreaterThan(inFull.cells.VULNERABLE / 2);
  });

  test("the quick search for proofs finds those that the engine gives", async () => {
    const app = generateApp(3);
    const verdicts = await verdictsOn(app);
    const isolated = cellsOf(app).filter((cell) => verdicts.get(cell)?.verdict === "ISOLATED");
    expect(isolated.length).toBeGreaterThan(0);
    expect(isolated.length).toBeLessThan(verdicts.size);
    expect([...(await provable([app], new Set(cellsOf(app))))]).toEqual(isolated);
  });

  test.runIf(IS_FULL_SWEEP)("each kind of violation is written as a case whose attack works", async () => {
    const searches = seeds(0, 60)
      .map(generateApp)
      .filter((app) => !hasGap(app))
      .map((app) => ({ app, cells: cellsOf(app), worlds: worldsFor(app, 1) }));
    const findings = await postgres.withSchema(ORACLE_SCHEMA, (run) => bruteForce(run, searches));
    const examples = new Map(
      searches.flatMap(({ app, worlds }, index) =>
        must(findings[index]).violations.map((violation) => {
          const kind = violation.kind === "rule" ? violation.reach.cell.split(" ")[1] : violation.kind;
          return [kind, { app, violation, world: must(worlds[violation.world]) }] as const;
        }),
      ),
    );
    expect([...examples.keys()].sort()).toEqual(["delete", "escalation", "insert", "protection", "select", "update"]);

    const helpers = await readFile(new URL("../cases/truth-helpers.sql", import.meta.url), "utf8");
    const root = await mkdtemp(join(tmpdir(), "hedgerow-fuzz-"));
    try {
      for (const example of examples.values()) {
        const folder = await writeCase(root, {
          ...example,
          result: { verdict: "ISOLATED", reason: null, detail: null },
        });
        const read = (name: string) => readFile(join(folder, name), "utf8");
        const truth = await read("truth.sql");
        const outcome = await postgres.withSchema(helpers + (await read("schema.sql")), (run) => run(truth));
        expect(outcome.ok, outcome.output).toBe(true);
      }
    } finally {
      await rm(root, { recursive: true });
    }
  });
});
