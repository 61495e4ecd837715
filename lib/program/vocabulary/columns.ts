/** What a column holds, going by its type, its constraints, its table and its name. */

import { must } from "../../core/unreachable";
import type { Catalog, Relation } from "../../schema/catalog/types";
import { type ColumnFacts, columnFacts } from "./column-facts";
import { isPersonal, isSecret } from "./confidential-columns";
import {
  isApproval,
  isCounter,
  isEntitlement,
  isPayment,
  isPrivilege,
  isScore,
  isWorkflow,
} from "./controlled-columns";
import { parseName } from "./name";
import { hasColumn } from "./structure";

export type ColumnKind =
  | "secret"
  | "personal"
  | "privilege"
  | "entitlement"
  | "approval"
  | "payment"
  | "score"
  | "workflow"
  | "publishing"
  | "counter"
  | "timestamp"
  | "display";

/** The first test that holds gives the kind. */
const TESTS: readonly (readonly [ColumnKind, (facts: ColumnFacts) => boolean])[] = [
  ["secret", isSecret],
  ["personal", isPersonal],
  ["privilege", isPrivilege],
  ["entitlement", isEntitlement],
  ["approval", isApproval],
  ["payment", isPayment],
  ["workflow", isWorkflow],
  ["publishing", isPublishing],
  ["counter", isCounter],
  ["score", isScore],
  ["timestamp", ({ name, storage }) => storage === "time" && name.mentions("bookkeeping")],
  ["display", isDisplay],
];

/** The columns of Supabase's own tables whose names don't say what they hold. */
const PLATFORM_COLUMNS: ReadonlyMap<string, ColumnKind> = new Map([
  ["raw_user_meta_data", "personal"],
  ["identity_data", "personal"],
  ["email_change", "personal"],
  ["phone_change", "personal"],
  ["raw_app_meta_data", "privilege"],
]);

const kinds = new WeakMap<Relation, readonly (ColumnKind | null)[]>();

export function columnKind(catalog: Catalog, table: Relation, index: number): ColumnKind | null {
  if (!kinds.has(table)) kinds.set(table, classifyColumns(catalog, table));
  return must(kinds.get(table))[index] ?? null;
}

function classifyColumns(catalog: Catalog, table: Relation): (ColumnKind | null)[] {
  return columnFacts(catalog, table).map(
    (facts) => PLATFORM_COLUMNS.get(facts.name.words.join("_")) ?? TESTS.find(([, holds]) => holds(facts))?.[0] ?? null,
  );
}

function isPublishing({ name, storage, values, isNamed }: ColumnFacts): boolean {
  if (storage === "boolean") return name.mentions("published", "unpublished", "shared") && !name.mentions("option");
  if (storage === "time") return name.mentions("published");
  if (storage !== "text" && storage !== "enum") return false;
  if (name.without("level", "type", "status", "settings").mayHaveHead("visibility") && !name.mentions("notEarned"))
    return true;
  return (
    isNamed("status", "access", "type", "privilege", "role") && values.some((value) => parseName(value).is("published"))
  );
}

function isDisplay({ table, kind, subject, name, storage, isPerUser, isNamed }: ColumnFacts): boolean {
  if ((storage !== "text" && storage !== "enum") || name.isKey) return false;
  if (!isPerUser && (kind === "private" || kind === "form")) return false;
  if (isNamed("handle")) return true;
  // An organisation with a handle has a public profile, as a user does.
  const isListed = subject.mayHaveHead("employer") && hasColumn(table, "handle");
  const showsPeople = isPerUser || subject.mentions("leaderboard") || subject.mayHaveHead("member", "author");
  return (showsPeople || isListed) && (name.without("user", "business", "published").is("name") || isNamed("showcase"));
}
