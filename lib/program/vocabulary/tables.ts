/** What a table holds. A wrong guess hides a leak or raises a false alarm, so a table in doubt has no kind. */

import { rootOf } from "../../schema/catalog/lookup";
import type { Catalog, Relation } from "../../schema/catalog/types";
import type { Concept } from "./lexicon";
import { type Name, parseName } from "./name";
import {
  hasBillingColumn,
  hasColumn,
  hasOneRowPerUser,
  isSingleRow,
  keyStems,
  partyColumns,
  referencedTables,
  referencingTables,
  storageClass,
  subjectOf,
  userColumns,
} from "./structure";
import { namesBilling } from "./values";

export type TableKind =
  | "content"
  | "reference"
  | "site"
  | "social"
  | "form"
  | "notification"
  | "log"
  | "invitation"
  | "profile"
  | "private"
  | "cache";

interface TableFacts {
  readonly catalog: Catalog;
  readonly table: Relation;
  readonly name: Name;
  /** Whether a column names a user whom the row is for. `created_by` alone doesn't. */
  readonly hasParty: boolean;
  /** Whether the row is for a user, a tenant or a person on record. */
  readonly isKeptForSomeone: boolean;
  readonly hasContactDetails: boolean;
  /** The kinds of the tables that it refers to, other than tables of users. */
  readonly parents: readonly (TableKind | null)[];
  /** Whether the name, with or without its filler words, may have one of these as its head noun. */
  isNamed(...concepts: Concept[]): boolean;
}

/** A seeded table with more columns is likelier to hold sample data than a list to choose from. */
const MAX_LOOKUP_COLUMNS = 8;

/** The first test that holds gives the kind. */
const TESTS: readonly (readonly [TableKind, (facts: TableFacts) => boolean])[] = [
  ["cache", ({ name }) => name.mentions("cache")],
  [
    "log",
    ({ isNamed, name }) => isNamed("log") && !name.mentions("medical", "purchase", "ledger", "dialogue", "message"),
  ],
  ["notification", ({ isNamed }) => isNamed("notification")],
  ["invitation", ({ isNamed }) => isNamed("invitation")],
  ["form", isForm],
  ["site", isSite],
  ["reference", isNamedReference],
  ["private", isPrivate],
  ["log", ({ isNamed }) => isNamed("log")],
  ["profile", isProfile],
  ["social", isSocial],
  ["content", isContent],
  ["reference", isLookup],
];

const kinds = new WeakMap<Relation, TableKind | null>();

export function tableKind(catalog: Catalog, table: Relation): TableKind | null {
  if (!kinds.has(table)) {
    // A table that is being classified has no kind yet, which ends a cycle of foreign keys.
    kinds.set(table, null);
    kinds.set(table, classify(catalog, rootOf(catalog, table)));
  }
  return kinds.get(table) ?? null;
}

function classify(catalog: Catalog, table: Relation): TableKind | null {
  if (table.origin !== "app") return table.schema === "auth" || table.schema === "vault" ? "private" : null;
  const name = subjectOf(table);
  const hasParty = partyColumns(catalog, table).length > 0;
  const keys = keyStems(table);
  const facts: TableFacts = {
    catalog,
    table,
    name,
    hasParty,
    isKeptForSomeone:
      hasParty || keys.some((key) => key.hasHead("person", "member", "participant", "employer", "group")),
    hasContactDetails: hasColumn(table, "email", "phone"),
    parents: referencedTables(catalog, table).map((parent) => tableKind(catalog, parent)),
    isNamed: (...concepts) => [parseName(table.name), name].some((each) => each.mayHaveHead(...concepts)),
  };
  return TESTS.find(([, holds]) => holds(facts))?.[0] ?? null;
}

function isForm({ table, name, hasParty, hasContactDetails, parents, isNamed }: TableFacts): boolean {
  if (isNamed("form", "analytics")) return true;
  if (!hasContactDetails || hasBillingColumn(table) || name.mentions("purchase", "conversation")) return false;
  if (isNamed("submission")) return true;
  // Whatever it is called, a table of messages from people who have no account is a contact form.
  const isFromVisitors = !hasParty && hasColumn(table, "message") && !parents.includes("private");
  return isFromVisitors && !isNamed("comment", "review", "settings", "siteDetails", "business");
}

