import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { cannot } from "./errors";

/** Where runs are stored, unless --out names another folder. */
export const GENERATED = "generated";

/** Names only Hedgerow's own files, because a project may keep generated code in the same folder. */
const IGNORED = `# Hedgerow's stored runs. Empty this file to commit them.
/.gitignore
/evals/
/results/results-*.json
/tests/tests-*.json
`;

/** Keeps the stored runs out of git. The folder must exist, and a .gitignore that it has is left as it is. */
export async function ignoreStoredRuns(cwd: string): Promise<void> {
  const path = join(GENERATED, ".gitignore");
  await writeFile(join(cwd, path), IGNORED, { flag: "wx" }).catch(
    (error: NodeJS.ErrnoException) => error.code === "EEXIST" || cannot("write", path)(error),
  );
}
