import { groupsOf } from "../../core/collections";
import { COMMANDS, type Command } from "../../core/types";
import type { EffectSummary } from "../../program/ir/types";
import { findRelation, rootOf, tableName } from "../../schema/catalog/lookup";
import { canExecute, canUseSchema, hasPrivilege, permittedColumns } from "../../schema/catalog/privileges";
import type { Oid, Relation, Routine } from "../../schema/catalog/types";
import type { AnalyzedSchema } from "../encode/context";
import { NO_EFFECTS } from "../encode/hoist";
import { TYPE } from "../encode/types";
import { computedFields, servedRoutines } from "./exposure";

const EVENT_TRIGGER: Oid = 3838;

/** An action that a caller can take in one step, with the roles that may take it and its effect summary. */
export type EntryPoint = { readonly roles: readonly string[]; readonly effects: EffectSummary } & (
  | { readonly kind: "statement"; readonly relation: Relation; readonly command: Command }
  /** With `rowsOf`, the routine is a computed field, and its argument is a row that the caller can read there. */
  | { readonly kind: "call"; readonly routine: Routine; readonly rowsOf?: Relation }
  /** Signing up, and changing one's own `user_metadata`. */
  | { readonly kind: "account"; readonly relation: Relation; readonly command: "insert" | "update" }
  | { readonly kind: "download"; readonly relation: Relation }
);

export function allEntryPoints(schema: AnalyzedSchema, callers: readonly string[]): EntryPoint[] {
  const entries = [
    ...statements(schema, callers),
    ...calls(schema, callers),
    ...accountEntries(schema, callers),
  ].filter((entry) => entry.roles.length > 0);
  return [...entries, ...downloads(schema, callers, entries)];
}

function statements({ catalog, effects }: AnalyzedSchema, callers: readonly string[]): EntryPoint[] {
  return [...catalog.relations.values()].flatMap((relation) => {
    if (relation.origin === "system") return [];
    const commands =
      relation.kind === "materialized"
        ? (["select"] as const)
        : relation.view
          ? (["select", ...relation.view.writable] as const)
          : COMMANDS;
    return [...new Set(commands)].map((command): EntryPoint => {
      const roles = callers.filter(
        (role) => canUseSchema(catalog, role, relation.schema) && hasPrivilege(catalog, role, relation, command),
      );
      const reached =
        roles.length === 0
          ? NO_EFFECTS
          : command === "select"
            ? effects.ofRead(relation.oid)
            : effects.ofWrite(relation.oid, command);
      return { kind: "statement", relation, command, roles, effects: reached };
    });
  });
}

export function isCallable({ kind, returnType }: Routine): boolean {
  return (kind === "function" || kind === "procedure") && returnType !== TYPE.trigger && returnType !== EVENT_TRIGGER;
}

function calls(schema: AnalyzedSchema, callers: readonly string[]): EntryPoint[] {
  const { catalog, effects } = schema;
  const served = servedRoutines(schema).map((routine) => ({ routine, relation: null }));
  const entries = [...served, ...computedFields(schema)].flatMap(({ routine, relation }) => {
    if (!isCallable(routine)) return [];
    // A whole-row reference needs the privilege on every column.
    const readsRows = (role: string): boolean =>
      !relation ||
      (canUseSchema(catalog, role, relation.schema) &&
        permittedColumns(catalog, role, relation, "select").length === relation.columns.length);
    const roles = callers.filter(
      (role) => canUseSchema(catalog, role, routine.schema) && canExecute(catalog, role, routine) && readsRows(role),
    );
    const reached = routine.origin === "app" ? effects.ofCall(routine.oid) : effects.ofRoutine(routine.oid);
    if (isMigrationHelper(routine, reached)) return [];
    return [{ kind: "call" as const, routine, roles, effects: reached, ...(relation && { rowsOf: relation }) }];
  });
  // An extension's functions that run SQL all give the same access, so one stands for the rest.
  return groupsOf(entries, (entry) =>
    entry.routine.extension ? `${entry.routine.extension} ${entry.roles}` : entry,
  ).map(([entry]) => entry);
}

/**
 * An invoker procedure with no parameters and unbounded effects is treated as a migration script, since a caller can't
 * steer it.
 */
function isMigrationHelper({ kind, securityDefiner, parameters }: Routine, effects: EffectSummary): boolean {
  return kind === "procedure" && !securityDefiner && parameters.length === 0 && effects.anything;
}

function accountEntries({ catalog, effects, platform }: AnalyzedSchema, callers: readonly string[]): EntryPoint[] {
  if (platform !== "supabase") return [];
  const users = findRelation(catalog, "auth", "users");
  const signedIn = callers.filter((role) => role === "authenticated");
  return (["insert", "update"] as const).flatMap((command): EntryPoint[] =>
    users
      ? [{ kind: "account", relation: users, command, roles: signedIn, effects: effects.ofWrite(users.oid, command) }]
      : [],
  );
}

/** Files can be downloaded if a bucket is public, or if one of the `others` may make it so. */
function downloads(
  { catalog, platform }: AnalyzedSchema,
  callers: readonly string[],
  others: EntryPoint[],
): EntryPoint[] {
  const [objects, buckets] = ["objects", "buckets"].map((name) => findRelation(catalog, "storage", name));
  if (platform !== "supabase" || !objects || !buckets) return [];
  // Callers hold every privilege on the buckets, and by default no policy lets them use one.
  const isDenied = (entry: EntryPoint): boolean =>
    entry.kind === "statement" &&
    entry.relation === buckets &&
    buckets.rlsEnabled &&
    buckets.policies.every(({ command }) => command === "select");
  const mayChange = others.some((entry) => !isDenied(entry) && mayPublishBucket(entry.effects, buckets));
  if (!mayChange && !catalog.buckets.some(({ isPublic }) => isPublic)) return [];
  const reads = new Set([objects.oid, ...(mayChange ? [buckets.oid] : [])]);
  return [{ kind: "download", relation: objects, roles: callers, effects: { ...NO_EFFECTS, reads } }];
}

/** Whether the effects include an insert or update of `storage.buckets`, which could make a bucket public. */
export function mayPublishBucket({ writes }: EffectSummary, buckets: Relation): boolean {
  const kinds = writes.get(buckets.oid);
  return kinds !== undefined && (kinds.insert || kinds.update.size > 0);
}

/** Whether the entry point is the caller's own statement on this table or on one of its partitions. */
export function isDirect({ catalog }: AnalyzedSchema, entry: EntryPoint, table: Relation, command: Command): boolean {
  return (
    entry.kind === "statement" &&
    entry.command === command &&
    !entry.relation.view &&
    rootOf(catalog, entry.relation) === table
  );
}

/** The function or view that `[@trusted]` would name to exempt this entry point. */
export function trustableOf(entry: EntryPoint): Relation | Routine | null {
  if (entry.kind === "call") return entry.routine;
  return entry.kind === "statement" && entry.relation.view ? entry.relation : null;
}

export function entryKey(entry: EntryPoint): string {
  if (entry.kind === "call")
    return `call ${tableName(entry.routine)}(${entry.routine.parameters.map((parameter) => parameter.name ?? "").join()})${entry.rowsOf ? ` on ${tableName(entry.rowsOf)}` : ""}`;
  return `${entry.kind} ${"command" in entry ? entry.command : ""} ${tableName(entry.relation)}`;
}
