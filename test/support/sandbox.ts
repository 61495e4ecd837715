import { nodeAssets } from "../../cli/assets";
import { type Supervision, UNSUPERVISED } from "../../lib/core/progress";
import type { CheckRequest, SourceFile } from "../../lib/core/types";
import { type LoadedSchema, loadSchema } from "../../lib/schema/database/load";
import { Sandbox } from "../../lib/schema/database/sandbox";

let shared: Promise<Sandbox> | undefined;

/** One sandbox for each test file. */
export function sharedSandbox(): Promise<Sandbox> {
  shared ??= nodeAssets().then((assets) => Sandbox.boot(assets));
  return shared;
}

export type LoadOptions = Omit<CheckRequest, "files"> & { supervision?: Supervision };

/** Loads a text as `schema.sql`, or several files. The schema that was loaded before is gone. */
export async function load(sql: string | readonly SourceFile[], options: LoadOptions = {}): Promise<LoadedSchema> {
  const { supervision = UNSUPERVISED, ...request } = options;
  const files = typeof sql === "string" ? [{ name: "schema.sql", text: sql }] : sql;
  return loadSchema(await sharedSandbox(), { ...request, files }, supervision);
}
