import { tokenize } from "../../core/sql/tokens";
import type { Catalog, Oid, Routine } from "../../schema/catalog/types";

export const DEFAULT_SEARCH_PATH = "public, extensions";

export const searchPathOf = (routine: Routine): string => routine.settings.search_path ?? DEFAULT_SEARCH_PATH;

export function schemasOn(searchPath: string): string[] {
  return tokenize(searchPath).flatMap(({ kind, value }) => (kind === "symbol" ? [] : [value]));
}

const USUAL_ORDER = ["", "pg_catalog", "public", "extensions"];

/**
 * Whether `pathDependentRoutines` can allow for a switch to this search path. The path must find only what the default
 * path finds. It may hide overloads, but not show any that a function's own path hides.
 */
export function isNeutralPath(catalog: Catalog, schemas: readonly string[]): boolean {
  const ranks = schemas.filter((schema) => schema !== "pg_temp").map((schema) => USUAL_ORDER.indexOf(schema));
  if (!ranks.every((rank, index) => rank > (ranks[index - 1] ?? -1))) return false;
  const hidden = hiddenOverloads(catalog, schemas);
  const paths = new Set([...catalog.routines.values()].map(searchPathOf));
  const showsNone = (path: string): boolean =>
    [...hiddenOverloads(catalog, schemasOn(path))].every((oid) => hidden.has(oid));
  return shadowedNames(catalog, schemas.join()).size === 0 && [...paths].every(showsNone);
}

/** The routines that are off the search path, and whose calls would silently resolve to a built-in overload instead. */
export function hiddenOverloads(catalog: Catalog, schemas: readonly string[]): Set<Oid> {
  const isHidden = ({ schema }: { schema: string }): boolean => schema !== "pg_catalog" && !schemas.includes(schema);
  const ofCitext = [...catalog.routines.values()].filter((one) => one.extension === "citext" && isHidden(one));
  const ofApp = [...catalog.operators.values()].filter(
    (operator) => isHidden(operator) && catalog.routines.get(operator.routine)?.origin === "app",
  );
  return new Set([...ofCitext.map(({ oid }) => oid), ...ofApp.map(({ routine }) => routine)]);
}

/** The names of relations and routines that both this path and the default one find, in different schemas. */
export function shadowedNames(catalog: Catalog, searchPath: string): Set<string> {
  const [path, usual] = [schemasOn(searchPath), schemasOn(DEFAULT_SEARCH_PATH)];
  // Postgres searches pg_catalog first, unless the path puts it later.
  const beforeBuiltins = path.slice(0, Math.max(0, path.indexOf("pg_catalog")));
  const names = new Set<string>();
  for (const objects of [[...catalog.relations.values()], [...catalog.routines.values()]]) {
    const firstOn = (schemas: readonly string[]): Map<string, string> =>
      new Map(
        schemas
          .toReversed()
          .flatMap((first) => objects.filter(({ schema }) => schema === first).map(({ name }) => [name, first])),
      );
    const builtins = firstOn(["pg_catalog"]);
    for (const name of firstOn(beforeBuiltins).keys()) if (builtins.has(name)) names.add(name);
    const expected = firstOn(usual);
    for (const [name, schema] of firstOn(path.filter((each) => each !== "pg_catalog")))
      if ((expected.get(name) ?? schema) !== schema) names.add(name);
  }
  // An overload of a built-in wins wherever it is on the path, if it fits the arguments better.
  const routines = [...catalog.routines.values()];
  const onOnePath = new Set(
    routines
      .filter(({ origin, schema }) => origin === "app" && path.includes(schema) !== usual.includes(schema))
      .map(({ name }) => name),
  );
  for (const { schema, name } of routines) if (schema === "pg_catalog" && onOnePath.has(name)) names.add(name);
  return names;
}

/** Whether one of the app's operators may win on this path, though it doesn't on the default one. */
export function favoursOperator(catalog: Catalog, searchPath: string): boolean {
  const [path, usual] = [schemasOn(searchPath), schemasOn(DEFAULT_SEARCH_PATH)];
  return [...catalog.operators.values()].some(
    ({ schema, routine }) =>
      path.includes(schema) &&
      catalog.routines.get(routine)?.origin === "app" &&
      (!usual.includes(schema) || path.indexOf(schema) < path.indexOf("pg_catalog")),
  );
}
