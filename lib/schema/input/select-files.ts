/** Chooses, from the SQL files below a folder, those that build its schema, and puts them in order. */

import { SeveralProjects } from "./error";
import { inApplyOrder, isFlywayFile } from "./file-order";

export interface FileSelection {
  /** Relative to the folder, with forward slashes, in the order in which they apply. */
  readonly used: readonly string[];
  readonly leftOut: readonly { readonly path: string; readonly why: string }[];
}

export const OUTSIDE_MIGRATIONS = "outside the migrations";

const SCHEMAS_LAYOUT = /^(.*\/supabase\/schemas)\/.+$/;

/** Migration layouts, in order of preference. Each pattern captures the folder that the tool reads. */
const LAYOUTS = [
  /^(.*\/supabase\/migrations)\/[^/]+$/,
  SCHEMAS_LAYOUT,
  /^(.*\/drizzle)\/.+$/,
  /^(.*\/prisma\/migrations)\/[^/]+\/migration\.sql$/,
];

const FOLDER_KINDS: readonly (readonly [RegExp, string])[] = [
  [/^(downs?|rollbacks?|reverts?|undo)$/, "rollback"],
  [/^(tests?|__tests__|specs?|e2e|fixtures|verify)$/, "test"],
  [/^(seeds?|seeders)$/, "seed"],
];

/** Flyway's callbacks for commands other than a `migrate` that succeeds. */
const OTHER_CALLBACK = /^(before|after)(each)?((undo|clean|repair|info)(statement)?(error)?|\w*error)(__.*)?$/;

const deployFolderOf = (script: string): string => script.slice(0, script.search(/(?<=(^|\/)deploy\/)/));

/**
 * `folder` is absolute, with forward slashes, so that a layout is known even when the folder is part of it. `planned`
 * lists the scripts that Sqitch's plans name.
 */
export function selectFiles(folder: string, found: readonly string[], planned: readonly string[] = []): FileSelection {
  const paths = found.filter((path) => /\.sql$/i.test(path));
  const forward = new Set(
    paths.map((path) => path.toLowerCase()).flatMap((path) => (path.match(DOWN) ? [] : undirected(path))),
  );
  const sorted = inApplyOrder(paths);
  const deployed = [...new Set(planned.filter((path) => paths.includes(path)).map(deployFolderOf))];
  const whyUnplanned = (path: string): string | undefined =>
    !planned.includes(path) && deployed.some((prefix) => path.startsWith(prefix)) ? "not in sqitch.plan" : undefined;
  const whyNot = (path: string): string | undefined => {
    const why = notSchema(path.toLowerCase(), forward);
    if (why === undefined) return whyUnplanned(path);
    return planned.includes(path) || isRunAnyway(folder, path, why, paths) ? undefined : why;
  };
  const candidates = sorted.filter((path) => whyNot(path) === undefined);
  const migrations = inBestLayout(folder.replace(/\/$/, ""), candidates);
  // The Supabase CLI applies `roles.sql` before any migration.
  const home = /^(.*\/supabase)\/(migrations|schemas)\//.exec(`${folder}/${migrations?.[0]}`)?.[1];
  const roles = candidates.filter((path) => `${folder}/${path}` === `${home}/roles.sql`);
  const used = migrations ? [...roles, ...migrations, ...laterByLovable(migrations, candidates, found)] : candidates;
  const isUsed = new Set(used);
  const leftOut = sorted
    .filter((path) => !isUsed.has(path))
    .map((path) => ({ path, why: whyNot(path) ?? OUTSIDE_MIGRATIONS }));
  return { used, leftOut };
}

/** Whether a tool applies a file although its name says that it is no migration. */
function isRunAnyway(folder: string, path: string, why: string, paths: readonly string[]): boolean {
  if (SCHEMAS_LAYOUT.test(`${folder}/${path}`) || (why === "seed" && isFlywayFile(path))) return true;
  // Supabase runs every numbered file. It refuses two with one number, so such a pair is another tool's.
  const versionOf = (file: string): string | undefined =>
    /^.*\/supabase\/migrations\/\d+_(?=[^/]+$)/.exec(`${folder}/${file}`)?.[0];
  const version = versionOf(path);
  return version !== undefined && !paths.some((other) => other !== path && versionOf(other) === version);
}

/**
 * Lovable leaves a project's earlier migrations in `supabase/migrations`, and writes later ones with Drizzle. In other
 * projects that have both folders, one is often a copy of the other.
 */
function laterByLovable([first = ""]: readonly string[], sql: readonly string[], found: readonly string[]): string[] {
  const root = /^(.*\/|)supabase\/migrations\//.exec(first)?.[1];
  if (root === undefined || !found.some((path) => path.startsWith(`${root}src/integrations/supabase/`))) return [];
  return sql.filter((path) => path.startsWith(`${root}drizzle/migrations/`));
}

function inBestLayout(folder: string, paths: readonly string[]): readonly string[] | undefined {
  for (const layout of LAYOUTS) {
    const byRoot = new Map<string, string[]>();
    for (const path of paths) {
      const root = layout.exec(`${folder}/${path}`)?.[1];
      if (root === undefined || root.length < folder.length) continue;
      const relative = root.slice(folder.length + 1);
      byRoot.set(relative, [...(byRoot.get(relative) ?? []), path]);
    }
    const depth = (root: string): number => root.split("/").length;
    const least = Math.min(...[...byRoot.keys()].map(depth));
    const [nearest, ...rivals] = [...byRoot.keys()].filter((root) => depth(root) === least);
    if (nearest === undefined) continue;
    if (rivals.length === 0) return byRoot.get(nearest);
    // The projects build different databases, so neither picking one nor merging them is right.
    throw new SeveralProjects([nearest, ...rivals]);
  }
  return undefined;
}

/**
 * Leaving out a real migration could hide a leak, so a numbered file is kept unless its name leaves no doubt:
 * `7_lock_down.sql`, `8_rollback_policy.sql` and `9_seed_buckets.sql` are all applied by migration tools.
 */
function notSchema(path: string, forward: ReadonlySet<string>): string | undefined {
  const folders = path.split("/");
  const stem = (folders.pop() ?? "").replace(/\.sql$/, "");
  const byFolder = FOLDER_KINDS.find(([pattern]) => folders.some((name) => pattern.test(name)));
  if (byFolder) return byFolder[1];

  const undoesSibling = path.match(DOWN) && forward.has(undirected(path));
  if (/(^|\.)(down|downgrade|rollback|revert|undo)$|^\d+\.(undo|down)\.|^u\d[\d._]*__/.test(stem) || undoesSibling)
    return "rollback";
  if (OTHER_CALLBACK.test(stem)) return "a callback that migrating doesn't run";
  if (/\.(test|spec)$/.test(stem)) return "test";
  if (/\.seed$/.test(stem)) return "seed";
  if (/^(v?\d|r__)/.test(stem)) return undefined;
  if (/^rollback[-_.]|[-_]rollback$/.test(stem)) return "rollback";
  if (/^tests?$|[-_]test$/.test(stem)) return "test";
  return /^seeds?($|[-_.])|[-_]seeds?$/.test(stem) ? "seed" : undefined;
}

const DOWN = /(?<![a-z])(down(grade)?|rollback|revert|reverse|undo)(?![a-z])/g;
const UP = /(?<![a-z])(up(grade)?|forward|apply)(?![a-z])/g;

/** A path without its direction, which a migration and its rollback share. */
function undirected(path: string): string {
  return path
    .replace(DOWN, "")
    .replace(UP, "")
    .replace(/[-_.]+/g, " ")
    .replace(/ ?(^|\/) ?/g, "$1");
}
