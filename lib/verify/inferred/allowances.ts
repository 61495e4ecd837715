/** The rows that strangers may reach in any ordinary app: published ones, public data, forms and public buckets. */

import { quoteIdent, quoteLiteral } from "../../core/sql/quote";
import { constantCondition } from "../../program/intent/compile";
import { asRule } from "../../program/intent/rule-text";
import type { Condition, Ownership, Rule } from "../../program/intent/types";
import { compileCondition } from "../../program/ir/condition";
import type { Expr } from "../../program/ir/types";
import { ROW } from "../../program/ir/types";
import { columnsUsed, WHOLE_ROW, walkIr } from "../../program/ir/walk";
import { columnKind } from "../../program/vocabulary/columns";
import { parseName } from "../../program/vocabulary/name";
import {
  listedValues,
  partyColumns,
  referencedTables,
  storageClass,
  subjectOf,
} from "../../program/vocabulary/structure";
import { tableKind } from "../../program/vocabulary/tables";
import {
  bucketKind,
  namesLiveFlag,
  namesPrivateState,
  namesPublishedState,
  namesSensitiveData,
  namesTrustedActor,
} from "../../program/vocabulary/values";
import { nameOf } from "../../schema/catalog/display-names";
import { isFiles, relationOf } from "../../schema/catalog/lookup";
import { hasAny } from "../../schema/catalog/privileges";
import type { Catalog, Relation } from "../../schema/catalog/types";
import { memoized } from "../checks/memo";
import type { Analysis, Cell } from "../checks/types";
import { columnIndex, columnOf } from "../encode/rows";
import { admissionOf, admissionsTo, isOpenToStrangers } from "./admission";
import { bucketPurpose } from "./app-evidence";
import type { Disjunct } from "./disjuncts";
import { clauseDisjuncts, combined, conditionFrom, isOnRow } from "./disjuncts";
import { isInverted } from "./inverted-tests";
import { sensitiveColumns } from "./sensitivity";
import { storedSecretsOf } from "./stored-secrets";
import { isProfile } from "./stranger";
import { membershipTables } from "./ties";
import type { AssumedAccess, AssumedKind } from "./types";

/** A widening of a cell's inferred rule. */
export interface Allowance {
  readonly access: AssumedAccess;
  readonly condition: Condition;
  /** The view that gives this access, and the only columns of the table that it may show. */
  readonly through?: { readonly view: Relation; readonly columns: readonly number[] };
}

/** The cell with a wider rule. A published row still keeps its secret and personal columns. */
export function widened(catalog: Catalog, cell: Cell, { access, condition, through }: Allowance): Cell {
  if (through) return showing(cell, through.columns, condition);
  const { table, command, intent } = cell;
  const isForStrangers = access.kind === "published" || access.kind === "public-data";
  const hidden = command === "select" && isForStrangers ? sensitiveColumns(catalog, table) : [];
  if (hidden.length > 0)
    return showing(
      cell,
      [...table.columns.keys()].filter((index) => !hidden.includes(index)),
      condition,
    );
  const rule = intent.rules[command];
  if (rule.branches.some(({ sql }) => sql === condition.sql || sql === "true")) return cell;
  const isAll = condition.sql === "true";
  const branches = isAll ? [condition] : [...rule.branches.filter(({ sql }) => sql !== "false"), condition];
  const text = isAll
    ? "public"
    : [...(rule.text === "nobody" ? [] : [rule.text]), asRule(condition.sql, table, [])].join(" or ");
  return withRule(cell, { ...rule, ...combined("or", branches), branches, text });
}

export function withRule(cell: Cell, rule: Rule): Cell {
  return { ...cell, intent: { ...cell.intent, rules: { ...cell.intent.rules, [cell.command]: rule } } };
}

/** The cell where these columns may be read. */
export function showing(cell: Cell, columns: readonly number[], to: Condition = constantCondition(true)): Cell {
  return { ...cell, intent: { ...cell.intent, visible: [...cell.intent.visible, { columns, to }] } };
}

