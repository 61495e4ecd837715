/**
 * Reads the settings of a Supabase project that affect access. A config describes the local project and each of its
 * `remotes`, and any value may come from the environment. Where these leave a choice, the reading that lets callers do
 * the most is taken.
 */
import { isSupportedVersion } from "../../core/postgres-version";
import type { ServerSettings } from "../../core/request";
import { quoteLiteral } from "../../core/sql/quote";
import type { SourceFile } from "../../core/types";
import { invalidSetting, isConfigSection, parseConfigFile } from "./config-file";

/** The Supabase CLI reads the first of these that exists. */
export const CONFIG_NAMES: readonly string[] = ["config.jsonc", "config.json", "config.toml"];

export interface SupabaseConfig {
  readonly settings: ServerSettings;
  /** The functions that it configures, whether or not their code came along. */
  readonly edgeFunctions: readonly string[];
  /** The order of declarative schema files, as patterns relative to the `supabase` folder. */
  readonly schemaPaths: readonly string[];
  /** SQL that creates its public buckets, as `supabase seed buckets` does. Each statement is on its bucket's line. */
  readonly buckets: SourceFile | undefined;
}

/** Looks up a dotted key in the local project, or in a remote, which inherits what it doesn't override. */
type Environment = (key: string) => unknown;

export function readSupabaseConfig(file: SourceFile): SupabaseConfig {
  const config = parseConfigFile(file);
  const local: Environment = (key) => valueAt(config, key);
  const remotes = Object.values(isConfigSection(config.remotes) ? config.remotes : {});
  const environments = [
    local,
    ...remotes.map(
      (remote): Environment =>
        (key) =>
          valueAt(remote, key) ?? local(key),
    ),
  ];
  const names = (key: string, fallback: readonly string[]): string[] | undefined => {
    const lists = environments.map((environment) => namesAt(file, environment, key));
    // The Supabase CLI adds `public` to both lists.
    return lists.some(Boolean) ? [...new Set(["public", ...lists.flatMap((list) => list ?? fallback)])] : undefined;
  };
  const settings: ServerSettings = {
    exposedSchemas: names("api.schemas", ["graphql_public"]),
    extraSearchPath: names("api.extra_search_path", ["extensions"]),
    defaultGrants: environments.every((at) => at("api.auto_expose_new_tables") === false) ? false : undefined,
    signup: environments.every(isSignupClosed) ? "closed" : "open",
    accessTokenHook: agreed(environments.map(hookOf)),
    postgresVersion: agreed(environments.map(versionOf)),
  };
  return {
    settings: Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined)),
    edgeFunctions: isConfigSection(config.functions) ? Object.keys(config.functions) : [],
    schemaPaths: namesAt(file, local, "db.migrations.schema_paths") ?? [],
    buckets: publicBuckets(file, environments),
  };
}

function publicBuckets({ name, text }: SourceFile, environments: readonly Environment[]): SourceFile | undefined {
  const ids = environments.flatMap((at) => {
    const buckets = at("storage.buckets");
    return Object.entries(isConfigSection(buckets) ? buckets : {}).flatMap(([id, one]) =>
      valueAt(one, "public") ? id : [],
    );
  });
  if (ids.length === 0) return undefined;
  const lines = text.split("\n");
  const sql = lines.map(() => "");
  for (const id of new Set(ids)) {
    const at = lines.findIndex((line) => line.includes(`buckets.${id}]`) || line.includes(`"${id}"`));
    const values = `(${quoteLiteral(id)}, ${quoteLiteral(id)}, true)`;
    sql[Math.max(at, 0)] += `insert into storage.buckets (id, name, public) values ${values} on conflict do nothing;`;
  }
  return { name, text: sql.join("\n").trimEnd() };
}

/** Anonymous sign-ins and third-party providers give out `authenticated` tokens without a sign-up. */
function isSignupClosed(at: Environment): boolean {
  const providers = at("auth.third_party");
  const otherWaysIn = Object.keys(isConfigSection(providers) ? providers : {}).map(
    (name) => `third_party.${name}.enabled`,
  );
  return (
    at("auth.enable_signup") === false &&
    ["enable_anonymous_sign_ins", ...otherWaysIn].every((key) => !at(`auth.${key}`))
  );
}

/**
 * Null if the hook is off or is no SQL function. Undefined if the environment decides which function it is, or if the
 * config doesn't mention it, since most projects turn it on in the dashboard.
 */
function hookOf(at: Environment): string | null | undefined {
  const uri = at("auth.hook.custom_access_token.uri");
  if (at("auth.hook.custom_access_token") === undefined) return undefined;
  if (!at("auth.hook.custom_access_token.enabled")) return null;
  if (typeof uri !== "string" || isFromEnvironment(uri)) return undefined;
  const [, schema, name] = /^pg-functions:\/\/[^/]*\/([^/]+)\/([^/]+)$/.exec(uri) ?? [];
  return name === undefined ? null : `${schema}.${name}`;
}

/** A version that Hedgerow doesn't model is left out, so that proofs hold for all those that it does. */
function versionOf(at: Environment): string | undefined {
  const version = at("db.major_version");
  const text = typeof version === "number" || typeof version === "string" ? String(version) : "";
  return isSupportedVersion(text) ? text : undefined;
}

/** A name that comes from the environment could be any, which `*` stands for. */
function namesAt(file: SourceFile, at: Environment, key: string): string[] | undefined {
  const value = at(key);
  if (value === undefined) return undefined;
  if (isFromEnvironment(value)) return ["*"];
  if (Array.isArray(value) && value.every((item) => typeof item === "string"))
    return value.map((name) => (isFromEnvironment(name) ? "*" : name));
  throw invalidSetting(file, key.slice(key.lastIndexOf(".") + 1), "a list of names");
}

function isFromEnvironment(value: unknown): boolean {
  return typeof value === "string" && /^env\(.*\)$/.test(value);
}

function agreed<T>(values: readonly T[]): T | undefined {
  return new Set(values).size === 1 ? values[0] : undefined;
}

function valueAt(table: unknown, key: string): unknown {
  return key
    .split(".")
    .reduce((value, part) => (isConfigSection(value) ? (value[part] ?? undefined) : undefined), table);
}
