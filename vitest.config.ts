import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["{cli,components,lib,test,workers}/**/*.test.ts"],
    // The default leaves a core idle, which on a machine with two is half of them.
    maxWorkers: "100%",
    // Files share their worker, and so one Postgres that V8 has already optimised.
    isolate: false,
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
