import { COMMANDS, type Command } from "../../core/types";
import type { EffectSummary } from "../../program/ir/types";
import { findRelation, rootOf, tableName } from "../../schema/catalog/lookup";
import { canExecute, canUseSchema, hasPrivilege } from "../../schema/catalog/privileges";
import type { Oid, Relation, Routine } from "../../schema/catalog/types";
import type { AnalyzedSchema } from "../encode/context";
import { NO_EFFECTS } from "../encode/hoist";
import { TYPE } from "../encode/types";

/** The schemas that Supabase's API serves by default. */
export const EXPOSED_SCHEMAS: ReadonlySet<string> = new Set(["public", "graphql_public"]);
const EVENT_TRIGGER: Oid = 3838;

/** An action that a caller can take in one step, with the roles that may take it and its effect summary. */
export type EntryPoint = { readonly roles: readonly string[]; readonly effects: EffectSummary } & (
  | { readonly kind: "statement"; readonly relation: Relation; readonly command: Command }
  | { readonly kind: "call"; readonly routine: Routine }
  /** Signing up, and changing one's own `user_metadata`. */
  | { readonly kind: "account"; readonly relation: Relation; readonly command: "insert" | "update" }
  | { readonly kind: "download"; readonly relation: Relation }
);

export function allEntryPoints(schema: AnalyzedSchema, callers: readonly string[]): EntryPoint[] {
  return [...statements(schema, callers), ...calls(schema, callers), ...platformEntries(schema, callers)].filter(
    (entry) => entry.roles.length > 0,
  );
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

function calls({ catalog, effects, platform, exposed }: AnalyzedSchema, callers: readonly string[]): EntryPoint[] {
  return [...catalog.routines.values()].flatMap((routine): EntryPoint[] => {
    const isTrigger = routine.returnType === TYPE.trigger || routine.returnType === EVENT_TRIGGER;
    const isServed =
      platform === "postgres"
        ? routine.kind === "function" || routine.kind === "procedure"
        : routine.kind === "function" && exposed.has(routine.schema);
    if (routine.origin !== "app" || isTrigger || !isServed) return [];
    const roles = callers.filter(
      (role) => canUseSchema(catalog, role, routine.schema) && canExecute(catalog, role, routine),
    );
    const reached = effects.ofCall(routine.oid);
    return isMigrationHelper(routine, reached) ? [] : [{ kind: "call", routine, roles, effects: reached }];
  });
}

/**
 * An invoker procedure with no parameters and unbounded effects is treated as a migration script, since a caller can't
 * steer it.
 */
function isMigrationHelper({ kind, securityDefiner, parameters }: Routine, effects: EffectSummary): boolean {
  return kind === "procedure" && !securityDefiner && parameters.length === 0 && effects.anything;
}

function platformEntries({ catalog, effects, platform }: AnalyzedSchema, callers: readonly string[]): EntryPoint[] {
  if (platform !== "supabase") return [];
  const [users, objects] = [findRelation(catalog, "auth", "users"), findRelation(catalog, "storage", "objects")];
  const signedIn = callers.filter((role) => role === "authenticated");
  const account = (["insert", "update"] as const).flatMap((command): EntryPoint[] =>
    users
      ? [{ kind: "account", relation: users, command, roles: signedIn, effects: effects.ofWrite(users.oid, command) }]
      : [],
  );
  if (!objects || !catalog.buckets.some((bucket) => bucket.isPublic)) return account;
  return [
    ...account,
    { kind: "download", relation: objects, roles: callers, effects: { ...NO_EFFECTS, reads: new Set([objects.oid]) } },
  ];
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
    return `call ${tableName(entry.routine)}(${entry.routine.parameters.map((parameter) => parameter.name ?? "").join()})`;
  return `${entry.kind} ${"command" in entry ? entry.command : ""} ${tableName(entry.relation)}`;
}
