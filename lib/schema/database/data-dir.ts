import { type BaselineRows, readBaselineRows } from "../catalog/baseline";
import { bundleFile, PROFILE_BUNDLES, readUnzipped, type SandboxAssets } from "./assets";
import { Instance } from "./instance";
import { SUPABASE_PROFILE } from "./platform/supabase";

const STEPS = [
  SUPABASE_PROFILE,
  "alter database template0 is_template false",
  "alter database template1 is_template false",
  "drop database template0",
  "drop database template1",
  "vacuum (freeze, analyze)",
  "checkpoint",
];

/** Everything that decides what the data directory holds, apart from PGlite's version. */
export const DATA_DIR_RECIPE = STEPS.join(";\n");

/** Runs `initdb` and the Supabase profile, and returns the data directory as a tar file. `bundles` holds the extensions. */
export async function createDataDir(bundles: SandboxAssets): Promise<{ tar: Uint8Array; baseline: BaselineRows }> {
  const instance = await Instance.start({ initDbStartParams: ["--wal-segsize=1"] });
  for (const bundle of PROFILE_BUNDLES) instance.installBundle(await readUnzipped(bundles, bundleFile(bundle)));
  for (const step of STEPS) await instance.rows(step);
  const tar = new Uint8Array(await (await instance.pglite.dumpDataDir("none")).arrayBuffer());
  return { tar, baseline: await readBaselineRows(instance) };
}
