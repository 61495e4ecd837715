/** The token that a caller gets by refreshing their session after a step. */

import { getOrCreate } from "../../core/collections";
import type { Routine } from "../../schema/catalog/types";
import { BOOL, FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { invoke } from "./body";
import { printValue } from "./casts";
import type { EncodingContext } from "./context";
import { Execution } from "./execution";
import { jsonMember, jsonString, jsonText } from "./json";
import { asJson } from "./json-builders";
import { building } from "./json-objects";
import { hasOrigin } from "./origins";
import { pick } from "./pick";
import { columnIndex } from "./rows";
import { callerScope } from "./scope";
import { isAnonymous, sessionOf } from "./session";
import { INITIAL, rowsIn, type State, type StateChange } from "./state";
import { type TokenIssuer, tokenIssuerOf } from "./token-issuer";
import { sortOf, TYPE } from "./types";
import { anyValue, choose, chooseTuple, nullOf, nullWhen, plainValue, same, type Tuple, type Value } from "./value";

/** What Supabase Auth puts in every token, before any hook. */
export const ISSUED_CLAIMS: readonly string[] = [
  ...["sub", "role", "aud", "iss", "exp", "iat", "email", "phone", "aal", "amr", "session_id", "is_anonymous"],
  ...["app_metadata", "user_metadata"],
];
export const isMetadata = (claim: string): boolean => claim.endsWith("_metadata");

/** The same state, in which the caller may have got a new token. */
export function refreshed(state: State): State {
  return { ...state, tokenIssuedAt: state.changes.length };
}

/** Each hook that may issue new tokens, or null for no hook, with the atom that says that it does. The first that holds counts. */
export function issuingChoices(
  context: EncodingContext,
  { hooks }: TokenIssuer,
): { hook: Routine | null; when: Term }[] {
  return (hooks.length > 0 ? hooks.map(({ routine }) => routine) : [null]).map((hook) => ({
    hook,
    when: context.terms.variable(`refreshes by ${hook?.oid}`, BOOL),
  }));
}

/** The caller's claims in a state. Null if they still have the token that they started with. */
export function refreshedClaims(context: EncodingContext, state: State): Value | null {
  const issuer = state.tokenIssuedAt === undefined ? null : tokenIssuerOf(context.schema);
  // The writes in a state may be another user's, and so may this context.
  if (!issuer || isAnonymous(context) || context.attacker) return null;
  const changes = state.changes.slice(0, state.tokenIssuedAt);
  const ids = context.cached("change ids", () => new Map<StateChange, number>());
  return context.cached(`token after ${changes.map((change) => getOrCreate(ids, change, () => ids.size))}`, () => {
    const old = sessionOf(context).claims.term;
    const issued = issuedClaims(context, issuer, { ...INITIAL, changes });
    const isMentioned = (key: string): boolean =>
      issuer.copied.has(key) || issuer.hooks.some(({ code }) => new RegExp(`['{,"]\\s*${key}\\b`).test(code));
    return object(context, (key) => {
      // A change of these makes the caller someone else, which `checkTokenIdentity` rules out for every cell at once.
      if (key === "sub" || key === "role") return jsonMember(context, old, key);
      const claim = issued(key);
      // A hook that can't be followed is taken to pass on the standard claims that it never names.
      const isPassedOn =
        ISSUED_CLAIMS.includes(key) &&
        !isMetadata(key) &&
        !isMentioned(key) &&
        !hasOrigin(context, claim.term, "input");
      if (isPassedOn) return jsonMember(context, old, key);
      return isMetadata(key) ? { ...claim, counterpart: { ...jsonText(context, claim), counterpart: claim } } : claim;
    });
  });
}

/** A setting that holds the claims or one of them, if the caller has a new token. */
export function refreshedSetting(context: EncodingContext, state: State, name: string): Value | null {
  const [isClaims, key] = /^request\.jwt\.claim(?:s?|\.(.+))$/.exec(name) ?? [];
  const claims = isClaims && key !== "sub" && key !== "role" ? refreshedClaims(context, state) : null;
  if (!claims) return null;
  if (key) return jsonText(context, jsonMember(context, claims.term, key));
  return { ...printValue(context, claims), counterpart: claims };
}

/** The claims of a token that is issued on the data of a state, or of the old one if the caller keeps that. */
export function issuedClaims(context: EncodingContext, issuer: TokenIssuer, state: State): (key: string) => Value {
  const choices = issuedTokens(context, issuer, state);
  return (key) =>
    choices.reduceRight(
      (otherwise, { when, token }) =>
        choose(context, when, nullWhen(context, token.isNull, jsonMember(context, token.term, key)), otherwise),
      jsonMember(context, sessionOf(context).claims.term, key),
    );
}

/** Holds when a hook gives the caller a tainted value, in their token or in an error. `run` records what it writes. */
export function hookReveals(run: Execution, issuer: TokenIssuer): Term {
  const tokens = issuedTokens(run.context, { ...issuer, copied: new Map() }, run.state, run);
  return run.context.terms.or(...tokens.map(({ token }) => token.taint), run.revealingError());
}

/** The token that each of `issuingChoices` gives, with the taint of all that its hook returns. */
function issuedTokens(
  context: EncodingContext,
  issuer: TokenIssuer,
  state: State,
  run?: Execution,
): { when: Term; token: Value }[] {
  const { claims, sub } = sessionOf(context);
  const account = accountIn(context, issuer, state);
  const standard = object(context, (key) => {
    if (!ISSUED_CLAIMS.includes(key)) return nullOf(context, TYPE.jsonb);
    const [old, column] = [jsonMember(context, claims.term, key), issuer.copied.get(key)];
    const stored = account && column !== undefined ? account.row.get(column) : null;
    const claim =
      account && stored
        ? choose(context, account.found, nullWhen(context, stored.isNull, asJson(context, stored)), old)
        : old;
    return isMetadata(key) ? asMetadata(context, claim) : claim;
  });
  const event = object(context, (key) => {
    if (key === "claims") return standard;
    if (key === "user_id") return jsonString(context, sub);
    const method = key === "authentication_method" && anyValue(context, key, TYPE.text);
    return method ? jsonString(context, { ...method, isNull: FALSE }) : nullOf(context, TYPE.jsonb);
  });
  // The hook is taken to have the rights that it needs, since an app whose hook lacks them doesn't work.
  const scope = { ...callerScope(context, state), user: "postgres", role: "postgres", isServer: true };
  return issuingChoices(context, issuer).map(({ hook, when }) => {
    if (!hook) return { when, token: standard };
    const { value } = invoke(run ?? new Execution(context, state), hook, [event], hook.returnType, scope, TRUE);
    const token = nullWhen(context, value.isNull, jsonMember(context, value.term, "claims"));
    return { when, token: { ...token, taint: context.terms.or(token.taint, value.taint) } };
  });
}

function object(context: EncodingContext, member: (key: string) => Value): Value {
  const json = plainValue(TYPE.jsonb, context.terms.fresh("object", sortOf(context, TYPE.jsonb)));
  return building(context, json, { isObject: TRUE, member });
}

/** A token's metadata is always an object, even where the account has none. */
function asMetadata(context: EncodingContext, json: Value): Value {
  return object(context, (key) => nullWhen(context, json.isNull, jsonMember(context, json.term, key)));
}

function accountIn(
  context: EncodingContext,
  { users, copied }: TokenIssuer,
  state: State,
): { found: Term; row: Tuple } | null {
  if (copied.size === 0) return null;
  context.touched.add(users.oid);
  const isOwn = (row: Tuple): Term => same(context, row.get(columnIndex(users, "id")), sessionOf(context).uid);
  const rows = rowsIn(context, state, users);
  const picked = pick<Tuple>(
    context,
    (test, via) => rows((row) => context.terms.and(isOwn(row), test(row)), via),
    (when, a, b) => chooseTuple(context, when, a, b),
  );
  return picked && { found: picked.found, row: picked.member };
}
