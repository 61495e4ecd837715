import { SQLSTATE } from "../../../core/sql/sqlstate";
import type { Location } from "../../../core/types";
import type { Baseline } from "../../catalog/baseline";
import { appRoutines } from "../../catalog/lookup";
import { FIRST_USER_OID } from "../../catalog/query";
import type { Catalog } from "../../catalog/types";
import type { FailedStatement } from "./types";

/**
 * The engine's queries and replays rely on `pg_catalog`. SQL that replaces or overloads an object there succeeds, but
 * is reported as a failure that could have changed anything.
 */
export function tamperingIn(catalog: Catalog, baseline: Baseline, start: Location | undefined): FailedStatement[] {
  const changed = appRoutines(catalog).filter(({ schema }) => schema === "pg_catalog");
  const builtIn = [...baseline.builtIn.routines.values()];
  const routines = changed.filter(
    ({ oid, name }) => oid < FIRST_USER_OID || builtIn.some((other) => other.name === name),
  );
  const operators = [...catalog.operators].flatMap(([oid, { schema, name, routine }]) => {
    const implementation = catalog.routines.get(routine);
    const isAdded = schema === "pg_catalog" && oid >= FIRST_USER_OID && !implementation?.extension;
    return isAdded ? [{ name, location: implementation?.location }] : [];
  });
  return [...routines, ...operators].flatMap(({ name, location = null }) => {
    const message = `The SQL redefines Postgres's own ${name}, so nothing can be proved about this database`;
    const place = location ?? start;
    return place
      ? [
          {
            location: place,
            error: { code: SQLSTATE.FEATURE_NOT_SUPPORTED, message },
            kind: "function",
            affects: "everything",
          },
        ]
      : [];
  });
}
