import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";
import { LATE_OPTIMISING } from "./cli/v8-flags.ts";

/**
 * The slowest files start first, so that none is left to run alone at the end. The cases lead, because later files
 * reuse their reports.
 */
const SLOWEST = [
  "test/cases.test.ts",
  "test/differential/differential.test.ts",
  "test/testgen/twins.test.ts",
  "test/false-proofs/false-proofs.test.ts",
  "test/diff.test.ts",
  "test/install.test.ts",
  "test/fix.test.ts",
  "test/scenarios/scenarios.test.ts",
  "test/expressions.test.ts",
  "lib/smt/solver-oracle.test.ts",
  "test/recheck.test.ts",
  "test/action.test.ts",
];

class SlowestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const slowest = SLOWEST.flatMap((path) => files.filter(({ moduleId }) => moduleId.endsWith(`/${path}`)));
    return [...new Set([...slowest, ...(await super.sort(files))])];
  }
}

export default defineConfig({
  test: {
    include: ["{cli,components,lib,test,workers}/**/*.test.ts"],
    globalSetup: "test/support/global-setup.ts",
    sequence: { sequencer: SlowestFirst },
    tags: [{ name: "oracle", description: "A slow comparison with Z3 or Postgres, which test:quick leaves out." }],
    // The default leaves a core idle, which on a machine with two is half of them.
    maxWorkers: "100%",
    // Files share their worker, and so one Postgres.
    isolate: false,
    // Vitest's own module runner puts a getter behind every import, which slows the engine. Node loads it instead.
    server: { deps: { external: [/\/(lib|cli)\/(?!.*node_modules).*(?<!\.test)\.ts$/] } },
    execArgv: ["--import=tsx", "--max-semi-space-size=48", ...LATE_OPTIMISING],
    // These only catch a hang. In CI the browser tests run at the same time, at a higher priority.
    testTimeout: 300_000,
    hookTimeout: 300_000,
  },
});
