/** What gives a caller the right to add a row for a tenant: a membership, a share or an invitation. */
import { singular } from "../../../core/inflection";
import { anyOf } from "../../../core/sql/conditions";
import { qualifiedName, quoteIdent } from "../../../core/sql/quote";
import { must } from "../../../core/unreachable";
import { columnKind } from "../../../program/vocabulary/columns";
import type { Concept } from "../../../program/vocabulary/lexicon";
import { parseName } from "../../../program/vocabulary/name";
import { relationOf } from "../../../schema/catalog/lookup";
import type { Catalog, ForeignKey, Relation } from "../../../schema/catalog/types";
import { grantsNothing, rolesTestedIn } from "../../../verify/checks/granting-values";
import type { Analysis } from "../../../verify/checks/types";
import { columnOf } from "../../../verify/encode/rows";
import { familyOf } from "../../../verify/encode/types";
import { membershipTables } from "../../../verify/inferred/ties";

export interface TenantRight {
  /** A condition on the new row. Its subqueries must see all rows. */
  readonly sql: string;
  readonly tenant: string;
  /** Each completes "only where they…". */
  readonly grounds: readonly string[];
}

/** A row of `table` whose column `link` is the tenant's key, and that passes `test` as `t`. */
interface Ground {
  readonly words: string;
  readonly table: Relation;
  readonly link: number;
  readonly test: string;
  /** Whether any user can pass this test, in which case it justifies only an ordinary role. */
  readonly isAnyones?: boolean;
}

function callerTest(catalog: Catalog, { columns }: Relation, ...names: Concept[]): string | null {
  const column = columns.find(
    ({ name, type }) => parseName(name).stem.consistsOf(...names) && familyOf(catalog, type) === "uuid",
  );
  return column ? `t.${quoteIdent(column.name)} = auth.uid()` : null;
}

function ownGrounds(analysis: Analysis, table: Relation, tenant: Relation, link: number): Ground[] {
  const { catalog } = analysis.schema;
  const isFounder = callerTest(catalog, tenant, "creator", "owner", "founder", "administrator", "user");
  const flag = tenant.columns.find(
    (column, index) =>
      columnKind(catalog, tenant, index) === "publishing" &&
      familyOf(catalog, column.type) === "bool" &&
      membershipTables(analysis).has(table.oid),
  );
  const isOpen = flag && `t.${quoteIdent(flag.name)} is ${!parseName(flag.name).mentions("unpublished")}`;
  return [
    ...(isFounder ? [{ words: "are the founder", table: tenant, link, test: isFounder }] : []),
    ...(isOpen ? [{ words: "find it open to all", table: tenant, link, test: isOpen, isAnyones: true }] : []),
  ];
}

function inviteeTest(catalog: Catalog, invitations: Relation): string | null {
  const email = invitations.columns.find(
    ({ name, type }) => parseName(name).mayHaveHead("email") && familyOf(catalog, type) === "text",
  );
  return (
    callerTest(catalog, invitations, "invitee", "recipient", "user") ??
    (email ? `t.${quoteIdent(email.name)} = auth.email()` : null)
  );
}

function isInvitations({ name }: Relation): boolean {
  return parseName(name).mentions("invitation");
}

function keyOn({ foreignKeys }: Relation, column: number): ForeignKey | undefined {
  return foreignKeys.find(({ columns }) => columns.length === 1 && columns[0] === column);
}

/** An invitation lets its invitee join, and a membership lets its member invite. */
function groundsInOtherTables(analysis: Analysis, table: Relation, column: number): Ground[] {
  const { catalog } = analysis.schema;
  const target = keyOn(table, column)?.target;
  const { name } = columnOf(table, column);
  return [...catalog.relations.values()].flatMap((other): Ground[] => {
    const link = other.columns.findIndex((one, index) =>
      target === undefined ? one.name === name : keyOn(other, index)?.target === target,
    );
    if (other === table || other.view || other.origin !== "app" || link < 0) return [];
    const [words, test] = isInvitations(table)
      ? [
          "are a member",
          membershipTables(analysis).has(other.oid) && callerTest(catalog, other, "user", "member", "profile"),
        ]
      : ["were invited", isInvitations(other) && target !== undefined && inviteeTest(catalog, other)];
    return test ? [{ words, table: other, link, test }] : [];
  });
}

/** `deciding` are the columns of `table` that decide access. Null if the schema records no such right. */
export function rightToTenant(analysis: Analysis, table: Relation, deciding: readonly number[]): TenantRight | null {
  const { catalog, platform } = analysis.schema;
  const keysFirst = deciding.toSorted((a, b) => Number(!keyOn(table, a)) - Number(!keyOn(table, b)));
  for (const column of platform === "supabase" ? keysFirst : []) {
    const key = keyOn(table, column);
    const tenant = key && relationOf(catalog, key.target);
    const grounds = [
      ...(key && tenant ? ownGrounds(analysis, table, tenant, must(key.targetColumns[0])) : []),
      ...groundsInOtherTables(analysis, table, column),
    ];
    if (grounds.length === 0) continue;
    const { name } = columnOf(table, column);
    const own = `${quoteIdent(table.name)}.${quoteIdent(name)}`;
    const ordinary = grantsNothing(table, rolesTestedIn(analysis, table));
    const lookups = grounds.map((ground) => [
      `exists (select 1 from ${qualifiedName(ground.table)} t where t.${quoteIdent(columnOf(ground.table, ground.link).name)} = ${own} and ${ground.test})`,
      ...(ground.isAnyones ? ordinary : []),
    ]);
    const inWords = ({ words, isAnyones }: Ground): string =>
      isAnyones && ordinary.length > 0 ? `${words} and take an ordinary role` : words;
    return {
      sql: anyOf(lookups),
      tenant: singular(tenant?.name ?? name),
      grounds: [...new Set(grounds.map(inWords))],
    };
  }
  return null;
}
