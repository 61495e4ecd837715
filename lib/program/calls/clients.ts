/** Recognises supabase-js clients and the keys that they are made with. */

import type { ClientKey } from "./types";
import { isNullish, type JsClient, type JsValue, mergedObject, soleString } from "./values";

const SUPABASE_PACKAGE = /supabase|postgrest/i;
/** Factories whose second argument is the key. */
const KEYED_FACTORY = /^(create(Server|Browser)?Client|SupabaseClient)$/;
/** The frameworks' helpers, which act as the signed-in user unless they are named for the service role. */
const SESSION_FACTORY = /^(create\w+Client|use(Supabase)(Client)?|serverSupabase(Client|ServiceRole)|PostgrestClient)$/;
const SERVICE_NAME = /service_?(role|key)|(supabase|\bsb)\w*(secret_?keys?|admin_?key|service)$/i;
const USER_NAME = /anon|publishable|public/i;
/** Bundlers copy variables with these prefixes into the browser's code. */
const BUNDLED_PREFIX = /^(VITE|NEXT_PUBLIC|REACT_APP|EXPO_PUBLIC|NUXT_PUBLIC|PUBLIC|GATSBY|VUE_APP)_/;

/** Whether a string is a service key: a secret API key, or a JWT for `service_role`. */
export function isServiceKey(text: string): boolean {
  if (/\bsb_secret_[\w-]{16,}/.test(text)) return true;
  const [, claims] = /\beyJ[\w-]{8,200}\.(eyJ[\w-]{8,2000})\.[\w-]/.exec(text) ?? [];
  try {
    return (
      claims !== undefined && /"role"\s*:\s*"service_role"/.test(atob(claims.replaceAll("-", "+").replaceAll("_", "/")))
    );
  } catch {
    return false;
  }
}

export function namesServiceKey(variable: string): boolean {
  return SERVICE_NAME.test(variable);
}

export function isBundledVariable(variable: string): boolean {
  return BUNDLED_PREFIX.test(variable);
}

function keyKindOf(value: JsValue): ClientKey | null {
  if (value.kind === "literal") {
    const text = String(value.value ?? "");
    // An empty string or a placeholder is only the fallback for a variable that isn't set.
    return isServiceKey(text) ? "service" : /^(eyJ|sb_publishable_)/.test(text) ? "user" : null;
  }
  const name = value.kind === "external" ? (value.path.at(-1) ?? "") : "";
  if (namesServiceKey(name) || /secret/i.test(name)) return "service";
  return USER_NAME.test(name) || isBundledVariable(name) ? "user" : "unknown";
}

/** The one kind that all the keys have, or `unknown`. */
export function commonKey(kinds: readonly ClientKey[]): ClientKey {
  const [first = "unknown"] = kinds;
  return kinds.every((kind) => kind === first) ? first : "unknown";
}

/** The client that calling something from outside the app gives. Null if that is no factory of clients. */
export function clientMadeBy(
  path: readonly string[],
  argument: (position: number) => readonly JsValue[],
): JsClient | null {
  const name = path.at(-1) ?? "";
  if (!path.some((part) => SUPABASE_PACKAGE.test(part))) return null;
  const isKeyed = KEYED_FACTORY.test(name);
  if (!isKeyed && !SESSION_FACTORY.test(name)) return null;
  const option = (position: number, ...names: readonly string[]): readonly JsValue[] =>
    names.reduce((values, key) => mergedObject(values).properties.get(key)?.values() ?? [], argument(position));
  const schemas = option(2, "db", "schema").filter((value) => !isNullish(value));
  const schema = schemas.length === 0 ? "public" : soleString(schemas);
  const keys = (isKeyed ? argument(1) : [0, 1].flatMap((at) => option(at, "supabaseKey"))).flatMap(
    (value) => keyKindOf(value) ?? [],
  );
  if (!isKeyed && keys.length === 0)
    return { kind: "client", key: /ServiceRole/.test(name) ? "service" : "user", schema };
  // PostgREST takes the role from the Authorization header, so a forwarded token overrides the key.
  const tokens = [...option(2, "global", "headers", "Authorization"), ...option(2, "accessToken")];
  const known = keys.filter((kind) => kind !== "unknown");
  // In `SERVICE_KEY || OTHER_NAME`, the name that says what the key is decides.
  const key = commonKey(known.length > 0 ? known : keys);
  return { kind: "client", key: tokens.length > 0 && key === "service" ? "unknown" : key, schema };
}
