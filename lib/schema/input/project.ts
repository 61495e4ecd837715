/** Turns the files, folders and zips that a user picked into a request, and lists the files that were left out. */

import { LIMITS, megabytes, thousands } from "../../core/limits";
import type { ServerSettings } from "../../core/request";
import type { CheckRequest, SourceFile } from "../../core/types";
import { isAppSource, isCodeFile, readAppSources, sourceBudget } from "./app-sources";
import { filesBesideMigrations, TYPES_FILE } from "./beside-migrations";
import { decodeText } from "./decode";
import { InputError, SeveralProjects } from "./error";
import { inApplyOrder, sqitchScripts } from "./file-order";
import { CATALOG_QUERY_HINT } from "./forms/notes";
import { type FileSelection, selectFiles } from "./select-files";
import { CONFIG_NAMES, readSupabaseConfig, type SupabaseConfig } from "./supabase-config";
import { type FileEntry, isZip, unzip } from "./zip";

export type { FileEntry as Entry } from "./zip";

export type ProjectOptions = ServerSettings & Pick<CheckRequest, "edgeFunctions" | "looseFiles" | "generatedTypes">;

export interface OpenedProject {
  readonly ok: true;
  /** In the order in which they apply. Empty only if an intent file came alone. */
  readonly files: readonly SourceFile[];
  readonly intent: SourceFile | undefined;
  /** The app's own code, if it uses Supabase. */
  readonly sources?: readonly SourceFile[];
  /** The request fields that the project's layout and config decide. */
  readonly options: ProjectOptions;
  /** The path of the Supabase config that was read. */
  readonly config: string | undefined;
  readonly leftOut: FileSelection["leftOut"];
}

export interface RefusedProject extends Pick<InputError, "message" | "hint" | "location"> {
  readonly ok: false;
  /** The projects' folders, if the input holds several. */
  readonly projects?: readonly string[];
}

export type ProjectResult = OpenedProject | RefusedProject;

/** In order of preference. */
export const INTENT_NAMES: readonly string[] = ["hedgerow.intent", "app.intent", "trespass.intent"];

const CONFIG = /(^|\/)supabase\/config\.(jsonc?|toml)$/;
const SQITCH_PLAN = /(^|\/)sqitch\.plan$/;
const EDGE_FUNCTION = /^(.*\/)?supabase\/functions\/([^/_][^/]*)\/index\.[cm]?[jt]sx?$/;
const IGNORED_FOLDER = /^(\.[^.].*|node_modules|__MACOSX)$/;

/** Whether a folder of this name can hold anything that `openProject` uses. */
export function wantsFolder(name: string): boolean {
  return !IGNORED_FOLDER.test(name);
}

/**
 * Whether `openProject` uses the file at this path. A file outside any folder was picked by the user, so it is used.
 */
export function wantsEntry(path: string): boolean {
  const clean = normalise(path);
  return !clean.includes("/") || isWithinProject(clean) || isWantedCode(clean);
}

/** Whether the path names a SQL file, an intent file, a config file, an edge function or generated types. */
export function isProjectFile(path: string): boolean {
  return (
    /\.(sql|intent)$/i.test(path) ||
    SQITCH_PLAN.test(path) ||
    CONFIG.test(path) ||
    EDGE_FUNCTION.test(path) ||
    TYPES_FILE.test(path)
  );
}

function isWantedCode(path: string): boolean {
  return path.split("/").every(wantsFolder) && isAppSource(path);
}

function isWithinProject(path: string): boolean {
  return path.split("/").every(wantsFolder) && isProjectFile(path);
}

/**
 * Paths are relative, such as `app/supabase/migrations/1.sql`. A file outside any folder is used whatever its name.
 * From folders and zips, only the files that build the schema are used. The folders in `skipped` are left out.
 */
