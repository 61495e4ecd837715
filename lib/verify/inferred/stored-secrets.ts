/** Tables of settings in which the migrations store a key or a password, under a name that says so. */

import { qualifiedName, quoteIdent } from "../../core/sql/quote";
import { parseName } from "../../program/vocabulary/name";
import { storageClass } from "../../program/vocabulary/structure";
import { namesSecretSetting } from "../../program/vocabulary/values";
import type { Relation } from "../../schema/catalog/types";
import { memoized } from "../checks/memo";
import type { Analysis } from "../checks/types";

const MAX_SETTINGS = 500;

/** The names of those settings. They are known once `findStoredSecrets` has run on the table. */
export function storedSecretsOf(analysis: Analysis, table: Relation): string[] {
  return memoized(analysis, `stored secrets ${table.oid}`, () => []);
}

export function valueColumns(table: Relation): number[] {
  return table.columns.flatMap(({ name }, index) => (parseName(name).mayHaveHead("value") ? index : []));
}

export async function findStoredSecrets(analysis: Analysis, table: Relation): Promise<void> {
  const key = table.columns.find(
    (column, index) =>
      storageClass(analysis.schema.catalog, column) === "text" &&
      table.uniqueKeys.some(({ columns }) => columns.length === 1 && columns[0] === index),
  );
  if (!table.hasRows || table.origin !== "app" || valueColumns(table).length === 0 || !key) return;
  const outcome = await analysis.db.trial(
    `select ${quoteIdent(key.name)}::text as name from ${qualifiedName(table)} order by 1 limit ${MAX_SETTINGS}`,
  );
  const names = outcome.ok ? outcome.rows.map(({ name }) => name ?? "") : [];
  storedSecretsOf(analysis, table).push(...names.filter(namesSecretSetting));
}
