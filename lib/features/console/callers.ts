/** The callers that console SQL runs as. The page imports this module, so it must not import the engine. */

import type { Caller, ConsoleUser, Identity } from "../../core/console-state";
import { OWNER } from "../../core/console-state";
import { quoteIdent, quoteLiteral } from "../../core/sql/quote";
import type { NamedCaller, ScratchInfo } from "./types";

/** The schema's suggested users as they were edited, then those that were added. */
export function usersOf(info: Pick<ScratchInfo, "users"> | null, edited: readonly ConsoleUser[]): ConsoleUser[] {
  return [...new Map([...(info?.users ?? []), ...edited].map((user) => [user.name, user])).values()];
}

/** A user who no longer exists becomes `anon`, never the owner. */
export function callerFor(identity: Identity, info: ScratchInfo, edited: readonly ConsoleUser[]): NamedCaller {
  if (identity.kind === "owner") return { ...OWNER, name: "the owner" };
  const user = identity.kind === "user" ? usersOf(info, edited).find(({ name }) => name === identity.name) : undefined;
  return user ?? { ...info.anon, name: "anon" };
}

/** Why a text can't be a token's claims, or null if it can. */
export function claimsProblem(claims: string): string | null {
  if (claims.trim() === "") return null;
  try {
    const parsed: unknown = JSON.parse(claims);
    return typeof parsed === "object" && parsed !== null && !Array.isArray(parsed)
      ? null
      : 'The claims must be a JSON object, such as {"sub": "…"}.';
  } catch (error) {
    return `The claims are not valid JSON: ${error instanceof Error ? error.message : error}`;
  }
}

export function claimOf({ claims }: Caller, name: string): string | undefined {
  const value: unknown = claims.trim() !== "" && claimsProblem(claims) === null ? JSON.parse(claims)[name] : undefined;
  return typeof value === "string" ? value : undefined;
}

/** The token's subject, or on plain Postgres the first setting that is named like a user's id. */
export function idOf(user: Caller): string | undefined {
  return claimOf(user, "sub") ?? Object.entries(user.settings).find(([name]) => /user|uid/i.test(name))?.[1];
}

/** Sets the claims and settings, for the transaction or for the session. */
export function settingsSql({ claims, settings }: Caller, scope: "local" | "session"): string {
  const all = { ...(claims.trim() !== "" && { "request.jwt.claims": claims }), ...settings };
  return Object.entries(all)
    .map(
      ([name, value]) =>
        `select pg_catalog.set_config(${quoteLiteral(name)}, ${quoteLiteral(value)}, ${scope === "local"});`,
    )
    .join(" ");
}

/** `SET ROLE none` would mean the owner, so a cast to `regrole` first checks that the role exists. */
export function roleSql({ role }: Caller): string {
  return role === null ? "" : `select ${quoteLiteral(quoteIdent(role))}::regrole; set role ${quoteIdent(role)};`;
}
