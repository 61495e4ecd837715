import { mkdir, readFile, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { gzipSync } from "node:zlib";
import { BASELINE_FILE, bundleFile, DATA_DIR_FILE, EXTENSION_BUNDLES } from "../lib/schema/database/assets";
import { createDataDir } from "../lib/schema/database/data-dir";

/** Writes every file that `SandboxAssets` reads into one folder: the data directory, its catalog and the extension bundles. */
export async function buildAssets(folder: string): Promise<void> {
  await mkdir(folder, { recursive: true });
  for (const bundle of Object.keys(EXTENSION_BUNDLES)) {
    await writeFile(join(folder, bundleFile(bundle)), await readFile(installedBundle(bundle)));
  }
  const { tar, baseline } = await createDataDir({ read: (fileName) => readFile(join(folder, fileName)) });
  await writeFile(join(folder, DATA_DIR_FILE), gzipSync(tar, { level: 9 }));
  await writeFile(join(folder, BASELINE_FILE), gzipSync(JSON.stringify(baseline), { level: 9 }));
}

function installedBundle(bundle: string): string {
  const owner = bundle === "vector" ? "@electric-sql/pglite-pgvector" : "@electric-sql/pglite";
  return join(dirname(createRequire(import.meta.url).resolve(owner)), bundleFile(bundle));
}