function isProfile({ catalog, table, isNamed }: TableFacts): boolean {
  return hasOneRowPerUser(catalog, table) && !isNamed("role", "access");
}

function isSite({ catalog, table, name, isKeptForSomeone, parents, isNamed }: TableFacts): boolean {
  if (
    isKeptForSomeone ||
    parents.length > 0 ||
    (name.mentions("credential", "confidential", "user", "person") && !isNamed("siteDetails"))
  )
    return false;
  return isNamed("settings", "siteDetails") || isSingleRow(catalog, table);
}

function isNamedReference({ table, name, isKeptForSomeone, hasContactDetails, parents, isNamed }: TableFacts): boolean {
  if (isKeptForSomeone || hasContactDetails || !isNamed("reference") || !parents.every(isPublicKind)) return false;
  // `sync_status` is a state, and `order_statuses` is a list of them.
  return !name.mayHaveHead("status") || (hasColumn(table, "name", "code") && !hasColumn(table, "status"));
}

function isPrivate(facts: TableFacts): boolean {
  const { table, name, isKeptForSomeone, hasParty, hasContactDetails, parents, isNamed } = facts;
  const whole = name.without("part", "log", "submission");
  const is = (...concepts: Concept[]): boolean => isNamed(...concepts) || whole.mayHaveHead(...concepts);
  const isTied = isKeptForSomeone || hasContactDetails || parents.includes("private");
  if (name.mentions("published")) return false;
  if (is("purchase", "ledger")) return isTied || whole.is("purchase", "ledger");
  if (is("token")) return (isTied || hasColumn(table, "token", "password")) && !hasColumn(table, "blockchain");
  if (is("credential") || whole.without("code").is("credential")) return true;
  if (name.mentions("medical") && (isTied || is("medical"))) return true;
  if (is("message", "conversation")) return isPrivateExchange(facts);
  if (is("person", "participant")) {
    const hasDetails = hasContactDetails || hasColumn(table, "birth", "nationalId", "salary", "address");
    return hasDetails || hasBillingColumn(table) || namesBilling(table.name);
  }
  if (is("wallet", "subscription", "budget", "cart", "confidential")) return isTied;
  if (is("address", "bank")) return hasParty || parents.includes("private");
  return isIntegration(facts);
}

/** Whatever it is called, a table that keeps a provider's tokens for someone is an integration. */
function isIntegration({ catalog, table, isKeptForSomeone, isNamed }: TableFacts): boolean {
  if (!isKeptForSomeone || hasOneRowPerUser(catalog, table) || isNamed("employer", "group")) return false;
  return table.columns.some(
    (column) => storageClass(catalog, column) === "text" && parseName(column.name).mayHaveHead("providerToken"),
  );
}

/** Messages in a room or a channel may be open to all. Those with a recipient or in a conversation are not. */
function isPrivateExchange({ catalog, table, name, parents }: TableFacts): boolean {
  if (name.mentions("openRoom") || parents.some((kind) => kind === "content" || kind === "social"))
    return hasColumn(table, "recipient") || (name.mentions("dialogue") && !name.mentions("openRoom", "message"));
  if (name.mentions("internal") || hasColumn(table, "recipient")) return true;
  if (name.mentions("message")) {
    const isInConversation = parents.includes("private") || keyStems(table).some((key) => key.hasHead("conversation"));
    return isInConversation || hasColumn(table, "readReceipt");
  }
  const hasUser = userColumns(catalog, table).length > 0;
  return name.mentions("dialogue") ? !hasColumn(table, "published") : hasUser && hasColumn(table, "token");
}

