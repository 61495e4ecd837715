/** The API key and the database URL, in a file that only its owner can read and that git ignores. */
import { appendFile, readFile, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { parseEnv } from "node:util";
import { cannot, UsageError } from "./errors";

export const CREDENTIALS_FILE = ".env.rls-test";

export interface Credentials {
  readonly ANTHROPIC_API_KEY?: string;
  readonly DATABASE_URL?: string;
}

function textOf(folder: string, name: string): Promise<string> {
  return readFile(join(folder, name), "utf8").catch((error: NodeJS.ErrnoException) =>
    error.code === "ENOENT" ? "" : cannot("read", name)(error),
  );
}

export async function readCredentials(folder: string): Promise<Credentials> {
  return parseEnv((await textOf(folder, CREDENTIALS_FILE)).replace(/^\ufeff/, ""));
}

/** Other lines of the file stay as they are. */
export async function storeCredentials(folder: string, given: Credentials): Promise<void> {
  const entries: [string, string][] = Object.entries(given).filter(([, value]) => value);
  const added = entries.map(([name, value]) => {
    const quote = ["'", '"', "`"].find((mark) => !value.includes(mark));
    if (!quote || /[\r\n]/.test(value)) throw new UsageError(`that ${name} has characters that the file can't hold`);
    return `${name}=${quote}${value}${quote}`;
  });
  const isReplaced = (line: string): boolean =>
    entries.some(([name]) => new RegExp(`^\\s*(export\\s+)?${name}\\s*=`).test(line));
  const kept = (await textOf(folder, CREDENTIALS_FILE))
    .split(/\r?\n/)
    .filter((line) => line !== "" && !isReplaced(line));

  // Update .gitignore first, so that the secrets are never in a file that git would add.
  const ignored = await textOf(folder, ".gitignore");
  if (!ignored.split(/\r?\n/).includes(CREDENTIALS_FILE)) {
    const gap = ignored === "" || ignored.endsWith("\n") ? "" : "\n";
    await appendFile(join(folder, ".gitignore"), `${gap}${CREDENTIALS_FILE}\n`).catch(cannot("write", ".gitignore"));
  }
  const [path, draft] = [join(folder, CREDENTIALS_FILE), join(folder, `${CREDENTIALS_FILE}.${process.pid}`)];
  await writeFile(draft, `${[...kept, ...added].join("\n")}\n`, { mode: 0o600, flag: "wx" })
    .then(() => rename(draft, path))
    .catch(cannot("write", CREDENTIALS_FILE))
    .finally(() => rm(draft, { force: true }));
}
