import { isIdentifier, isSymbol, isWord, type Token, tokenize } from "../../../core/sql/tokens";
import type { CheckRequest, Platform } from "../../../core/types";
import { callsIn } from "../../input/blocks";
import { classify } from "../../input/classify";
import type { SourceStatement } from "../../input/statements";
import { SUPABASE_ROLES } from "./supabase";

/** Roles that say nothing about the platform. Any PostgREST setup has an `authenticator`. */
const NEUTRAL = /^(public|postgres|authenticator|pgbouncer|current_user|current_role|session_user|pg_.*)$/;
const AUTH_OBJECTS = /\b(auth"?\."?(uid|jwt|role|email|users)|storage"?\."?(objects|buckets))\b/i;
const OWN_AUTH_SCHEMA = /\bcreate\s+schema\s+(if\s+not\s+exists\s+)?"?(auth|storage)\b/i;
const OTHER_SUPABASE_OBJECTS =
  /\b(supabase_(realtime|vault|functions)|realtime"?\."?(messages|topic|send)|vault"?\."?decrypted_secrets)\b/i;
const SUPABASE_FOLDER = /(^|\/)supabase\//;
/** Reads a custom setting that neither PostgREST nor Supabase sets, so the app's own server must set it. */
const APPLICATION_SETTING = /\bcurrent_setting"?\s*\(\s*'+(?!request\.|pgrst\.|app\.settings\.)\w+\./i;

/**
 * Plain Postgres needs positive evidence, and no evidence of Supabase. Taking Supabase for plain Postgres would hide
 * every leak to the internet, so Supabase is the default.
 */
export function detectPlatform(statements: readonly SourceStatement[], request: CheckRequest): Platform {
  const roles = statements.flatMap(({ tokens }) => rolesIn(tokens)).filter((name) => !NEUTRAL.test(name));
  if (roles.length === 0 && !policiesReadSetting(statements)) return "supabase";
  const says = (pattern: RegExp): boolean => statements.some(({ text }) => pattern.test(text));
  const isSupabase =
    request.exposedSchemas !== undefined ||
    request.generatedTypes !== undefined ||
    request.files.some(({ name }) => SUPABASE_FOLDER.test(name)) ||
    roles.some((name) => SUPABASE_ROLES.includes(name)) ||
    says(OTHER_SUPABASE_OBJECTS) ||
    (says(AUTH_OBJECTS) && !says(OWN_AUTH_SCHEMA));
  return isSupabase ? "supabase" : "postgres";
}

/** Whether a policy reads an application setting, itself or through functions. A DO block may create the policy. */
function policiesReadSetting(statements: readonly SourceStatement[]): boolean {
  const readers = new Set(statements.filter(({ text }) => APPLICATION_SETTING.test(text)));
  for (const { tokens, text } of readers) {
    if (/\b(create|alter)\s+policy\b/i.test(text)) return true;
    const { object, name } = classify(tokens);
    if (object !== "function" || !name) continue;
    for (const other of statements) {
      if (other.text.toLowerCase().includes(name.name.toLowerCase()) && calls(other.tokens, name.name))
        readers.add(other);
    }
  }
  return false;
}

function calls(tokens: readonly Token[], routine: string): boolean {
  return (
    callsIn(tokens).some(({ name }) => name === routine) ||
    tokens.some((token) => token.kind === "string" && calls(tokenize(token.value), routine))
  );
}

/** The roles in grants, revokes, policies, OWNER TO and role definitions, also within the strings of a DO block. */
function rolesIn(tokens: readonly Token[], inBlock = false): string[] {
  const roles: string[] = [];
  let verb = "";
  tokens.forEach((token, index) => {
    if (token.kind === "string" && (inBlock || isWord(tokens[0], "do")))
      roles.push(...rolesIn(tokenize(token.value), true));
    const previous = tokens[index - 1];
    const startsStatement =
      isWord(token, "grant", "revoke") || (isWord(token, "policy") && isWord(previous, "create", "alter"));
    if (startsStatement && verb === "") verb = token.value;
    // A policy's roles come before its conditions, which may hold SIMILAR TO.
    if (isSymbol(token, ";") || (verb === "policy" && isWord(token, "using", "check", "rename"))) verb = "";
    const startsList =
      (verb === "revoke" ? isWord(token, "from") : verb !== "" && isWord(token, "to")) ||
      (isWord(token, "role", "user") && isWord(previous, "create", "alter") && isCommandStart(tokens, index - 1)) ||
      (isWord(token, "to") && isWord(previous, "owner") && !isWord(tokens[index - 2], "rename", "column"));
    if (!startsList || (inBlock && !hasObject(tokens, verb)) || isWord(tokens[index + 1], "mapping")) return;
    for (let at = index + 1, role = tokens[at]; isIdentifier(role); at += 2, role = tokens[at]) {
      roles.push(role.value);
      if (!isSymbol(tokens[at + 1], ",")) break;
    }
  });
  return roles;
}

/** In `alter table t alter role set not null`, `role` is a column. */
function isCommandStart(tokens: readonly Token[], at: number): boolean {
  return at === 0 || isSymbol(tokens[at - 1], ";") || isWord(tokens[at - 1], "begin", "then", "else", "loop");
}

/** A notice such as "Grant access to members" is no GRANT. */
function hasObject(tokens: readonly Token[], verb: string): boolean {
  return verb === "" || tokens.some((token) => isWord(token, "on"));
}
