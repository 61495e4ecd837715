import type { CheckRequest, Command } from "../../core/types";
import { readCallers } from "../../program/intent/callers";
import { normalise, parseIni } from "../../program/intent/ini";
import { EffectAnalysis } from "../../program/ir/effect-analysis";
import { lowerProgram } from "../../program/ir/program";
import type { EffectSummary } from "../../program/ir/types";
import { callOf, nameOf } from "../../schema/catalog/display-names";
import { appRoutines, relationOf, typeOf } from "../../schema/catalog/lookup";
import { canExecute, canUseSchema, hasPrivilege } from "../../schema/catalog/privileges";
import type { Catalog, Oid, Relation, Routine } from "../../schema/catalog/types";
import type { EngineContext } from "../../schema/engine-context";
import { type AccessContext, accessTo } from "./access";
import type { AccessSummary, FunctionOutline, SchemaOutline, TableOutline } from "./types";

/** The platform's objects that policies and intents speak of. */
const PLATFORM_TABLES = ["auth.users", "storage.objects", "storage.buckets"];
const PLATFORM_SCHEMAS = ["auth", "storage"];

/**
 * Lists a schema's names, and describes each table's access. It runs no check, so errors in the intent don't matter.
 */
export async function outlineSchema(engineContext: EngineContext, request: CheckRequest): Promise<SchemaOutline> {
  const { db, catalog, platform } = await engineContext.load(request);
  engineContext.supervision.onActivity({ key: "read:code", stage: "reading", label: "Reading policies and functions" });
  const program = await lowerProgram(db, catalog);
  const declared = parseIni(normalise(request.intent ?? ""), [])
    .find(({ name }) => name?.text.toLowerCase() === "@callers")
    ?.entries.find(({ key }) => key.text.toLowerCase() === "roles");
  const callers = readCallers(declared?.value ?? null, catalog, platform, []).roles;
  const around = { catalog, program, platform, callers };
  const doors = sideDoors(around);

  return {
    tables: [...catalog.relations.values()]
      .filter((table) => table.origin === "app" || table.policies.length > 0 || PLATFORM_TABLES.includes(nameOf(table)))
      .map((table) => tableOutline(table, doors.get(table.oid) ?? [], around)),
    functions: [...catalog.routines.values()]
      .filter(({ origin, schema }) => origin === "app" || (origin === "platform" && PLATFORM_SCHEMAS.includes(schema)))
      .map((routine) => functionOutline(routine, catalog)),
    roles: [...catalog.roles.values()].filter(({ origin }) => origin !== "system").map(({ name }) => name),
  };
}

function tableOutline(table: Relation, doors: readonly string[], around: AccessContext): TableOutline {
  const { schema, name, rlsEnabled, location } = table;
  const access = (command: Command): AccessSummary[] => accessTo(table, command, around);
  return {
    schema,
    name,
    kind: table.view ? "view" : "table",
    rlsEnabled,
    columns: table.columns.map(({ name, typeSql, notNull }, index) => {
      const key = table.foreignKeys.find(({ columns }) => columns.includes(index));
      return { name, type: typeSql, notNull, references: key ? nameOf(relationOf(around.catalog, key.target)) : null };
    }),
    policies: table.policies.map(({ name, command, location }) => ({ name, command, location })),
    access: table.view
      ? null
      : { select: access("select"), insert: access("insert"), update: access("update"), delete: access("delete") },
    sideDoors: doors,
    location,
  };
}

function functionOutline(routine: Routine, catalog: Catalog): FunctionOutline {
  const { schema, name, securityDefiner, parameters, returnType, returnsSet } = routine;
  const inputs = parameters
    .filter(({ mode }) => mode !== "out" && mode !== "table")
    .map((parameter) => `${parameter.name ?? ""} ${typeOf(catalog, parameter.type).name}`.trim());
  const result = `${returnsSet ? "setof " : ""}${typeOf(catalog, returnType).name}`;
  return { schema, name, securityDefiner, signature: `(${inputs.join(", ")}) returns ${result}` };
}

function sideDoors({ catalog, program, callers }: AccessContext): Map<Oid, string[]> {
  const effects = new EffectAnalysis(catalog, program);
  const doors = new Map<Oid, string[]>();
  const add = (door: string, { reads, writes }: EffectSummary): void => {
    for (const table of new Set([...reads, ...writes.keys()])) doors.set(table, [...(doors.get(table) ?? []), door]);
  };
  const usersOf = (schema: string): string[] => callers.filter((role) => canUseSchema(catalog, role, schema));
  for (const routine of appRoutines(catalog)) {
    if (!routine.securityDefiner || !program.bodies.has(routine.oid)) continue;
    if (usersOf(routine.schema).some((role) => canExecute(catalog, role, routine)))
      add(callOf(routine), effects.ofRoutine(routine.oid));
  }
  for (const view of catalog.relations.values()) {
    const query = program.relations.get(view.oid)?.view;
    if (!query || view.origin !== "app" || view.view?.securityInvoker) continue;
    if (usersOf(view.schema).some((role) => hasPrivilege(catalog, role, view, "select")))
      add(nameOf(view), effects.of(query));
  }
  return doors;
}
