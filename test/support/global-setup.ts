/** Gives each run of Vitest an empty folder, through which its workers share work. See `sharedPath`. */
import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { TestProject } from "vitest/node";

declare module "vitest" {
  interface ProvidedContext {
    sharedFolder: string;
  }
}

export default async function setup(project: TestProject): Promise<() => Promise<void>> {
  const folder = await mkdtemp(join(tmpdir(), "hedgerow-run-"));
  const remove = () => rm(folder, { recursive: true });
  project.provide("sharedFolder", folder);
  // In watch mode, the code that made the folder's contents has changed.
  project.onTestsRerun(async () => {
    await remove();
    await mkdir(folder);
  });
  return remove;
}
