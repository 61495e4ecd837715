import { singular, snake } from "../../../core/inflection";
import type { Relation } from "../../../schema/catalog/types";

/** What a key column refers to: `team` for `team_id`. */
export function stem(column: string): string {
  return snake(column).replace(/_(id|uuid|uid|fk)$|^id_/, "");
}

const oneOf = (words: string): string => `(?:${words.trim().split(/\s+/).join("|")})`;

const TENANT = oneOf(`org organi[sz]ation tenant team workspace company account group project household family
  business clinic school store shop agency club community guild server channel room conversation chat space board
  practice firm branch restaurant salon gym church empresa`);
/** The tenants that a user's profile may name as the one that they work for. */
const EMPLOYER = oneOf(`org organi[sz]ation tenant team workspace company account household family business clinic
  school store shop agency practice firm restaurant salon gym church empresa`);
const MAKES = oneOf(
  "created inserted uploaded posted submitted requested suggested reported authored sent added written owned",
);

const TENANT_NAME = new RegExp(`(^|_)${TENANT}$`);
const EMPLOYER_NAME = new RegExp(`(^|_)${EMPLOYER}$`);
const CREATOR = new RegExp(`^(${MAKES}_by(_user)?|creator(_user)?)$`);
const OWNER = /^(user|userid|uid|owner|ownerid|author|profile|(auth|owner|author|supabase|clerk)_user|auth|usuario)$/;
const PERSON =
  /^(sender|recipient|receiver|requester|addressee|follower|buyer|seller|assignee|assigned_to|reporter|uploader)$/;
const SUBJECT =
  /(^|_)(target|reported|blocked|muted|mentioned|following|followed|followee|reviewed|reviewee|related|referred|viewed|rated)(_|$)/;
const AUDIT = /_by(_|$)|^(approver|moderator|verifier|(last_)?editor)(_user)?$/;
const STAFF = /assign|manager|agent|(^|_)(rep|lead|admin|actor|contact|supervisor|responsible|winner|reviewer)(_|$)/;

/**
 * What a user in this column is to the row. An `owner` has it and a `party` takes part in it. A `creator` only made
 * it, `staff` look after it, a `subject` is whom it is about, and an `auditor` once touched it.
 */
export type UserRelation = "owner" | "party" | "creator" | "staff" | "subject" | "auditor";

export function userRelationOf(column: string): UserRelation {
  const name = stem(column);
  if (OWNER.test(name) || name === "id" || name === "owned_by") return "owner";
  if (CREATOR.test(name)) return "creator";
  if (AUDIT.test(name)) return "auditor";
  if (SUBJECT.test(name)) return "subject";
  return STAFF.test(name) ? "staff" : "party";
}

/** Whether the name alone says that the column holds a user's id. Text such as `author` is as often a person's name. */
export function namesUser(column: string, isUuid: boolean): boolean {
  const name = stem(column);
  const isKey = name !== snake(column) || /^(userid|ownerid|uid)$/.test(name);
  if (!isUuid) return isKey && /^(user|userid|uid|owner|ownerid|(auth|owner|clerk)_user)$/.test(name);
  return OWNER.test(name) || CREATOR.test(name) || PERSON.test(name) || /_user$/.test(name);
}

/** Whether a claim or setting that is compared with this column must be a user's id, whatever it is called. */
export function namesPerson(column: string): boolean {
  return snake(column) !== "id" && (userRelationOf(column) !== "party" || /maintainer|member/.test(snake(column)));
}

/** Whether a claim or setting compared with this column would name a tenant or user, and not a role or a plan. */
export function namesKey(column: string): boolean {
  const name = snake(column);
  if (/(^|_)(role|plan|tier|level|status|type|kind|permission)(_id)?$/.test(name)) return false;
  return /(^|_)(id|uuid|uid|slug|code|key)$/.test(name) || TENANT_NAME.test(name) || userRelationOf(name) !== "party";
}

export const namesTenant = (thing: string): boolean => TENANT_NAME.test(thing);
export const namesEmployer = (thing: string): boolean => EMPLOYER_NAME.test(thing);

export function namesProfiles({ name }: Relation): boolean {
  return /^((app|user|public)_)?(user|profile)$/.test(singular(name));
}

export function namesMembers({ name }: Relation): boolean {
  return /(^|_)(member|membership|collaborator|staff|teammate|miembro|membro)$|._user$/.test(singular(name));
}

const JOINING = /^(user|profile|role|access|admin|employee|participant|maintainer|member)$/;

/** Whether the name says no more than that it joins users to the thing, as `users_on_team` does. */
export function namesJoin({ name }: Relation, things: readonly string[]): boolean {
  const fillers = [...things.flatMap((thing) => thing.split("_")), "on", "to", "for", "of", "in"];
  const words = snake(name)
    .split("_")
    .map(singular)
    .filter((word) => !fillers.includes(word) && !namesTenant(word));
  return words.length > 0 && words.every((word) => JOINING.test(word));
}

/** Rows that tie a user to something without letting them into it. */
export function namesBystanders({ name }: Relation): boolean {
  return /(^|_)(like|vote|reaction|favou?rite|follow|follower|rating|review|bookmark|read|view|visit|invit\w*|request|application|ban|block|mute|setting|preference|stat|usage|log|subscription|notification|message|presence|typing|token|key|progress)s?(_|$)/.test(
    snake(name),
  );
}

export function namesRole(column: string): boolean {
  return /(^|_)(role|permissions?|access_level|is_admin|is_owner)(_id)?$/.test(snake(column));
}

/** Things that a membership row may refer to besides the tenant. */
export function namesLookup(thing: string): boolean {
  return /(^|_)(role|permission|plan|tier|level|status|type|invit\w*|message)$/.test(thing);
}
