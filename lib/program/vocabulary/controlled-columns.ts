/** Columns that are someone else's to set, and not their row's owner's. */

import type { ColumnFacts } from "./column-facts";
import { type Name, parseName } from "./name";
import { hasBillingColumn, hasColumn } from "./structure";
import { namesPowerfulRole } from "./values";

export function isPrivilege({
  kind,
  subject,
  name,
  storage,
  values,
  isPerUser,
  hasParty,
  isMembership,
}: ColumnFacts): boolean {
  if (storage === "time" || kind === "content" || name.mentions("option", "remark", "by", "origin")) return false;
  const listsPower = values.some(namesPowerfulRole);
  const isAboutUsers =
    isPerUser || isMembership || (subject.mayHaveHead("member", "participant", "person", "employer") && listsPower);
  // On a message or in a log, a role only records who acted.
  const recordsActor = kind === "log" || subject.mentions("message", "comment");
  const isRoleOfParty = hasParty && listsPower && name.is("role") && !recordsActor;
  if (!isAboutUsers && !isRoleOfParty) return false;
  if (storage === "boolean")
    return (
      (namesPowerfulRole(name.words.join("_")) && !name.mentions("approved", "notification")) || name.mentions("can")
    );
  if (name.mentions("occupation")) return false;
  if (name.stem.without("name").mayHaveHead("role", "privilege")) return true;
  return (
    (listsPower && !name.mentions("status", "visibility")) ||
    (name.stem.mayHaveHead("type", "level") && name.mentions("user") && storage === "number")
  );
}

export function isEntitlement({ table, subject, name, storage, isPerUser, isPublic, isNamed }: ColumnFacts): boolean {
  const isSubscription = subject.mayHaveHead("subscription") && (hasColumn(table, "plan") || hasBillingColumn(table));
  const isAccount = isPerUser || isSubscription || subject.mayHaveHead("employer", "credits");
  if (isPublic || !isAccount || name.mentions("option", "bookkeeping", "newsletter", "paymentProvider")) return false;
  // Other qualifiers make it another kind of plan, as in `meal_plan`.
  const bare = name.stem.without("type", "name", "level", "premium", "status", "accountQualifier", "user", "member");
  if (bare.is("plan")) return true;
  if (storage === "number")
    return (
      name.without("usage", "balance", "count").mayHaveHead("credits") ||
      name.is("credits") ||
      (subject.mayHaveHead("credits") && name.consistsOf("balance", "amount", "usage"))
    );
  if (name.mentions("premium", "plan") && (storage === "time" || isNamed("status", "type", "level"))) return true;
  if (storage === "boolean") return name.mentions("premium");
  return isSubscription && (name.is("status") || (storage === "time" && name.mentions("expiry")));
}

export function isApproval({
  table,
  kind,
  subject,
  name,
  storage,
  isPerUser,
  isMembership,
  isNamed,
}: ColumnFacts): boolean {
  if (name.mentions("option") || kind === "site" || kind === "log") return false;
  if (name.mentions("moderation") && name.mentions("status")) return true;
  // In a table with no status, `review_comment` is the text of the user's own review.
  if (name.mentions("moderation") && isNamed("remark")) return !name.mentions("review") || hasColumn(table, "status");
  const recordsDecision = storage === "boolean" || storage === "time" || name.mentions("by") || isNamed("remark");
  if (!recordsDecision) return false;
  if (name.mentions("approved")) return true;
  if (name.mentions("blocked"))
    return (isPerUser || isMembership || kind === "content" || kind === "social") && !subject.mentions("blocked");
  // Flashcards are reviewed too, by their own user.
  return (
    name.mentions("reviewed") && (name.mentions("by") || (hasColumn(table, "status") && !name.words.includes("last")))
  );
}

export function isPayment({ table, subject, name, storage, isPerUser, isPublic, isNamed }: ColumnFacts): boolean {
  if (isPublic || subject.mentions("budget") || name.isKey || name.mentions("option")) return false;
  const isLedger = subject.mayHaveHead("ledger");
  // A ledger with categories and no provider is a user's own bookkeeping.
  const isBookkeeping = isLedger && hasColumn(table, "category") && !hasBillingColumn(table);
  if (isBookkeeping) return false;
  if (name.mentions("payment") && (name.mentions("status") || storage === "boolean")) return true;
  if (name.mentions("paid") && storage !== "text") return true;
  if (storage !== "number") return false;
  if (subject.mayHaveHead("wallet") && name.consistsOf("amount", "balance", "available")) return true;
  if (isNamed("balance")) return (isPerUser || subject.mentions("wallet")) && !name.mentions("opening");
  const isSale =
    subject.without("submission").mayHaveHead("purchase", "cart") ||
    (isLedger && (hasColumn(table, "status") || subject.mentions("wallet")));
  return isSale && (isNamed("amount") || parseName(name.words[0] ?? "").is("amount")) && !name.mentions("quantity");
}

export function isWorkflow({ kind, subject, name, storage, values }: ColumnFacts): boolean {
  if ((storage !== "text" && storage !== "enum") || !name.mayHaveHead("status") || kind === "log") return false;
  const states = values.map(parseName);
  const isSetByOthers = (state: Name): boolean =>
    state.mentions("approved", "paid", "decided") || (state.is("blocked") && !subject.mayHaveHead("task"));
  if (states.some(isSetByOthers)) return true;
  // A bare `state` beside an address is a region.
  if (values.length === 0 && name.mayHaveHead("region")) return false;
  return (
    (kind === "invitation" || subject.mayHaveHead("purchase", "request")) &&
    !states.some((state) => state.is("published"))
  );
}

export function isCounter({ kind, subject, name, storage, isPerUser, isPublic }: ColumnFacts): boolean {
  if (storage !== "number" || name.isKey || name.mentions("usage", "notEarned")) return false;
  if (name.mentions("review") && name.mentions("average")) return true;
  // A bare `rating` is an average on what is rated, and the user's own opinion on a review.
  if (name.is("review"))
    return !subject.mayHaveHead("review", "form") && (isPublic || isPerUser || subject.mayHaveHead("business"));
  // A `vote` in `votes`, or `stars` on a review, is the user's own choice.
  if (kind === "social" && (subject.mayHaveHead("reaction") ? name.is("reaction") : name.is("stars"))) return false;
  return name.mentions("tally") && (name.mayHaveHead("count") || name.consistsOf("tally", "count"));
}

export function isScore({ subject, name, storage, isPerUser, isPublic, isNamed }: ColumnFacts): boolean {
  if (
    isPublic ||
    name.isKey ||
    name.mentions("notEarned", "option") ||
    subject.mayHaveHead("review", "form", "task", "question")
  )
    return false;
  if (storage === "number")
    return (
      name.without("earned", "count", "balance", "columnFiller").mayHaveHead("score") ||
      (isPerUser && name.without("columnFiller", "user").is("level"))
    );
  return storage === "boolean"
    ? isNamed("passed")
    : storage !== "time" && name.without("columnFiller", "earned").is("letterGrade");
}
