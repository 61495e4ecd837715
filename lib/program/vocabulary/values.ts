/** What a single name or value says, with no table to judge it by. */

import { CONJUNCTIONS } from "./languages";
import type { Concept } from "./lexicon";
import { nameWords, parseName } from "./name";

/** Postgres folds an unquoted `isAdmin` to one word. */
const ENDS_IN_ADMIN = /admins?(?![a-z])/i;

/** Admin, owner, moderator and the like, as a role's value or within the name of a function, column or table. */
export function namesPowerfulRole(text: string): boolean {
  const name = parseName(text);
  // `owner_id` and `manager_id` refer to a user, and grant nothing.
  return !name.isKey && (name.mentions("powerfulRole") || ENDS_IN_ADMIN.test(text));
}

/** The powerful roles that run the whole app, and not one tenant. Any text will do, such as a condition in SQL. */
export function namesAdministrator(text: string): boolean {
  const name = parseName(text);
  return name.mentions("administrator") || name.words.includes("super") || ENDS_IN_ADMIN.test(text);
}

export function namesPublishedState(value: string): boolean {
  return parseName(value).is("published");
}

export function namesPrivateState(value: string): boolean {
  return parseName(value).is("unpublished");
}

export function namesAcceptedState(value: string): boolean {
  return parseName(value).is("accepted");
}

/** Whether a bucket is named for files that are made to be shown, or for files that are kept private. */
export function bucketKind(id: string): "media" | "private" | null {
  const name = parseName(id);
  if (name.mentions("privateBucket")) return name.mentions("published", "content") ? null : "private";
  if (name.mentions("message", "conversation", "medical", "internal")) return null;
  return name.mentions("mediaBucket") ? "media" : null;
}

/**
 * Whom a policy's name says that it is for, if that is the backend or admins and nobody else. With the table's name,
 * `staff_select` on a table `staff` is not taken for a policy for staff.
 */
export function namesTrustedActor(policyName: string, tableName = ""): "server" | "admin" | null {
  const [all, table] = [nameWords(policyName), nameWords(tableName)];
  const words = table.every((word, index) => all[index] === word) ? all.slice(table.length) : all;
  const is = (word: string | undefined, ...concepts: Concept[]): boolean => parseName(word ?? "").is(...concepts);
  const actorIn = (part: readonly string[]): "server" | "admin" | null => {
    const name = parseName(part.join(" "));
    const others = name.without("server", "administrator", "actorQualifier", "restriction");
    if (others.words.some((word) => !CONJUNCTIONS.has(word))) return null;
    if (name.mentions("administrator")) return "admin";
    // There is one backend, so a lone plural such as "services" is the name of a table.
    return name.mentions("server") && !/^\w+s$/.test(part.join(" ")) ? "server" : null;
  };

  // The actor comes before the verb: "Admins can view users", "Allow service role to insert", `admin_all_orders`.
  const start = is(words[0], "permit") ? 1 : 0;
  const verb = words.findIndex((word, index) => index >= start && (word === "to" || is(word, "verb", "can")));
  const leading = actorIn(words.slice(start, verb < 0 ? undefined : verb));
  if (leading !== null || is(words[verb], "can")) return leading;

  // Or it comes last: "Enable insert for admins", `orders_delete_admin`, `orders_admin_delete`.
  const end = words.findLastIndex((word) => !is(word, "verb", "restriction")) + 1;
  const first = words.slice(0, end).findLastIndex((_, index) => actorIn(words.slice(index, end)) !== null);
  const before = words.slice(0, first).findLast((word) => !is(word, "actorQualifier"));
  const isShared = CONJUNCTIONS.has(before ?? "") || is(before, "own", "owner", "user", "member");

  return first < 0 || isShared || parseName(policyName).mentions("everyone") ? null : actorIn(words.slice(first, end));
}

/** Whether a policy's name says that it takes access away. */
export function namesRestriction(policyName: string): boolean {
  const name = parseName(policyName);
  const [first = ""] = name.words;
  // "Users can block others" and "read blocks" name a feature, so such a word counts only where it opens the name.
  return name.mentions("restriction") || (parseName(first).is("refusal") && !first.endsWith("s"));
}

/** Whether a column names the user who made or owns its row, and not one whom the row is for. */
export function namesAuthor(column: string): boolean {
  const stem = parseName(column).stem;
  if (stem.mentions("recipient")) return false;
  return (
    stem.words.join() === "uid" ||
    stem.consistsOf("user", "profile", "owner", "author", "creator", "sender", "actor", "authProvider")
  );
}

/** Whether the name of a column or table shows that the app takes payments through a provider. */
export function namesBilling(name: string): boolean {
  const parsed = parseName(name);
  return parsed.mentions("paymentProvider") || (parsed.mentions("billing") && !parsed.mentions("address"));
}

/**
 * Whether knowing a column's value is meant to grant something. That is wider than a `secret` column, which must not
 * be read: a share link or a referral code is handed out, and still can't be guessed. Ids grant nothing.
 */
export function namesTicket(column: string): boolean {
  const name = parseName(column);
  if (name.isKey) return false;
  if (name.is("code") || name.mentions("password", "token", "accessCode", "digest")) return true;
  return name.mayHaveHead("code", "link") && name.mentions("ticket");
}

/** Whether a table or column is named for anything that reference data would not hold. */
export function namesSensitiveData(text: string): boolean {
  return parseName(text).mentions(
    "password",
    "token",
    "accessCode",
    "digest",
    "credential",
    "email",
    "phone",
    "address",
    "birth",
    "nationalId",
    "bank",
    "salary",
    "health",
    "medical",
    "purchase",
    "payment",
    "ledger",
    "message",
    "log",
    "user",
    "administrator",
    "role",
    "settings",
    "operational",
  );
}

/** Whether a role is named as one over all tenants, as `super_admin` and `platform_staff` are. */
export function namesGlobalRole(text: string): boolean {
  return parseName(text).mentions("globalRole");
}

/** Whether a flag says that a row is on show, as `is_active` does for a product. */
export function namesLiveFlag(column: string): boolean {
  return parseName(column).mayHaveHead("live");
}

/** Whether a setting is named as the address of a service. These words are the same in every language. */
export function namesEndpoint(name: string): boolean {
  return /^(url|uri|host|endpoint)$/.test(parseName(name).words.at(-1) ?? "");
}

/** Whether a setting is named as a secret, as `openai_api_key` is and `stripe_publishable_key` is not. */
export function namesSecretSetting(setting: string): boolean {
  const name = parseName(setting);
  return name.mayHaveHead("password", "token") && !name.mentions("notSecret", "attribute", "option");
}
