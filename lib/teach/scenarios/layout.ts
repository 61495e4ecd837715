/** Which files of a project make its database, and in what order. */

import { SANDBOX_MAJOR } from "../../core/postgres-version";
import type { CheckRequest, SourceFile } from "../../core/types";
import { byName } from "../../schema/input/file-order";
import type { Files, Scenario } from "./types";

export const FINDINGS_FILE = "findings.json";
export const SUITE_FILE = "tests/rls.json";
export const EXPLANATION_FILE = "EXPLANATION.md";
export const INTENT_FILE = "hedgerow.intent";

type Start = Pick<Scenario, "project" | "platform">;

export interface ProjectLayout {
  /** The folder of the SQL files, with a trailing slash. */
  readonly folder: string;
  readonly seed: string;
  /** Whether its files state the schema, and are edited in place. Otherwise they are migrations. */
  readonly isDeclarative: boolean;
}

export function layoutOf({ project, platform }: Start): ProjectLayout {
  const root = platform === "supabase" ? "supabase" : "db";
  const isDeclarative = Object.keys(project).some((path) => path.startsWith(`${root}/schemas/`));
  return { folder: `${root}/${isDeclarative ? "schemas" : "migrations"}/`, seed: `${root}/seed.sql`, isDeclarative };
}

export function answerKind({ stage, mutants }: Pick<Scenario, "stage" | "mutants">): "findings" | "tests" | "schema" {
  if (stage === "investigate") return "findings";
  return Object.keys(mutants).length > 0 ? "tests" : "schema";
}

export function sqlFiles(start: Start, files: Files): SourceFile[] {
  const { folder } = layoutOf(start);
  return Object.entries(files)
    .filter(([name]) => name.startsWith(folder) && /\.sql$/i.test(name))
    .sort(([a], [b]) => byName(a, b))
    .map(([name, text]) => ({ name, text }));
}

export function withSql(start: Start, files: Files, name: string, sql: string): Files {
  return { ...files, [`${layoutOf(start).folder}${name}.sql`]: sql };
}

export function hasChangedSql(start: Start, files: Files): boolean {
  return JSON.stringify(sqlFiles(start, files)) !== JSON.stringify(sqlFiles(start, start.project));
}

/** New migrations run after the seed rows, as in production. The seed is always the scenario's own. */
export function databaseOf(start: Start, files: Files, later: readonly SourceFile[] = []): CheckRequest {
  const { project, platform } = start;
  const { seed, isDeclarative } = layoutOf(start);
  const all = sqlFiles(start, files);
  const isNew = ({ name }: SourceFile): boolean => !isDeclarative && project[name] === undefined;
  const rows = project[seed] === undefined ? [] : [{ name: seed, text: project[seed] }];
  const ordered = [...all.filter((file) => !isNew(file)), ...rows, ...all.filter(isNew), ...later];
  // `files` are read leniently, as a paste would be. What an answer wrote is run exactly as it stands.
  const written = ordered.findIndex(({ name, text }) => project[name] !== text);
  const split = written < 0 ? ordered.length : written;
  // The scratch database is the only server that an agent sees, so an answer need hold on no other version.
  return {
    files: ordered.slice(0, split),
    appended: ordered.slice(split),
    platform,
    postgresVersion: `${SANDBOX_MAJOR}`,
  };
}
