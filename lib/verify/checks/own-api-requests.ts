/**
 * A function that sends a request to the project's own API, with a key, acts beyond row-level security. Where a caller
 * chooses part of the request, the cells that it may reach have no proof. No replay can confirm it, since the sandbox
 * has no API.
 */

import { COMMANDS, type Command } from "../../core/types";
import { exprsIn, slotsDerivedFrom, usesSlots } from "../../program/ir/data-flow";
import type { Call } from "../../program/ir/types";
import { isFiles, routineOf, tableName } from "../../schema/catalog/lookup";
import type { Catalog, Relation, Routine } from "../../schema/catalog/types";
import { trustableOf } from "../routes/entry-points";
import { maySendRequests, NAMES_KEY, requestsIn } from "../routes/http-requests";
import { inputParameters } from "../routes/step";
import type { CellVerifier } from "./cell-verifier";
import { memoized } from "./memo";
import type { Analysis } from "./types";

interface SteeredRequest {
  readonly routine: Routine;
  /** The function's text, which holds the path. */
  readonly code: string;
  readonly commands: readonly Command[];
}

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
    ({ code, commands }) => commands.includes(cell.command) && mayAddress(analysis, code, cell.table),
  );
  if (!request) return;
  const { name, location } = request.routine;
  const explanation = `${name}() sends a request with a key to your project's own API, and a caller may choose what it asks for. The service key bypasses row-level security. Check in the function that the caller owns what it names, and then name it under [@trusted].`;
  const opaque = { what: "a request to the project's own API", location, routine: null, explanation };
  verifier.undecided.push({ path: null, cause: { kind: "opaque", opaque } });
}

function steeredRequests({ schema, routes }: Analysis): SteeredRequest[] {
  const { catalog, program, platform, trusted } = schema;
  if (platform !== "supabase") return [];
  const called = routes.entries
    .filter((entry) => !trusted.has(trustableOf(entry)?.oid ?? 0) && maySendRequests(catalog, entry))
    .flatMap(({ effects }) => [...effects.calls]);
  return [...new Set(called)].flatMap((oid) => {
    const [routine, body] = [routineOf(catalog, oid), program.bodies.get(oid)];
    const code = routine.source?.definition ?? "";
    if (!body || trusted.has(oid) || !NAMES_KEY.test(code)) return [];
    const chosen = slotsDerivedFrom(body.statements, inputParameters(routine).keys());
    return requestsIn(catalog, body)
      .filter(({ args: [address] }) => address !== undefined && usesSlots(address, chosen))
      .map((request) => ({ routine, code, commands: commandsOf(catalog, request) }));
  });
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
  if (tableName(table) === "auth.users") return code.includes("/auth/v1/admin");
  const named = [...code.matchAll(/\/rest\/v1\/?(\w*)/g)].map(([, name]) => name);
  return schema.exposed.has(table.schema) && named.some((name) => ["", "rpc", table.name].includes(name ?? ""));
}
