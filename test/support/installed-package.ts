import { copyFileSync, cpSync, mkdirSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll } from "vitest";
import manifest from "../../package.json";
import { buildPackage } from "../../scripts/package";
import { sharedPath } from "./shared-path";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/**
 * A user's project with this run's build of the package installed. Beside it are only the declared dependencies, so a
 * test fails if the build leans on anything else in this checkout.
 */
export function installedPackage(): { project: string; bin: string } {
  const project = mkdtempSync(join(tmpdir(), "hedgerow-package-"));
  const home = join(project, "node_modules", manifest.name);
  beforeAll(async () => {
    cpSync(await sharedPath("dist", buildPackage), join(home, "dist"), { recursive: true });
    copyFileSync(join(ROOT, "package.json"), join(home, "package.json"));
    for (const name of Object.keys(manifest.dependencies)) {
      const link = join(project, "node_modules", name);
      mkdirSync(dirname(link), { recursive: true });
      symlinkSync(join(ROOT, "node_modules", name), link, "junction");
    }
  });
  afterAll(() => rmSync(project, { recursive: true }));
  return { project, bin: join(home, manifest.bin.hedgerow) };
}
