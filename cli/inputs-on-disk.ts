/** What one path on the command line holds: a file, standard input, a folder or a zip. */

import { join, relative, resolve, sep } from "node:path";
import { LIMITS, megabytes } from "../lib/core/limits";
import type { SourceFile } from "../lib/core/types";
import { isCodeFile } from "../lib/schema/input/app-sources";
import { decodeText } from "../lib/schema/input/decode";
import {
  assemble,
  entriesOfZip,
  isProjectFile,
  type OpenedProject,
  optionsOf,
  type ProjectOptions,
  refuseIfLarge,
  wantsFolder,
} from "../lib/schema/input/project";
import type { FileSelection } from "../lib/schema/input/select-files";
import { CONFIG_NAMES, readSupabaseConfig } from "../lib/schema/input/supabase-config";
import { isZip } from "../lib/schema/input/zip";
import { cannot, systemReason, UsageError } from "./errors";
import { DISK, type FileStatus, type FileTree } from "./files/tree";
import type { Host } from "./host";
import { STDIN } from "./schema-arguments";

export interface InputHost extends Pick<Host, "cwd" | "stdin"> {
  /** Every input is read through this, and never through `node:fs`. The default is the disk. */
  readonly tree?: FileTree;
}

export interface OpenOptions {
  /** Whether to read the app's code in a folder. */
  readonly readsApp?: boolean;
  /** Whether other inputs give the schema. */
  readonly mayLackSql?: boolean;
}

export async function openPath(path: string, place: InputHost, wanted: OpenOptions = {}): Promise<OpenedProject> {
  const project = (await isFolder(path, place)) ? await openFolder(path, place, wanted) : await openFile(path, place);
  if (project.config !== undefined || path === STDIN) return project;
  // The path may be `supabase/migrations`, or a file in it.
  const home = /^(.*\/supabase)\/(migrations|schemas)(\/|$)/.exec(slashes(resolve(place.cwd, path)))?.[1];
  if (home === undefined) return project;
  const { options, config } = await readSupabaseFolder(home, place);
  return { ...project, config, options: { ...project.options, ...options } };
}

/** Reads the settings in a `supabase` folder, and none of its SQL. */
export async function readSupabaseFolder(
  folder: string,
  place: InputHost,
): Promise<{ options: ProjectOptions; config: string | undefined }> {
  const path = CONFIG_NAMES.map((name) => join(folder, name)).find((one) => statOf(one, place)?.isFile());
  const config = path === undefined ? undefined : await readSource(slashes(relative(place.cwd, path)), place);
  const { tree = DISK } = place;
  const entries = attempt(
    () => tree.list(join(folder, "functions")),
    () => [],
  );
  const functions = entries.filter((entry) => entry.isDirectory() && !/^[._]/.test(entry.name)).map(({ name }) => name);
  return { options: optionsOf(config && readSupabaseConfig(config), functions), config: config?.name };
}

export async function readSource(path: string, place: InputHost): Promise<SourceFile> {
  const name = nameOf(path);
  return { name, text: decodeText(await readBytes(path, place), name) };
}

async function openFile(path: string, place: InputHost): Promise<OpenedProject> {
  const name = nameOf(path);
  const bytes = await readBytes(path, place);
  if (!isZip(bytes)) {
    refuseIfLarge([bytes.length]);
    return {
      ok: true,
      files: [{ name, text: decodeText(bytes, name) }],
      intent: undefined,
      options: {},
      config: undefined,
      leftOut: [],
    };
  }
  const entries = new Map(entriesOfZip({ path: name, bytes }).map((entry) => [entry.path, entry.bytes]));
  const read = (entry: string): Uint8Array => entries.get(entry) ?? new Uint8Array();
  return assemble({ folder: "", shownAs: name, found: [...entries.keys()], picked: [], read });
}

async function readBytes(path: string, place: InputHost): Promise<Uint8Array> {
  const { cwd, stdin, tree = DISK } = place;
  const tooLarge = (): UsageError =>
    new UsageError(`${nameOf(path)} is over ${megabytes(LIMITS.zipSize)}, the limit for any file`);
  if (path !== STDIN) {
    if ((statOf(path, place)?.size ?? 0) > LIMITS.zipSize) throw tooLarge();
    return attempt(() => tree.read(resolve(cwd, path)), cannot("read", path));
  }
  const chunks: Uint8Array[] = [];
  let size = 0;
  const drain = async (): Promise<void> => {
    for await (const chunk of stdin()) {
      chunks.push(Buffer.from(chunk));
      size += chunk.length;
      if (size > LIMITS.zipSize) return;
    }
  };
  await drain().catch(cannot("read", nameOf(path)));
  if (size > LIMITS.zipSize) throw tooLarge();
  return Buffer.concat(chunks);
}

async function openFolder(
  path: string,
  place: InputHost,
  { readsApp, mayLackSql }: OpenOptions,
): Promise<OpenedProject> {
  const { cwd, tree = DISK } = place;
  const root = resolve(cwd, path);
  const found: string[] = [];
  const unreadable: FileSelection["leftOut"][number][] = [];
  const visited = new Set<string>();
  const below = (full: string): string => slashes(relative(root, full));

  const walk = async (folder: string): Promise<void> => {
    const real = tree.realPath(folder);
    if (visited.has(real)) return;
    visited.add(real);
    const entries = tree.list(folder);
    // Real folders before links, so that a folder reached both ways keeps its own name.
    entries.sort((a, b) => Number(a.isSymbolicLink()) - Number(b.isSymbolicLink()));
    for (const entry of entries.filter(({ name }) => wantsFolder(name))) {
      const full = join(folder, entry.name);
      if (entry.isDirectory() || (entry.isSymbolicLink() && statOf(full, place)?.isDirectory())) {
        await walk(full).catch((error: unknown) =>
          unreadable.push({ path: within(path, below(full)), why: systemReason(error) }),
        );
      } else if (isProjectFile(slashes(full)) && !/\.intent$/i.test(entry.name)) found.push(below(full));
      else if (isCodeFile(entry.name) && (readsApp || mayLackSql)) found.push(below(full));
    }
  };
  await walk(root).catch(cannot("read", path));

  const read = (file: string): Uint8Array =>
    attempt(() => tree.read(join(root, file)), cannot("read", within(path, file)));
  const project = assemble({
    folder: slashes(root),
    shownAs: slashes(join(path, ".")),
    found,
    picked: [],
    mayLackSql,
    read,
  });
  return { ...project, leftOut: [...unreadable, ...project.leftOut] };
}

export async function isFolder(path: string, { cwd, tree = DISK }: InputHost): Promise<boolean> {
  if (path === "") throw new UsageError("a path is empty", "If it came from a shell variable, that is not set.");
  return path !== STDIN && attempt(() => tree.stat(resolve(cwd, path)), cannot("read", path)).isDirectory();
}

export function statOf(path: string, { cwd, tree = DISK }: InputHost): FileStatus | undefined {
  return attempt<FileStatus | undefined>(
    () => tree.stat(resolve(cwd, path)),
    () => undefined,
  );
}

function attempt<T>(read: () => T, onError: (error: unknown) => T): T {
  try {
    return read();
  } catch (error) {
    return onError(error);
  }
}

export const within = (folder: string, file: string): string => slashes(join(folder, file));
const nameOf = (path: string): string => (path === STDIN ? "<stdin>" : path);
const slashes = (path: string): string => path.split(sep).join("/");