/** Why the access that a disjunct gives to strangers is taken as meant. Null if it isn't. */
export function meaningOfOpen(analysis: Analysis, { table, command }: Cell, disjunct: Disjunct): AssumedKind | null {
  if (
    namesTrustedActor(disjunct.policy.name, table.name) === "server" &&
    !(command === "select" && isPublicData(analysis, table))
  )
    return null;
  if (command === "insert") return meaningOfInsert(analysis, table);
  if (command === "select" && isFiles(table))
    return disjunct.conjuncts.some(namesMediaBucket)
      ? "bucket"
      : testsPublishing(analysis, table, disjunct.expr, true)
        ? "published"
        : null;
  if (command !== "select" || table.origin !== "app") return null;
  if (isPublicData(analysis, table)) return "public-data";
  const isPrivate = tableKind(analysis.schema.catalog, table) === "private";
  return testsPublishing(analysis, table, disjunct.expr, isPrivate) && !isInverted(analysis, table, disjunct)
    ? "published"
    : null;
}

function namesMediaBucket({ sql }: Condition): boolean {
  return bucketKind(/^\(?bucket_id = '([^']+)'(::text)?\)?$/.exec(sql)?.[1] ?? "") === "media";
}

/** Whether the migrations fill a table, or the table that it is a part of, and nothing ties it to a person. */
function isSeededData(catalog: Catalog, table: Relation): boolean {
  const parents = referencedTables(catalog, table).filter((parent) => parent !== table);
  const isImpersonal = (each: Relation): boolean =>
    !namesSensitiveData(each.name) &&
    sensitiveColumns(catalog, each).length === 0 &&
    partyColumns(catalog, each).length === 0;
  return (
    [table, ...parents].every(isImpersonal) &&
    (table.hasRows || (parents.length > 0 && parents.every(({ hasRows }) => hasRows)))
  );
}

/** Whether the table is recognisably content or reference data, and no user's own. */
export function isPublicData(analysis: Analysis, table: Relation): boolean {
  const kind = tableKind(analysis.schema.catalog, table);
  const ownership = analysis.intent.tables.get(table.oid)?.ownership;
  if (storedSecretsOf(analysis, table).length > 0) return false;
  if (kind === "reference" || kind === "site") return !ownership?.plain || !isKeptPrivate(analysis, table);
  if (kind === null) return !ownership?.plain && isSeededData(analysis.schema.catalog, table);
  if ((kind !== "content" && kind !== "social") || belongsToPrivateTenant(analysis, table)) return false;
  if (!ownership?.plain) return true;
  // Posts, reviews and likes are made to be seen, unless the table can mark them as not yet published.
  const hasFlag = table.columns.some((_, index) => columnKind(analysis.schema.catalog, table, index) === "publishing");
  return !hasFlag && !isKeptPrivate(analysis, table) && !isOpenToStrangers(analysis, table, "update");
}

/** Whether a policy for reading alone gives the rows to their owners, which would be needless if all could read them. */
export function isKeptPrivate(analysis: Analysis, table: Relation): boolean {
  const { program } = analysis.schema;
  return table.policies.some((policy, index) => {
    const expr = program.relations.get(table.oid)?.policies[index]?.using;
    const isOnly = policy.command === "select" || (policy.command === "all" && !isOpenByPolicy(analysis, table));
    if (!policy.permissive || !policy.using || !expr || !isOnly) return false;
    const role = analysis.intent.callers.roles.findLast((each) => hasAny(analysis.schema.catalog, each, policy.roles));
    const kinds = role
      ? clauseDisjuncts(policy, conditionFrom(policy.using.sql, expr))
          .filter(isOnRow)
          .map((each) => admissionOf(analysis, table, each, role).kind)
      : [];
    return kinds.length > 0 && kinds.every((kind) => kind === "owner" || kind === "party");
  });
}

function isOpenByPolicy(analysis: Analysis, table: Relation): boolean {
  return admissionsTo(analysis, table, "select").some(({ admission }) => admission.kind === "open");
}

/** Whether a condition looks at a flag or a state that publishes the row, or a row that it belongs to. For
 * private data it must be one by which the owner shares the row, and being approved or active is not enough. */
