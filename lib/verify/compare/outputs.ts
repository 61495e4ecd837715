import type { Body, Into, Query, Slot, Statement } from "../../program/ir/types";
import { slotsOf, visitExprs } from "../../program/ir/walk";
import type { Routine } from "../../schema/catalog/types";
import type { AnalyzedSchema } from "../encode/context";
import { hasEffects } from "../encode/hoist";
import type { EntryPoint } from "../routes/entry-points";
import { actingAs } from "./dependencies";
import type { EquivalenceChecker } from "./equivalence";
import { fingerprintOf } from "./fingerprint";

/**
 * Whether a view or function computes its outputs identically in both schemas, so that only its choice of rows can
 * differ. This covers results that the solver can't compare, such as JSON.
 */
export function hasSameOutputs(equivalence: EquivalenceChecker, entry: EntryPoint, role: string): boolean {
  const { pair, dependencies } = equivalence;
  const twin = pair.twinEntry(entry, role);
  const [own, theirs] = [unfiltered(pair.subject.schema, entry), twin && unfiltered(pair.other.schema, twin)];
  if (!own || !theirs) return false;
  const [print, itsPrint] = [
    fingerprintOf(pair.subject.schema.catalog, own, null),
    fingerprintOf(pair.other.schema.catalog, theirs, null),
  ];
  if (print.hasGap || print.text !== itsPrint.text) return false;
  const owner = entry.kind === "call" ? entry.routine.owner : entry.relation.owner;
  // A view may hide a column by a grant, and the twin may not.
  const hasSameColumns = entry.kind === "call" || dependencies.hasSameRights(entry.relation, "select", actingAs(role));
  return hasSameColumns && equivalence.isUnchanged(dependencies.namedBy(own, null, actingAs(owner)));
}

/**
 * Whether the other schema's function is the same one, preceded by guards that can only raise. When no guard raises, it
 * returns the same rows, even under a LIMIT.
 */
export function isOnlyGuarded(equivalence: EquivalenceChecker, entry: EntryPoint, role: string): boolean {
  const { pair, dependencies } = equivalence;
  const twin = pair.twinEntry(entry, role);
  if (entry.kind !== "call" || twin?.kind !== "call" || !hasOneInsertion(entry.routine, twin.routine)) return false;
  const [own, theirs] = [pair.subject, pair.other].map(({ schema }) => schema.program.bodies.get(entry.routine.oid));
  const added = (theirs?.statements.length ?? 0) - (own?.statements.length ?? 0);
  if (!own || !theirs || added <= 0) return false;
  // In PL/pgSQL, PERFORM would set FOUND.
  const isGuard = (statement: Statement): boolean =>
    !hasEffects(pair.other.schema.effects.of([statement])) &&
    (onlyRaises(statement) || (statement.kind === "select" && !statement.into && twin.routine.language === "sql"));
  const [print, itsPrint] = [
    fingerprintOf(pair.subject.schema.catalog, own, null),
    fingerprintOf(pair.other.schema.catalog, { ...theirs, statements: theirs.statements.slice(added) }, null),
  ];
  return (
    theirs.statements.slice(0, added).every(isGuard) &&
    !print.hasGap &&
    print.text === itsPrint.text &&
    equivalence.isUnchanged(dependencies.namedBy(own, null, actingAs(entry.routine.owner)))
  );
}

/** Whether both are definers of one owner, and the second's definition is the first's with one contiguous insertion. */
function hasOneInsertion(first: Routine, second: Routine): boolean {
  const [short, long] = [first.source?.definition, second.source?.definition];
  if (!short || !long || !first.securityDefiner || !second.securityDefiner || first.owner !== second.owner)
    return false;
  let shared = 0;
  while (shared < short.length && short[shared] === long[shared]) shared++;
  return long.length > short.length && long.endsWith(short.slice(shared));
}

function unfiltered({ program }: AnalyzedSchema, entry: EntryPoint): Body | Query | null {
  if (entry.kind === "call") {
    const body = program.bodies.get(entry.routine.oid);
    return body ? { variables: [], special: {}, statements: withoutResultFilters(body) } : null;
  }
  const query =
    entry.kind === "statement" && entry.command === "select" && program.relations.get(entry.relation.oid)?.view;
  return query ? withoutFilter(query) : null;
}

/** Drops only the outermost WHERE. One in a subquery may decide a row's values, as in a mask. */
function withoutFilter(query: Query): Query {
  if (query.kind === "select") return { ...query, where: null };
  return query.kind === "union"
    ? { ...query, left: withoutFilter(query.left), right: withoutFilter(query.right) }
    : query;
}

/** Drops the filters of the queries whose rows are the result, and each statement that can only raise. */
function withoutResultFilters({ statements, special }: Body): Statement[] {
  const deciding = new Set<Slot>();
  const kept = rewritten(statements, (statement) => (onlyRaises(statement) ? [] : [statement]));
  const unreturned = rewritten(kept, (one) => (one.kind === "return" && one.value?.kind === "variable" ? [] : [one]));
  visitExprs(unreturned, (expr) => expr.kind === "variable" && deciding.add(expr.slot));
  const isOnlyReturned = (into: Into | null): boolean =>
    ![...slotsOf(into), special.found].some((slot) => slot !== undefined && deciding.has(slot));

  return rewritten(kept, (statement): Statement[] => {
    if (statement.kind === "emit" || statement.kind === "select") {
      const isResult = isOnlyReturned(statement.kind === "select" ? statement.into : null);
      return [isResult ? { ...statement, query: withoutFilter(statement.query) } : statement];
    }
    if (statement.kind !== "return" || statement.value?.kind !== "scalar") return [statement];
    return [{ ...statement, value: { ...statement.value, query: withoutFilter(statement.value.query) } }];
  });
}

/** Replaces statements at every depth, the outer ones first. */
function rewritten(statements: readonly Statement[], replace: (statement: Statement) => Statement[]): Statement[] {
  const inner = (block: readonly Statement[]): Statement[] => rewritten(block, replace);
  return statements.flatMap(replace).map((one) => {
    if (one.kind === "if") return { ...one, consequent: inner(one.consequent), alternative: inner(one.alternative) };
    if (one.kind === "try") return { ...one, body: inner(one.body), handlers: one.handlers.map(inner) };
    return one.kind === "loop" ? { ...one, body: inner(one.body) } : one;
  });
}

function onlyRaises(statement: Statement): boolean {
  if (statement.kind !== "if") return statement.kind === "raise";
  return [...statement.consequent, ...statement.alternative].every(onlyRaises);
}
