/** What a column holds, going by its type, its constraints, its table and its name. */

import { must } from "../../core/unreachable";
import { rootOf } from "../../schema/catalog/lookup";
import type { Catalog, Relation } from "../../schema/catalog/types";
import type { Concept } from "./lexicon";
import { type Name, parseName } from "./name";
import {
  hasBillingColumn,
  hasColumn,
  hasOneRowPerUser,
  listedValues,
  partyColumns,
  type StorageClass,
  storageClass,
  subjectOf,
} from "./structure";
import { type TableKind, tableKind } from "./tables";
import { namesPowerfulRole } from "./values";

export type ColumnKind =
  | "secret"
  | "personal"
  | "privilege"
  | "entitlement"
  | "approval"
  | "payment"
  | "score"
  | "workflow"
  | "publishing"
  | "counter"
  | "timestamp"
  | "display";

interface TableContext {
  readonly table: Relation;
  readonly kind: TableKind | null;
  /** The table's name, less its filler words and those for a part: `order` for `order_items`. */
  readonly subject: Name;
  readonly isPerUser: boolean;
  readonly hasParty: boolean;
  /** Whether its rows say what a user may do in a tenant or in the app. */
  readonly isMembership: boolean;
  /** Whether it is content, reference data or the site's own details. */
  readonly isPublic: boolean;
}

interface ColumnFacts extends TableContext {
  readonly name: Name;
  readonly storage: StorageClass;
  readonly values: readonly string[];
  /** Whether the name, with or without its filler words, may have one of these as its head noun. */
  isNamed(...concepts: Concept[]): boolean;
}

/** The first test that holds gives the kind. */
const TESTS: readonly (readonly [ColumnKind, (facts: ColumnFacts) => boolean])[] = [
  ["secret", isSecret],
  ["personal", isPersonal],
  ["privilege", isPrivilege],
  ["entitlement", isEntitlement],
  ["approval", isApproval],
  ["payment", isPayment],
  ["workflow", isWorkflow],
  ["publishing", isPublishing],
  ["counter", isCounter],
  ["score", isScore],
  ["timestamp", ({ name, storage }) => storage === "time" && name.mentions("bookkeeping")],
  ["display", isDisplay],
];

/** The columns of Supabase's own tables whose names don't say what they hold. */
const PLATFORM_COLUMNS: ReadonlyMap<string, ColumnKind> = new Map([
  ["raw_user_meta_data", "personal"],
  ["identity_data", "personal"],
  ["email_change", "personal"],
  ["phone_change", "personal"],
  ["raw_app_meta_data", "privilege"],
]);

const kinds = new WeakMap<Relation, readonly (ColumnKind | null)[]>();

export function columnKind(catalog: Catalog, table: Relation, index: number): ColumnKind | null {
  if (!kinds.has(table)) kinds.set(table, classifyColumns(catalog, table));
  return must(kinds.get(table))[index] ?? null;
}

function classifyColumns(catalog: Catalog, table: Relation): (ColumnKind | null)[] {
  const context = contextOf(catalog, rootOf(catalog, table));
  return table.columns.map((column) => {
    const name = parseName(column.name);
    const bare = name.without("columnFiller");
    const facts: ColumnFacts = {
      ...context,
      name,
      storage: storageClass(catalog, column),
      values: listedValues(catalog, table, column),
      isNamed: (...concepts) => name.mayHaveHead(...concepts) || bare.mayHaveHead(...concepts),
    };
    return PLATFORM_COLUMNS.get(column.name) ?? TESTS.find(([, holds]) => holds(facts))?.[0] ?? null;
  });
}

