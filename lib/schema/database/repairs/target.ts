import { quoteLiteral } from "../../../core/sql/quote";
import type { Oid } from "../../catalog/types";
import type { Database, SqlError } from "../../connection";
import type { WrittenName } from "../../input/classify";
import type { LoadStep } from "../plan";
import { stepWithText, writtenSql } from "./definitions";

/** The load under way, as the repairs see it. */
export interface RepairTarget {
  readonly db: Database;
  /** Runs a step, and records it as applied if it succeeds. A failure leaves no trace. */
  attempt(step: LoadStep): Promise<SqlError | null>;
}

/** Runs one statement of a repair. What it creates is located at `step`. */
export async function runAt(target: RepairTarget, step: LoadStep, sql: string): Promise<boolean> {
  const derived = stepWithText(step, sql);
  return derived !== undefined && (await target.attempt(derived)) === null;
}

/** The relation that a name means under the present search path. */
export async function oidOf(db: Database, name: WrittenName): Promise<Oid | null> {
  const outcome = await db.trial(
    `select pg_catalog.to_regclass(${quoteLiteral(writtenSql(name))})::pg_catalog.oid as oid`,
  );
  const oid = outcome.ok ? outcome.rows[0]?.oid : null;
  return oid ? Number(oid) : null;
}
