/** Resolves import specifiers by the files' paths alone, since the app's build configuration is not read. */

import { getOrCreate } from "../../core/collections";

const EXTENSION = /\.([cm]?[jt]sx?|vue|svelte|astro)$/i;
/** `@/x`, `~/x`, `$lib/x`, `#/x` and `src/x` are the usual aliases for a source folder. */
const ALIAS = /^(?:[@~#]{1,2}\/|\$|~|\/)/;
const SPECIFIER = /\b(?:from|import|require)\s*\(?\s*["']([^"'\n]{1,300})["']/g;

const stemOf = (path: string): string => path.replace(EXTENSION, "").replace(/\/(index|mod)$/, "");
const lastSegment = (path: string): string => path.slice(path.lastIndexOf("/") + 1);

/** The specifiers that a file imports, found without parsing it. */
export function specifiersIn(text: string): string[] {
  return [...text.matchAll(SPECIFIER)].map(([, specifier = ""]) => specifier);
}

export class ImportPaths {
  private readonly byLastSegment = new Map<string, string[]>();
  private readonly resolved = new Map<string, string | null>();

  constructor(private readonly names: readonly string[]) {
    for (const name of names) getOrCreate(this.byLastSegment, lastSegment(stemOf(name)), () => []).push(name);
  }

  /** The file that a relative or aliased specifier names. Among several, the one nearest to the importer. */
  resolve(specifier: string, importer: string): string | undefined {
    const key = `${importer.slice(0, importer.lastIndexOf("/") + 1)}\0${specifier}`;
    return getOrCreate(this.resolved, key, () => this.search(specifier, importer) ?? null) ?? undefined;
  }

  private search(specifier: string, importer: string): string | undefined {
    const isRelative = specifier.startsWith(".");
    const stem = stemOf(isRelative ? joined(importer, specifier) : specifier.replace(ALIAS, ""));
    const candidates = this.byLastSegment.get(lastSegment(stem)) ?? [];
    if (isRelative) return candidates.find((name) => stemOf(name) === stem);
    // A bare name such as `stripe` is a package, even beside a file of that name.
    if (!ALIAS.test(specifier) && !specifier.includes("/")) return undefined;
    const endingIn = (suffix: string): string[] =>
      candidates.filter((name) => `/${stemOf(name)}`.endsWith(`/${suffix}`));
    const exact = endingIn(stem);
    // `@lib/db` may be an alias for the folder `lib`.
    return nearestFirst(exact.length > 0 ? exact : endingIn(stem.replace(/^@/, "")), importer)[0];
  }

  /** The files that may be behind `@scope/package/path`, if that is a package of the same repository. */
  inWorkspacePackage(specifier: string, importer: string): string[] {
    const [, scope, name, path = ""] = /^@([^/]+)\/([^/]+)(?:\/(.*))?$/.exec(specifier) ?? [];
    if (name === undefined || scope === "supabase") return [];
    const files = this.names.filter((file) => /(^|\/)(packages|libs)\//.test(file) && file.includes(`/${name}/`));
    const isNamed = (file: string): boolean => path !== "" && stemOf(file).endsWith(`/${path}`);
    const sorted = nearestFirst(files, importer);
    return [...sorted.filter(isNamed), ...sorted.filter((file) => !isNamed(file))];
  }
}

function joined(importer: string, specifier: string): string {
  const segments = importer.split("/").slice(0, -1);
  for (const segment of specifier.split("/")) {
    if (segment === ".." && segments.length > 0 && segments.at(-1) !== "..") segments.pop();
    else if (segment !== "." && segment !== "") segments.push(segment);
  }
  return segments.join("/");
}

function nearestFirst(names: readonly string[], importer: string): string[] {
  const own = importer.split("/");
  return names
    .map((name) => ({ name, shared: name.split("/").findIndex((segment, index) => segment !== own[index]) }))
    .sort((a, b) => b.shared - a.shared || a.name.length - b.name.length)
    .map(({ name }) => name);
}
