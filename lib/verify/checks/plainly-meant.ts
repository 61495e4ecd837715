/** Writes to other people's rows that many apps are built on. With no declared rule they are questions, not faults. */

import { singular, snake } from "../../core/inflection";
import type { Write } from "../../program/ir/types";
import { visitExprs, walkIr } from "../../program/ir/walk";
import type { Relation } from "../../schema/catalog/types";
import type { AnalyzedSchema } from "../encode/context";
import { inputParameters } from "../routes/step";
import type { Counterexample } from "./types";

const POPULARITY =
  /(^|_)(view|like|click|download|play|hit|visit|share|vote|upvote|impression|comment|scan|open)s?(_|$)/;
const TIMESTAMP = /_at$/;

export function mayBeMeant(schema: AnalyzedSchema, counterexample: Counterexample): boolean {
  const { entry, cell } = counterexample;
  if (cell.command === "insert" && holdsEnquiries(cell.table)) return true;
  if (entry.kind !== "call")
    return cell.command === "insert" && counterexample.role !== "anon" && holdsNotices(cell.table);
  if (isCache(cell.table)) return true;
  const writes = writesTo(schema, cell.table, [entry.routine.oid, ...entry.effects.calls]).filter(
    ({ kind }) => kind === cell.command,
  );
  if (writes.length === 0) return false;
  const isUnaimed = inputParameters(entry.routine).length === 0;
  return writes.every((write) => bumpsCounter(cell.table, write) || (isUnaimed && goesByClock(schema, write)));
}

/** The user that a notification names is whom it is for, and not who wrote it. */
function holdsNotices({ name }: Relation): boolean {
  return /(^|_)(notification|notificacao|notificacoe|notificacion|notificacione|alert|inbox)$/.test(singular(name));
}

/** The same goes for what visitors send through a user's public form. */
function holdsEnquiries({ name }: Relation): boolean {
  return /(^|_)(lead|enquiry|inquiry|contact_request|contact_message|form_submission|form_response)$/.test(
    singular(name),
  );
}

/** A function that looks something up refreshes it, whoever asks. */
function isCache({ name }: Relation): boolean {
  return /(^|_)cache$/.test(singular(name));
}

function writesTo({ program }: AnalyzedSchema, table: Relation, routines: readonly number[]): Write[] {
  const found: Write[] = [];
  for (const oid of new Set(routines))
    walkIr(program.bodies.get(oid)?.statements ?? [], {
      write: (write) => write.relation === table.oid && found.push(write),
    });
  return found;
}

/** It counts a view or a like, by an amount that the caller doesn't give. */
function bumpsCounter(table: Relation, write: Write): boolean {
  if (write.kind !== "update") return false;
  const names = write.assignments.map(({ column }) => snake(table.columns[column]?.name ?? ""));
  let takesInput = false;
  for (const { value } of write.assignments)
    if (value && value.kind !== "scalar") visitExprs(value, ({ kind }) => (takesInput ||= kind === "variable"));
  return (
    !takesInput &&
    names.some((name) => POPULARITY.test(name)) &&
    names.every((name) => POPULARITY.test(name) || TIMESTAMP.test(name))
  );
}

/** Housekeeping: the time decides which rows it reaches. */
function goesByClock({ catalog }: AnalyzedSchema, write: Write): boolean {
  let readsClock = false;
  if (write.kind !== "insert" && write.where)
    visitExprs(write.where, (expr) => {
      const name =
        expr.kind === "keyword" ? expr.name : expr.kind === "call" ? catalog.routines.get(expr.routine)?.name : "";
      readsClock ||= /^(now|current_(date|timestamp)|clock_timestamp)$/.test(name ?? "");
    });
  return readsClock;
}
