/** The calls by which the database sends HTTP requests, through `pg_net`, `http` or a webhook. */

import { must } from "../../core/unreachable";
import { exprsIn } from "../../program/ir/data-flow";
import type { Body, Call } from "../../program/ir/types";
import { relationOf, routineOf } from "../../schema/catalog/lookup";
import { policiesFor, rlsApplies } from "../../schema/catalog/privileges";
import type { Catalog, Routine, Trigger } from "../../schema/catalog/types";
import type { AnalyzedSchema } from "../encode/context";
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

/** A function that a step may run. `trigger` is set if one fires it. */
export interface ReachedCode {
  readonly routine: Routine;
  readonly body: Body;
  readonly trigger?: Trigger;
}

/** The functions that a step may call, and those of the triggers that its writes may fire. */
export function codeReachedBy({ catalog, program }: AnalyzedSchema, { effects }: EntryPoint): ReachedCode[] {
  const called = [...effects.calls].flatMap((oid) => {
    const body = program.bodies.get(oid);
    return body ? { routine: routineOf(catalog, oid), body } : [];
  });
  const fired = [...effects.writes].flatMap(([oid, writes]) => {
    const fires = ({ mode, commands }: Trigger): boolean =>
      (mode === "origin" || mode === "always") &&
      commands.some((command) =>
        command === "update" ? writes.update.size > 0 : command !== "select" && writes[command],
      );
    return relationOf(catalog, oid).triggers.flatMap((trigger, index) => {
      const { body } = must(program.relations.get(oid)?.triggers[index]);
      return fires(trigger) ? { routine: routineOf(catalog, trigger.routine), body, trigger } : [];
    });
  });
  return [...called, ...fired];
}