export function openProject(entries: readonly FileEntry[], skipped: readonly string[] = []): ProjectResult {
  try {
    const given = entries
      .map(({ path, bytes }) => ({ path: normalise(path), bytes }))
      .filter(({ path }) => wantsEntry(path));
    const archives = given.filter(({ bytes }) => isZip(bytes));
    const unpacked = archives.flatMap((archive) =>
      entriesOfZip(archive, archives.length > 1 ? `${archive.path}/` : ""),
    );
    const plain = given.filter((entry) => !archives.includes(entry));
    const picked = plain.map(({ path }) => path).filter((path) => !path.includes("/"));
    const bytesOf = new Map([...unpacked, ...plain].map(({ path, bytes }) => [path, bytes]));
    const found = [...bytesOf.keys()].filter(
      (path) => !picked.includes(path) && !skipped.some((folder) => path.startsWith(`${folder}/`)),
    );
    return assemble({ folder: "", shownAs: ".", found, picked, read: (path) => bytesOf.get(path) ?? new Uint8Array() });
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    const refused = { ok: false, message: error.message, hint: error.hint, location: error.location } as const;
    if (!(error instanceof SeveralProjects)) return refused;
    return {
      ...refused,
      projects: error.roots.map((root) => root.replace(/\/(supabase\/\w+|drizzle|prisma\/migrations)$/, "")),
    };
  }
}

export function entriesOfZip(archive: FileEntry, prefix = ""): FileEntry[] {
  const fits = sourceBudget();
  const found = unzip(
    archive,
    (name) => isWithinProject(normalise(name)),
    (name, size) => isWantedCode(normalise(name)) && fits(size),
  );
  return found.map(({ path, bytes }) => ({ path: prefix + normalise(path), bytes }));
}

/** A project's paths. Files are read only when they are needed. */
export interface FileListing {
  /**
   * The folder that the paths are relative to: absolute, or empty. It may be part of a layout, as `/app/supabase` is.
   */
  readonly folder: string;
  /** The prefix for file names in reports. */
  readonly shownAs: string;
  readonly found: readonly string[];
  /** The paths that the user picked, which are used whatever their names. */
  readonly picked: readonly string[];
  /** Whether the schema comes from elsewhere, so that this folder may hold only the app's code. */
  readonly mayLackSql?: boolean;
  read(path: string): Uint8Array;
}

/** Throws `InputError`. */
export function assemble(listing: FileListing): OpenedProject {
  const { folder, shownAs, found } = listing;
  const nameOf = (path: string): string => (shownAs === "." ? path : `${shownAs.replace(/\/$/, "")}/${path}`);
  const sizes: number[] = [];
  const read = (path: string): SourceFile => {
    const bytes = listing.read(path);
    sizes.push(bytes.length);
    refuseIfLarge(sizes);
    return { name: nameOf(path), text: decodeText(bytes, nameOf(path)) };
  };
  const pickedPaths = inApplyOrder([...new Set(listing.picked)]);
  const paths = [...found, ...pickedPaths];
  const planned = paths
    .filter((path) => SQITCH_PLAN.test(path))
    .flatMap((path) => sqitchScripts(read(path).text).map((script) => path.replace(/sqitch\.plan$/, () => script)));
  const selection = selectFiles(folder, found, planned);
  const leftOut = selection.leftOut.map(({ path, why }) => ({ path: nameOf(path), why }));
  const used = [
    ...selection.used,
    ...pickedPaths.filter(
      (path) => !/\.(intent|toml|plan)$/i.test(path) && !CONFIG_NAMES.includes(path) && !isCodeFile(path),
    ),
  ];
  const intent = bestIntent(paths);
  const app = readAppSources(paths, (path) => listing.read(path), nameOf);
  const isOnlyApp = listing.mayLackSql && app.sources.length > 0;
  if (used.length === 0 && !isOnlyApp && !(intent && pickedPaths.includes(intent)))
    throw nothingToUse(shownAs, leftOut);

  const home = /^(.*\/supabase\/)(migrations\/|schemas\/|roles\.sql$)/.exec(`${folder}/${used[0]}`)?.[1];
  const isAtHome = (path: string): boolean => home === undefined || `${folder}/${path}`.startsWith(home);
  const configs = paths.filter((path) => CONFIG.test(`${folder}/${path}`) && isAtHome(path));
  const configPath = [
    ...CONFIG_NAMES.filter((name) => pickedPaths.includes(name)),
    ...CONFIG_NAMES.flatMap((name) => configs.filter((path) => path.endsWith(name))),
  ][0];
  const config = configPath === undefined ? undefined : readSupabaseConfig(read(configPath));
  const functions = paths.filter(isAtHome).flatMap((path) => EDGE_FUNCTION.exec(`${folder}/${path}`)?.[2] ?? []);
  const files = inPlanOrder(inConfiguredOrder(used, config), planned).map(read);
  const beside = filesBesideMigrations(selection, paths, folder, read);
  const looseFiles = [...(beside.looseFiles ?? []), ...(config?.buckets ? [config.buckets] : [])];
  return {
    ok: true,
    files,
    intent: intent === undefined ? undefined : read(intent),
    options: { ...optionsOf(config, functions), ...beside, ...(looseFiles.length > 0 && { looseFiles }) },
    config: configPath === undefined ? undefined : nameOf(configPath),
    ...(app.sources.length > 0 && { sources: app.sources }),
    leftOut: [...leftOut.filter(({ path }) => !beside.looseFiles?.some(({ name }) => name === path)), ...app.leftOut],
  };
}

