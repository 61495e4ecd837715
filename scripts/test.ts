/** Runs Vitest while the site is built, and then the browser tests beside it. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { availableParallelism, setPriority } from "node:os";

async function passes(command: string, priority = 0): Promise<boolean> {
  const child = spawn(command, { shell: true, stdio: "inherit" });
  if (child.pid !== undefined && priority > 0) setPriority(child.pid, priority);
  const [status] = await once(child, "exit");
  return status === 0;
}

if (process.argv.includes("--all")) process.env.FULL_SWEEP = "1";
// The browser tests wait on the page and have time limits, so they get the cores first.
const vitest = passes("vitest run", 5);
const browser =
  (await passes("npm run build")) && (await passes(`playwright test --workers=${availableParallelism() > 2 ? 2 : 1}`));
const failed = [...(browser ? [] : ["the site's build or Playwright"]), ...((await vitest) ? [] : ["Vitest"])];
if (failed.length > 0) console.error(`Failed: ${failed.join(", and ")}.`);
process.exitCode = failed.length > 0 ? 1 : 0;
