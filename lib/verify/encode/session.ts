import { quoteLiteral } from "../../core/sql/quote";
import type { Relation } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { ATTACKER_EMAIL, attackerAddresses } from "./addresses";
import { parseText, printValue } from "./casts";
import type { EncodingContext, SoftKind } from "./context";
import { isGenerated } from "./generated";
import { jsonGetTerm, jsonHasTerm, jsonString, jsonText, keyLimits } from "./json";
import { REQUIRED_CLAIMS } from "./token";
import { familyOf, sortOf, TYPE } from "./types";
import { constant, nullOf, plainValue, same, symbolic, type Value } from "./value";

export const ATTACKER_ID = "aaaaaaaa-aaaa-4aaa-8aaa-aaaaaaaaaaaa";

const OTHER_USER = { id: "eeeeeeee-eeee-4eee-8eee-eeeeeeeeeeee", email: "someone@example.com" };

const NOT_FOR_ANON = new Set(["sub", "email", "phone", "user_metadata", "app_metadata"]);
const CHOSEN_CLAIMS = new Set(["user_metadata", "aud"]);
/** Every user's token has these claims, so a stranger may have them. */
const ORDINARY_CLAIMS = new Set(["email", "phone", "aal", "amr", "is_anonymous", "iss", "session_id"]);

/** Who the caller is on Supabase. On plain Postgres a session is only its settings. */
export interface SymbolicSession {
  readonly claims: Value;
  readonly headers: Value;
  readonly sub: Value;
  readonly uid: Value;
}

export function hasToken(context: EncodingContext): boolean {
  return context.schema.platform === "supabase";
}

/** Whether the token names no user, as with the anon key and the service key. */
export function isAnonymous(context: EncodingContext): boolean {
  return hasToken(context) && (context.caller === "anon" || context.caller === "service_role");
}

/** The id and address that a replay gives the context's user, unless the attack needs others. */
export function usualIdentity({ attacker }: EncodingContext): { readonly id: string; readonly email: string } {
  return attacker ? OTHER_USER : { id: ATTACKER_ID, email: ATTACKER_EMAIL };
}

/** Whether a text is an address that a replay may give the context's user. The usual one is preferred. */
export function isOwnAddress(context: EncodingContext, { term }: Value): Term {
  const is = (address: string): Term => context.terms.eq(term, constant(context, TYPE.text, address).term);
  const addresses = context.attacker ? [OTHER_USER.email] : attackerAddresses(context.catalog);
  if (addresses.length > 1) context.prefer(term, "tidy", () => is(ATTACKER_EMAIL), "usual address");
  return context.terms.or(...addresses.map(is));
}

/** Keeps the names of another user's session apart from the attacker's. */
export function perUser({ attacker, caller }: EncodingContext, name: string): string {
  return attacker ? `${name} of another ${caller}` : name;
}

/** The session, if the query has used it. */
export function peekSession(context: EncodingContext): SymbolicSession | undefined {
  return context.peek<SymbolicSession>(perUser(context, "session"));
}

function sessionTerm(context: EncodingContext, name: string, sql: string, type: number): Value {
  return plainValue(
    type,
    context.apply(perUser(context, name), [], sortOf(context, type), { kind: "session", sql, isNull: false }),
  );
}

export function sessionOf(context: EncodingContext): SymbolicSession {
  return context.cached(perUser(context, "session"), () => {
    const { terms } = context;
    const claims = sessionTerm(context, "claims", "auth.jwt()", TYPE.jsonb);
    const headers = sessionTerm(context, "headers", "current_setting('request.headers')::json", TYPE.jsonb);
    context.callerChosen.add(headers.term);
    context.fact(claims.term, "claims", () => claimFacts(context));
    if (isAnonymous(context) || !hasToken(context)) {
      return { claims, headers, sub: nullOf(context, TYPE.text), uid: nullOf(context, TYPE.uuid) };
    }
    const sub = sessionTerm(context, "sub", "auth.uid()::text", TYPE.text);
    const uid = sessionTerm(context, "uid", "auth.uid()", TYPE.uuid);
    context.fact(uid.term, "sub", () =>
      terms.and(
        terms.eq(printValue(context, uid).term, sub.term),
        terms.eq(parseText(context, sub, TYPE.uuid).term, uid.term),
      ),
    );
    isGenerated(context, uid, false);
    const isAttacker = (value: Value): Term =>
      terms.eq(value.term, constant(context, value.type, usualIdentity(context).id).term);
    // Pinning the id also shows that an attack doesn't need to be one particular user.
    context.prefer(sub.term, "anyone", () => isAttacker(sub));
    context.prefer(uid.term, "anyone", () => isAttacker(uid));
    return { claims, headers, sub, uid };
  });
}

