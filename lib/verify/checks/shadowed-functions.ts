/**
 * A function of the app's may have the name and the parameters of one that a later PostgreSQL added. An unqualified call
 * then runs PostgreSQL's in the sandbox, and the app's on an older server.
 */

import { SANDBOX_MAJOR } from "../../core/postgres-version";
import { appRoutines, appSqlOf } from "../../schema/catalog/lookup";
import type { Routine } from "../../schema/catalog/types";
import { mayAffect } from "../routes/routes";
import { inputParameters } from "../routes/step";
import type { CellVerifier } from "./cell-verifier";
import { tablesDeciding } from "./escalation";
import { memoized } from "./memo";
import type { Analysis, Cell } from "./types";

export function checkShadowedFunctions(verifier: CellVerifier, cell: Cell): void {
  const { analysis, touched } = verifier;
  const { catalog, effects } = analysis.schema;
  const textsOf = (oid: number): (string | undefined)[] => [
    catalog.routines.get(oid)?.source?.text,
    catalog.relations.get(oid)?.view?.sql,
    ...(catalog.relations.get(oid)?.policies.flatMap(({ using, withCheck }) => [using?.sql, withCheck?.sql]) ?? []),
  ];
  const shadowed = memoized(analysis, "shadowed functions", () => shadowedFunctions(analysis)).find((routine) => {
    const reached = effects.ofRoutine(routine.oid);
    if (mayAffect(reached, cell.table, cell.command)) return true;
    if ([...tablesDeciding(analysis, cell)].some((oid) => reached.writes.has(oid))) return true;
    // Any generator of uuids serves a proof as well as another.
    return !/^uuidv\d$/.test(routine.name) && [...touched].flatMap(textsOf).some((sql) => calls(sql, routine));
  });
  if (!shadowed) return;
  const explanation = `PostgreSQL ${SANDBOX_MAJOR}, which runs the check, has its own ${shadowed.name}(). If your server has none, a call runs yours instead. Write ${shadowed.schema}.${shadowed.name}() in each call, or rename it.`;
  const opaque = { what: "a function that is also built in", location: shadowed.location, routine: null, explanation };
  verifier.undecided.push({ path: null, cause: { kind: "opaque", opaque } });
}

function shadowedFunctions({ schema: { catalog, server } }: Analysis): Routine[] {
  if (server.majors[0] === SANDBOX_MAJOR) return [];
  const signature = (routine: Routine): string =>
    `${routine.name}(${inputParameters(routine).map(({ type }) => type)})`;
  const names = new Set(appRoutines(catalog).map(({ name }) => name));
  const namesakes = [...catalog.routines.values()].filter(
    ({ schema, name }) => schema === "pg_catalog" && names.has(name),
  );
  const builtIn = new Set(namesakes.map(signature));
  return appRoutines(catalog).filter(
    (routine) => builtIn.has(signature(routine)) && appSqlOf(catalog).some((sql) => calls(sql, routine)),
  );
}

/** Whether SQL has a call by the bare name. A definition gives its own name with its schema. */
function calls(sql: string | undefined, { name }: Routine): boolean {
  return new RegExp(`(?<![\\w.]|\\.")${name}"?\\s*\\(`, "i").test(sql ?? "");
}
