/** A git commit as a file tree, laid over the checkout's own paths. It writes nothing, and leaves the index alone. */
import { execFileSync } from "node:child_process";
import { dirname, join, relative, resolve, sep } from "node:path";
import { LIMITS } from "../../lib/core/limits";
import { systemReason, UsageError } from "../errors";
import { type FileStatus, type FileTree, isInside, type TreeEntry } from "./tree";

const SYMBOLIC_LINK = "120000";
const MAX_LINKS = 40;

interface GitEntry {
  readonly mode: string;
  readonly type: string;
  readonly id: string;
  readonly size: number;
}

export function commitTree(cwd: string, ref: string): FileTree {
  const git = (...args: string[]): Buffer =>
    execFileSync("git", args, { cwd, maxBuffer: LIMITS.zipSize, stdio: ["ignore", "pipe", "pipe"] });
  const line = (problem: string, ...args: string[]): string => {
    try {
      return git(...args)
        .toString()
        .trim();
    } catch (error) {
      const hasRun = error instanceof Error && "status" in error && error.status !== null;
      throw new UsageError(hasRun ? problem : `git could not be run: ${systemReason(error)}`);
    }
  };
  const root = resolve(cwd, line("this folder is not in a git repository", "rev-parse", "--show-cdup"));
  const commit = line(`git knows no commit "${ref}"`, "rev-parse", "--verify", "--end-of-options", `${ref}^{commit}`);

  // Each folder is listed when it is first needed, because a repository may be far larger than its schema.
  const listings = new Map<string, Map<string, GitEntry>>();
  const listing = (id: string): Map<string, GitEntry> => {
    const known = listings.get(id) ?? parseListing(git("ls-tree", "--full-tree", "--long", "-z", id).toString());
    listings.set(id, known);
    return known;
  };

  const find = (path: string, links = 0): { path: string; entry: GitEntry } => {
    if (!isInside(root, path)) throw new Error("it is outside the git repository");
    if (links > MAX_LINKS) throw new Error("too many symbolic links");
    let found = { path: root, entry: { mode: "", type: "tree", id: commit, size: 0 } };
    for (const name of relative(root, path).split(sep).filter(Boolean)) {
      const entry = found.entry.type === "tree" ? listing(found.entry.id).get(name) : undefined;
      if (!entry) throw new Error(`${ref} has no such file or folder`);
      const next = join(found.path, name);
      found =
        entry.mode === SYMBOLIC_LINK
          ? find(resolve(dirname(next), git("cat-file", "blob", entry.id).toString()), links + 1)
          : { path: next, entry };
    }
    return found;
  };

  return {
    realPath: (path) => find(path).path,
    stat(path): FileStatus {
      const { type, size } = find(path).entry;
      return { size, isFile: () => type === "blob", isDirectory: () => type === "tree" };
    },
    list: (folder): TreeEntry[] =>
      [...listing(find(folder).entry.id)].map(([name, { mode, type }]) => ({
        name,
        isDirectory: () => type === "tree",
        isSymbolicLink: () => mode === SYMBOLIC_LINK,
      })),
    read: (path) => git("cat-file", "blob", find(path).entry.id),
  };
}

function parseListing(text: string): Map<string, GitEntry> {
  return new Map(
    [...text.matchAll(/(\d+) (\w+) (\w+) +(\S+)\t([^\0]*)\0/g)].map(
      ([, mode = "", type = "", id = "", size, name = ""]) => [name, { mode, type, id, size: Number(size) || 0 }],
    ),
  );
}
