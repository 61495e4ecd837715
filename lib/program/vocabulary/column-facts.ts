/** The evidence about a column that its kind is decided from. */

import { rootOf } from "../../schema/catalog/lookup";
import type { Catalog, Relation } from "../../schema/catalog/types";
import type { Concept } from "./lexicon";
import { type Name, parseName } from "./name";
import { hasOneRowPerUser, listedValues, partyColumns, type StorageClass, storageClass, subjectOf } from "./structure";
import { type TableKind, tableKind } from "./tables";

export interface TableContext {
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

export interface ColumnFacts extends TableContext {
  readonly name: Name;
  readonly storage: StorageClass;
  readonly values: readonly string[];
  /** Whether the name, with or without its filler words, may have one of these as its head noun. */
  isNamed(...concepts: Concept[]): boolean;
}

export function columnFacts(catalog: Catalog, table: Relation): ColumnFacts[] {
  const context = contextOf(catalog, rootOf(catalog, table));
  return table.columns.map((column) => {
    const name = parseName(column.name);
    const bare = name.without("columnFiller");
    return {
      ...context,
      name,
      storage: storageClass(catalog, column),
      values: listedValues(catalog, table, column),
      isNamed: (...concepts) => name.mayHaveHead(...concepts) || bare.mayHaveHead(...concepts),
    };
  });
}

function contextOf(catalog: Catalog, table: Relation): TableContext {
  const kind = tableKind(catalog, table);
  const name = subjectOf(table);
  const parties = partyColumns(catalog, table);
  const isPair = table.uniqueKeys.some(
    ({ columns }) => columns.length > 1 && parties.some((party) => columns.includes(party)),
  );
  const namesMembers = name.mayHaveHead("member", "participant", "user", "access", "share");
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
