/** Gives the caller a new token, as Supabase Auth does when a session is refreshed. */
import { qualifiedName, quoteIdent, quoteLiteral } from "../../core/sql/quote";
import { columnOf } from "../encode/rows";
import { changesClaims, tokenIssuerOf } from "../encode/token-issuer";
import { ISSUED_CLAIMS, isMetadata, issuingChoices } from "../encode/token-refresh";
import type { EntryPoint } from "../routes/entry-points";
import type { Concretizer } from "./concretizer";
import type { ReplaySession } from "./session";

/** The statements that refresh the token after a step. Undefined if the model doesn't. */
export function refreshAfter(
  { context, justification }: Concretizer,
  entry: EntryPoint,
  { session, settings }: ReplaySession,
): string[] | undefined {
  const issuer = tokenIssuerOf(context.schema);
  if (!issuer || !session.claims?.sub || !changesClaims(context.schema, entry.effects)) return undefined;
  const choice = issuingChoices(context, issuer).find(
    ({ when }) => justification.terms.has(when) && justification.holds(when),
  );
  if (!choice) return undefined;
  const sent: Record<string, unknown> = JSON.parse(settings.get("request.jwt.claims") ?? "{}");
  const standard = Object.entries(sent).filter(([name]) => ISSUED_CLAIMS.includes(name));
  const old = quoteLiteral(JSON.stringify({ app_metadata: {}, user_metadata: {}, ...Object.fromEntries(standard) }));
  const id = quoteLiteral(String(session.claims.sub));
  const copies = [...issuer.copied].map(([claim, index]) => {
    const column = quoteIdent(columnOf(issuer.users, index).name);
    const otherwise = isMetadata(claim)
      ? "'{}'"
      : claim === "role"
        ? quoteLiteral(session.role)
        : claim === "is_anonymous"
          ? "false"
          : "''";
    return `'${claim}', coalesce(${column}, ${otherwise})`;
  });
  const account = `coalesce((select jsonb_build_object(${copies.join(", ")}) from auth.users where id = ${id}), '{}')`;
  const claims = `${old}::jsonb${copies.length > 0 ? ` || ${account}` : ""}`;
  const { hook } = choice;
  const event = `jsonb_build_object('user_id', ${id}, 'authentication_method', 'token_refresh', 'claims', ${claims})`;
  const type = context.catalog.types.get(hook?.parameters[0]?.type ?? 0)?.sql;
  const token = hook ? `${qualifiedName(hook)}(${event}::${type}) -> 'claims'` : claims;
  return [
    "-- The caller refreshes their session, and Supabase Auth issues a new token.",
    "perform set_config('request.jwt.claims', '', true);",
    `perform set_config('request.jwt.claims', (${token})::text, true);`,
  ];
}
