/** Rows travel as Postgres's record literals, which hold every type exactly. */
import type { Relation } from "../../schema/catalog/types";
import type { TextRow } from "../../schema/connection";

export function parseRecord(relation: Relation, literal: string): TextRow {
  const fields = [...literal.matchAll(/[(,](?:"((?:[^"\\]|""|\\.)*)"|([^,)]*))/gs)].map(
    ([, quoted, bare]) => quoted?.replace(/"(")|\\(.)/gs, "$1$2") ?? (bare || null),
  );
  return Object.fromEntries(relation.columns.map(({ name }, index) => [name, fields[index] ?? null]));
}
