/**
 * Triggers and column grants for what a policy can't express: that a column is unchanged, or how the new row may differ
 * from the old.
 */

import { allOf, anyOf } from "../../../core/sql/conditions";
import { dollarQuote, qualifiedName, quoteIdent, quoteLiteral } from "../../../core/sql/quote";
import { code, listed } from "../../../core/words";
import { protectionsOf } from "../../../program/intent/protections";
import type { Protection } from "../../../program/intent/types";
import { type Expr, ROW } from "../../../program/ir/types";
import { columnsUsed } from "../../../program/ir/walk";
import { nameOf } from "../../../schema/catalog/display-names";
import { baseType } from "../../../schema/catalog/lookup";
import type { Relation } from "../../../schema/catalog/types";
import type { Analysis, Cell } from "../../../verify/checks/types";
import { columnOf } from "../../../verify/encode/rows";
import { searchPathFor } from "../definer-helpers";
import { type Conjunction, conjunctSql, disjunctsOfCondition } from "../disjuncts";
import { combinePatches, EMPTY_PATCH, type Patch, type Remedy } from "../remedy";
import { PRIVATE, privateName, unusedName } from "../sql/names";
import { onRow } from "../sql/row-references";
import { tidied } from "../sql/tidy";
import { statementOn, withoutColumns } from "./grants";
import { columnNamesAt, columnsInCode } from "./wording";

export interface GuardTrigger {
  readonly table: Relation;
  readonly command: "insert" | "update";
  /** What is protected, for the names of the trigger and its function. */
  readonly about: string;
  /** The trigger's WHEN condition, on `old` and `new`, with no subquery. Null fires for every row. */
  readonly when: string | null;
  /** The exemption, on `old` and `new`. Its subqueries bypass RLS. */
  readonly unless: { readonly sql: string; readonly exprs: readonly Expr[] } | null;
  readonly message: string;
  /** Whether the trigger also rejects writes that definer functions and triggers make for a caller. */
  readonly bindsDefiners?: boolean;
  /** Whether the trigger must fire after the table's others. Postgres fires triggers in name order. */
  readonly firesLast?: boolean;
}

/**
 * SQL that is TRUE in any code run for a caller, definer code included. Null on a platform that can't tell callers from
 * the server.
 */
export function isForCaller({ schema, intent }: Analysis): string | null {
  return schema.platform === "supabase"
    ? `auth.role() in (${intent.callers.roles.map(quoteLiteral).join(", ")})`
    : null;
}

export function raiseDenied(message: string): string {
  return `raise exception ${quoteLiteral(message.replaceAll("%", "%%"))} using errcode = '42501';`;
}

/** A trigger that refuses callers' writes. Its WHEN runs as the caller, and its function as the owner. */
export function guardTrigger(analysis: Analysis, refusal: GuardTrigger): Patch {
  const { table, command, about, when, unless, message } = refusal;
  const isCaller = refusal.bindsDefiners
    ? isForCaller(analysis)
    : `current_user in (${analysis.intent.callers.roles.map(quoteLiteral).join(", ")})`;
  const body = unless
    ? [`if (${unless.sql}) is not true then`, `  ${raiseDenied(message)}`, "end if;", "return new;"]
    : [raiseDenied(message)];
  const settings = `${unless ? "security definer " : ""}${searchPathFor(analysis, unless?.exprs ?? [])}`;
  const text = dollarQuote(`\nbegin\n${body.map((line) => `  ${line}\n`).join("")}end\n`);
  // Triggers that differ only in when they fire share their function.
  const routine = privateName(analysis, `guard_${table.name}_${about}`, `${table.oid} ${text}`);
  const name = `${PRIVATE}.${quoteIdent(routine)}`;
  const own = privateName(
    analysis,
    `guard_${table.name}_${about}`,
    JSON.stringify([table.oid, command, when, text, isCaller]),
    "trigger",
  );
  const trigger = unusedName(refusal.firesLast ? `zz_${own}` : own, (taken) =>
    table.triggers.some((other) => other.name === taken),
  );
  const conditions = [isCaller, when].filter((sql) => sql !== null);
  return {
    edits: [
      {
        kind: "helper",
        name,
        sql: `create or replace function ${name}() returns trigger\nlanguage plpgsql ${settings} as ${text};`,
      },
      {
        command,
        ...statementOn(
          analysis,
          table,
          `create or replace trigger ${quoteIdent(trigger)}`,
          `  before ${command} on ${qualifiedName(table)} for each row`,
          ...(conditions.length > 0 ? [`  when (${allOf(conditions)})`] : []),
          `  execute function ${name}();`,
        ),
      },
    ],
  };
}

