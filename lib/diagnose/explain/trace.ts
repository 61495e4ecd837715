import { SQLSTATE } from "../../core/sql/sqlstate";
import { snapshotSequences } from "../../schema/database/sequences";
import {
  accessesIn,
  isRowForRow,
  isWrite,
  type RelationAccess,
  resolveStatement,
  routinesIn,
  withViewsOpened,
} from "./accesses";
import type { ExplainContext } from "./context";
import { expandPolicies } from "./expansion";
import { grantSteps, routineSentences } from "./grants";
import type { Asked } from "./subjects";
import { accountFor, stoppingGate } from "./table";
import type { PredictedOutcome, TableAccount, Trace } from "./types";

export const INFINITE_RECURSION = SQLSTATE.INVALID_OBJECT_DEFINITION;
const MAX_TABLES = 8;

export interface TraceRequest extends Asked {
  /** What the sentences call the caller. */
  readonly who: string;
}

/**
 * Asks Postgres about every grant, policy and row that one statement will meet, and leaves the data as it was. Null for
 * a statement that is no query or write, or that Postgres can't read.
 */
export async function traceStatement(context: ExplainContext, question: TraceRequest): Promise<Trace | null> {
  const { catalog } = context;
  const { role: caller, who } = question;
  const query = await resolveStatement(context, question.sql);
  if (!query) return null;
  const accesses = accessesIn(catalog, query, caller).flatMap((access) => withViewsOpened(catalog, access, caller));
  const routines = routinesIn(catalog, query);
  const { cycle, ...inPolicies } = expandPolicies(catalog, accesses, caller);
  const grants = await grantSteps(context, { caller, accesses, routines, ...inPolicies });
  const refusal = cycle?.isDetected
    ? INFINITE_RECURSION
    : grants.some(({ state }) => state === "fail")
      ? SQLSTATE.INSUFFICIENT_PRIVILEGE
      : null;

  const stored = distinct(accesses.filter(({ relation }) => relation.kind !== "view")).slice(0, MAX_TABLES);
  const restoreSequences = await snapshotSequences(context.db);
  const tables: TableAccount[] = [];
  for (const access of stored) tables.push(await accountFor(context, question, access, refusal === null));
  await restoreSequences();

  const [first] = stored;
  // A subquery on the table itself sees less than it does with the policies off.
  const isAlone = accesses.filter(({ relation }) => relation === first?.relation).length === 1;
  const isCounted = first !== undefined && isRowForRow(query) && isWrite(first) === query.number("resultRelation") > 0;
  const isExact = isCounted && isAlone && (isWrite(first) || accesses.length === 1);
  const prediction: PredictedOutcome = refusal ? { kind: "error", code: refusal } : predict(tables, isExact);
  return { who, grants, routines: routineSentences(routines), tables, cycle, prediction };
}

function distinct(accesses: readonly RelationAccess[]): RelationAccess[] {
  const keyOf = ({ relation, actor, form, alias }: RelationAccess): string => [relation.oid, actor, form, alias].join();
  return accesses.filter((access, index) => accesses.findIndex((other) => keyOf(other) === keyOf(access)) === index);
}

function predict(tables: readonly TableAccount[], isExact: boolean): PredictedOutcome {
  const stopped = tables.flatMap(({ rows }) => rows).find(({ fate }) => fate === "refused" || fate === "failed");
  if (stopped) {
    const faulty = stoppingGate(stopped.gates)?.policies.find(({ result }) => result.fault);
    return { kind: "error", code: faulty?.result.fault?.code ?? SQLSTATE.INSUFFICIENT_PRIVILEGE };
  }
  const [main] = tables;
  const isKnown = isExact && main?.isNarrowed && main.total === main.rows.length;
  return { kind: "success", count: isKnown ? main.rows.filter(({ fate }) => fate === "allowed").length : null };
}
