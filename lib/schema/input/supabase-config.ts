import { parse, TomlError } from "smol-toml";
import type { SourceFile } from "../../core/types";
import { InputError } from "./error";

/** What bears on access in supabase/config.toml. */
export interface SupabaseConfig {
  readonly exposedSchemas?: readonly string[];
  readonly defaultGrants?: false;
  /** The functions that it configures, whether or not their code came along. */
  readonly edgeFunctions: readonly string[];
  /** The order of declarative schema files, as patterns relative to the `supabase` folder. */
  readonly schemaPaths: readonly string[];
}

export function readSupabaseConfig(file: SourceFile): SupabaseConfig {
  const config = parseToml(file);
  const schemas = strings(file, "schemas", field(config.api, "schemas"));
  return {
    // The Supabase CLI serves `public` whether or not it is listed.
    ...(schemas && { exposedSchemas: [...new Set(["public", ...schemas])] }),
    ...(field(config.api, "auto_expose_new_tables") === false && { defaultGrants: false }),
    edgeFunctions: isTable(config.functions) ? Object.keys(config.functions) : [],
    schemaPaths: strings(file, "schema_paths", field(field(config.db, "migrations"), "schema_paths")) ?? [],
  };
}

function parseToml({ name, text }: SourceFile): Record<string, unknown> {
  try {
    return parse(text);
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    const { line, column } = error;
    const reason = error.message.split("\n")[0]?.replace(/^Invalid TOML document: /, "");
    throw new InputError(`${name}:${line}:${column} is not valid TOML: ${reason}`, HINT, { file: name, line, column });
  }
}

function strings({ name, text }: SourceFile, key: string, value: unknown): string[] | undefined {
  if (value === undefined || (Array.isArray(value) && value.every((item) => typeof item === "string"))) return value;
  const line = Math.max(1, text.split("\n").findIndex((row) => row.trimStart().startsWith(key)) + 1);
  throw new InputError(`${name}:${line}: ${key} must be a list of names`, HINT, { file: name, line, column: 1 });
}

const HINT = "Mend it, or use the SQL files alone.";
const isTable = (value: unknown): value is Record<string, unknown> => typeof value === "object" && value !== null;
const field = (table: unknown, key: string): unknown => (isTable(table) ? table[key] : undefined);
