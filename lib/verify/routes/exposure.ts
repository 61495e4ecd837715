/** Which routines callers can run. PostgREST takes its settings from the project's config and from the database. */
import type { ServerSettings } from "../../core/request";
import { isSymbol, isWord, tokenize } from "../../core/sql/tokens";
import type { AppCall } from "../../program/calls/types";
import { runsAnySql } from "../../program/ir/hazards";
import { appRoutines, baseOid, tableName } from "../../schema/catalog/lookup";
import type { Catalog, Relation, Routine } from "../../schema/catalog/types";
import type { AnalyzedSchema } from "../encode/context";

/** Stands for every schema, where a setting's value is only known at run time. */
const ANY = "*";

/**
 * Where the config and the database both give a list, either may be in force, so the two are merged. A schema
 * that the app calls is exposed too, since the dashboard's setting is in no file.
 */
export function exposureOf(
  catalog: Catalog,
  { exposedSchemas = ["public", "graphql_public"], extraSearchPath = ["public", "extensions"] }: ServerSettings,
  calls: readonly AppCall[] = [],
): Pick<AnalyzedSchema, "exposed" | "extraSearchPath"> {
  const schemas = (given: readonly string[], setting: RegExp): Set<string> => {
    const names = [...given, ...postgrestSetting(catalog, setting)].flatMap((value) => value.split(","));
    const all = names.includes(ANY) ? [...catalog.schemas.keys()].filter((name) => !SYSTEM_SCHEMA.test(name)) : [];
    return new Set([...names.map((name) => name.trim()).filter((name) => name !== ANY), ...all]);
  };
  return {
    exposed: schemas(
      [...exposedSchemas, ...calls.flatMap((call) => ("schema" in call ? call.schema : []))],
      /^pgrst\.db_schemas?$/,
    ),
    extraSearchPath: schemas(extraSearchPath, /^pgrst\.db_extra_search_path$/),
  };
}

const SYSTEM_SCHEMA = /^(pg_catalog|information_schema)$/;

/** A SET or an ALTER ROLE in a body, also inside a string. It captures the setting, and its value if that is constant. */
const SET_CLAUSE =
  /\bset\s+(?:local\s+|session\s+)?"?(pgrst\.\w+)"?\s*(?:=|to\b)\s*(?:('{1,2})(\w[\w, .]*)\2(?!\s*\|))?/gi;

/** The values that ALTER ROLE or ALTER DATABASE gives a setting, or that a `db-pre-config` function may give it. */
function postgrestSetting(catalog: Catalog, name: RegExp): string[] {
  const stored = catalog.settings.filter((setting) => name.test(setting.name)).map(({ value }) => value);
  const preConfig = catalog.settings.find((setting) => setting.name === "pgrst.db_pre_config")?.value ?? "";
  const computed = appRoutines(catalog).flatMap((routine) => {
    const { source } = routine;
    const isPreConfig = isNamedBy(preConfig, routine);
    if (!source || !(isPreConfig || /pgrst\./i.test(source.definition))) return [];
    const tokens = bodyTokens(source);
    const byCall = tokens.flatMap((token, at) => {
      if (!isWord(tokens[at - 2], "set_config")) return [];
      const [comma, value, next] = tokens.slice(at + 1);
      const isWhole = token.kind === "string" && (isSymbol(comma, ",") || isSymbol(comma, "::"));
      if (!isWhole) return isPreConfig || token.value.startsWith("pgrst.") ? ANY : [];
      if (!name.test(token.value.toLowerCase())) return [];
      return value?.kind === "string" && isSymbol(next, ",") ? value.value : ANY;
    });
    const bySet = [...source.definition.matchAll(SET_CLAUSE)].flatMap(([, setting = "", , value]) =>
      name.test(setting.toLowerCase()) ? (value ?? ANY) : [],
    );
    return [...byCall, ...bySet];
  });
  return [...stored, ...computed];
}

function bodyTokens({ text, definition }: NonNullable<Routine["source"]>): ReturnType<typeof tokenize> {
  return tokenize(text || definition.replaceAll("::text", ""));
}

/** The routines that the API may run before each request. */
export function preRequestRoutines(catalog: Catalog): Routine[] {
  return routinesNamedBy(catalog, /^pgrst\.db_pre_request$/);
}

function routinesNamedBy(catalog: Catalog, setting: RegExp): Routine[] {
  return postgrestSetting(catalog, setting).flatMap((value) =>
    [...catalog.routines.values()].filter((routine) => isNamedBy(value, routine)),
  );
}

function isNamedBy(value: string, routine: Routine): boolean {
  return value !== "" && [routine.name, tableName(routine)].includes(value.replaceAll('"', "").trim());
}

/** The routines that run for a request with arguments of the caller's choosing, or with none. */
export function servedRoutines(schema: AnalyzedSchema): Routine[] {
  const { catalog, platform, exposed } = schema;
  const configured = routinesNamedBy(catalog, /^pgrst\.db_(pre_request|root_spec)$/);
  const hasApi = platform === "supabase" || catalog.settings.some(({ name }) => name.startsWith("pgrst."));
  return [...catalog.routines.values()].filter((routine) => {
    const isExposed = routine.kind === "function" && exposed.has(routine.schema);
    if (routine.origin !== "app") return hasApi && isExposed && runsAnySql(routine);
    if (platform === "postgres") return routine.kind === "function" || routine.kind === "procedure";
    return isExposed || configured.includes(routine);
  });
}

export interface ComputedField {
  readonly routine: Routine;
  /** The table or view on whose rows the API calls it. Null if the caller may get it called on any value. */
  readonly relation: Relation | null;
}

/**
 * PostgREST turns `select=f` on a table into `table.f`, which Postgres resolves to any function on the search path
 * that takes the row. The functions in exposed schemas are not listed here, since callers can call those directly.
 */
export function computedFields({ catalog, platform, exposed, extraSearchPath }: AnalyzedSchema): ComputedField[] {
  if (platform !== "supabase") return [];
  const own = appRoutines(catalog).filter(({ kind }) => kind === "function");
  const onPath = own.filter(({ schema }) => extraSearchPath.has(schema) && !exposed.has(schema));
  const returned = new Set(
    [...own.filter(({ schema }) => exposed.has(schema)), ...onPath].map((one) => one.returnType),
  );
  const relations = [...catalog.relations.values()].filter(({ schema }) => exposed.has(schema));
  return onPath.flatMap((routine): ComputedField[] => {
    const inputs = routine.parameters.filter(({ mode }) => mode !== "out" && mode !== "table");
    const [first] = inputs;
    if (!first || inputs.length - routine.defaultCount > 1) return [];
    const rowType = baseOid(catalog, first.type);
    const type = catalog.types.get(rowType);
    const takesAnyRow =
      type?.shape.kind === "pseudo" && /^(record|any(element|nonarray|compatible(nonarray)?))$/.test(type.name);
    // A function's result can have computed fields too, and need not be a stored row.
    if (takesAnyRow || (type?.shape.kind === "composite" && returned.has(rowType)))
      return [{ routine, relation: null }];
    const takesRows = (relation: Relation): boolean =>
      relation.rowType === rowType ||
      relation.parents.some((oid) => relations.some((parent) => parent.oid === oid && takesRows(parent)));
    return relations.filter(takesRows).map((relation) => ({ routine, relation: inputs.length > 1 ? null : relation }));
  });
}