/** The facts of `fixedClaim`, for claims that are read by a key that is not a constant. */
function claimFacts(context: EncodingContext): Term {
  const { terms } = context;
  const { claims } = sessionOf(context);
  if (!context.peek("claims by unknown key")) return TRUE;
  const facts = ["role", ...NOT_FOR_ANON].map((name) => {
    const fixed = fixedClaim(context, name);
    if (!fixed) return TRUE;
    const key = constant(context, TYPE.text, name).term;
    const has = jsonHasTerm(context, claims, key);
    return fixed.isNull === TRUE
      ? terms.not(has)
      : terms.and(has, terms.eq(jsonGetTerm(context, claims, key), fixed.term));
  });
  return terms.and(...facts);
}

/** A claim that follows from the caller's role. */
export function fixedClaim(context: EncodingContext, name: string): Value | null {
  if (name === "role") return jsonString(context, constant(context, TYPE.text, context.caller));
  if (isAnonymous(context)) return NOT_FOR_ANON.has(name) ? nullOf(context, TYPE.jsonb) : null;
  return name === "sub" ? jsonString(context, sessionOf(context).sub) : null;
}

/** Called for each key that is read from some JSON, to note who decides its value if it is part of the session. */
export function noteSessionKey(
  context: EncodingContext,
  container: Term,
  key: string | null,
  has: Term,
  value: Value,
): void {
  const session = peekSession(context);
  if (!session) return;
  const { terms } = context;
  const absent = (): Term => terms.not(has);
  if (container === session.headers.term) {
    context.prefer(has, "unchosen", absent);
    return;
  }
  if (container !== session.claims.term) return;
  if (key === null) context.cached("claims by unknown key", () => true);
  else if (CHOSEN_CLAIMS.has(key)) {
    context.callerChosen.add(value.term);
    if (key === "user_metadata") context.prefer(has, "unchosen", absent);
  } else if (key === "email") {
    const email = jsonText(context, value);
    context.prefer(has, "anyone", () => terms.and(terms.not(email.isNull), isOwnAddress(context, email)));
  } else if (Object.hasOwn(REQUIRED_CLAIMS, key)) {
    const time = jsonText(context, value);
    const usual = constant(context, TYPE.text, String(REQUIRED_CLAIMS[key]));
    if (hasToken(context) && !isAnonymous(context)) context.fact(has, "required", () => has);
    context.prefer(has, "tidy", () => same(context, time, usual));
  } else if (!ORDINARY_CLAIMS.has(key)) context.prefer(has, "stranger", absent);
}

/** Prefers that a stored value doesn't name the attacker, who is then a stranger to its row. */
export function preferStranger(context: EncodingContext, value: Value, relation: Relation, row: Term): void {
  const family = familyOf(context.catalog, value.type);
  if (!hasToken(context) || isAnonymous(context) || (family !== "uuid" && family !== "text")) return;
  const { terms } = context;
  context.prefer(value.term, "stranger", () =>
    terms.or(context.isOwnRow(relation, row), terms.not(namesAttacker(context, value))),
  );
}

/** The attacker's own row of `auth.users` should agree with their token, and give them nothing special. */
export function preferOrdinaryAccount(context: EncodingContext, column: string, value: Value, id: () => Value): void {
  const { terms } = context;
  const soft = (kind: SoftKind, isOrdinary: () => Term): void =>
    context.prefer(value.term, kind, () => terms.implies(namesAttacker(context, id()), isOrdinary()));
  if (column === "email") soft("anyone", () => isOwnAddress(context.attacker ?? context, value));
  else if (column === "role")
    soft("stranger", () => terms.eq(value.term, constant(context, TYPE.text, "authenticated").term));
  else if (column === "raw_app_meta_data") {
    // Code that merges a key into the metadata does nothing to a NULL, which no real account has.
    const usual = constant(context, value.type, '{"provider": "email", "providers": ["email"]}');
    keyLimits(context).set(usual.term, ["provider", "providers"]);
    soft("stranger", () => terms.or(value.isNull, terms.eq(value.term, usual.term)));
  } else if (["raw_user_meta_data", "phone", "is_super_admin"].includes(column)) soft("stranger", () => value.isNull);
}

export function namesAttacker(context: EncodingContext, value: Value): Term {
  const family = familyOf(context.catalog, value.type);
  if (family !== "uuid" && family !== "text") return FALSE;
  const { terms } = context;
  const names = family === "uuid" ? [ATTACKER_ID] : [ATTACKER_ID, ...attackerAddresses(context.catalog)];
  return terms.and(
    terms.not(value.isNull),
    terms.or(...names.map((name) => terms.eq(value.term, constant(context, value.type, name).term))),
  );
}