/**
 * Turns disjuncts into a guard trigger's `unless`. `alias` qualifies their columns, and is null if they already say
 * `old` or `new`.
 */
export function exemptionOf(
  table: Relation,
  disjuncts: readonly Conjunction[],
  alias: "old" | "new" | null,
): GuardTrigger["unless"] {
  if (disjuncts.length === 0) return null;
  const sql = anyOf(disjuncts.map(conjunctSql));
  return { sql: alias ? onRow(sql, table, alias) : sql, exprs: disjuncts.flat().map(({ expr }) => expr) };
}

/** `json` has no equality, so it is compared as text. */
function comparable({ schema }: Analysis, table: Relation, index: number, value: string): string {
  return baseType(schema.catalog, columnOf(table, index).type).name === "json" ? `${value}::text` : value;
}

/** SQL that is TRUE when an update changes the column. */
export function columnChanged(analysis: Analysis, table: Relation, index: number): string {
  const [now, was] = ["new", "old"].map((row) =>
    comparable(analysis, table, index, `${row}.${quoteIdent(columnOf(table, index).name)}`),
  );
  return `${now} is distinct from ${was}`;
}

/** SQL that is TRUE when a new row has the column's default. Null if the default varies between rows. */
export function hasDefault(analysis: Analysis, table: Relation, index: number): string | null {
  const column = columnOf(table, index);
  const name = quoteIdent(column.name);
  if (column.identity || column.generated) return null;
  if (!column.default) return `${name} is null`;
  const { catalog, program } = analysis.schema;
  const expr = program.relations.get(table.oid)?.defaults[index];
  const isSteady = expr?.kind === "constant" || !/\(.*\)$|^[A-Z_]+$/.test(column.default.sql);
  if (!isSteady && column.default.sql !== "auth.uid()") return null;
  // Postgres doesn't print the assignment cast of a default that has another type, and `=` wouldn't make it.
  const isCast = expr?.kind === "convert" && expr.via === "io";
  const fallback = isCast ? `(${column.default.sql})::${column.typeSql}` : column.default.sql;
  const [own, value] = [name, fallback].map((sql) => comparable(analysis, table, index, sql));
  return tidied(catalog, `${own} ${column.notNull ? "=" : "is not distinct from"} ${value}`);
}

function byTrigger(
  analysis: Analysis,
  { table, command }: Cell,
  { columns, unless }: Protection,
  options: Pick<GuardTrigger, "bindsDefiners" | "firesLast">,
): Patch {
  const isInsert = command === "insert";
  const defaults = columns.map((index) => hasDefault(analysis, table, index));
  const steady = defaults.filter((sql) => sql !== null);
  const unsteady = isInsert ? columns.filter((_, at) => defaults[at] === null) : [];
  const names = columnNamesAt(table, columns);
  const disjuncts = unless ? disjunctsOfCondition(analysis, table, unless) : [];
  const trigger = guardTrigger(analysis, {
    table,
    command: isInsert ? "insert" : "update",
    about: `${isInsert ? "new_" : ""}${names[0]}`,
    when: isInsert
      ? `(${onRow(allOf(steady), table, "new")}) is not true`
      : anyOf(columns.map((index) => [columnChanged(analysis, table, index)])),
    unless:
      isInsert && unless?.onPair
        ? { sql: unless.sql.replace(/\bold\./g, "new."), exprs: [unless.expr] }
        : exemptionOf(table, disjuncts, unless?.onPair ? null : isInsert ? "new" : "old"),
    message: `You may not ${isInsert ? "set" : "change"} ${listed(names)}`,
    ...options,
  });
  return combinePatches(
    !isInsert || steady.length > 0 ? trigger : EMPTY_PATCH,
    unsteady.length > 0 ? withColumnGrants(analysis, table, "insert", unsteady) : EMPTY_PATCH,
  );
}

