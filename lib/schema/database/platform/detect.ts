import { isIdentifier, isSymbol, isWord, type Token, tokenize } from "../../../core/sql/tokens";
import type { Platform } from "../../../core/types";
import type { SourceStatement } from "../../input/statements";
import { SUPABASE_ROLES } from "./supabase";

/** Roles that say nothing about the platform. Any PostgREST setup has an `authenticator`. */
const NEUTRAL = /^(public|postgres|authenticator|pgbouncer|current_user|current_role|session_user|pg_.*)$/;
const SUPABASE_OBJECTS = /\b(auth"?\."?(uid|jwt|role|email|users)|storage"?\."?(objects|buckets))\b/i;
const OWN_AUTH_SCHEMA = /\bcreate\s+schema\s+(if\s+not\s+exists\s+)?"?(auth|storage)\b/i;

/** Supabase, unless the SQL grants to roles of its own and names none of Supabase's roles or objects. */
export function detectPlatform(statements: readonly SourceStatement[]): Platform {
  const named = statements.flatMap(({ tokens }) => rolesIn(tokens)).filter(({ name }) => !NEUTRAL.test(name));
  if (!named.some((role) => role.isGrantee) || named.some(({ name }) => SUPABASE_ROLES.includes(name)))
    return "supabase";
  const says = (pattern: RegExp): boolean => statements.some(({ text }) => pattern.test(text));
  return says(SUPABASE_OBJECTS) && !says(OWN_AUTH_SCHEMA) ? "supabase" : "postgres";
}

/** The roles in grants, revokes, policies and role definitions, also within the strings of a DO block. */
function rolesIn(tokens: readonly Token[], inBlock = false): { name: string; isGrantee: boolean }[] {
  const roles: { name: string; isGrantee: boolean }[] = [];
  let verb = "";
  tokens.forEach((token, index) => {
    if (token.kind === "string" && (inBlock || isWord(tokens[0], "do")))
      roles.push(...rolesIn(tokenize(token.value), true));
    if (isSymbol(token, ";")) verb = "";
    if (isWord(token, "grant", "revoke", "policy") && verb === "") verb = token.value;
    const startsList = verb === "revoke" ? isWord(token, "from") : verb !== "" && isWord(token, "to");
    if (!startsList && !(isWord(token, "role", "user") && isWord(tokens[index - 1], "create", "alter"))) return;
    for (let at = index + 1, role = tokens[at]; isIdentifier(role); at += 2, role = tokens[at]) {
      roles.push({ name: role.value, isGrantee: verb === "grant" });
      if (!isSymbol(tokens[at + 1], ",")) break;
    }
  });
  return roles;
}
