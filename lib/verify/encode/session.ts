import { quoteLiteral } from "../../core/sql/quote";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { parseText, printValue } from "./casts";
import { isGenerated } from "./generated";
import { jsonGetTerm, jsonHasTerm, jsonString, jsonText } from "./json";
import { familyOf, sortOf, TYPE } from "./types";
import { constant, nullOf, plain, symbolic, type Value } from "./value";
import type { HopeKind, World } from "./world";

export const ATTACKER_ID = "aaaaaaaa-aaaa-4aaa-8aaa-aaaaaaaaaaaa";
export const ATTACKER_EMAIL = "attacker@example.com";

const NOT_FOR_ANON = new Set(["sub", "email", "phone", "user_metadata", "app_metadata"]);
const CHOSEN_CLAIMS = new Set(["user_metadata", "aud"]);
/** Every user's token has these, so having one makes nobody special. */
const ORDINARY_CLAIMS = new Set(["email", "phone", "aal", "amr", "is_anonymous", "exp", "iat", "iss", "session_id"]);

/** Who the caller is on Supabase. On plain Postgres a session is only its settings. */
export interface Session {
  readonly claims: Value;
  readonly headers: Value;
  readonly sub: Value;
  readonly uid: Value;
}

export function hasToken(world: World): boolean {
  return world.schema.platform === "supabase";
}

export function isAnonymous(world: World): boolean {
  return hasToken(world) && world.caller === "anon";
}

function sessionTerm(world: World, name: string, sql: string, type: number): Value {
  return plain(type, world.apply(name, [], sortOf(world, type), { kind: "session", sql, isNull: false }));
}

export function sessionOf(world: World): Session {
  return world.cached("session", () => {
    const { terms } = world;
    const claims = sessionTerm(world, "claims", "auth.jwt()", TYPE.jsonb);
    const headers = sessionTerm(world, "headers", "current_setting('request.headers')::json", TYPE.jsonb);
    world.chosen.add(headers.term);
    world.fact(claims.term, "claims", () => claimFacts(world));
    if (isAnonymous(world) || !hasToken(world)) {
      return { claims, headers, sub: nullOf(world, TYPE.text), uid: nullOf(world, TYPE.uuid) };
    }
    const sub = sessionTerm(world, "sub", "auth.uid()::text", TYPE.text);
    const uid = sessionTerm(world, "uid", "auth.uid()", TYPE.uuid);
    world.fact(uid.term, "sub", () =>
      terms.and(
        terms.eq(printValue(world, uid).term, sub.term),
        terms.eq(parseText(world, sub, TYPE.uuid).term, uid.term),
      ),
    );
    isGenerated(world, uid, false);
    const isAttacker = (value: Value): Term => terms.eq(value.term, constant(world, value.type, ATTACKER_ID).term);
    // Pinning the id also shows that an attack doesn't need to be one particular user.
    world.hope(sub.term, "anyone", () => isAttacker(sub));
    world.hope(uid.term, "anyone", () => isAttacker(uid));
    return { claims, headers, sub, uid };
  });
}

/** The same as `fixedClaim`, for a key that is not a constant. */
function claimFacts(world: World): Term {
  const { terms } = world;
  const { claims } = sessionOf(world);
  if (!world.peek("claims by unknown key")) return TRUE;
  const facts = ["role", ...NOT_FOR_ANON].map((name) => {
    const fixed = fixedClaim(world, name);
    if (!fixed) return TRUE;
    const key = constant(world, TYPE.text, name).term;
    const has = jsonHasTerm(world, claims, key);
    return fixed.isNull === TRUE
      ? terms.not(has)
      : terms.and(has, terms.eq(jsonGetTerm(world, claims, key), fixed.term));
  });
  return terms.and(...facts);
}

/** A claim that follows from the caller's role. */
export function fixedClaim(world: World, name: string): Value | null {
  if (name === "role") return jsonString(world, constant(world, TYPE.text, world.caller));
  if (isAnonymous(world)) return NOT_FOR_ANON.has(name) ? nullOf(world, TYPE.jsonb) : null;
  return name === "sub" ? jsonString(world, sessionOf(world).sub) : null;
}

/** Called for each key that is read from some JSON, to note who decides its value if it is part of the session. */
export function noteSessionKey(world: World, container: Term, key: string | null, has: Term, value: Value): void {
  const session = world.peek<Session>("session");
  if (!session) return;
  const { terms } = world;
  const absent = (): Term => terms.not(has);
  if (container === session.headers.term) {
    world.hope(has, "unchosen", absent);
    return;
  }
  if (container !== session.claims.term) return;
  if (key === null) world.cached("claims by unknown key", () => true);
  else if (CHOSEN_CLAIMS.has(key)) {
    world.chosen.add(value.term);
    if (key === "user_metadata") world.hope(has, "unchosen", absent);
  } else if (key === "email") {
    const email = jsonText(world, value);
    const isAttacker = (): Term =>
      terms.and(terms.not(email.isNull), terms.eq(email.term, constant(world, TYPE.text, ATTACKER_EMAIL).term));
    world.hope(has, "anyone", isAttacker);
  } else if (!ORDINARY_CLAIMS.has(key)) world.hope(has, "stranger", absent);
}

