import { must } from "../../lib/core/unreachable";
import { type ResolvedIntent, resolveIntent } from "../../lib/program/intent/resolve";
import type { TableIntent } from "../../lib/program/intent/types";
import { lowerProgram } from "../../lib/program/ir/program";
import type { LoadedSchema } from "../../lib/schema/database/load";
import { load } from "./sandbox";

export interface IntentFixture extends LoadedSchema {
  resolve(text?: string): Promise<ResolvedIntent>;
  /** One table's intent. Throws if the text has an error. */
  table(name: string, text?: string): Promise<TableIntent>;
  /** Each error as `line:column message`. */
  errors(text: string): Promise<string[]>;
}

/** Loads a schema, to resolve any number of intents against it. */
export async function intentFixture(...args: Parameters<typeof load>): Promise<IntentFixture> {
  const loaded = await load(...args);
  const { db, catalog, platform, failures, diagnostics } = loaded;
  if (failures.length > 0) throw new Error(diagnostics.map(({ message }) => message).join("\n"));
  const program = await lowerProgram(db, catalog);
  const resolve = (text?: string): Promise<ResolvedIntent> =>
    resolveIntent({ db, catalog, program, platform, text, fileName: "app.intent" });
  const errorsOf = (result: ResolvedIntent): string[] =>
    result.diagnostics
      .filter(({ severity }) => severity === "error")
      .map(({ location, message }) => `${location?.line}:${location?.column} ${message}`);
  return {
    ...loaded,
    resolve,
    errors: async (text) => errorsOf(await resolve(text)),
    table: async (name, text) => {
      const result = await resolve(text);
      if (result.intent === null) throw new Error(errorsOf(result).join("\n"));
      const tables = [...result.intent.tables.values()];
      return must(
        tables.find(({ table }) => catalog.relations.get(table)?.name === name),
        `an intent for ${name}`,
      );
    },
  };
}
