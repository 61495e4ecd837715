/** Which gained access is harmful: to other people's existing rows, or to a secret or personal column. */

import { flatOperandsOf } from "../../core/sql/boolean";
import { quoteLiteral } from "../../core/sql/quote";
import { tokenize } from "../../core/sql/tokens";
import type { Command } from "../../core/types";
import type { Condition, Ownership } from "../../program/intent/types";
import { compileCondition } from "../../program/ir/condition";
import { type ColumnKind, columnKind } from "../../program/vocabulary/columns";
import { tableKind } from "../../program/vocabulary/tables";
import { findRelation, isFiles, tableName } from "../../schema/catalog/lookup";
import type { Relation } from "../../schema/catalog/types";
import type { Analysis } from "../../verify/checks/types";
import type { AccessFilter } from "../../verify/compare/filter";
import type { HarmKind } from "../../verify/compare/types";
import type { SoftKind } from "../../verify/encode/context";

export interface HarmFilter extends AccessFilter {
  readonly kind: Exclude<HarmKind, "escalation">;
  /** Whether the table's rows belong to users or tenants. */
  readonly isOwned: boolean;
}

/** A caller with no tie to the data, no privilege and no secret token. */
const STRANGER: readonly SoftKind[] = ["no-secret", "anyone", "stranger"];

/**
 * The harmful kinds of access to a table of the new schema, the worst first.
 *
 * Any gain on other people's existing rows is harm. New columns, new tables and rows that have no owner are held to
 * less, so that an admin or a teammate may use them: only a stranger's access to them is harm.
 */
export async function harmFilters(
  old: Analysis,
  current: Analysis,
  table: Relation,
  command: Command,
): Promise<HarmFilter[]> {
  const { catalog } = current.schema;
  const twin = findRelation(old.schema.catalog, table.schema, table.name);
  if (command === "insert" || (!twin && command !== "select")) return [];

  const owner = await ownerOf(old, current, table, twin);
  const isOwned = owner !== null;
  const newBuckets = isFiles(table) ? await inNewBucket(old, current, table) : [];
  const all = [...table.columns.keys()];
  const existing = all.filter((index) => twin?.columns.some(({ name }) => name === table.columns[index]?.name));
  const isOfKind = (index: number, ...kinds: (ColumnKind | null)[]): boolean =>
    kinds.includes(columnKind(catalog, table, index));
  const base = { isOwned, required: isOwned ? [] : STRANGER };

  const ofColumns = (kind: "secret" | "personal"): HarmFilter[] => {
    const columns = all.filter((index) => isOfKind(index, kind));
    const filter = { ...base, kind, isByColumn: true };
    return [
      {
        ...filter,
        name: kind,
        columns: columns.filter((index) => existing.includes(index)),
        exempt: owner?.sole ?? [],
      },
      {
        ...filter,
        name: `new ${kind}`,
        columns: columns.filter((index) => !existing.includes(index)),
        exempt: owner?.nearest ?? [],
        required: STRANGER,
      },
    ].filter((one) => one.columns.length > 0);
  };
  const ofRows: HarmFilter = {
    ...base,
    kind: "rows",
    name: "rows",
    isByColumn: false,
    columns: command === "update" ? existing.filter((index) => !isOfKind(index, "counter", "timestamp")) : existing,
    exempt: [...(owner?.nearest ?? []), ...newBuckets],
  };
  if (command !== "select") return [ofRows];
  const isPublicData = !isOwned && ["content", "reference", "site"].includes(tableKind(catalog, table) ?? "");
  return [...ofColumns("secret"), ...ofColumns("personal"), ...(twin && !isPublicData ? [ofRows] : [])];
}

interface Owner {
  /** The user whom the row names, or where it names none, the members of its tenant or the owner of its parent. */
  readonly nearest: readonly Condition[];
  /** The same, without a tenant's members: a secret that only its admins could read is not every member's. */
  readonly sole: readonly Condition[];
}

/** The old schema says whose a row is. Inference reads policies, so a new policy could otherwise make its own case. */
async function ownerOf(
  old: Analysis,
  current: Analysis,
  table: Relation,
  twin: Relation | undefined,
): Promise<Owner | null> {
  if (tableName(table) === "auth.users") {
    const own = await conditionIn(current, table, "id = auth.uid()");
    return { nearest: own, sole: own };
  }
  const candidates = [
    twin && old.intent.tables.get(twin.oid)?.ownership,
    current.intent.tables.get(table.oid)?.ownership,
  ];
  for (const ownership of candidates) {
    if (!ownership) continue;
    const direct = directTies(ownership);
    const nearest = await conditionIn(current, table, direct.length > 0 ? direct.join(" or ") : ownership.owner.sql);
    if (nearest.length > 0)
      return { nearest, sole: direct.length > 0 || ownership.identity === "parent" ? nearest : [] };
  }
  return null;
}

/** The branches of `owner` that compare the row itself with the session, and consult no other table. */
function directTies({ owner }: Ownership): string[] {
  const isDirect = (sql: string): boolean =>
    !tokenize(sql).some(({ kind, value }) => kind === "word" && value === "exists");
  return flatOperandsOf(owner.sql, "or").filter(isDirect);
}

/** A bucket that the new schema creates, and that the old one doesn't mention, holds no existing files. */
function inNewBucket(old: Analysis, current: Analysis, table: Relation): Promise<Condition[]> {
  const { catalog } = old.schema;
  const clauses = (findRelation(catalog, table.schema, table.name)?.policies ?? []).map(
    ({ using, withCheck }) => `${using?.sql} ${withCheck?.sql}`,
  );
  const added = current.schema.catalog.buckets
    .filter(({ id }) => !catalog.buckets.some((bucket) => bucket.id === id))
    .map(({ id }) => quoteLiteral(id))
    .filter((literal) => !clauses.some((sql) => sql.includes(literal)));
  return added.length > 0 ? conditionIn(current, table, `bucket_id in (${added.join(", ")})`) : Promise.resolve([]);
}

/** The condition in this schema, or none if it names something that the schema lacks. */
export async function conditionIn(
  { db, schema }: Pick<Analysis, "db" | "schema">,
  table: Relation,
  sql: string,
  onPair = false,
): Promise<Condition[]> {
  const result = await compileCondition(db, schema.catalog, table, sql, onPair);
  return result.ok ? [{ expr: result.expr, sql, onPair }] : [];
}
