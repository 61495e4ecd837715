/**
 * A function that sends a request to the project's own API, with a key, acts beyond row-level security. Where a caller
 * chooses part of the request, the cells that it may reach have no proof. No replay can confirm it, since the sandbox
 * has no API.
 */

import { COMMANDS, type Command } from "../../core/types";
import { exprsIn, slotsDerivedFrom, usesSlots } from "../../program/ir/data-flow";
import type { Body, Call } from "../../program/ir/types";
import { reachableCode } from "../../schema/catalog/auth-functions";
import { findRelation, isFiles, routineOf, tableName } from "../../schema/catalog/lookup";
import type { Catalog, Relation, Routine } from "../../schema/catalog/types";
import { type EntryPoint, trustableOf } from "../routes/entry-points";
import { codeReachedBy, maySendRequests, NAMES_KEY, requestsIn, sendsRequest } from "../routes/http-requests";
import { mayAffect } from "../routes/routes";
import { inputParameters } from "../routes/step";
import type { CellVerifier } from "./cell-verifier";
import { readsChosenColumn } from "./chosen-columns";
import { hasConstantRule } from "./escalation";
import { memoized } from "./memo";
import { strangerMayCall } from "./stranger-calls";
import type { Analysis, Cell } from "./types";

interface SteeredRequest {
  readonly entry: EntryPoint;
  readonly routine: Routine;
  /** The text of the code that may build the path. */
  readonly code: string;
  readonly commands: readonly Command[];
}

const ADMIN_API = "/auth/v1/admin";
/** The paths that only serve what is public, and that code often builds as a link. */
const PUBLIC_LINKS = /\/storage\/v1\/(object|render\/image)\/public/g;

/** The other methods may do anything: a POST also signs a link, moves a file or upserts a row. */
const COMMAND_OF_METHOD: Readonly<Record<string, Command>> = {
  get: "select",
  head: "select",
  patch: "update",
  delete: "delete",
};

export function checkOwnApiRequests(verifier: CellVerifier): void {
  const { analysis, cell } = verifier;
  const request = memoized(analysis, "steered requests", () => steeredRequests(analysis)).find(
    (each) =>
      (each.commands.includes(cell.command) && mayAddress(analysis, each.code, cell.table)) ||
      actsOnAccount(analysis, each, cell),
  );
  if (!request) return;
  const { name, location } = request.routine;
  const explanation = `${name}() sends a request with a key to your project's own API, and a caller may choose what it asks for. The service key bypasses row-level security. Check in the function that the caller owns what it names, and then name it under [@trusted].`;
  const opaque = { what: "a request to the project's own API", location, routine: null, explanation };
  verifier.undecided.push({ path: null, cause: { kind: "opaque", opaque } });
}

function steeredRequests(analysis: Analysis): SteeredRequest[] {
  const { schema, routes } = analysis;
  const { catalog, platform, trusted } = schema;
  if (platform !== "supabase" || ![...catalog.routines.values()].some(sendsRequest)) return [];
  const usable = routes.entries.filter(
    (entry) => !trusted.has(trustableOf(entry)?.oid ?? 0) && maySendRequests(catalog, entry),
  );
  return usable.flatMap((entry) => {
    const reached = codeReachedBy(schema, entry).filter(({ routine }) => !trusted.has(routine.oid));
    return reached.flatMap(({ routine, body }) => {
      const requests = requestsIn(catalog, body);
      if (requests.length === 0) return [];
      // A helper may be passed the path or the key.
      const callers = reached.filter((other) => schema.effects.of(other.body.statements).calls.has(routine.oid));
      const code = [routine, ...(inputParameters(routine).length > 0 ? callers.map((other) => other.routine) : [])]
        .map((each) => reachableCode(catalog, each))
        .join("\n")
        .replaceAll(PUBLIC_LINKS, "");
      if (!NAMES_KEY.test(code) || !/\/(storage|rest|auth)\/v1/.test(code)) return [];
      return requests
        .filter((request) => isSteered(analysis, routine, body, request))
        .map((request) => ({ entry, routine, code, commands: commandsOf(catalog, request) }));
    });
  });
}

/** Whether the address, parameters or body may come from an argument, a trigger's row, or a column that callers choose. */
function isSteered(analysis: Analysis, routine: Routine, { statements, special }: Body, request: Call): boolean {
  const { parameters } = routineOf(analysis.schema.catalog, request.routine);
  const inputs = [...inputParameters(routine).keys(), special.new ?? -1, special.old ?? -1];
  const chosen = slotsDerivedFrom(statements, inputs);
  const sent = request.args.filter((_, at) => parameters[at]?.name !== "headers");
  return sent.some((arg) => usesSlots(arg, chosen)) || readsChosenColumn(analysis, statements);
}

/** Deleting an account deletes what cascades from it. Any other change, such as a new password, may hand it over. */
function actsOnAccount(analysis: Analysis, { entry, code, commands }: SteeredRequest, cell: Cell): boolean {
  const { catalog, effects } = analysis.schema;
  const users = findRelation(catalog, "auth", "users");
  if (!users || !code.includes(ADMIN_API) || entry.kind !== "call") return false;
  const isReached = commands.includes("update")
    ? !hasConstantRule(analysis, cell)
    : commands.includes("delete") &&
      cell.command !== "select" &&
      mayAffect(effects.ofWrite(users.oid, "delete"), cell.table, cell.command);
  return isReached && strangerMayCall(analysis, entry, "others");
}

/** `http_delete` names its method, and `http` takes it as a constant among the fields of its argument. */
function commandsOf(catalog: Catalog, request: Call): readonly Command[] {
  const { name } = routineOf(catalog, request.routine);
  const method = name === "http" ? exprsIn(request).find((expr) => expr.kind === "constant")?.text : name.slice(5);
  const command = COMMAND_OF_METHOD[method?.toLowerCase() ?? ""];
  return command ? [command] : COMMANDS;
}

/** Whether a path in the code may lead to the table. A REST path with no table's name may lead to any that is served. */
function mayAddress({ schema }: Analysis, code: string, table: Relation): boolean {
  if (isFiles(table)) return code.includes("/storage/v1");
  if (tableName(table) === "auth.users") return code.includes(ADMIN_API);
  const named = [...code.matchAll(/\/rest\/v1\/?(\w*)/g)].map(([, name]) => name);
  return schema.exposed.has(table.schema) && named.some((name) => ["", "rpc", table.name].includes(name ?? ""));
}
