/** Stores one row. It starts from the most readable values, and uses each Postgres error to choose which to change. */

import { insertSql } from "../../../core/sql/insert";
import { qualifiedName, quoteIdent, quoteLiteral } from "../../../core/sql/quote";
import { SQLSTATE } from "../../../core/sql/sqlstate";
import { isIdentifier, tokenize } from "../../../core/sql/tokens";
import type { Column, Relation } from "../../../schema/catalog/types";
import type { Database, SqlError, TextRow } from "../../../schema/connection";

type Value = string | null;

export interface ColumnOptions {
  /** The best first. */
  readonly options: readonly Value[];
  /** Whether to leave the column to its default, unless a constraint rejects that. */
  readonly isLeftOut: boolean;
  /**
   * Whether the column links the row to a user or parent. A unique violation on it means that the row exists already.
   */
  readonly isTie: boolean;
}

export type Stored = { readonly row: TextRow; readonly isNew: boolean } | { readonly error: SqlError };

const MAX_ATTEMPTS = 12;
const MAX_COMBINATIONS = 20_000;

export function mentionedColumns(table: Relation, sql: string): Column[] {
  const names = tokenize(sql).flatMap((token) => (isIdentifier(token) ? [token.value] : []));
  return table.columns.filter(({ name }) => names.includes(name));
}

