/** Reads picked or dropped files, skipping those that are no part of a project. */

import { LIMITS, megabytes } from "../../lib/core/limits";
import { InputError } from "../../lib/schema/input/error";
import { type Entry, wantsEntry, wantsFolder } from "../../lib/schema/input/project";

export interface Found {
  readonly path: string;
  readonly file: File;
}

export async function readAll(found: readonly Found[]): Promise<Entry[]> {
  const wanted = found.filter(({ path }) => wantsEntry(path));
  const size = wanted.reduce((sum, { file }) => sum + file.size, 0);
  if (size > LIMITS.zipSize)
    throw new InputError(`these files are ${megabytes(size)}, and the limit is ${megabytes(LIMITS.zipSize)}`);
  return Promise.all(wanted.map(async ({ path, file }) => ({ path, bytes: new Uint8Array(await file.arrayBuffer()) })));
}

export async function walkEntry(entry: FileSystemEntry, wants = wantsEntry): Promise<Found[]> {
  const path = entry.fullPath.replace(/^\//, "");
  if (entry.isFile) {
    if (!wants(path)) return [];
    return [
      { path, file: await new Promise((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject)) },
    ];
  }
  if (!wantsFolder(entry.name)) return [];
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const found: Found[] = [];
  // A reader gives a hundred entries at a time.
  for (;;) {
    const batch = await new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
    if (batch.length === 0) return found;
    found.push(...(await Promise.all(batch.map((child) => walkEntry(child, wants)))).flat());
  }
}