function withColumnGrants(
  analysis: Analysis,
  table: Relation,
  command: "insert" | "update",
  columns: readonly number[],
): Patch {
  return {
    edits: withoutColumns(analysis, table, command, columns),
    givesUp: [
      `An ${command} of ${code(nameOf(table))} that names ${columnsInCode(table, columns)} is refused, whatever the value. Columns that are added later need a grant of their own.`,
    ],
  };
}

/** Column grants for columns that the intent doesn't protect, so that the statement's access is a concession. */
export function withoutWriting(
  analysis: Analysis,
  table: Relation,
  command: "insert" | "update",
  columns: readonly number[],
): Patch {
  return {
    ...withColumnGrants(analysis, table, command, columns),
    concessions: [
      {
        kind: "route",
        covers: (entry) => entry.kind === "statement" && entry.relation === table && entry.command === command,
      },
    ],
  };
}

/** Enforces the `locked` and `fixed` lines that bear on a cell. */
export function* protectColumns(analysis: Analysis, cell: Cell, bindsDefiners = false): Generator<Remedy> {
  const { table, command } = cell;
  const protections = protectionsOf(cell);
  if (protections.length === 0 || (command !== "insert" && command !== "update")) return;
  const columns = [...new Set(protections.flatMap((protection) => protection.columns))];
  const what = `${listed(columnNamesAt(table, columns))} of ${nameOf(table)}`;
  const verb = command === "insert" ? "setting" : "changing";
  yield {
    title: `Stop callers from ${verb} ${what}, with a trigger`,
    ...combinePatches(...protections.map((protection) => byTrigger(analysis, cell, protection, { bindsDefiners }))),
  };
  if (!bindsDefiners && protections.every(({ unless }) => unless === null))
    yield {
      title: `Stop callers from ${verb} ${what}, with column grants`,
      ...withColumnGrants(analysis, table, command, columns),
    };
  if (
    table.triggers.some(({ timing, perRow, commands }) => timing === "before" && perRow && commands.includes(command))
  )
    yield {
      title: `Stop callers from ${verb} ${what}, with a trigger that fires after the others`,
      ...combinePatches(
        ...protections.map((one) => byTrigger(analysis, cell, one, { bindsDefiners, firesLast: true })),
      ),
    };
}

/** Forbids changes to columns that the intent doesn't protect, and records that as a concession. */
export function freezeColumns(
  analysis: Analysis,
  table: Relation,
  columns: readonly number[],
  { exempt = [], allowed }: { readonly exempt?: readonly Conjunction[]; readonly allowed?: string } = {},
): Patch {
  if (columns.length === 0) return EMPTY_PATCH;
  const names = columnNamesAt(table, columns);
  const anyChanged = anyOf(columns.map((index) => [columnChanged(analysis, table, index)]));
  const when = allOf([anyChanged, ...(allowed ? [`(${onRow(allowed, table, "new")}) is not true`] : [])]);
  // A tenant's admin may move a row only to a tenant whose admin they are too.
  const onBoth = exempt.map((disjunct) =>
    disjunct.flatMap((part) => {
      const isMoved = [...columnsUsed(part.expr, ROW)].some((index) => columns.includes(index));
      const isLookup = analysis.schema.effects.of(part.expr).reads.size > 0;
      return (isMoved && isLookup ? ["old", "new"] : ["old"]).map((row) => ({
        ...part,
        sql: onRow(part.sql, table, row),
      }));
    }),
  );
  return {
    ...guardTrigger(analysis, {
      table,
      command: "update",
      about: names[0] ?? "",
      when,
      unless: exemptionOf(table, onBoth, null),
      message: `You may not change ${listed(names)}`,
    }),
    concessions: [{ kind: "rows", table, command: "update", keeps: `not (${when})` }],
  };
}

/** Enforces an update rule that compares the old row with the new. */
export function enforcedOnPair(analysis: Analysis, { table, intent }: Cell): Patch {
  return guardTrigger(analysis, {
    table,
    command: "update",
    about: "change",
    when: null,
    unless: exemptionOf(table, disjunctsOfCondition(analysis, table, intent.rules.update), null),
    message: `You may not make this change to ${table.name}`,
  });
}