function testsPublishing({ schema }: Analysis, table: Relation, expr: Expr, isPrivate: boolean): boolean {
  const { catalog, program, effects } = schema;
  // That some row is published, as a subquery with a shadowed key finds, says nothing of this one.
  if (columnsUsed(expr, ROW).size === 0) return false;
  const publishes = (relation: Relation, index: number): boolean => {
    const kind = index === WHOLE_ROW ? null : columnKind(catalog, relation, index);
    if (isPrivate) return kind === "publishing";
    return (
      kind === "publishing" ||
      kind === "approval" ||
      (index !== WHOLE_ROW &&
        namesLiveFlag(columnOf(relation, index).name) &&
        tableKind(catalog, relation) !== "invitation")
    );
  };
  let found = [...columnsUsed(expr, ROW)].some((index) => publishes(table, index));
  for (const code of [expr, ...[...effects.of(expr).calls].map((oid) => program.bodies.get(oid)?.statements ?? [])])
    walkIr(code, {
      expr: (part) => {
        const text = part.kind === "constant" ? (part.text ?? "") : "";
        found ||=
          namesPrivateState(text) || (!isPrivate && (namesPublishedState(text) || parseName(text).is("approved")));
      },
      from: (from) => {
        const relation = from.kind === "relation" ? catalog.relations.get(from.relation) : undefined;
        if (relation && from.kind === "relation")
          found ||= [...columnsUsed(code, from.source)].some((index) => publishes(relation, index));
      },
    });
  return found;
}

/** Whether every row refers to a team that only its members can see. */
function belongsToPrivateTenant(analysis: Analysis, table: Relation): boolean {
  const { schema, intent } = analysis;
  return table.foreignKeys.some(({ columns, target }) => {
    const [tenant, ownership] = [relationOf(schema.catalog, target), intent.tables.get(target)?.ownership];
    const isRequired = columns.every((index) => columnOf(table, index).notNull);
    const isTeam = ownership?.identity === "member" && isTenantTable(tenant, ownership);
    return isRequired && isTeam && !isOpenToStrangers(analysis, tenant, "select");
  });
}

/** Whether each row is a tenant, so that a new one belongs to nobody else. */
export function isTenantTable(table: Relation, ownership: Ownership | null | undefined): boolean {
  if (!ownership || ownership.identity === "uid" || ownership.identity === "parent") return false;
  return isKeyedByOwner(table, ownership);
}

/** Whether the columns that say whose a row is are also its key, so that each owner has one row. */
export function isKeyedByOwner(table: Relation, ownership: Ownership): boolean {
  return table.uniqueKeys[0]?.columns.every((column) => column !== null && ownership.columns.includes(column)) ?? false;
}

/** Why strangers may add rows that aren't theirs. Whom the row may name as its author is checked apart. */
function meaningOfInsert(analysis: Analysis, table: Relation): AssumedKind | null {
  const { catalog } = analysis.schema;
  const kind = tableKind(catalog, table);
  const ownership = analysis.intent.tables.get(table.oid)?.ownership;
  if (table.origin !== "app") return null;
  if (kind === "form") return "form";
  if (isTenantTable(table, ownership)) return "founding";
  const isPublished = kind === "content" || kind === "reference" || kind === "site";
  const grants =
    table.columns.some((_, index) => columnKind(catalog, table, index) === "privilege") ||
    membershipTables(analysis).has(table.oid);
  const isInsertOnly = (["select", "update", "delete"] as const).every(
    (command) => !isOpenToStrangers(analysis, table, command),
  );
  const isModerated = table.columns.some((_, index) => columnKind(catalog, table, index) === "approval");
  if (isPublished && isModerated && !ownership?.plain) return "form";
  // A ledger records what the app owes or has earned, which is not a stranger's to submit.
  if (subjectOf(table).mayHaveHead("ledger")) return null;
  if (isPublished || grants || kind === "notification" || kind === "invitation" || isProfile(table)) return null;
  return (isInsertOnly && (kind === "log" || !ownership?.plain)) || (kind === "social" && !ownership?.plain)
    ? "form"
    : null;
}

