/** A statement with two plausible outcomes costs no proof that holds under both. */

import type { Catalog } from "../../catalog/types";
import type { AppliedStep } from "../applied-step";
import type { AlternativeSchema, FailedStatement } from "../failures/types";
import type { SandboxSession } from "../session";
import { nameKey, objectKey, objectNamedBy, plainSteps, tableOf } from "./definitions";
import { replacementSql } from "./readings";

/** An object of that name exists already. */
const DUPLICATE = ["42710", "42P07", "42723", "42701"];
const SAVEPOINT = "hedgerow_alternative";

/** The SQL that replaces what a failed statement defines for the second time. Null if later statements change that again. */
export function secondDefinition({ location, error }: FailedStatement, applied: readonly AppliedStep[]): string | null {
  const at = DUPLICATE.includes(error.code)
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

/**
 * Gives the failures whose other outcome can be applied one shared alternative schema, in which all of them have it.
 * The others stay as they are.
 */
export async function withAlternatives(
  failures: readonly FailedStatement[],
  sqlFor: (failure: FailedStatement) => string | null,
  session: SandboxSession,
  readCatalog: () => Promise<Catalog>,
): Promise<FailedStatement[]> {
  const candidates = failures.flatMap((failure) => {
    const sql = failure.affects === "nothing" ? null : sqlFor(failure);
    return sql ? [{ failure, sql }] : [];
  });
  if (candidates.length === 0) return [...failures];
  const applicable = new Map<FailedStatement, string>();
  await session.temporarily(SAVEPOINT, async () => {
    for (const { failure, sql } of candidates) if ((await session.run(sql)).ok) applicable.set(failure, sql);
  });
  const alternative: AlternativeSchema = {
    use: (work) =>
      session.temporarily(SAVEPOINT, async () => {
        for (const sql of applicable.values()) await session.rows(sql);
        return work(await readCatalog());
      }),
  };
  return failures.map((failure) => (applicable.has(failure) ? { ...failure, alternative } : failure));
}
