import { mkdir, readdir, readFile, stat, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Files } from "../../lib/teach/scenarios/types";

const SKIPPED = ["node_modules", ".git"];
const MAX_FILE_BYTES = 2 ** 21;

/** Symbolic links are skipped, because one could pull a hidden file into an answer. */
export async function readFolder(root: string, isWanted: (path: string) => boolean = () => true): Promise<Files> {
  const files: [string, string][] = [];
  const visit = async (prefix: string): Promise<void> => {
    const entries = await readdir(join(root, prefix), { withFileTypes: true });
    for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      const path = `${prefix}${entry.name}`;
      if (entry.isDirectory() && !SKIPPED.includes(entry.name)) await visit(`${path}/`);
      if (!entry.isFile() || !isWanted(path)) continue;
      if ((await stat(join(root, path))).size > MAX_FILE_BYTES) throw new Error(`${path} is larger than 2 MB`);
      files.push([path, await readFile(join(root, path), "utf8")]);
    }
  };
  await visit("");
  return Object.fromEntries(files);
}

export async function writeFolder(root: string, files: Files): Promise<void> {
  for (const [path, text] of Object.entries(files)) {
    await mkdir(dirname(join(root, path)), { recursive: true });
    await writeFile(join(root, path), text);
  }
}
