import type { Witness, WitnessAction, WitnessColumn } from "../../core/types";
import { JsSource, js, parsedJson } from "./javascript";
import { Unsendable } from "./sendable";

const PASSWORD = new JsSource("PASSWORD");
const USUAL_CLAIMS = new Set(["sub", "role", "aud", "user_metadata", "is_anonymous"]);

export const isAccountWrite = (action: WitnessAction): boolean =>
  (action.kind === "insert" || action.kind === "update") && action.schema === "auth" && action.name === "users";

export const isSignUp = (action: WitnessAction): boolean => isAccountWrite(action) && action.kind === "insert";

function fieldsOf(values: readonly WitnessColumn[] = []): { email?: string; phone?: string; data?: unknown } {
  const text = (name: string): string | undefined => {
    const value = values.find(({ column }) => column === name);
    return value?.kind === "string" ? value.text : undefined;
  };
  const data = text("raw_user_meta_data");
  return { email: text("email"), phone: text("phone"), data: data === undefined ? undefined : parsedJson(data) };
}

/** A write to `auth.users`, which the Auth server makes for the caller. */
export function accountCall(action: WitnessAction, me: string | null): string {
  if (action.kind === "update") return `supabase.auth.updateUser(${js(fieldsOf(action.set), me)})`;
  const { email, phone, data } = fieldsOf(action.kind === "insert" ? action.rows[0] : undefined);
  const who = phone && !email ? { phone } : { email: email ?? new JsSource("EMAIL") };
  return `supabase.auth.signUp(${js({ ...who, password: PASSWORD, options: data === undefined ? undefined : { data } })})`;
}

/** The lines that make a client with the attack's role and headers. */
export function createClient({ role, settings = {} }: Witness["session"]): string[] {
  if (role !== "anon" && role !== "authenticated")
    throw new Unsendable(`The attack runs as the role \`${role}\`, and supabase-js is anon or authenticated.`);
  const own = Object.keys(settings).find((name) => !name.startsWith("request."));
  if (own !== undefined) throw new Unsendable(`The attack needs the setting \`${own}\`, which the REST API can't set.`);
  const headers = settings["request.headers"];
  const options = headers === undefined ? "" : `, ${js({ global: { headers: parsedJson(headers) } })}`;
  return [`const supabase = createClient(SUPABASE_URL, SUPABASE_ANON_KEY${options});`];
}

/** The lines that sign in, and set the claims of the attacker's token that a user controls. */
export function signIn({ claims = {} }: Witness["session"]): string[] {
  const how =
    claims.is_anonymous === true ? "signInAnonymously()" : "signInWithPassword({ email: EMAIL, password: PASSWORD })";
  const given = Object.entries(claims).filter(([name]) => !USUAL_CLAIMS.has(name));
  const data = claims.user_metadata;
  return [
    ...(given.length > 0 ? [`// The account's token must have ${js(Object.fromEntries(given))}.`] : []),
    `const { user } = (await supabase.auth.${how}).data;`,
    ...(data && js(data) !== "{}"
      ? [`await supabase.auth.updateUser(${js({ data })});`, "await supabase.auth.refreshSession();"]
      : []),
  ];
}
