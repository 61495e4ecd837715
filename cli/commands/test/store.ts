/** The stored suites and results of earlier test runs, under one folder. */
import { mkdir, readdir, readFile, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import * as v from "valibot";
import { changesSince, EarlierRun, type RunChanges } from "../../../lib/features/testgen/history";
import type { TestResults } from "../../../lib/features/testgen/types";
import { inertJson } from "../../../lib/render/escape";
import { cannot } from "../../errors";

/** How many earlier runs to search for one that shares a test with this run. */
const MAX_LOOKED_AT = 20;

export class RunStore {
  constructor(
    private readonly cwd: string,
    private readonly folder: string,
  ) {}

  /** Call this before the run, so that an unwritable folder fails early. */
  async prepare(): Promise<void> {
    for (const part of ["tests", "results"])
      await mkdir(resolve(this.cwd, this.folder, part), { recursive: true }).catch(
        cannot("write", join(this.folder, part)),
      );
  }

  /** Compares the results with the latest run that shares a test with them. */
  async changesIn(results: TestResults): Promise<RunChanges | null> {
    const folder = resolve(this.cwd, this.folder, "results");
    const names = (await readdir(folder)).filter((name) => /^results-.*\.json$/.test(name));
    for (const name of names.sort().reverse().slice(0, MAX_LOOKED_AT)) {
      // A result file that is damaged or of a newer format is skipped.
      const data = await readFile(join(folder, name), "utf8")
        .then(JSON.parse)
        .catch(() => null);
      const changes = v.is(EarlierRun, data) ? changesSince(data, results) : null;
      if (changes && changes.added < results.total) return changes;
    }
    return null;
  }

  /** Returns the new file's path. It never overwrites a file. */
  async save(part: "tests" | "results", timestamp: string, data: unknown): Promise<string> {
    const stem = join(this.folder, part, `${part}-${timestamp.replace(/[:.]/g, "-")}`);
    for (let copy = 1; ; copy++) {
      const path = `${stem}${copy > 1 ? `_${copy}` : ""}.json`;
      const isWritten = await writeFile(resolve(this.cwd, path), `${inertJson(data)}\n`, { flag: "wx" }).then(
        () => true,
        (error: NodeJS.ErrnoException) => error.code !== "EEXIST" && cannot("write", path)(error),
      );
      if (isWritten) return path;
    }
  }
}
