/** Reads the command line's paths and database into the texts of a request, with a summary of what was read. */

import { basename, dirname, join, resolve } from "node:path";
import type { CheckRequest } from "../lib/core/request";
import type { SourceFile } from "../lib/core/types";
import { count } from "../lib/core/words";
import { InputError } from "../lib/schema/input/error";
import { INTENT_NAMES, type OpenedProject, type ProjectOptions } from "../lib/schema/input/project";
import { UsageError } from "./errors";
import type { OpenOptions } from "./inputs-on-disk";
import { type InputHost, isFolder, openPath, readSource, readSupabaseFolder, statOf, within } from "./inputs-on-disk";
import { readLiveSchema } from "./live/catalog";
import { type SchemaArguments, STDIN } from "./schema-arguments";

export interface Inputs {
  readonly files: readonly SourceFile[];
  readonly intent: SourceFile | undefined;
  /** The app's code, if it was asked for. */
  readonly sources: readonly SourceFile[];
  /** What the project's own configuration asks for. */
  readonly options: ProjectOptions;
  /** Lines that say what was used and what was left out. */
  readonly summary: readonly string[];
}

type InputArguments = Pick<SchemaArguments, "paths" | "intentPath" | "verbose"> &
  Partial<Pick<SchemaArguments, "databaseUrl">> &
  Pick<OpenOptions, "readsApp">;

const MAX_NAMES = 3;

export function readInputs(wanted: InputArguments, place: InputHost): Promise<Inputs> {
  return read(wanted, place).catch((error: unknown) => {
    throw error instanceof InputError ? new UsageError(error.message, error.hint) : error;
  });
}

async function read(wanted: InputArguments, place: InputHost): Promise<Inputs> {
  const { paths, intentPath, verbose, databaseUrl, readsApp } = wanted;
  const projects: OpenedProject[] = [];
  for (const path of paths) {
    const isSettingsOnly = databaseUrl !== undefined && (await isFolder(path, place));
    const options = { readsApp, mayLackSql: projects.length > 0 };
    projects.push(await (isSettingsOnly ? settingsIn(path, place, readsApp) : openPath(path, place, options)));
  }
  const packed = intentPath === undefined ? projects[0]?.intent : undefined;
  const found = intentPath ?? (packed ? undefined : await findBeside(paths[0] ?? STDIN, INTENT_NAMES, place));
  const intent = found === undefined ? packed : await readSource(found, place);

  const live = databaseUrl === undefined ? [] : [await readLiveSchema(databaseUrl)];
  const files = new Map<string, SourceFile>();
  for (const file of projects.flatMap((project) => project.files)) {
    const key = resolve(place.cwd, file.name);
    if (!files.has(key)) files.set(key, file);
  }
  const code = readsApp ? projects.flatMap((project) => project.sources ?? []) : [];
  const sources = [...new Map(code.map((file) => [resolve(place.cwd, file.name), file])).values()];
  const configured = projects.find(({ config, options }) => config !== undefined || Object.keys(options).length > 0);
  return {
    files: [...live, ...files.values()],
    intent,
    // A live database says its own version.
    options: { ...configured?.options, ...(live.length > 0 && { postgresVersion: undefined }) },
    sources,
    summary: [
      ...live.map(({ name }) => `Schema: ${name}`),
      ...projects.flatMap((project) => describe(project, verbose)),
      ...(configured?.config === undefined ? [] : [`Settings: ${configured.config}`]),
      ...(sources.length > 0 ? [`App code: ${count(sources.length, "file")}`] : []),
      `Intent: ${intent?.name ?? "inferred, as no intent file was found"}`,
    ],
  };
}

/** With --db, a folder gives only its settings and its app code, because the database already has the migrations. */
async function settingsIn(path: string, place: InputHost, readsApp = false): Promise<OpenedProject> {
  const root = resolve(place.cwd, path);
  const settings = await readSupabaseFolder(basename(root) === "supabase" ? root : join(root, "supabase"), place);
  // The folder's SQL is not used, so a folder that can't be opened as a project is no error.
  const project = readsApp ? await openPath(path, place, { readsApp, mayLackSql: true }).catch(() => null) : null;
  return {
    ok: true,
    files: [],
    intent: undefined,
    sources: project?.sources,
    ...settings,
    leftOut: [{ path, why: "--db gives the schema" }],
  };
}

/** The first file with one of the names: inside the path, beside it, or in the current folder. */
export async function findBeside(
  firstPath: string,
  names: readonly string[],
  place: InputHost,
): Promise<string | undefined> {
  const beside = (await isFolder(firstPath, place)) ? [firstPath, join(firstPath, "..")] : [dirname(firstPath)];
  // `check .` means this project, and not whatever lies next to it.
  const isHere = resolve(place.cwd, firstPath) === resolve(place.cwd);
  for (const folder of isHere ? ["."] : [...beside, "."]) {
    for (const name of names) {
      if (statOf(join(folder, name), place)?.isFile()) return within(folder, name);
    }
  }
  return undefined;
}

function describe({ files, leftOut }: OpenedProject, verbose: boolean): string[] {
  const names = files.map(({ name }) => name);
  const omitted = leftOut.map(({ path, why }) => `${path} (${why})`);
  if (verbose) return [...names.map((name) => `Schema: ${name}`), ...omitted.map((name) => `Left out: ${name}`)];

  const span = `${count(names.length, "file")}, from ${names[0]} to ${names.at(-1)}`;
  const more = omitted.length > MAX_NAMES ? ` and ${omitted.length - MAX_NAMES} more (-v lists them)` : "";
  return [
    ...(names.length > 0 ? [`Schema: ${names.length > MAX_NAMES ? span : names.join(", ")}`] : []),
    ...(omitted.length > 0 ? [`Left out: ${omitted.slice(0, MAX_NAMES).join(", ")}${more}`] : []),
  ];
}

export function checkRequestOf({ files, intent, sources, options }: Inputs, args: SchemaArguments): CheckRequest {
  return {
    ...options,
    files,
    sources: sources.length > 0 ? sources : undefined,
    intent: intent?.text,
    intentName: intent?.name,
    platform: args.platform,
    postgresVersion: args.postgresVersion ?? options.postgresVersion,
    defaultGrants: args.defaultGrants ? options.defaultGrants : false,
  };
}
