/** Values to try in a sample row, the most readable first. Postgres picks among them. */

import { singular } from "../../../core/inflection";
import { tokenize } from "../../../core/sql/tokens";
import type { Catalog, CheckConstraint, Column, Relation } from "../../../schema/catalog/types";
import { familyOf } from "../../../verify/encode/types";
import { samplesOf, textsOfLength, variationsOf } from "../../../verify/replay/samples";

export interface Person {
  readonly name: string;
  /** From 1. */
  readonly number: number;
}

const NAMING = /^(full_?|display_?|first_?|user_?|nick)name$|^handle$/i;
const READABLE = /name|title|subject|body|content|text|message|note|description|email|label|comment|summary/i;
const OTHER_TIMES = ["2099-06-01 12:00:00", "2099-06-02 12:00:00", "1990-01-01 12:00:00", "23:00:00"];

/** Whether to fill a nullable column. A value in `deleted_at` or `share_token` would change what a row means. */
export function isWorthFilling(catalog: Catalog, column: Column): boolean {
  return familyOf(catalog, column.type) === "text" && READABLE.test(column.name);
}

export function valuesFor(
  catalog: Catalog,
  table: Relation,
  column: Column,
  person: Person,
  checks: readonly { readonly sql: string }[],
): string[] {
  const { number } = person;
  const family = familyOf(catalog, column.type);
  const constants = [...checks, ...domainChecks(catalog, column.type)].flatMap(({ sql }) =>
    tokenize(sql).flatMap(({ kind, value }) =>
      kind === "string" || (kind === "symbol" && /^\d/.test(value)) ? [value] : [],
    ),
  );
  const numbers = constants
    .filter((text) => text.trim() !== "")
    .map(Number)
    .filter(Number.isFinite);
  const borrowed =
    family === "number"
      ? numbers.flatMap((n) => [n, n + number, n - number]).map(String)
      : family === "text"
        ? [
            ...constants,
            ...numbers.flatMap((n) => textsOfLength(n, number)),
            ...constants.flatMap((text) => variationsOf(text, number).slice(0, 6)),
          ]
        : family === "json"
          ? [JSON.stringify(Object.fromEntries(constants.map((key) => [key, number])))]
          : [...constants, ...(family === "array" ? constants.map((text) => `{${JSON.stringify(text)}}`) : [])];
  const [plainest = "", ...others] = samplesOf(catalog, column.type, column.name, column, number);
  const later = samplesOf(catalog, column.type, column.name, column, number + 10);
  const all = [...preferred(family, table, column, person), plainest, ...borrowed, ...others, ...later];
  return [...new Set(family === "time" ? [...all, ...OTHER_TIMES] : all)].filter((text) => !text.includes("\0"));
}

function preferred(family: string, table: Relation, column: Column, { name, number }: Person): string[] {
  const thing = singular(table.name);
  const isKey = /(^|_)id$|Id$/.test(column.name);
  if (family === "uuid") {
    // `projects.id` and any `project_id` agree, so that rows belong together even without a foreign key.
    const key = column.name === "id" ? `${thing}id` : column.name;
    return [`00000000-0000-4000-8000-${hashOf(key.toLowerCase().replaceAll("_", ""))}${number}`];
  }
  if (family === "number") return isKey ? [String(number)] : [];
  if (family !== "text" || /url|link|website/i.test(column.name)) return [];
  if (/email/i.test(column.name)) return [`${name}@example.com`];
  if (NAMING.test(column.name)) return [name];
  const word = /^(name|title|body|content|text)$/i.test(column.name) ? thing : column.name;
  return isKey || !READABLE.test(column.name) ? [] : [`${name}'s ${word.replaceAll("_", " ")}`];
}

function domainChecks(catalog: Catalog, type: number): CheckConstraint[] {
  const shape = catalog.types.get(type)?.shape;
  return shape?.kind === "domain" ? [...shape.checks, ...domainChecks(catalog, shape.base)] : [];
}

/** Eleven hexadecimal digits. */
function hashOf(text: string): string {
  const hash = [...text].reduce((sum, letter) => (sum * 31 + (letter.codePointAt(0) ?? 0)) % 0xfffff, 7);
  return hash.toString(16).padStart(11, "0");
}
