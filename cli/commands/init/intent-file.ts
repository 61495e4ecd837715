import { chmod, readFile, realpath, rename, rm, stat, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import type { SourceFile } from "../../../lib/core/types";
import { decodeText } from "../../../lib/schema/input/decode";
import { cannot } from "../../errors";
import { type SchemaArguments, STDIN } from "../../schema-arguments";

const DEFAULT_NAME = "hedgerow.intent";

export async function isFile(cwd: string, path: string): Promise<boolean> {
  return (await stat(resolve(cwd, path)).catch(() => undefined))?.isFile() ?? false;
}

/** The intent file that `init` writes. It is read again for each change, so that edits made meanwhile are kept. */
export class IntentFile {
  isWritten = false;

  private constructor(
    readonly name: string,
    private readonly path: string,
    /** The text to start from if the file doesn't exist yet. */
    private readonly initial: string,
  ) {}

  /** Picks the path where `check` would look. An intent that was found inside an archive becomes its initial text. */
  static async open(
    cwd: string,
    { intentPath, paths }: SchemaArguments,
    found: SourceFile | undefined,
  ): Promise<IntentFile> {
    const [first = STDIN] = paths;
    const isFolder = (await stat(resolve(cwd, first)).catch(() => undefined))?.isDirectory();
    const onDisk = found && (await isFile(cwd, found.name)) ? found.name : undefined;
    const name = intentPath ?? onDisk ?? join(isFolder ? first : dirname(first), DEFAULT_NAME);
    const path = resolve(cwd, name);
    return new IntentFile(name, await realpath(path).catch(() => path), found?.text ?? "");
  }

  async read(): Promise<string> {
    const bytes = await readFile(this.path).catch((error: NodeJS.ErrnoException) =>
      error.code === "ENOENT" ? null : cannot("read", this.name)(error),
    );
    return bytes ? decodeText(bytes, this.name) : this.initial;
  }

  /** Writes a temporary file and renames it, so that a full disk or an interrupt leaves the old text whole. */
  async update(change: (text: string) => string): Promise<void> {
    const before = await this.read();
    const text = change(before);
    if (text === before) return;
    const temporary = `${this.path}.${process.pid}.tmp`;
    try {
      const existing = await stat(this.path).catch(() => undefined);
      // Fail if the file is read-only. The rename alone would replace it.
      if (existing) await writeFile(this.path, "", { flag: "a" });
      await writeFile(temporary, text);
      if (existing) await chmod(temporary, existing.mode);
      await rename(temporary, this.path);
    } catch (error) {
      await rm(temporary, { force: true }).catch(() => {});
      cannot("write", this.name)(error);
    }
    this.isWritten = true;
  }
}
