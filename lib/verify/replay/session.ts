import { getOrCreate } from "../../core/collections";
import { quoteLiteral } from "../../core/sql/quote";
import type { Witness } from "../../core/types";
import { appSqlOf } from "../../schema/catalog/lookup";
import type { Catalog } from "../../schema/catalog/types";
import type { EncodingContext } from "../encode/context";
import { hasToken, isAnonymous, peekSession, settingsOf, usualIdentity } from "../encode/session";
import { ANONYMOUS_TOKEN, usualToken } from "../encode/token";
import type { EntryPoint } from "../routes/entry-points";
import type { Concretizer } from "./concretizer";
import { jsonEntries, jsonObject } from "./structures";

/** The caller's session, both as a report shows it and as the settings that create it. */
export interface ReplaySession {
  readonly session: Witness["session"];
  readonly settings: ReadonlyMap<string, string>;
}

const CLAIMS = "request.jwt.claims";
const tokenReaders = new WeakMap<Catalog, boolean>();

/** PostgREST always sets the claims, so code that is written for it may fail where they are unset. */
function readsToken(catalog: Catalog): boolean {
  return getOrCreate(tokenReaders, catalog, () => appSqlOf(catalog).some((sql) => sql.includes(CLAIMS)));
}

export async function replaySessionOf(values: Concretizer, context = values.context): Promise<ReplaySession> {
  const { justification, classes } = values;
  const own = new Map<string, string>();
  for (const [name, value] of settingsOf(context)) {
    if (!justification.terms.has(value.term) && !justification.terms.has(value.isNull)) continue;
    if (!justification.holds(value.isNull)) own.set(name, await values.textOf(value.term));
  }
  if (!hasToken(context))
    return {
      session: { role: context.caller, ...(own.size > 0 && { settings: Object.fromEntries(own) }) },
      settings: readsToken(context.catalog)
        ? new Map([[CLAIMS, JSON.stringify({ role: context.caller })], ...own])
        : own,
    };

  const session = peekSession(context);
  const claims = new Map([["role", JSON.stringify(context.caller)]]);
  if (!isAnonymous(context)) {
    const id = session && [session.sub, session.uid].find(({ term }) => justification.terms.has(term));
    claims.set("sub", JSON.stringify(id ? await values.textOf(id.term) : usualIdentity(context).id));
  }
  for (const [key, json] of session ? await jsonEntries(values, classes.of(session.claims.term)) : [])
    if (!claims.has(key)) claims.set(key, json);
  if (session && justification.terms.has(session.headers.term))
    own.set("request.headers", jsonObject(await jsonEntries(values, classes.of(session.headers.term))));
  const token = jsonObject(claims);
  // Code that is not modelled may read any claim, so the replay's token also has those that the model says nothing of.
  const tested = session ? classes.viewsInto(classes.of(session.claims.term), "json-has") : [];
  const isTested = (name: string): boolean =>
    tested.some(({ args: [, key] }) => key?.kind === "constant" && key.text === name);
  const others = Object.entries(isAnonymous(context) ? ANONYMOUS_TOKEN : usualToken(usualIdentity(context).email))
    .filter(([name]) => !claims.has(name) && !isTested(name))
    .map(([name, value]) => [name, JSON.stringify(value)] as const);
  return {
    session: {
      role: context.caller,
      claims: JSON.parse(token) as Record<string, unknown>,
      ...(own.size > 0 && { settings: Object.fromEntries(own) }),
    },
    settings: new Map([[CLAIMS, jsonObject(new Map([...claims, ...others]))], ["request.headers", "{}"], ...own]),
  };
}

/** A replay is one transaction, so what a step has set locally must be put back before the next. */
export function resetsAfter(
  { catalog }: EncodingContext,
  { effects }: EntryPoint,
  { settings }: ReplaySession,
): string[] {
  const setsRowSecurity = appSqlOf(catalog).some((sql) => /\brow_security\b/i.test(sql));
  return [
    ...(setsRowSecurity ? ["set local row_security = on;"] : []),
    ...[...effects.settings].map(
      (name) => `perform set_config(${quoteLiteral(name)}, ${quoteLiteral(settings.get(name) ?? "")}, true);`,
    ),
  ];
}
