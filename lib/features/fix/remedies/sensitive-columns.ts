/** Remedies for rows that are meant to be shown, and that hold secret or personal columns. */

import { anyOf } from "../../../core/sql/conditions";
import { qualifiedName, quoteIdent } from "../../../core/sql/quote";
import { code, listed } from "../../../core/words";
import { columnKind } from "../../../program/vocabulary/columns";
import { partyColumns } from "../../../program/vocabulary/structure";
import { tableKind } from "../../../program/vocabulary/tables";
import { nameOf } from "../../../schema/catalog/display-names";
import { findRelation } from "../../../schema/catalog/lookup";
import { hasPrivilege, idleRevokesOn, permittedColumns } from "../../../schema/catalog/privileges";
import type { Policy, Relation } from "../../../schema/catalog/types";
import type { Analysis, Cell } from "../../../verify/checks/types";
import { sensitiveColumns } from "../../../verify/inferred/sensitivity";
import { commandsOf, conjunctSql, disjunctsOfClause, disjunctsOfRule } from "../disjuncts";
import { callersOf, mayPass, strangerMayPass } from "../logic";
import type { Edit, Remedy } from "../remedy";
import { combinePatches } from "../remedy";
import { roleList, unusedName } from "../sql/names";
import { statementOn, withoutColumns } from "./grants";
import { columnNamesAt, columnsInCode } from "./wording";

/** Whether the schema says that some of the table is public: it publishes rows, or tries to revoke single columns. */
export function showsPartOfRows(analysis: Analysis, { table, intent }: Cell): boolean {
  return intent.visible.length > 0 || idleRevokesOn(analysis.schema.catalog, table, "select").length > 0;
}

/** A view that runs with its owner's rights, and that callers can only read. */
export function readOnlyView(
  analysis: Analysis,
  table: Relation,
  {
    suffix,
    columns,
    filter,
    readers,
  }: { suffix: string; columns: readonly number[]; filter: string; readers: readonly string[] },
): { name: string; edit: Edit } {
  const { catalog } = analysis.schema;
  const view = {
    schema: table.schema,
    name: unusedName(`${table.name}_${suffix}`, (taken) => Boolean(findRelation(catalog, table.schema, taken))),
  };
  const edit = statementOn(
    analysis,
    table,
    `create or replace view ${qualifiedName(view)} with (security_barrier = true) as`,
    `  select ${columnNamesAt(table, columns).map(quoteIdent).join(", ")} from ${qualifiedName(table)}${filter === "true" ? "" : `\n  where ${filter}`};`,
    // Default privileges would let callers write through it, with its owner's rights.
    `revoke all on ${qualifiedName(view)} from ${roleList(["public", ...analysis.intent.callers.roles])};`,
    `grant select on ${qualifiedName(view)} to ${roleList(readers)};`,
  );
  return { name: nameOf(view), edit };
}

function readableBy({ schema: { catalog } }: Analysis, table: Relation, roles: readonly string[]): number[] {
  return [...table.columns.keys()].filter((index) =>
    roles.every((role) => permittedColumns(catalog, role, table, "select").includes(index)),
  );
}

/** A view doesn't obey the table's restrictive policies, so it could show what they hide. */
function mayHaveView(table: Relation): boolean {
  return (
    table.origin === "app" &&
    table.policies.every((policy) => policy.permissive || !commandsOf(policy).includes("select"))
  );
}

/** Column grants hide the columns from every caller, so those who read them by right get a view. */
export function* withholdColumns(analysis: Analysis, cell: Cell): Generator<Remedy> {
  const { catalog } = analysis.schema;
  const { table, intent } = cell;
  const hidden = sensitiveColumns(catalog, table);
  if (hidden.length === 0 || hidden.length === table.columns.length || table.origin !== "app") return;
  const name = nameOf(table);
  const grants: Remedy = {
    title: `Hide ${listed(columnNamesAt(table, hidden), 4)} of ${name}, with column grants`,
    leavesOpen: true,
    edits: withoutColumns(analysis, table, "select", hidden),
    givesUp: [
      `Callers can no longer read ${columnsInCode(table, hidden)} from ${code(name)}, so \`select *\` on it is refused, as is a bare \`.select()\`. Name the columns. Those that are added later need a grant of their own.`,
    ],
    concessions: [
      {
        kind: "route",
        covers: (entry) => entry.kind === "statement" && entry.relation === table && entry.command === "select",
      },
    ],
  };
  const rightful = disjunctsOfRule(analysis, table, intent.rules.select, "using");
  const readers = analysis.intent.callers.roles.filter(
    (role) =>
      hasPrivilege(catalog, role, table, "select") && rightful.some((parts) => mayPass(analysis, table, [role], parts)),
  );
  if (readers.length > 0 && mayHaveView(table)) {
    const columns = readableBy(analysis, table, readers);
    const view = readOnlyView(analysis, table, {
      suffix: "private",
      columns,
      filter: anyOf(rightful.map(conjunctSql)),
      readers,
    });
    const moved = `${intent.ownership ? "Owners" : "Admins"} read whole rows from the new view ${code(view.name)}.`;
    yield { ...grants, ...combinePatches(grants, { edits: [view.edit], givesUp: [moved] }) };
  }
  yield grants;
}

/** Extends a remedy that closes a table of profiles with a view of their names and pictures, for the same readers. */
export function* withPublicProfiles(
  analysis: Analysis,
  { table }: Cell,
  policy: Policy,
  closing: Remedy,
): Generator<Remedy> {
  const { catalog, effects } = analysis.schema;
  const roles = callersOf(analysis, policy).filter((role) => hasPrivilege(catalog, role, table, "select"));
  const open = disjunctsOfClause(analysis, table, policy, "using").filter(
    (parts) =>
      parts.every(({ expr }) => effects.of(expr).reads.size === 0) &&
      strangerMayPass(analysis, table, roles, parts, {}),
  );
  const readers = roles.filter((role) => open.some((parts) => mayPass(analysis, table, [role], parts)));
  const readable = readableBy(analysis, table, readers).filter(
    (index) => !sensitiveColumns(catalog, table).includes(index),
  );
  const shown = readable.filter((index) => columnKind(catalog, table, index) === "display");
  if (tableKind(catalog, table) !== "profile" || shown.length === 0 || readers.length === 0 || !mayHaveView(table))
    return;
  const keys = [...(table.uniqueKeys[0]?.columns ?? []), ...partyColumns(catalog, table)];
  const columns = readable.filter((index) => keys.includes(index) || shown.includes(index));
  const view = readOnlyView(analysis, table, {
    suffix: "public",
    columns,
    filter: anyOf(open.map(conjunctSql)),
    readers,
  });
  const moved = `The app must read other people's ${columnsInCode(table, shown)} from the new view ${code(view.name)}.`;
  yield {
    title: `${closing.title}, and show its public columns in a view`,
    leavesOpen: true,
    ...combinePatches(closing, { edits: [view.edit], givesUp: [moved] }),
  };
}