/** What is taken as meant on any route that turns out to give it, whatever the policies say. */
export async function standingAllowances(analysis: Analysis, { table, command, intent }: Cell): Promise<Allowance[]> {
  const { catalog } = analysis.schema;
  const compiled = async (kind: AssumedKind, sql: string, subject = sql): Promise<Allowance[]> => {
    if (sql === "true") return [{ access: { kind, subject }, condition: constantCondition(true) }];
    const result = await memoized(analysis, `compiled ${table.oid} ${sql}`, () =>
      compileCondition(analysis.db, catalog, table, sql, false),
    );
    return result.ok ? [{ access: { kind, subject }, condition: conditionFrom(sql, result.expr) }] : [];
  };
  const found: Allowance[] = [];
  const isStaffs =
    analysis.intent.signup.isClosed && analysis.schema.platform === "supabase" && table.origin !== "system";
  if (isStaffs && !intent.ownership?.plain && (table.origin === "app" || isFiles(table)))
    found.push(...(await compiled("staff", "auth.uid() is not null")));
  if (command === "insert") {
    const kind = meaningOfInsert(analysis, table);
    const isByPolicy = admissionsTo(analysis, table, command).some(({ admission }) => admission.kind === "open");
    return kind && !isByPolicy ? [...found, ...(await compiled(kind, "true"))] : found;
  }
  if (command !== "select") return found;
  for (const { id } of isFiles(table)
    ? catalog.buckets.filter(({ isPublic, id }) => isPublic && bucketPurpose(analysis, id) !== "private")
    : [])
    found.push(...(await compiled("bucket", `bucket_id = ${quoteLiteral(id)}`, id)));
  if (table.origin !== "app") return found;
  for (const { roles, ...through } of publicProfileViews(analysis, table))
    for (const allowance of await compiled(
      "public-profile",
      roles.includes("anon") ? "true" : "auth.uid() is not null",
      nameOf(through.view),
    ))
      found.push({ ...allowance, through });
  const isRestricted = table.rlsEnabled
    ? table.policies.some(({ command }) => command === "select" || command === "all") &&
      !isOpenToStrangers(analysis, table, "select", true)
    : hasIdleReadGuard(analysis, table);
  if (!isRestricted && isPublicData(analysis, table)) return [...found, ...(await compiled("public-data", "true"))];
  for (const sql of tableKind(catalog, table) === "private" ? [] : publishedStates(catalog, table))
    found.push(...(await compiled("published", sql)));
  return found;
}

/** Whether a table whose row-level security is off has policies for reading, and none would show every row to a stranger. */
function hasIdleReadGuard(analysis: Analysis, table: Relation): boolean {
  const { catalog, program } = analysis.schema;
  const admitsAll = table.policies.flatMap((policy, index) => {
    const expr = program.relations.get(table.oid)?.policies[index]?.using;
    const role = analysis.intent.callers.roles.findLast((each) => hasAny(catalog, each, policy.roles));
    if (!policy.permissive || !["select", "all"].includes(policy.command) || !policy.using || !expr || !role) return [];
    return clauseDisjuncts(policy, conditionFrom(policy.using.sql, expr)).map(
      (each) => !isOnRow(each) && admissionOf(analysis, table, each, role).kind === "open",
    );
  });
  return admitsAll.length > 0 && !admitsAll.includes(true);
}

/** The views of a profile table that are named as public, and show nothing but its keys, names and pictures. */
function publicProfileViews(
  { schema: { catalog }, routes }: Analysis,
  table: Relation,
): { view: Relation; columns: number[]; roles: readonly string[] }[] {
  if (tableKind(catalog, table) !== "profile") return [];
  const keys = [...(table.uniqueKeys[0]?.columns ?? []), ...partyColumns(catalog, table)];
  const isShown = (index: number): boolean =>
    index >= 0 &&
    !sensitiveColumns(catalog, table).includes(index) &&
    (keys.includes(index) || columnKind(catalog, table, index) === "display");
  return routes.to(table, "select").flatMap((entry) => {
    if (entry.kind !== "statement" || entry.command !== "select" || !entry.relation.view) return [];
    const { relation: view, roles } = entry;
    const columns = view.columns.map(({ name }) => columnIndex(table, name));
    return parseName(view.name).mentions("published") && columns.every(isShown) ? { view, columns, roles } : [];
  });
}

/** The conditions on a table's own columns that say that a row is published. */
function publishedStates(catalog: Catalog, table: Relation): string[] {
  return table.columns.flatMap((column, index) => {
    if (columnKind(catalog, table, index) !== "publishing") return [];
    const name = quoteIdent(column.name);
    const storage = storageClass(catalog, column);
    // Where every row has a time, only one that has come publishes it.
    if (storage === "time") return column.notNull ? `${name} <= now()` : `${name} is not null`;
    if (storage === "boolean")
      return parseName(column.name).mentions("unpublished") ? `${name} is not true` : `${name} is true`;
    const listed = [...new Set(listedValues(catalog, table, column))].filter(namesPublishedState);
    return (listed.length > 0 || storage === "enum" ? listed : ["public", "published"]).map(
      (value) => `${name} = ${quoteLiteral(value)}`,
    );
  });
}
