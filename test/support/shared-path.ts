import { existsSync } from "node:fs";
import { rename } from "node:fs/promises";
import { join } from "node:path";
import { inject } from "vitest";

/** The path of a file or folder that all the tests of a run share. The first test to ask for it calls `create`. */
export async function sharedPath(name: string, create: (path: string) => Promise<void>): Promise<string> {
  const path = join(inject("sharedFolder"), name);
  if (existsSync(path)) return path;
  // Two workers may get here at once. Renaming means that neither reads the other's unfinished work.
  const draft = `${path}.${process.pid}`;
  await create(draft);
  await rename(draft, path).catch((error) => {
    if (!existsSync(path)) throw error;
  });
  return path;
}