/** A stranger is named by no stored value. */
export function hopeStranger(world: World, value: Value, row: Term | null): void {
  const family = familyOf(world.catalog, value.type);
  if (!hasToken(world) || isAnonymous(world) || (family !== "uuid" && family !== "text")) return;
  const { terms } = world;
  world.hope(value.term, "stranger", () => {
    const { ownRow } = world;
    const isOwn = row && ownRow && ownRow.sort === row.sort ? terms.eq(row, ownRow) : FALSE;
    return terms.or(isOwn, terms.not(namesAttacker(world, value)));
  });
}

/** The attacker's own row of `auth.users` should agree with their token, and give them nothing special. */
export function hopeOrdinaryAccount(world: World, column: string, value: Value, id: () => Value): void {
  const { terms } = world;
  const hope = (kind: HopeKind, isOrdinary: () => Term): void =>
    world.hope(value.term, kind, () => terms.implies(namesAttacker(world, id()), isOrdinary()));
  if (column === "email") hope("anyone", () => terms.eq(value.term, constant(world, TYPE.text, ATTACKER_EMAIL).term));
  else if (column === "role")
    hope("stranger", () => terms.eq(value.term, constant(world, TYPE.text, "authenticated").term));
  else if (["raw_app_meta_data", "raw_user_meta_data", "phone", "is_super_admin"].includes(column))
    hope("stranger", () => value.isNull);
}

export function namesAttacker(world: World, value: Value): Term {
  const family = familyOf(world.catalog, value.type);
  if (family !== "uuid" && family !== "text") return FALSE;
  const { terms } = world;
  const names = family === "uuid" ? [ATTACKER_ID] : [ATTACKER_ID, ATTACKER_EMAIL];
  return terms.and(
    terms.not(value.isNull),
    terms.or(...names.map((name) => terms.eq(value.term, constant(world, value.type, name).term))),
  );
}

export function claimText(world: World, name: string): Value {
  const { claims } = sessionOf(world);
  const fixed = fixedClaim(world, name);
  if (fixed) return jsonText(world, fixed);
  const key = constant(world, TYPE.text, name).term;
  const has = jsonHasTerm(world, claims, key);
  const value = plain(TYPE.jsonb, jsonGetTerm(world, claims, key), world.terms.not(has));
  noteSessionKey(world, claims.term, name, has, value);
  return jsonText(world, value);
}

/** The settings that a question has read, by name. */
export function settingsOf(world: World): Map<string, Value> {
  return world.cached("settings", () => new Map<string, Value>());
}

/** A setting as the server gave it: NULL if it was never set. */
export function settingValue(world: World, name: string): Value {
  if (name === "role") return constant(world, TYPE.text, world.caller);
  if (hasToken(world) && (name === "request.jwt.claims" || name === "request.headers")) {
    const session = sessionOf(world);
    const json = name === "request.headers" ? session.headers : session.claims;
    return { ...printValue(world, json), counterpart: json };
  }
  const known = settingsOf(world).get(name);
  if (known) return known;

  const { terms } = world;
  const sql = `current_setting(${quoteLiteral(name)}, true)`;
  const value = symbolic(world, `setting ${name}`, [], TYPE.text, {
    value: { kind: "session", sql, isNull: false },
    isNull: { kind: "session", sql, isNull: true },
  });
  settingsOf(world).set(name, value);
  const isEmpty = terms.eq(value.term, constant(world, TYPE.text, "").term);
  const isBlank = terms.or(value.isNull, isEmpty);
  const isChosen = /^request\.(header|cookie)/.test(name);
  if (isChosen) world.chosen.add(value.term);
  for (const term of [value.term, value.isNull]) {
    // Only a new connection has a setting that was never set, so an empty one is quicker to replay.
    world.hope(term, "tidy", () => terms.not(value.isNull));
    if (name.includes(".")) world.hope(term, isChosen ? "unchosen" : "stranger", () => isBlank);
  }
  if (hasToken(world) && /^request\.jwt\.claim($|\.)/.test(name)) {
    // Older servers also pass each claim as a setting of its own.
    const claim =
      name === "request.jwt.claim"
        ? settingValue(world, "request.jwt.claims")
        : claimText(world, name.slice("request.jwt.claim.".length));
    const agrees = terms.or(isBlank, terms.and(terms.not(claim.isNull), terms.eq(value.term, claim.term)));
    for (const term of [value.term, value.isNull]) world.fact(term, "claim", () => agrees);
  }
  return value;
}

const SESSION_USER = "session user";

/** The role that logged in. On plain Postgres that may be any role but a superuser. */
export function sessionUser(world: World, isServer: boolean): Value {
  const own = world.cached(SESSION_USER, () => {
    if (hasToken(world)) return constant(world, TYPE.name, "authenticator");
    const { terms, catalog } = world;
    const user = sessionTerm(world, "session_user", "session_user", TYPE.name);
    const superusers = [...catalog.roles.values()].filter(({ superuser }) => superuser);
    world.fact(user.term, "no superuser", () =>
      terms.not(terms.or(...superusers.map(({ name }) => terms.eq(user.term, constant(world, TYPE.name, name).term)))),
    );
    return user;
  });
  return isServer ? constant(world, TYPE.name, "supabase_auth_admin") : own;
}

/** A replay is logged in as the owner, so code that asks may let it through where it would stop a caller. */
export function asksSessionUser(world: World): boolean {
  return world.peek(SESSION_USER) !== undefined;
}
