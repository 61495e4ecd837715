import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";

/** A folder with these files, which lasts as long as the test. */
export function folderWith(files: Record<string, string | Uint8Array>): string {
  const root = mkdtempSync(join(tmpdir(), "hedgerow-test-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  for (const [name, data] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), data);
  }
  return root;
}

/** Such a folder as a git repository with one commit. `prepare` may add to it first. */
export function repositoryWith(files: Record<string, string>, prepare = (_folder: string): void => {}): string {
  const cwd = folderWith(files);
  prepare(cwd);
  for (const args of ["init -q", "add .", "commit -qm Base"])
    execFileSync("git", ["-c", "user.name=test", "-c", "user.email=test@example.com", ...args.split(" ")], { cwd });
  return cwd;
}
