/**
 * A statement with two plausible outcomes costs no proof that holds under both. A gap in one table costs other tables
 * no proof that also holds with that table open to all.
 */

import { qualifiedName } from "../../../core/sql/quote";
import { SQLSTATE } from "../../../core/sql/sqlstate";
import type { Catalog } from "../../catalog/types";
import type { AppliedStep } from "../applied-step";
import type { AlternativeSchema, FailedStatement } from "../failures/types";
import type { SandboxSession } from "../session";
import { nameKey, objectKey, objectNamedBy, plainSteps, tableOf } from "./definitions";
import { replacementSql } from "./readings";

/** An object of that name exists already. A schema has no second definition to try. */
const ALREADY_DEFINED = [
  SQLSTATE.DUPLICATE_OBJECT,
  SQLSTATE.DUPLICATE_TABLE,
  SQLSTATE.DUPLICATE_FUNCTION,
  SQLSTATE.DUPLICATE_COLUMN,
];
const SAVEPOINT = "hedgerow_alternative";
/** True on Postgres and unconstrained in the encoding, so that it stands for any policy. */
const ANY_POLICY = "pg_catalog.random() < 2";

export type OtherOutcome = Pick<FailedStatement, "opensTable"> & { readonly sql: string };

/** The SQL that replaces what a failed statement defines for the second time. Null if later statements change that again. */
export function secondDefinition({ location, error }: FailedStatement, applied: readonly AppliedStep[]): string | null {
  const at = ALREADY_DEFINED.includes(error.code)
    ? applied.findIndex((one) => one.error && one.step.statement.location === location)
    : -1;
  const step = applied[at]?.step;
  const subject = step && objectNamedBy(step);
  if (!step || !subject) return null;
  const table = tableOf(step);
  const isRedefined = applied
    .slice(at + 1)
    .flatMap((later) => (later.error ? [] : plainSteps(later.step)))
    .some((later) => {
      const other = objectNamedBy(later);
      const { text } = later.statement;
      if (later.head.object !== "table") return other !== null && objectKey(other) === objectKey(subject);
      const isSameTable = table !== null && other !== null && nameKey(other.name) === nameKey(table);
      return isSameTable && (later.head.verb === "drop" || /\b(rename|set\s+schema)\b/i.test(text));
    });
  return isRedefined ? null : replacementSql(step);
}

/** Whether the statement could only have given a table a policy, or a trigger whose function is missing. */
export function onlyAddsToTable({ kind, error, policy }: FailedStatement): boolean {
  return (
    error.code !== SQLSTATE.SYNTAX_ERROR &&
    (policy !== undefined || (kind === "trigger" && error.code === SQLSTATE.UNDEFINED_FUNCTION))
  );
}

/** Lets anyone do anything to the one table that a gap affects. Null if the gap goes further, or a policy would still limit them. */
export function openTable({ affects }: FailedStatement, catalog: Catalog): OtherOutcome | null {
  if (typeof affects === "string" || affects.relations.size !== 1 || affects.routines.size + affects.changed.size > 0)
    return null;
  const table = catalog.relations.get([...affects.relations][0] ?? 0);
  if (table?.kind !== "table" || table.origin !== "app" || table.parents.length + table.children.length > 0)
    return null;
  if (table.policies.some(({ permissive }) => !permissive)) return null;
  const name = qualifiedName(table);
  // With a restrictive twin, the table may also show fewer rows than it does now.
  const policies = ["permissive", "restrictive"].map(
    (kind) => `drop policy if exists hedgerow_${kind} on ${name};
      create policy hedgerow_${kind} on ${name} as ${kind} using (${ANY_POLICY}) with check (${ANY_POLICY})`,
  );
  const sql = [`grant select, insert, update, delete on ${name} to public`, ...policies].join(";\n");
  return { sql, opensTable: true };
}

/**
 * Gives the failures whose other outcome can be applied one shared alternative schema, in which all of them have it.
 * The others stay as they are.
 */
export async function withAlternatives(
  failures: readonly FailedStatement[],
  outcomeOf: (failure: FailedStatement) => OtherOutcome | null,
  session: SandboxSession,
  readCatalog: () => Promise<Catalog>,
): Promise<FailedStatement[]> {
  const candidates = failures.flatMap((failure) => {
    const outcome = failure.affects === "nothing" ? null : outcomeOf(failure);
    return outcome ? [{ failure, outcome }] : [];
  });
  if (candidates.length === 0) return [...failures];
  const applicable = new Map<FailedStatement, OtherOutcome>();
  await session.temporarily(SAVEPOINT, async () => {
    for (const { failure, outcome } of candidates)
      if ((await session.run(outcome.sql)).ok) applicable.set(failure, outcome);
  });
  const alternative: AlternativeSchema = {
    use: (work) =>
      session.temporarily(SAVEPOINT, async () => {
        for (const { sql } of applicable.values()) await session.rows(sql);
        return work(await readCatalog());
      }),
  };
  return failures.map((failure) => {
    const outcome = applicable.get(failure);
    return outcome ? { ...failure, alternative, opensTable: outcome.opensTable } : failure;
  });
}
