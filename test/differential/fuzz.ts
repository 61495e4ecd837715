import { parseArgs } from "node:util";
import { type Run, startNativePostgres } from "../support/native-postgres";
import { writeCase } from "./case-folder";
import { compareWithBruteForce, type Disagreement, describe, Totals } from "./compare";
import { chunks, stopsOnSignal, wholeNumber } from "./long-run";
import { ORACLE_SCHEMA } from "./oracle";
import { shrink } from "./shrink";

const USAGE = `Usage: npm run fuzz -- [options]

  --from N      the first seed (0)
  --count N     how many schemas (1000)
  --in-full N   give every Nth schema all its verdicts, with replays (100)
  --effort N    try N times as many worlds (1)
  --shrink N    shrink the first N disagreements (10)
  --unknown     also write the violated cells that are UNKNOWN
  --out FOLDER  where disagreements are written (.cache/fuzz)`;
const APPS_PER_LOAD = 20;
const APPS_PER_DATABASE = 500;

function readOptions() {
  const text = (fallback: string) => ({ type: "string", default: fallback }) as const;
  const { values } = parseArgs({
    options: {
      from: text("0"),
      count: text("1000"),
      "in-full": text("100"),
      effort: text("1"),
      shrink: text("10"),
      unknown: { type: "boolean", default: false },
      out: text(".cache/fuzz"),
    },
  });
  return {
    ...values,
    from: wholeNumber("from", values.from, 0),
    count: wholeNumber("count", values.count, 1),
    inFullEvery: wholeNumber("in-full", values["in-full"], 1),
    effort: wholeNumber("effort", values.effort, 1),
    shrink: wholeNumber("shrink", values.shrink, 0),
  };
}

function faults({ falseProofs, failures }: Totals): string {
  return `${falseProofs.length} false proofs, ${failures.length} failures`;
}

function summary(totals: Totals): string {
  const { apps, cells, moves, violations, inFull, failures } = totals;
  const counts = (record: Record<string, number>) =>
    Object.entries(record)
      .map(([name, count]) => `${count} ${name}`)
      .join(", ");
  const unknowns = [...inFull.unknowns].sort(([, a], [, b]) => b.length - a.length).slice(0, 15);
  return [
    `${apps} schemas, ${cells} cells, ${moves} statements and calls tried`,
    `Cells that brute force violates: ${counts(violations)}`,
    `Of the ${inFull.apps} schemas that got all their verdicts:`,
    `  cells: ${counts(inFull.cells)}`,
    `  violated cells: ${counts(inFull.violated)}`,
    ...unknowns.map(([kind, list]) => `  ${list.length} × ${kind} (${list.slice(0, 3).join(", ")})`),
    ...failures.map(({ seed, message }) => `Failed on seed ${seed}: ${message}`),
    faults(totals),
  ].join("\n");
}

async function fuzz(options: ReturnType<typeof readOptions>): Promise<Totals> {
  const totals = new Totals();
  const written = new Set<Disagreement>();
  const writeNew = async (run: Run): Promise<void> => {
    for (const found of [...totals.falseProofs, ...(options.unknown ? totals.missedAttacks : [])]) {
      if (written.has(found)) continue;
      written.add(found);
      const smallest = written.size <= options.shrink ? await shrink(run, found) : found;
      console.log(`${describe(found)}: ${await writeCase(options.out, smallest)}`);
    }
  };
  const seeds = Array.from({ length: options.count }, (_, index) => options.from + index);
  const isInterrupted = stopsOnSignal();
  const postgres = await startNativePostgres();
  try {
    // Rolled-back schemas leave dead rows in the catalog, which slow it down.
    for (const share of chunks(seeds, APPS_PER_DATABASE)) {
      await postgres.withSchema(ORACLE_SCHEMA, async (run) => {
        for (const batch of chunks(share, APPS_PER_LOAD)) {
          if (isInterrupted()) return;
          await compareWithBruteForce(run, batch, options, totals);
          await writeNew(run);
        }
      });
      console.log(`${totals.apps} of ${options.count} after ${Math.round(process.uptime())} s: ${faults(totals)}`);
      if (isInterrupted()) break;
    }
  } catch (error) {
    // Ctrl+C ends psql too.
    if (!isInterrupted()) throw error;
  } finally {
    await postgres.stop();
  }
  return totals;
}

let options: ReturnType<typeof readOptions>;
try {
  options = readOptions();
} catch (error) {
  console.error(`${error instanceof Error ? error.message : error}\n\n${USAGE}`);
  process.exit(2);
}
const totals = await fuzz(options);
console.log(summary(totals));
process.exitCode = totals.falseProofs.length + totals.failures.length > 0 ? 1 : 0;
