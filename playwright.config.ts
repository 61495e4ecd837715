import { availableParallelism } from "node:os";
import { defineConfig } from "@playwright/test";
import { chromiumOptions } from "./scripts/chromium";

/** The checks here are too short to repay V8's optimising compilers, or its helper threads for collecting garbage. */
const V8_FLAGS = [
  "--liftoff-only",
  "--wasm-lazy-validation",
  "--no-turbofan",
  "--single-threaded-gc",
  "--min-semi-space-size=16",
];

/** The tests run on the site in out/, under whatever base path it was built for. */
export default defineConfig({
  testDir: "e2e",
  // Each page runs a Postgres of its own, which takes a core.
  workers: availableParallelism() > 1 ? 2 : 1,
  timeout: 90_000,
  expect: { timeout: 30_000 },
  forbidOnly: Boolean(process.env.CI),
  reporter: "list",
  use: {
    viewport: { width: 1440, height: 900 },
    permissions: ["clipboard-read", "clipboard-write"],
    // Storing the site takes seconds, so only the test of that does it.
    serviceWorkers: "block",
    // Without a GPU, an animation costs a quarter of a core for as long as it runs.
    contextOptions: { reducedMotion: "reduce" },
    launchOptions: chromiumOptions(`--js-flags=${V8_FLAGS.join(" ")}`),
  },
});