function contextOf(catalog: Catalog, table: Relation): TableContext {
  const kind = tableKind(catalog, table);
  const name = subjectOf(table);
  const parties = partyColumns(catalog, table);
  const isPair = table.uniqueKeys.some(
    ({ columns }) => columns.length > 1 && parties.some((party) => columns.includes(party)),
  );
  const namesMembers = name.mayHaveHead("member", "participant", "user", "access", "tally");
  return {
    table,
    kind,
    subject: name.consistsOf("part") ? name : name.without("part"),
    isPerUser: hasOneRowPerUser(catalog, table),
    hasParty: parties.length > 0,
    isMembership:
      kind === "invitation" ||
      (kind !== "log" && name.mentions("role", "administrator")) ||
      (parties.length > 0 && (kind === null || kind === "profile") && (isPair || namesMembers)),
    isPublic: kind === "content" || kind === "reference" || kind === "site",
  };
}

function isSecret({ table, kind, subject, name, storage, isNamed }: ColumnFacts): boolean {
  if (storage !== "text" && storage !== "uuid" && storage !== "number") return false;
  if (name.isKey || name.mentions("notSecret", "attribute") || (subject.mentions("notSecret") && !isNamed("password")))
    return false;
  if (isNamed("accessCode")) return !name.is("postalPin") && (kind !== "content" || storage === "text");
  if (storage === "number") return false;
  if (isNamed("password")) return true;
  // Where rows name a chain or a network, a bare `token` is a currency.
  if (isNamed("token")) return !(name.words.length === 1 && hasColumn(table, "blockchain"));
  const holdsCredentials =
    kind === "invitation" ||
    subject.mayHaveHead("credential", "accessCode") ||
    (subject.mentions("credential") && subject.mayHaveHead("code"));
  // Beside a `value`, a `key` is only its name.
  const hasValue = table.columns.some((column) => parseName(column.name).is("value"));
  if (!holdsCredentials || kind === "site") return false;
  return hasValue ? name.is("value") : name.consistsOf("code", "columnFiller") && name.mentions("code");
}

function isPersonal(facts: ColumnFacts): boolean {
  const { table, kind, subject, name, storage, isPublic, isNamed } = facts;
  if (kind === "site" || kind === "reference" || storage === "boolean" || storage === "uuid") return false;
  if (name.mentions("paymentProvider") && name.mentions("person")) return true;
  if (name.without("health").mentions("attribute", "option")) return false;
  if (storage === "inet" || (storage === "text" && isNamed("ip"))) return !isPublic;
  const isOfPerson = !isPublic && !isListedBusiness(facts);
  if (isNamed("birth")) return isOfPerson && !subject.mentions("animal");
  if (storage === "time") return false;
  if (isNamed("accountNumber")) {
    const namesBank = [table, ...table.columns].some((each) => parseName(each.name).mentions("bankName"));
    return isOfPerson && namesBank;
  }
  if (isNamed("salary")) return isOfPerson && !subject.mayHaveHead("offering") && !name.mentions("notEarned", "count");
  if (storage === "number" && !name.without("columnFiller").is("phone", "nationalId", "bank")) return false;
  if (isNamed("nationalId", "bank", "health"))
    return (
      isOfPerson &&
      !name.mentions("business") &&
      !subject.mentions("animal") &&
      (!name.isKey || name.mayHaveHead("nationalId", "bank"))
    );
  if (storage === "enum" || name.isKey || !isNamed("email", "phone", "address")) return false;
  return isPersonalContact(facts, isOfPerson);
}

/** Whether an email address, a phone number or a postal address is a person's. */
function isPersonalContact(facts: ColumnFacts, isOfPerson: boolean): boolean {
  const { table, kind, subject, name, isPerUser, isNamed } = facts;
  const qualifier = name.without("email", "phone", "address", "columnFiller");
  if (qualifier.mentions("business", "published", "crypto", "outgoing")) return false;
  if (qualifier.without("contact").mentions("person", "user", "owner", "author", "participant", "recipient"))
    return true;
  if (isNamed("email", "phone"))
    return isOfPerson ? !subject.mayHaveHead("settings") || isPerUser : subject.mayHaveHead("review");
  if (!isOfPerson || subject.mentions("crypto") || (qualifier.words.length === 0 && hasColumn(table, "blockchain")))
    return false;
  // Anything may have an address, so it is a person's only in a table about people.
  return (
    isPerUser ||
    kind === "private" ||
    kind === "form" ||
    subject.mayHaveHead("person", "member", "participant", "address") ||
    qualifier.mentions("residential")
  );
}