export function claimText(context: EncodingContext, name: string): Value {
  const { claims } = sessionOf(context);
  const fixed = fixedClaim(context, name);
  if (fixed) return jsonText(context, fixed);
  const key = constant(context, TYPE.text, name).term;
  const has = jsonHasTerm(context, claims, key);
  const value = plainValue(TYPE.jsonb, jsonGetTerm(context, claims, key), context.terms.not(has));
  noteSessionKey(context, claims.term, name, has, value);
  return jsonText(context, value);
}

/** The settings that a query has read, by name. */
export function settingsOf(context: EncodingContext): Map<string, Value> {
  return context.cached(perUser(context, "settings"), () => new Map<string, Value>());
}

/** A setting as the server gave it: NULL if it was never set. */
export function settingValue(context: EncodingContext, name: string): Value {
  if (name === "role") return constant(context, TYPE.text, context.caller);
  if (hasToken(context) && (name === "request.jwt.claims" || name === "request.headers")) {
    const session = sessionOf(context);
    const json = name === "request.headers" ? session.headers : session.claims;
    return { ...printValue(context, json), counterpart: json };
  }
  const known = settingsOf(context).get(name);
  if (known) return known;

  const { terms } = context;
  const sql = `current_setting(${quoteLiteral(name)}, true)`;
  const value = symbolic(context, perUser(context, `setting ${name}`), [], TYPE.text, {
    value: { kind: "session", sql, isNull: false },
    isNull: { kind: "session", sql, isNull: true },
  });
  settingsOf(context).set(name, value);
  const isEmpty = terms.eq(value.term, constant(context, TYPE.text, "").term);
  const isBlank = terms.or(value.isNull, isEmpty);
  const isChosen = /^request\.(header|cookie)/.test(name);
  if (isChosen) context.callerChosen.add(value.term);
  for (const term of [value.term, value.isNull]) {
    // Only a new connection has a setting that was never set, so an empty one is quicker to replay.
    context.prefer(term, "tidy", () => terms.not(value.isNull));
    if (name.includes(".")) {
      context.prefer(term, isChosen ? "unchosen" : "stranger", () =>
        context.identifiesBySetting && !isChosen ? TRUE : isBlank,
      );
      context.prefer(term, "unsigned", () => isBlank);
    }
  }
  if (hasToken(context) && /^request\.jwt\.claim($|\.)/.test(name)) {
    // Older servers also pass each claim as a setting of its own.
    const claim =
      name === "request.jwt.claim"
        ? settingValue(context, "request.jwt.claims")
        : claimText(context, name.slice("request.jwt.claim.".length));
    const agrees = terms.or(isBlank, terms.and(terms.not(claim.isNull), terms.eq(value.term, claim.term)));
    for (const term of [value.term, value.isNull]) context.fact(term, "claim", () => agrees);
  }
  return value;
}

const SESSION_USER = "session user";

export function sessionUser(context: EncodingContext, isServer: boolean): Value {
  const own = context.cached(SESSION_USER, () => loginRole(context));
  if (isServer) return constant(context, TYPE.name, "supabase_auth_admin");
  // A scheduled job logs in as the role that it runs as.
  return context.attacker && context.caller === "postgres" ? constant(context, TYPE.name, context.caller) : own;
}

/** The role that the caller logged in as. On plain Postgres that may be any role but a superuser. */
export function loginRole(context: EncodingContext): Value {
  return context.cached("login role", () => {
    if (hasToken(context)) return constant(context, TYPE.name, "authenticator");
    const { terms, catalog } = context;
    const user = sessionTerm(context, "session_user", "session_user", TYPE.name);
    const superusers = [...catalog.roles.values()].filter(({ superuser }) => superuser);
    context.fact(user.term, "no superuser", () =>
      terms.not(
        terms.or(...superusers.map(({ name }) => terms.eq(user.term, constant(context, TYPE.name, name).term))),
      ),
    );
    return user;
  });
}

/** Whether code read `session_user`. A replay logs in as the owner, so it may pass a test that a caller would fail. */
export function asksSessionUser(context: EncodingContext): boolean {
  return context.peek(SESSION_USER) !== undefined;
}

/** Whether a value is the user's id or email address. */
export function namesCaller(context: EncodingContext, value: Value): Term {
  const family = familyOf(context.catalog, value.type);
  if (!hasToken(context) || isAnonymous(context) || (family !== "uuid" && family !== "text")) return FALSE;
  const { terms } = context;
  const { uid, sub } = sessionOf(context);
  const names = family === "uuid" ? [uid] : [sub, claimText(context, "email")];
  return terms.and(terms.not(value.isNull), terms.or(...names.map((name) => same(context, value, name))));
}
