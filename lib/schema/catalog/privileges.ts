/** Postgres's privilege checks, on the catalog. A role is given by name, and one that doesn't exist has only PUBLIC's. */

import type { Command } from "../../core/types";
import type { Catalog, Grantees, IdleRevoke, Policy, Relation, Routine } from "./types";

/** Whether the role is one of the grantees, or inherits from one. */
export function hasAny(catalog: Catalog, role: string, grantees: Grantees): boolean {
  const inherits = catalog.roles.get(role)?.inherits;
  return grantees.some((grantee) => grantee === "public" || inherits?.has(grantee));
}

export function canUseSchema(catalog: Catalog, role: string, schema: string): boolean {
  const usage = catalog.schemas.get(schema)?.usage;
  return usage !== undefined && isGranted(catalog, role, [...usage, "pg_read_all_data", "pg_write_all_data"]);
}

/** EXECUTE alone. Naming the routine also takes `canUseSchema`. */
export function canExecute(catalog: Catalog, role: string, routine: Routine): boolean {
  return isGranted(catalog, role, routine.execute);
}

/** Positions in `relation.columns`. */
export function permittedColumns(
  catalog: Catalog,
  role: string,
  relation: Relation,
  command: "select" | "insert" | "update",
): number[] {
  const onAll = hasTablePrivilege(catalog, role, relation, command);
  return relation.columns.flatMap((column, index) =>
    onAll || hasAny(catalog, role, column.grants[command]) ? [index] : [],
  );
}

/** One column is enough. Naming the relation also takes `canUseSchema`. */
export function hasPrivilege(catalog: Catalog, role: string, relation: Relation, command: Command): boolean {
  if (hasTablePrivilege(catalog, role, relation, command)) return true;
  return command !== "delete" && relation.columns.some((column) => hasAny(catalog, role, column.grants[command]));
}

export function rlsApplies(catalog: Catalog, role: string, relation: Relation): boolean {
  const attributes = catalog.roles.get(role);
  if (!relation.rlsEnabled || attributes?.superuser || attributes?.bypassRls) return false;
  return relation.rlsForced || !hasAny(catalog, role, [relation.owner]);
}

/** The policies for the command or for all that name the role, with their positions in `relation.policies`. */
export function policiesFor(
  catalog: Catalog,
  role: string,
  relation: Relation,
  command: Command,
): { policy: Policy; index: number }[] {
  return relation.policies
    .map((policy, index) => ({ policy, index }))
    .filter(
      ({ policy }) => (policy.command === command || policy.command === "all") && hasAny(catalog, role, policy.roles),
    );
}

function hasTablePrivilege(catalog: Catalog, role: string, relation: Relation, command: Command): boolean {
  const everywhere = command === "select" ? "pg_read_all_data" : "pg_write_all_data";
  return isGranted(catalog, role, [...relation.grants[command], everywhere]);
}

function isGranted(catalog: Catalog, role: string, grantees: Grantees): boolean {
  return catalog.roles.get(role)?.superuser === true || hasAny(catalog, role, grantees);
}

/** The REVOKEs on a table's columns that do nothing, for the roles that row-level security lets in. */
export function idleRevokesOn(catalog: Catalog, relation: Relation, command: Command): IdleRevoke[] {
  const isAdmitted = (role: string): boolean =>
    !rlsApplies(catalog, role, relation) || policiesFor(catalog, role, relation, command).length > 0;
  return (catalog.idleRevokes ?? []).filter(
    (each) => each.table === relation.oid && each.command === command && isAdmitted(each.role),
  );
}
