/** The calls by which the database sends HTTP requests, through `pg_net`, `http` or a webhook. */

import { exprsIn } from "../../program/ir/data-flow";
import type { Body, Call } from "../../program/ir/types";
import { routineOf } from "../../schema/catalog/lookup";
import { policiesFor, rlsApplies } from "../../schema/catalog/privileges";
import type { Catalog, Routine } from "../../schema/catalog/types";
import type { EntryPoint } from "./entry-points";

/** Matches the code of a request that carries a key. */
export const NAMES_KEY = /authorization|bearer|api[-_]?key|decrypted_secret|service_role/i;

export function sendsRequest({ extension, name }: Routine): boolean {
  return extension !== null && /^http(_(get|post|put|patch|delete|head|request))?$/.test(name);
}

export function requestsIn(catalog: Catalog, { statements }: Body): Call[] {
  return exprsIn(statements).filter(
    (expr): expr is Call => expr.kind === "call" && sendsRequest(routineOf(catalog, expr.routine)),
  );
}

/** A statement that no policy admits fires no row trigger whose request would be committed. */
export function maySendRequests(catalog: Catalog, entry: EntryPoint): boolean {
  if (entry.kind !== "statement") return true;
  const { relation, command, roles } = entry;
  return roles.some(
    (role) =>
      !rlsApplies(catalog, role, relation) ||
      policiesFor(catalog, role, relation, command).some(({ policy }) => policy.permissive),
  );
}
