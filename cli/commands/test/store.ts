/** The suites and results that earlier runs left, under one folder. */
import { mkdir, readdir, readFile, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import * as v from "valibot";
import { changesSince, EarlierRun, type RunChanges } from "../../../lib/features/testgen/history";
import type { TestResults } from "../../../lib/features/testgen/types";
import { inertJson } from "../../../lib/render/escape";
import { cannot } from "../../errors";

/** A run of other tests says nothing of these, so the search goes back a little. */
const MAX_LOOKED_AT = 20;

export class Store {
  constructor(
    private readonly cwd: string,
    private readonly folder: string,
  ) {}

  /** Before the work, so that a folder that can't be written doesn't cost a run. */
  async prepare(): Promise<void> {
    for (const part of ["tests", "results"])
      await mkdir(resolve(this.cwd, this.folder, part), { recursive: true }).catch(
        cannot("write", join(this.folder, part)),
      );
  }

  /** Against the latest run that has any of the same tests. */
  async changesIn(results: TestResults): Promise<RunChanges | null> {
    const folder = resolve(this.cwd, this.folder, "results");
    const names = (await readdir(folder)).filter((name) => /^results-.*\.json$/.test(name));
    for (const name of names.sort().reverse().slice(0, MAX_LOOKED_AT)) {
      // A file that was edited by hand, or is of a later format, is not worth failing a run for.
      const data = await readFile(join(folder, name), "utf8")
        .then(JSON.parse)
        .catch(() => null);
      const changes = v.is(EarlierRun, data) ? changesSince(data, results) : null;
      if (changes && changes.added < results.total) return changes;
    }
    return null;
  }

  /** Gives the file's path. It never writes over another. */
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