function isListedBusiness({ table, kind, subject, isPerUser }: TableContext): boolean {
  if (kind === "private" || kind === "form" || kind === "invitation") return false;
  if (subject.without("profile", "settings").hasHead("business")) return true;
  if (subject.mayHaveHead("user", "profile", "person", "member", "participant")) return false;
  return hasColumn(table, "storefront") && !(isPerUser && subject.mayHaveHead("settings"));
}

function isPrivilege({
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
  if (
    !isAboutUsers &&
    !(hasParty && listsPower && name.is("role") && !subject.mentions("message", "comment") && kind !== "log")
  )
    return false;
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

function isEntitlement({ table, subject, name, storage, isPerUser, isPublic, isNamed }: ColumnFacts): boolean {
  const isSubscription = subject.mayHaveHead("subscription") && (hasColumn(table, "plan") || hasBillingColumn(table));
  const isAccount = isPerUser || isSubscription || subject.mayHaveHead("employer", "credits");
  if (isPublic || !isAccount || name.mentions("option", "bookkeeping", "newsletter", "paymentProvider")) return false;
  if (
    name.stem
      .without("type", "name", "level", "premium", "status", "expiry", "accountQualifier", "user", "member")
      .is("plan")
  )
    return true;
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

function isApproval({ table, kind, subject, name, storage, isPerUser, isMembership, isNamed }: ColumnFacts): boolean {
  if (name.mentions("option") || kind === "site" || kind === "log") return false;
  if (name.mentions("moderation") && (name.mentions("status") || isNamed("remark")))
    return !name.without("status", "remark").is("review") || isNamed("status") || hasColumn(table, "status");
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

function isPayment({ table, subject, name, storage, isPerUser, isPublic, isNamed }: ColumnFacts): boolean {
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

function isWorkflow({ kind, subject, name, storage, values }: ColumnFacts): boolean {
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

function isPublishing({ name, storage, values, isNamed }: ColumnFacts): boolean {
  if (storage === "boolean") return name.mentions("published", "unpublished", "shared") && !name.mentions("option");
  if (storage === "time") return name.mentions("published");
  if (storage !== "text" && storage !== "enum") return false;
  if (name.without("level", "type", "status", "settings").mayHaveHead("visibility") && !name.mentions("notEarned"))
    return true;
  return (
    isNamed("status", "access", "type", "privilege", "role") && values.some((value) => parseName(value).is("published"))
  );
}

function isCounter({ kind, subject, name, storage, isPerUser, isPublic }: ColumnFacts): boolean {
  if (storage !== "number" || name.isKey || name.mentions("usage", "notEarned")) return false;
  if (name.mentions("review") && name.mentions("average")) return true;
  // A bare `rating` is an average on what is rated, and the user's own opinion on a review.
  if (name.is("review"))
    return !subject.mayHaveHead("review", "form") && (isPublic || isPerUser || subject.mayHaveHead("business"));
  if (kind === "social" && name.is("reaction") && subject.mayHaveHead("reaction")) return false;
  return (
    name.mentions("tally") &&
    (name.mayHaveHead("count") || name.consistsOf("tally", "count")) &&
    !(name.words.length === 1 && subject.mayHaveHead("review") && !name.is("reaction"))
  );
}

function isScore({ subject, name, storage, isPerUser, isPublic, isNamed }: ColumnFacts): boolean {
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

function isDisplay({ kind, subject, name, storage, isPerUser, isNamed }: ColumnFacts): boolean {
  if ((storage !== "text" && storage !== "enum") || name.isKey) return false;
  if (!isPerUser && (kind === "private" || kind === "form")) return false;
  if (isNamed("handle")) return true;
  const showsPeople = isPerUser || subject.mentions("leaderboard") || subject.mayHaveHead("member", "author");
  return showsPeople && (name.without("user", "business", "published").is("name") || isNamed("showcase"));
}
