/** On plain Postgres many apps connect as the role that ran their migrations, which owns the tables. */
import { COMMANDS } from "../../core/types";
import { hasPrivilege, rlsApplies } from "../../schema/catalog/privileges";
import type { Relation } from "../../schema/catalog/types";
import { question } from "../inferred/types";
import type { EntryPoint } from "../routes/entry-points";
import { addAttack } from "./answers";
import type { CellVerifier } from "./cell-verifier";
import { memoized } from "./memo";
import { oneStep } from "./one-step";
import type { Analysis } from "./types";

/** Asks about a table whose policies don't bind its owner, unless the app is known to have a role of its own. */
export async function checkTableOwner(verifier: CellVerifier): Promise<void> {
  const { analysis, cell } = verifier;
  const { table, command } = cell;
  const { catalog, effects } = analysis.schema;
  const role = table.owner;
  const isUnbound = table.rlsEnabled && !table.rlsForced && !rlsApplies(catalog, role, table);
  if (
    !isUnbound ||
    verifier.fault ||
    !(mayConnectAsOwner(analysis) || hasPolicyForOwner(analysis, table) || mayActAsOwner(analysis, table)) ||
    analysis.intent.callers.roles.includes(role)
  )
    return;
  const reached = command === "select" ? effects.ofRead(table.oid) : effects.ofWrite(table.oid, command);
  const entry: EntryPoint = { kind: "statement", relation: table, command, roles: [role], effects: reached };
  const path = { kind: "step", entry } as const;
  const query = {
    name: "as the owner",
    path,
    steps: [entry],
    role,
    encode: () => oneStep(analysis, cell, entry, role),
  };
  const outcome = await verifier.attack(query);
  verifier.record(query, outcome);
  if (outcome.kind === "violated") addAttack(verifier, outcome.counterexample, question("table-owner"));
}

/** The SQL shows the app's own role by letting it write a table that has row-level security. */
function mayConnectAsOwner(analysis: Analysis): boolean {
  return memoized(analysis, "may connect as owner", () => {
    const { catalog } = analysis.schema;
    const { roles, source } = analysis.intent.callers;
    const writes = (role: string): boolean =>
      [...catalog.relations.values()].some(
        (table) =>
          (table.rlsEnabled || table.view !== null) &&
          COMMANDS.some((command) => command !== "select" && hasPrivilege(catalog, role, table, command)),
      );
    return source === "inferred" && (analysis.assumesApplicationRole === true || !roles.some(writes));
  });
}

/** A policy for a role that has the owner's rights shows that the app connects as one, and expects it to be bound. */
function hasPolicyForOwner({ schema: { catalog }, intent }: Analysis, { policies, owner }: Relation): boolean {
  const isOwner = (name: string): boolean => {
    const role = catalog.roles.get(name);
    return role?.origin === "app" && !role.superuser && role.inherits.has(owner);
  };
  return (
    intent.callers.source === "inferred" &&
    policies.some(({ roles, using }) => using && using.sql !== "true" && roles.some(isOwner))
  );
}

/**
 * On plain Postgres, a caller who is a member of the owner can SET ROLE to it. And an owner that can log in is the
 * app's role if no caller can be reached by any other login.
 */
function mayActAsOwner({ schema: { catalog, platform }, intent: { callers } }: Analysis, { owner }: Relation): boolean {
  if (platform === "supabase" || callers.source !== "inferred") return false;
  if (callers.roles.some((role) => catalog.roles.get(role)?.memberOf.has(owner))) return true;
  const logins = [...catalog.roles.values()].filter(({ origin, canLogIn }) => origin === "app" && canLogIn);
  return (
    logins.some(({ name }) => name === owner) &&
    !logins.some(({ memberOf }) => callers.roles.some((role) => memberOf.has(role)))
  );
}
