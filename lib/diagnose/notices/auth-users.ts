import type { Finding } from "../../core/types";
import type { Rule } from "../../program/intent/types";
import { compileCondition } from "../../program/ir/condition";
import { findRelation } from "../../schema/catalog/lookup";
import { oneStep } from "../../verify/checks/one-step";
import { refute } from "../../verify/checks/query";
import type { Analysis, Cell } from "../../verify/checks/types";
import { bypassingReads } from "./bypassing";
import { merged } from "./notice";

const OWN_ACCOUNT = "id = auth.uid()";

/** Views and functions that read `auth.users`, unless it is proved that they give out only the caller's own row. */
export async function exposedAccounts(analysis: Analysis): Promise<Finding[]> {
  const { schema, db, intent } = analysis;
  const users = schema.platform === "supabase" ? findRelation(schema.catalog, "auth", "users") : undefined;
  // With a section of its own, the table gets verdicts instead.
  if (!users || intent.tables.has(users.oid)) return [];
  const readers = bypassingReads(analysis).filter(({ entry }) => entry.effects.reads.has(users.oid));
  const compiled = readers.length > 0 ? await compileCondition(db, schema.catalog, users, OWN_ACCOUNT, false) : null;
  if (!compiled?.ok) return [];

  const condition = { expr: compiled.expr, sql: OWN_ACCOUNT, onPair: false };
  const rule: Rule = { ...condition, text: OWN_ACCOUNT, source: "inferred", branches: [condition], location: null };
  const rules = { select: rule, insert: rule, update: rule, delete: rule };
  const cell: Cell = {
    table: users,
    command: "select",
    intent: { table: users.oid, ownership: null, rules, protections: [], visible: [] },
  };
  const exposing = readers.filter(({ entry }) =>
    entry.roles.some(
      (role) => refute(analysis, () => oneStep(analysis, cell, entry, role), { touched: new Set() })?.kind !== "proved",
    ),
  );
  return merged("auth-users-exposed", exposing, {
    one: (name) => `${name} may show details of other people's accounts`,
    many: (count) => `${count} views or functions may show details of other people's accounts`,
    why: "`auth.users` holds every user's email address and sign-in details, and no policy applies when it is read with an owner's rights. Check who may use this, and what it returns.",
  });
}
