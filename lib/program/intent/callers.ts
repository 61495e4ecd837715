import { quoteIdent } from "../../core/sql/quote";
import { COMMANDS, type Platform } from "../../core/types";
import type { Catalog, Relation, Role } from "../../schema/catalog/types";
import { didYouMean, type IntentError, shown, type TextSpan } from "./errors";
import { items, readName, spelling } from "./names";
import type { Intent } from "./types";

const API_ROLES = ["anon", "authenticated"];

/** Roles that an app keeps for its own jobs and staff. They count as callers only if it has no other. */
const BACK_OFFICE =
  /(^|_)(admin|administrator|super(user)?|service|system|migrat(or|ion|ions)|backup|worker|cron|scraper|etl|replicat(or|ion)|monitor(ing)?|dba|maintenance)(_|$)/i;

export function readCallers(
  declared: TextSpan | null,
  catalog: Catalog,
  platform: Platform,
  problems: IntentError[],
): Intent["callers"] {
  // Supabase serves its two roles whatever the intent says, so naming others adds to them.
  const given = platform === "supabase" ? API_ROLES.filter((role) => catalog.roles.has(role)) : [];
  if (declared === null) {
    return platform === "supabase"
      ? { roles: given, source: "platform" }
      : { roles: inferCallers(catalog), source: "inferred" };
  }
  const named = items(declared).flatMap((span) => {
    const name = readName(span, problems);
    const role = name && spelling(name, catalog.roles.keys());
    if (name !== null && role === null) {
      const hint = didYouMean(name.value, [...catalog.roles.keys()].map(quoteIdent));
      problems.push({ at: span, message: `There is no database role ${shown(name.value)}.${hint}` });
    }
    return role ?? [];
  });
  return { roles: [...new Set([...given, ...named])], source: "declared" };
}

/** The app's roles that were let into some table, or failing those the owners whom FORCE binds. */
function inferCallers(catalog: Catalog): string[] {
  const relations = [...catalog.relations.values()].filter(({ origin }) => origin === "app");
  const bound = [...catalog.roles.values()].filter(
    (role) => role.origin === "app" && !role.superuser && !role.bypassRls,
  );
  const admitted = bound.filter((role) => relations.some((relation) => admits(relation, role)));
  const owners = bound.filter((role) =>
    relations.some((r) => r.rlsEnabled && r.rlsForced && role.inherits.has(r.owner)),
  );
  const users = admitted.filter(({ name }) => !BACK_OFFICE.test(name));
  return ([users, admitted].find((roles) => roles.length > 0) ?? owners).map(({ name }) => name).sort();
}

function admits(relation: Relation, role: Role): boolean {
  const isNamed = relation.policies.some(({ roles }) =>
    roles.some((name) => name !== "public" && role.inherits.has(name)),
  );
  if (role.inherits.has(relation.owner)) return isNamed && relation.rlsForced;
  const grantees = [
    ...COMMANDS.flatMap((command) => relation.grants[command]),
    ...relation.columns.flatMap(({ grants }) => Object.values(grants).flat()),
  ];
  return isNamed || grantees.some((name) => role.inherits.has(name));
}
