import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { chmod, mkdir, mkdtemp, readFile, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { resourceLimits } from "node:worker_threads";
import { DATA_DIR_FILE, EXTENSION_BUNDLES, type SandboxAssets } from "../lib/schema/database/assets";
import { DATA_DIR_RECIPE } from "../lib/schema/database/data-dir";

/** The folder, beside the bundled code, into which the package's build writes the assets. */
export const PACKAGED_ASSETS = "assets";
/** The source files that decide what the prebuilt catalog holds. A change to one invalidates the cached build. */
const CATALOG_SOURCES = ["baseline.ts", "constraints.ts", "data-types.ts", "query.ts", "routines.ts"];

/** The sandbox's files: those of the built package or, in a checkout, a cached build of them. */
export async function nodeAssets(): Promise<SandboxAssets> {
  const here = dirname(fileURLToPath(import.meta.url));
  const packaged = join(here, PACKAGED_ASSETS);
  const folder = existsSync(join(packaged, DATA_DIR_FILE)) ? packaged : await cachedBuild(dirname(here));
  return { read: (fileName) => readFile(join(folder, fileName)), stackSizeMb: resourceLimits.stackSizeMb };
}

/** The folder of a checkout's assets, which are built if need be. */
export async function cachedBuild(root: string): Promise<string> {
  const { dependencies, devDependencies } = JSON.parse(await readFile(join(root, "package.json"), "utf8"));
  const versions = Object.entries({ ...dependencies, ...devDependencies }).filter(([name]) => name.includes("pglite"));
  const queries = await Promise.all(
    CATALOG_SOURCES.map((name) => readFile(join(root, "lib/schema/catalog", name), "utf8")),
  );
  const recipe = JSON.stringify([DATA_DIR_RECIPE, EXTENSION_BUNDLES, versions, queries]);
  const folder = join(root, ".cache", `sandbox-${createHash("sha256").update(recipe).digest("hex").slice(0, 16)}`);
  if (existsSync(folder)) return folder;

  // Several processes may build at once. Each renames a finished folder into place, and the first one wins.
  await mkdir(dirname(folder), { recursive: true });
  const draft = await mkdtemp(`${folder}-`);
  try {
    const { buildAssets } = await import("../scripts/build-data-dir");
    await buildAssets(draft);
    // A temporary folder is private, and its copies in the package and the site must not be.
    await chmod(draft, 0o755);
    await rename(draft, folder);
  } catch (error) {
    if (!existsSync(folder)) throw error;
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
  return folder;
}
