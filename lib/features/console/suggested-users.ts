/** Two users whose claims and settings are the ones that a schema reads. */

import type { ConsoleUser } from "../../core/console-state";
import type { Platform } from "../../core/types";
import { readCallers } from "../../program/intent/callers";
import { appRoutines } from "../../schema/catalog/lookup";
import type { Catalog } from "../../schema/catalog/types";
import { REQUIRED_CLAIMS } from "../../verify/encode/token";
import type { ScratchInfo } from "./types";

const PEOPLE = [
  { name: "alice", id: "a11ce000-0000-4000-8000-000000000001" },
  { name: "bob", id: "b0b00000-0000-4000-8000-000000000002" },
];
/** Names that say who the caller is. Anything else, such as `is_admin`, is left unset. */
const IDENTIFYING =
  /(^|[._])(u?id|sub|email)$|[a-z]Id$|(user(name)?|tenant|org|organi[sz]ation|account|team|company|workspace)$/;
const PERSONAL = /user|uid|sub$/i;
const INTEGER = /::\s*(int(eger|[248])?|bigint|smallint|numeric)\b|\breturns\s+(integer|bigint|smallint|numeric)\b/i;
const SETTING = /current_setting\(\s*'([\w.]+\.\w+)'[^\n]{0,70}/gi;
const CLAIM = /(?:jwt\(\)|request\.jwt\.claims')(?:[^'\n]|''){0,50}?((?:->>?\s*'\w+'(?:::text)?[\s)]*)+)[^\n]{0,20}/gi;

export function suggestCallers(catalog: Catalog, platform: Platform): Pick<ScratchInfo, "anon" | "users"> {
  const { roles } = readCallers(null, catalog, platform, []);
  const isSupabase = platform === "supabase";
  const role = isSupabase
    ? "authenticated"
    : (roles.find((name) => !/anon|admin|guest/i.test(name)) ?? roles[0] ?? null);
  const anonRole = isSupabase ? "anon" : (roles.find((name) => /anon|guest/i.test(name)) ?? role);
  const texts = codeOf(catalog);
  const matches = (pattern: RegExp): { name: string; isInteger: boolean }[] =>
    texts.flatMap((text) =>
      [...text.matchAll(pattern)].map(([whole, name = ""]) => ({
        name,
        isInteger:
          INTEGER.test(whole.split(/\b(?:and|or)\b/i)[0] ?? "") ||
          INTEGER.test(/\breturns\s+\w+/i.exec(text)?.[0] ?? ""),
      })),
    );
  const settings = matches(SETTING).filter(
    ({ name }) => IDENTIFYING.test(name) && !(isSupabase && name.startsWith("request.")),
  );
  const claims = matches(CLAIM).map((claim) => ({
    ...claim,
    path: [...claim.name.matchAll(/'(\w+)'/g)].map(([, key = ""]) => key),
  }));

  const users = PEOPLE.map(({ name, id }, index): ConsoleUser => {
    const email = `${name}@example.com`;
    const valueFor = (key: string, isInteger: boolean): string => {
      if (isInteger) return String(index + 1);
      if (/email/i.test(key)) return email;
      return PERSONAL.test(key) ? id : `${String(index + 1).repeat(8)}-0000-4000-8000-000000000000`;
    };
    const token: Record<string, unknown> = isSupabase
      ? {
          sub: id,
          role,
          email,
          aal: "aal1",
          is_anonymous: false,
          app_metadata: {},
          user_metadata: {},
          ...REQUIRED_CLAIMS,
        }
      : {};
    for (const { path, isInteger } of claims) {
      const key = path.at(-1) ?? "";
      if (IDENTIFYING.test(key)) place(token, path, valueFor(key, isInteger));
    }
    const isInteger = (setting: string): boolean => settings.some((other) => other.name === setting && other.isInteger);
    return {
      name,
      role,
      claims: Object.keys(token).length > 0 ? JSON.stringify(token, null, 2) : "",
      settings: Object.fromEntries(
        settings.map((setting) => [setting.name, valueFor(setting.name, isInteger(setting.name))]),
      ),
    };
  });
  return { users, anon: { role: anonRole, claims: isSupabase ? '{"role": "anon"}' : "", settings: {} } };
}

function codeOf({ relations, routines }: Catalog): string[] {
  return [
    ...[...relations.values()].flatMap(({ policies, view, columns }) => [
      ...policies.flatMap(({ using, withCheck }) => [using?.sql, withCheck?.sql]),
      ...columns.map((column) => column.default?.sql),
      view?.sql,
    ]),
    ...appRoutines({ routines }).map(({ source }) => source?.definition),
  ].filter((text) => text !== undefined);
}

function place(object: Record<string, unknown>, [key, ...rest]: readonly string[], value: string): void {
  if (key === undefined || key in Object.prototype) return;
  object[key] ??= rest.length === 0 ? value : {};
  const inner = object[key];
  if (typeof inner === "object" && inner !== null) place(inner as Record<string, unknown>, rest, value);
}