/** `bound` is a condition that picks a partition. `prelude` sets the user's session, for the defaults that read it. */
export async function storeRow(
  db: Database,
  table: Relation,
  slots: ReadonlyMap<Column, ColumnOptions>,
  bound: string | null,
  prelude: string,
): Promise<Stored> {
  const options = await validOptions(db, slots);
  const values = new Map<Column, Value>();
  for (const [column, { isLeftOut }] of slots) if (!isLeftOut) values.set(column, options.get(column)?.[0] ?? null);
  const checks = table.checks.filter(({ enforced }) => enforced);

  const advance = (column: Column): boolean => {
    const current = values.get(column);
    const rest = options.get(column)?.filter((option) => option !== current && option !== null) ?? [];
    if (rest.length === 0) return false;
    options.set(column, rest);
    values.set(column, rest[0] ?? null);
    return true;
  };

  async function satisfy(condition: string): Promise<boolean> {
    const free = mentionedColumns(table, condition).filter((column) => slots.has(column));
    const related = checks.filter(({ sql }) => mentionedColumns(table, sql).some((column) => free.includes(column)));
    const most = Math.max(2, Math.floor(MAX_COMBINATIONS ** (1 / free.length)));
    const choices = free.map((column): Value[] => {
      const all = [
        ...new Set([...(values.has(column) ? [values.get(column) ?? null] : []), ...(options.get(column) ?? [])]),
      ];
      if (column.notNull) return all.slice(0, most);
      const few = all.filter((option) => option !== null).slice(0, most - 1);
      return values.has(column) || column.default ? [...few, null] : [null, ...few];
    });
    for (const conditions of [[condition, ...related.map(({ sql }) => sql)], [condition]]) {
      const outcome = await db.trial(`${prelude} ${searchSql(table, values, free, choices, conditions)}`);
      const [found] = outcome.ok ? outcome.rows : [];
      if (!found) continue;
      for (const [index, column] of free.entries()) values.set(column, found[`value_${index}`] ?? null);
      return true;
    }
    return false;
  }

  for (let attempt = 1; ; attempt++) {
    const outcome = await db.run(`${prelude} ${storeSql(table, values)}`);
    const error = outcome.ok
      ? { code: SQLSTATE.NO_DATA, message: "A trigger kept the row from being stored" }
      : outcome.error;
    if (outcome.ok && outcome.rows[0]) return { row: outcome.rows[0], isNew: true };
    let isMended = false;
    if (error.code === SQLSTATE.CHECK_VIOLATION) {
      const condition = checks.find(({ name }) => name === error.constraint)?.sql ?? bound;
      isMended = condition !== null && (await satisfy(condition));
    } else if (error.code === SQLSTATE.NOT_NULL_VIOLATION) {
      const column = table.columns.find(({ name }) => error.message.includes(`column "${name}"`));
      isMended = column !== undefined && advance(column);
    } else if (error.code === SQLSTATE.UNIQUE_VIOLATION || error.code === SQLSTATE.EXCLUSION_VIOLATION) {
      const key = mentionedColumns(table, /^Key (.*?)=\(/s.exec(error.detail ?? "")?.[1] ?? "");
      isMended = key.toReversed().some((column) => !slots.get(column)?.isTie && advance(column));
      const existing = isMended ? undefined : await findRow(db, table, key, values);
      if (existing) return { row: existing, isNew: false };
    } else {
      // A default may have failed, such as one that reads a setting.
      const defaulted = [...slots.keys()].filter((column) => column.default && !values.has(column));
      isMended = defaulted.filter(advance).length > 0;
    }
    if (!isMended || attempt === MAX_ATTEMPTS) return { error };
  }
}

export function nullableLiteral(value: Value | undefined): string {
  return value === null || value === undefined ? "null" : quoteLiteral(value);
}

async function validOptions(db: Database, slots: ReadonlyMap<Column, ColumnOptions>): Promise<Map<Column, Value[]>> {
  const asked = [...slots].map(([{ typeSql }, { options }]) => ({ type: typeSql, options }));
  const outcome = await db.trial(`select (
      select coalesce(json_agg(option order by place), '[]')
      from json_array_elements_text(slot -> 'options') with ordinality as options(option, place)
      where option is null or pg_input_is_valid(option, slot ->> 'type')
    ) as options from json_array_elements(${quoteLiteral(JSON.stringify(asked))}) slot`);
  return new Map(
    [...slots].map(([column, { options }], index) => {
      const valid = outcome.ok ? outcome.rows[index]?.options : null;
      return [column, valid ? JSON.parse(valid) : [...options]];
    }),
  );
}

function storeSql(table: Relation, values: ReadonlyMap<Column, Value>): string {
  const names = [...values.keys()].map(({ name }) => name);
  return `${insertSql(table, names, [[...values.values()].map(nullableLiteral)], { overridesIdentity: true })} returning *`;
}

/** A query for the combination of choices that satisfies the conditions and is nearest to the first choices. */
function searchSql(
  table: Relation,
  values: ReadonlyMap<Column, Value>,
  free: readonly Column[],
  choices: readonly (readonly Value[])[],
  conditions: readonly string[],
): string {
  const sources = choices.map(
    (options, index) =>
      `unnest(array[${options.map(nullableLiteral)}]::text[]) with ordinality as choice_${index}(value_${index}, place_${index})`,
  );
  const fields = mentionedColumns(table, conditions.join(" ")).map((column) => {
    const fixed = values.has(column)
      ? nullableLiteral(values.get(column))
      : column.generated
        ? "null"
        : (column.default?.sql ?? "null");
    return `(${free.includes(column) ? `value_${free.indexOf(column)}` : fixed})::${column.typeSql} as ${quoteIdent(column.name)}`;
  });
  return `select ${free.map((_, index) => `value_${index}`)} from ${sources}
    where (select ${conditions.map((sql) => `(${sql}) is not false`).join(" and ")} from (select ${fields}) ${quoteIdent(table.name)})
    order by ${free.map((_, index) => `place_${index}`).join(" + ")} limit 1`;
}

async function findRow(
  db: Database,
  table: Relation,
  key: readonly Column[],
  values: ReadonlyMap<Column, Value>,
): Promise<TextRow | undefined> {
  const matches = key
    .filter((column) => values.has(column))
    .map((column) => `${quoteIdent(column.name)} = ${nullableLiteral(values.get(column))}`);
  const outcome = await db.trial(
    `select * from ${qualifiedName(table)} where ${["true", ...matches].join(" and ")} limit 1`,
  );
  return outcome.ok ? outcome.rows[0] : undefined;
}
