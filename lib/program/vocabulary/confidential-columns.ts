/** Columns that others must not read: secrets and personal data. */

import type { ColumnFacts, TableContext } from "./column-facts";
import { parseName } from "./name";
import { hasColumn } from "./structure";

export function isSecret({ table, kind, subject, name, storage, isNamed }: ColumnFacts): boolean {
  if (storage !== "text" && storage !== "uuid" && storage !== "number") return false;
  if (name.isKey || name.mentions("notSecret", "attribute")) return false;
  // A bare `token` takes its qualifier from the table, as in `share_links`.
  if (name.is("token") && name.words.length === 1 && subject.mentions("notSecret")) return false;
  if (isNamed("accessCode")) return !name.is("postalPin");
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

export function isPersonal(facts: ColumnFacts): boolean {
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