function isSocial({ table, name, parents, isNamed }: TableFacts): boolean {
  if (name.mentions("internal", "task", "participant")) return false;
  if (isNamed("reaction")) return !parents.includes("private");
  const targets = keyStems(table).filter((key) => !key.mayHaveHead("user", "author", "profile", "owner", "sender"));
  const isOnPublicRow = parents.some((kind) => kind === "content" || kind === "social");
  const isOnlyNamedFor = (...concepts: Concept[]): boolean => name.consistsOf("content", "offering", ...concepts);
  if (isNamed("review") && !isNamed("content"))
    return (
      hasColumn(table, "stars", "comment") && (isOnPublicRow || isOnlyNamedFor("review", "business", "user", "person"))
    );
  // A comment is as public as what it is on.
  const isOnContent = parents.length === 0 && targets.every((key) => key.hasHead("content", "offering"));
  return isNamed("comment") && (isOnPublicRow || (isOnContent && isOnlyNamedFor("comment")));
}

function isContent(facts: TableFacts): boolean {
  const { catalog, table, name, hasParty, isKeptForSomeone, parents } = facts;
  if (name.mentions("internal", "medical", "user") || parents.includes("private")) return false;
  const whole = name.without("part");
  const isShown = hasColumn(table, "published", "visibility") || table.columns.some((column) => column.name === "slug");
  if (isTeamPage(facts)) return true;
  if (whole.hasHead("performer") && facts.hasContactDetails) return false;
  if (whole.hasHead("content")) return true;
  if (!whole.hasHead("offering"))
    return (
      name.hasHead("part") && !isKeptForSomeone && parents.length > 0 && parents.every((kind) => kind === "content")
    );
  if (isShown) return true;
  const namesPerson = table.columns.some((column) => parseName(column.name).without("name").is("person"));
  if (hasParty || namesPerson) return false;
  const isPriced = table.columns.some((column) => parseName(column.name).mentions("price"));
  if (isKeptForSomeone) return isPriced;
  // Events and jobs with no title are a queue's or a tracker's.
  const isDescribed =
    hasColumn(table, "title", "name") ||
    isPriced ||
    name.mentions("siteCopy") ||
    (whole !== name && parents.includes("content"));
  const isOwnedByCreator = userColumns(catalog, table).some((index) => table.columns[index]?.notNull);
  return isDescribed && !hasColumn(table, "payload") && (isPriced || !isOwnedByCreator) && parents.every(isPublicKind);
}

/** The people on an "Our team" page have a photo and no account. */
function isTeamPage({ table, name, isKeptForSomeone }: TableFacts): boolean {
  const isTeam = name.words.includes("team") || name.words.includes("staff");
  return (
    isTeam &&
    name.hasHead("member") &&
    !isKeptForSomeone &&
    hasColumn(table, "portrait") &&
    !hasColumn(table, "salary", "birth", "nationalId", "password")
  );
}

/** By structure: an ownerless list of names or codes, that is seeded or has nothing else. */
function isLookup({ catalog, table, name, isKeptForSomeone, hasContactDetails, parents }: TableFacts): boolean {
  if (table.view || isKeptForSomeone || hasContactDetails || userColumns(catalog, table).length > 0) return false;
  if (!parents.every((kind) => kind === "reference") || !hasColumn(table, "name", "code")) return false;
  if (
    name.mayHaveHead("employer", "group", "person", "member", "participant", "task", "code", "part") ||
    name.mentions("internal", "credential", "confidential", "email")
  )
    return false;
  const referrers = referencingTables(catalog, table);
  if (referrers.some((other) => subjectOf(other).mayHaveHead("member", "participant"))) return false;
  const isPlain = table.columns.every((column) => {
    const own = parseName(column.name);
    return (
      column.name === "id" ||
      own.isKey ||
      storageClass(catalog, column) === "time" ||
      own.without("columnFiller").mayHaveHead("name", "code", "lookupColumn")
    );
  });
  if (isPlain) return table.hasRows || referrers.length > 0 || hasColumn(table, "code");
  return (
    table.hasRows &&
    referrers.length > 0 &&
    table.columns.length <= MAX_LOOKUP_COLUMNS &&
    !hasColumn(table, "password", "token", "accessCode", "status")
  );
}

function isPublicKind(kind: TableKind | null): boolean {
  return kind === "content" || kind === "reference";
}
