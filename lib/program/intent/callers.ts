import { quoteIdent } from "../../core/sql/quote";
import { COMMANDS, type Platform } from "../../core/types";
import type { Catalog, Relation, Role } from "../../schema/catalog/types";
import { backendsAmong, namesDatabaseRole } from "./backends";
import { didYouMean, type IntentError, shown, type TextSpan } from "./errors";
import { items, readName, spelling } from "./names";
import type { Intent } from "./types";

/** The role of Supabase's signed-in users. */
export const SIGNED_IN = "authenticated";
const API_ROLES = ["anon", SIGNED_IN];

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
      : { ...inferCallers(catalog), source: "inferred" };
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
function inferCallers(catalog: Catalog): Omit<Intent["callers"], "source"> {
  const relations = [...catalog.relations.values()].filter(({ origin }) => origin === "app");
  const bound = [...catalog.roles.values()].filter(
    (role) => role.origin === "app" && !role.superuser && !role.bypassRls,
  );
  const admitted = bound.filter((role) => relations.some((relation) => admits(relation, role)));
  const owners = bound.filter((role) =>
    relations.some((r) => r.rlsEnabled && r.rlsForced && role.inherits.has(r.owner)),
  );
  const backends = backendsAmong(admitted, relations, catalog);
  const callers = admitted.length > 0 ? admitted.filter((role) => !backends.includes(role)) : owners;
  const names = (roles: readonly Role[]): string[] => roles.map(({ name }) => name).sort();
  return { roles: names(callers), ...(backends.length > 0 && { backends: names(backends) }) };
}

function admits(relation: Relation, role: Role): boolean {
  const isNamed = relation.policies.some((policy) => namesDatabaseRole(policy, role));
  if (role.inherits.has(relation.owner)) return isNamed && relation.rlsForced;
  const grantees = [
    ...COMMANDS.flatMap((command) => relation.grants[command]),
    ...relation.columns.flatMap(({ grants }) => Object.values(grants).flat()),
  ];
  return isNamed || grantees.some((name) => role.inherits.has(name));
}

export function readSignup(
  declared: TextSpan | null,
  configured: "open" | "closed" | undefined,
  problems: IntentError[],
): Intent["signup"] {
  if (!declared) return { isClosed: configured === "closed", source: configured ? "config" : "default" };
  const word = declared.text.toLowerCase();
  if (word !== "open" && word !== "closed") problems.push({ at: declared, message: "Sign-up is `open` or `closed`." });
  return { isClosed: word === "closed", source: "intent" };
}
