/**
 * How the sandbox gets the files that `buildAssets` writes into one folder: from disk in Node, by `fetch` in a worker.
 * PGlite finds its own pglite.wasm and pglite.data, beside its code.
 */
export interface SandboxAssets {
  /** The bytes of one file. A web server may already have unzipped a `.gz` file. */
  read(fileName: string): Promise<Uint8Array>;
  /** The size of this thread's JavaScript stack, where the host knows it. */
  readonly stackSizeMb?: number;
}

export const DATA_DIR_FILE = "data-dir.tar.gz";
/** The catalog of the data directory, read at build time. */
export const BASELINE_FILE = "baseline.json.gz";

/** The extensions that run for real, by the bundle that holds them. */
export const EXTENSION_BUNDLES: Readonly<Record<string, readonly string[]>> = {
  ...Object.fromEntries(
    `bloom btree_gin btree_gist citext cube dict_int earthdistance fuzzystrmatch hstore intarray isn lo ltree pg_trgm
    pgcrypto seg tablefunc tcn tsm_system_rows tsm_system_time unaccent uuid-ossp vector`
      .split(/\s+/)
      .map((name) => [name, [name]]),
  ),
  spi: ["moddatetime", "autoinc", "insert_username", "refint"],
};

/** The bundles that the data directory depends on. */
export const PROFILE_BUNDLES: readonly string[] = ["pgcrypto", "uuid-ossp"];

export function bundleFile(bundle: string): string {
  return `${bundle}.tar.gz`;
}

export async function readUnzipped(assets: SandboxAssets, fileName: string): Promise<Uint8Array<ArrayBuffer>> {
  const bytes = new Uint8Array(await assets.read(fileName));
  if (bytes[0] !== 0x1f || bytes[1] !== 0x8b) return bytes;
  const unzipped = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(unzipped).arrayBuffer());
}