export function optionsOf(config: SupabaseConfig | undefined, functions: readonly string[]): ProjectOptions {
  const edgeFunctions = [...new Set([...functions, ...(config?.edgeFunctions ?? [])])].sort();
  return {
    ...config?.settings,
    ...(edgeFunctions.length > 0 && { edgeFunctions }),
  };
}

export function refuseIfLarge(sizes: readonly number[]): void {
  const hint = "Leave out the data: `pg_dump --schema-only` does.";
  const total = sizes.reduce((sum, size) => sum + size, 0);
  if (total > LIMITS.inputSize) {
    throw new InputError(`the SQL is over the limit of ${megabytes(LIMITS.inputSize)}`, hint);
  }
  if (sizes.length > LIMITS.files) {
    throw new InputError(`there are more SQL files than the limit of ${thousands(LIMITS.files)}`);
  }
}

/** The shallowest intent file with a known name, or else the only intent file. */
function bestIntent(paths: readonly string[]): string | undefined {
  const intents = paths.filter((path) => /\.intent$/i.test(path));
  const rank = (path: string): number => INTENT_NAMES.indexOf(path.slice(path.lastIndexOf("/") + 1));
  const depth = (path: string): number => path.split("/").length;
  const known = intents.filter((path) => rank(path) >= 0).sort((a, b) => depth(a) - depth(b) || rank(a) - rank(b));
  return known[0] ?? (intents.length === 1 ? intents[0] : undefined);
}

function inConfiguredOrder(paths: readonly string[], config: SupabaseConfig | undefined): string[] {
  const patterns = (config?.schemaPaths ?? []).map((glob) => {
    const escaped = glob.replace(/^\.\//, "").replace(/[^\w*/]/g, "\\$&");
    return new RegExp(`(^|/)${escaped.replace(/(\*\*\/?)+|\*/g, (stars) => (stars === "*" ? "[^/]*" : ".*"))}$`);
  });
  const rank = (path: string): number => {
    if (/(^|\/)roles\.sql$/.test(path) && path === paths[0] && !path.includes("schemas/")) return -1;
    const index = patterns.findIndex((pattern) => pattern.test(path));
    return index < 0 ? patterns.length : index;
  };
  return paths.toSorted((a, b) => rank(a) - rank(b));
}

/** The files that a plan names come first, in its order. */
function inPlanOrder(paths: readonly string[], planned: readonly string[]): string[] {
  const given = new Set(paths);
  return [...new Set([...planned.filter((path) => given.has(path)), ...paths])];
}

function nothingToUse(folder: string, [example]: FileSelection["leftOut"]): InputError {
  return new InputError(
    `no schema files (*.sql) were found${folder === "." ? "" : ` in ${folder}`}`,
    example
      ? `${example.path} was left out (${example.why}). Give that file by itself to check it anyway.`
      : CATALOG_QUERY_HINT,
  );
}

function normalise(path: string): string {
  return path.replaceAll("\\", "/").replace(/^(\.?\/)+/, "");
}
