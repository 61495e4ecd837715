/** What names say about owners, tenants and memberships. The words are in `../../vocabulary`. */

import { snake } from "../../../core/inflection";
import type { Relation } from "../../../schema/catalog/types";
import { isSameWord } from "../../vocabulary/lexicon";
import { type Name, parseName } from "../../vocabulary/name";

/** What a key column refers to: `team` for `team_id`. */
export function stem(column: string): string {
  return snake(column).replace(/_(id|uuid|uid|fk)$|^id_/, "");
}

/**
 * What a user in this column is to the row. An `owner` has it and a `party` takes part in it. A `creator` only made
 * it, `staff` look after it, a `subject` is whom it is about, and an `auditor` once touched it.
 */
export type UserRelation = "owner" | "party" | "creator" | "staff" | "subject" | "auditor";

export function userRelationOf(column: string): UserRelation {
  const name = parseName(column).stem;
  // Numbered users, as in `user1_id`, are the parties to something that they share.
  const isOwner = namesOwner(name) && !/\d/.test(column);
  if (isOwner || /^(id|owned_by)$/.test(stem(column))) return "owner";
  if (name.without("user").is("creator")) return "creator";
  if ((name.words.length > 1 && name.mentions("by")) || name.without("user").is("auditor")) return "auditor";
  if (name.mentions("subjectOfRow")) return "subject";
  return name.mentions("handler") ? "staff" : "party";
}

function namesOwner(name: Name): boolean {
  return name.words.join() === "uid" || name.consistsOf("user", "owner", "author", "profile", "authProvider");
}

/** Whether the name alone says that the column holds a user's id. Text such as `author` is as often a person's name. */
export function namesUser(column: string, isUuid: boolean): boolean {
  const whole = parseName(column);
  const name = whole.stem;
  if (name.words.join() === "uid") return true;
  if (!isUuid) return whole.isKey && name.mentions("user", "owner") && name.consistsOf("user", "owner", "authProvider");
  const isNamedUser = name.without("user").is("creator") || name.mayHaveHead("user");
  return isNamedUser || namesOwner(name) || (name.is("sender", "recipient", "counterparty") && !name.mentions("by"));
}

/** Whether a column or claim is named for the user's account, as `user_id`, `auth_id` and `uid` are. */
export function namesAccount(text: string): boolean {
  const name = parseName(text);
  return name.mentions("user", "authProvider") || name.words.includes("uid");
}

/** Whether a claim or setting that is compared with this column must be a user's id, whatever it is called. */
export function namesPerson(column: string): boolean {
  if (snake(column) === "id") return false;
  return userRelationOf(column) !== "party" || parseName(column).mentions("member", "participant");
}

/** Whether a claim or setting compared with this column would name a tenant or user, and not a role or a plan. */
export function namesKey(column: string): boolean {
  const name = parseName(column);
  if (name.stem.hasHead("role", "plan", "level", "status", "type")) return false;
  const isIdentifier = name.isKey || name.hasHead("code") || /(^|_)(id|uuid|uid|slug)$/.test(snake(column));
  return isIdentifier || namesTenant(column) || userRelationOf(column) !== "party";
}

export function namesTenant(thing: string): boolean {
  const name = parseName(thing);
  return name.hasHead("employer", "group") && !name.mayHaveHead("user");
}

/** Whether it is a tenant that a user's profile may name as the one that they work for. */
export function namesEmployer(thing: string): boolean {
  return namesTenant(thing) && parseName(thing).hasHead("employer");
}

export function namesProfiles(table: Relation): boolean {
  return parseName(table.name).without("appQualifier").consistsOf("user", "profile");
}

export function namesMembers(table: Relation): boolean {
  const name = parseName(table.name);
  if (!name.isHeadFirst) return name.hasHead("member") || (name.words.length > 1 && name.hasHead("user"));
  // Authors use both word orders: `membros_equipe` and `equipe_membros`.
  if (name.mayHaveHead("member", "user") && name.without("member", "user").is("employer", "group")) return true;
  // The plural is the head noun, so `pagamentos_membros` holds payments.
  const opensWithPlural = /[si]$/.test(name.words[0] ?? "");
  return name.is("member") || (name.mayHaveHead("member") && name.hasHead("member") === opensWithPlural);
}

/** Whether a table is named after the thing that its rows belong to, as `team_members` and `itens_pedido` are. */
export function isNamedAfter(table: Relation, thing: string): boolean {
  const name = parseName(table.name);
  const { words } = parseName(thing);
  const starts = name.isHeadFirst ? [0, name.words.length - words.length] : [0];
  return (
    words.length > 0 &&
    name.words.length > words.length &&
    starts.some((start) => words.every((word, index) => isSameWord(word, name.words[start + index] ?? "")))
  );
}

/** Whether the name says no more than that it joins users to the thing, as `users_on_team` does. */
export function namesJoin(table: Relation, things: readonly string[]): boolean {
  const fillers = [...things.flatMap((thing) => parseName(thing).words), "on", "to", "in"];
  const words = parseName(table.name).words.filter((word) => !fillers.some((filler) => isSameWord(word, filler)));
  const rest = parseName(words.join("_")).without("employer", "group");
  return rest.consistsOf("user", "profile", "role", "access", "administrator", "participant", "member");
}

/** Whether a table's rows tie a user to something without making them a member, as likes and invitations do. */
export function namesBystanders(table: Relation): boolean {
  return parseName(table.name).mentions(
    "bystander",
    "reaction",
    "review",
    "invitation",
    "invitee",
    "settings",
    "log",
    "subscription",
    "notification",
    "message",
  );
}

export function namesRole(column: string): boolean {
  return parseName(column).stem.hasHead("role");
}

/** Things that a membership row may refer to besides the tenant. */
export function namesLookup(thing: string): boolean {
  return parseName(thing).hasHead("role", "plan", "level", "status", "type", "invitation", "message");
}
