import type { ServerVersions } from "../../core/postgres-version";
import type { CheckRequest } from "../../core/types";
import type { InputNotes } from "../input/forms/notes";
import { type InputFile, readSchema } from "../input/read";
import { splitStatements } from "../input/statements";
import { type LoadStep, planFile } from "./plan";
import { detectPlatform } from "./platform/detect";
import { isWholeSupabaseDump, withoutStockFunctions, withoutSupabaseItself } from "./platform/own-objects";
import type { PlatformOptions } from "./platform/prepare";
import { inDependencyOrder } from "./repairs/file-order";
import { looseAdditions } from "./repairs/loose-files";
import type { RepairSources } from "./repairs/repairer";
import { versionProbes, withVersionOf } from "./versions/branches";
import { serverVersionsOf } from "./versions/server";

/** What a load will run, and on which platform. It is computed from the text alone. */
export interface LoadPlan extends RepairSources {
  readonly appended: readonly (readonly LoadStep[])[];
  readonly options: PlatformOptions;
  readonly notes: InputNotes;
  readonly server: ServerVersions;
  /** The steps that ask for the server's version. */
  readonly probes: readonly LoadStep[];
}

export function planLoad(request: CheckRequest): LoadPlan {
  const { files, appended, hasAllGrants, notes, ...reading } = readSchema(request);
  const platform =
    request.platform ??
    reading.platform ??
    detectPlatform(
      files.flatMap(({ statements }) => statements),
      request,
    );
  const isSupabase = platform === "supabase";
  const defaultGrants = !hasAllGrants && (request.defaultGrants ?? true);
  const plan = ({ statements, form }: InputFile, index: number): LoadStep[] => {
    const steps = planFile(statements, index);
    if (isSupabase && form === "catalog") return withoutStockFunctions(steps);
    if (!isSupabase || form !== "dump" || !isWholeSupabaseDump(steps)) return steps;
    notes.assumptions.add("Supabase's own tables, functions and triggers in the dump are as Supabase ships them.");
    return withoutSupabaseItself(steps);
  };

  const has = (form: InputFile["form"]): boolean => files.some((file) => file.form === form);
  const defaults = defaultGrants ? "Supabase's default grants apply" : "no default grants apply";
  if (has("dump") && hasAllGrants)
    notes.assumptions.add("The dump is the only input and has grants, so they are complete as written.");
  else if (has("dump") && isSupabase)
    notes.assumptions.add(`The dump has no grants or is one file among others, so ${defaults}.`);
  if (has("pasted") && isSupabase) notes.assumptions.add(`What was pasted does not give the grants, so ${defaults}.`);
  const server = serverVersionsOf(request.postgresVersion, reading.version, notes);
  const planned = [...files, ...appended].map(plan);
  const looseFiles = (request.looseFiles ?? []).map((file, index) =>
    planFile(splitStatements(file), planned.length + index),
  );
  const probes = new Map(versionProbes(planned.flat()).map((step) => [step, withVersionOf(server, step)]));
  const steps = planned.map((file) => file.map((step) => probes.get(step) ?? step));
  const ordered = inDependencyOrder(steps.slice(0, files.length));
  return {
    ...ordered,
    loose: looseAdditions(looseFiles, ordered.files.flat()),
    generatedTypes: request.generatedTypes,
    appended: steps.slice(files.length),
    server,
    probes: [...probes.values()],
    options: { platform, defaultGrants },
    notes,
  };
}
