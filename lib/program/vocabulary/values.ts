/** What a single name or value says, with no table to judge it by. */

import { parseName } from "./name";

/** Admin, owner, moderator and the like, as a role's value or within the name of a function, column or table. */
export function namesPowerfulRole(text: string): boolean {
  const name = parseName(text);
  // `owner_id` and `manager_id` refer to a user, and grant nothing. Unquoted `isAdmin` is folded to one word.
  return !name.isKey && (name.mentions("powerfulRole") || /admin(s|_|$)/i.test(text));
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

/** Whom a policy's name says that it is for, if that is the backend or admins and nobody else. */
export function namesTrustedActor(policyName: string): "server" | "admin" | null {
  const name = parseName(policyName);
  if (name.mentions("everyone")) return null;
  // In a sentence, the actor comes before the verb: "Users can view system settings" is for users.
  const verb = name.words.findIndex((word, index) => index > 0 && parseName(word).is("verb"));
  const subject = verb < 0 ? name : parseName(name.words.slice(0, verb).join(" "));
  const actor = subject.without("verb", "restriction");
  if (/\bservice role\b/.test(name.words.join(" ")) && !actor.mentions("user")) return "server";
  const rest = actor.without("server", "administrator");
  // With no verb to end the subject, the words after the actor name the table: `admin_all_user_roles`.
  if (rest.mentions("own") || (verb >= 0 && rest.mentions("user", "member", "person", "owner", "author"))) return null;
  const ends = [actor.words.slice(0, 2), actor.words.slice(0, 1), actor.words.slice(-2), actor.words.slice(-1)];
  const phrases = ends.map((words) => parseName(words.join(" ")));
  if (verb >= 0 && actor.words.join() === "service") return "server";
  if (phrases.some((phrase) => phrase.is("server"))) return "server";
  return phrases.some((phrase) => phrase.is("administrator")) ? "admin" : null;
}

/** Whether a policy's name says that it takes access away. */
export function namesRestriction(policyName: string): boolean {
  const name = parseName(policyName);
  // "Users can block others" and "read blocks" name a feature, so such a word counts only where it opens the name.
  return name.mentions("restriction") || parseName(name.words[0] ?? "").is("refusal");
}

/** Whether a column names the user who made or owns its row, and not one whom the row is for. */
export function namesAuthor(column: string): boolean {
  const stem = parseName(column).stem;
  if (stem.mentions("recipient")) return false;
  return (
    stem.words.join() === "uid" ||
    stem.consistsOf("user", "profile", "owner", "author", "creator", "sender", "authProvider")
  );
}

/** Whether the name of a column or table shows that the app takes payments through a provider. */
export function namesBilling(name: string): boolean {
  const parsed = parseName(name);
  return parsed.mentions("paymentProvider") || (parsed.mentions("billing") && !parsed.mentions("address"));
}
