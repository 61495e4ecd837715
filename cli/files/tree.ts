/** The files that a command reads its inputs from: the disk, one folder of it, or a git commit. Paths are absolute. */
import { readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { isAbsolute, relative, sep } from "node:path";

export interface TreeEntry {
  readonly name: string;
  isDirectory(): boolean;
  isSymbolicLink(): boolean;
}

export interface FileStatus {
  readonly size: number;
  isFile(): boolean;
  isDirectory(): boolean;
}

/** Each method follows symbolic links, and throws if the path can't be read. */
export interface FileTree {
  realPath(path: string): string;
  stat(path: string): FileStatus;
  list(folder: string): TreeEntry[];
  read(path: string): Uint8Array;
}

export const DISK: FileTree = {
  realPath: (path) => realpathSync.native(path),
  stat: (path) => statSync(path),
  list: (folder) => readdirSync(folder, { withFileTypes: true }),
  read: (path) => readFileSync(path),
};

export function isInside(folder: string, path: string): boolean {
  const below = relative(folder, path);
  return below !== ".." && !below.startsWith(`..${sep}`) && !isAbsolute(below);
}

/** The part of a tree that is inside one folder. A link that leads out of the folder can't be read. */
export function confinedTo(folder: string, tree: FileTree): FileTree {
  const realPath = (path: string): string => {
    // Test the path as written first, so that an error doesn't tell whether a file outside exists.
    const real = isInside(folder, path) ? tree.realPath(path) : path;
    if (!isInside(folder, real)) throw new Error("it is outside the folder that the server was started in");
    return real;
  };
  return {
    realPath,
    stat: (path) => tree.stat(realPath(path)),
    list: (path) => tree.list(realPath(path)),
    read: (path) => tree.read(realPath(path)),
  };
}
