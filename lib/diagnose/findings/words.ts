/** The small words that findings share. Details put code between backticks, and titles have no markup. */

import type { Command, Finding } from "../../core/types";
import type { Clause, Policy, Relation } from "../../schema/catalog/types";

type Named = Pick<Relation, "schema" | "name">;

export const VERBS: Readonly<Record<Command, string>> = {
  select: "read",
  insert: "add",
  update: "change",
  delete: "delete",
};

/** As its author would say it: unquoted, and with no `public.`. */
export function nameOf({ schema, name }: Named): string {
  return schema === "public" ? name : `${schema}.${name}`;
}

export function callOf(routine: Named): string {
  return `${nameOf(routine)}()`;
}

export function isFiles({ schema, name }: Named): boolean {
  return schema === "storage" && name === "objects";
}

/** A table's rows as a plural noun: `journal entries`, or `rows in moderation_queue` where its name is none. */
export function rowsOf(table: Named, command?: Command): string {
  if (isFiles(table)) return "files";
  const isPlural = table.schema === "public" && /^[a-z][a-z0-9_]+[^su_]s$/.test(table.name);
  return isPlural ? table.name.replaceAll("_", " ") : `rows ${command === "insert" ? "to" : "in"} ${nameOf(table)}`;
}

export function asQuestion(statement: string): string {
  return `${statement}. Is that meant?`;
}

/** A span that the text inside can't end. */
export function code(text: string): string {
  return `\`${text.replaceAll("`", "'").replace(/\s+/g, " ")}\``;
}

export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** `a, b and c`, or with too many `a, b and 5 more`. */
export function listed(items: readonly string[], most = Infinity): string {
  const shown = items.length > most + 1 ? [...items.slice(0, most), `${items.length - most} more`] : items;
  return shown.length < 2 ? shown.join("") : `${shown.slice(0, -1).join(", ")} and ${shown.at(-1)}`;
}

/** `a, b or c`. */
export function either(items: readonly string[]): string {
  return items.length < 2 ? items.join("") : `${items.slice(0, -1).join(", ")} or ${items.at(-1)}`;
}

export function sentences(...parts: readonly (string | null | false)[]): string {
  return parts.filter(Boolean).join(" ");
}

/** One who acts as the role, for the middle of a sentence. */
export function callerOf(role: string): string {
  if (role === "anon") return "a visitor who isn't signed in";
  return role === "authenticated" ? "a signed-in user" : `a caller with the role ${role}`;
}

/** The clause that judges a row that is there, or one that is being stored. */
export function clauseOf(policy: Policy, isOnNewRow: boolean): Clause | null {
  return isOnNewRow ? (policy.withCheck ?? policy.using) : policy.using;
}

/** The fields of a finding that name a policy. */
export function policyFields(policy: Policy | null, isOnNewRow = false): Pick<Finding, "policy" | "policy_expr"> {
  const clause = policy && (clauseOf(policy, isOnNewRow) ?? policy.withCheck);
  return { policy: policy?.name ?? null, policy_expr: clause?.sql ?? null };
}

export function count(amount: number, singular: string, plural = `${singular}s`): string {
  return `${amount} ${amount === 1 ? singular : plural}`;
}

/** Groups in order of first appearance. */
export function groupBy<T>(items: readonly T[], keyOf: (item: T, index: number) => string): [T, ...T[]][] {
  const groups = new Map<string, [T, ...T[]]>();
  items.forEach((item, index) => {
    const key = keyOf(item, index);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  });
  return [...groups.values()];
}

export function clip(text: string, length: number): string {
  const characters = [...text];
  return characters.length <= length ? text : `${characters.slice(0, length - 1).join("")}…`;
}
