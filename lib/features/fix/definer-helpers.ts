/**
 * Renders a rule's conditions for use in a policy. A rule's subqueries see all rows, but a policy's are subject to RLS,
 * so some conditions must move into SECURITY DEFINER helpers.
 */

import { singular } from "../../core/inflection";
import { dollarQuote, qualifiedName, quoteIdent } from "../../core/sql/quote";
import { withCachedSession } from "../../core/sql/rewrite";
import { tokenize } from "../../core/sql/tokens";
import { must } from "../../core/unreachable";
import { directEffectsOf } from "../../program/ir/effect-summary";
import { type Expr, ROW } from "../../program/ir/types";
import { columnsUsed, visitExprs } from "../../program/ir/walk";
import { typeSql } from "../../schema/catalog/keys";
import { canExecute, hasPrivilege, permittedColumns } from "../../schema/catalog/privileges";
import type { Oid, Relation, Routine } from "../../schema/catalog/types";
import type { Analysis } from "../../verify/checks/types";
import { columnOf } from "../../verify/encode/rows";
import { TYPE } from "../../verify/encode/types";
import { inputParameters } from "../../verify/routes/step";
import type { Conjunct, Conjunction } from "./disjuncts";
import { mayPass } from "./logic";
import type { Edit } from "./remedy";
import { PRIVATE, privateName, roleList } from "./sql/names";
import { mapRow } from "./sql/row-references";

/** The SQL of a policy's conditions, and the edits that create the helpers that they call. */
export interface PolicyConditions {
  readonly sql: readonly string[];
  readonly edits: readonly Edit[];
}

/** The table and roles of the policy that a condition is rendered for. */
export interface PolicySite {
  readonly table: Relation;
  readonly roles: readonly string[];
  /** Read other tables only through definer helpers, even where an inline subquery would be equivalent. */
  readonly forcesHelpers?: boolean;
}

export function renderForPolicy(analysis: Analysis, site: PolicySite, disjunct: Conjunction): PolicyConditions {
  const phrases = disjunct.map((part): PolicyConditions => {
    const asItIs = { sql: [part.sql], edits: [] };
    if (!part.seesAll || !readsTables(analysis, part)) return asItIs;
    const own = ownHelperFor(analysis, site, part);
    if (own) return { sql: [own], edits: [] };
    return !site.forcesHelpers && worksInline(analysis, site, part)
      ? asItIs
      : throughHelper(analysis, site, part.sql, [part.expr]);
  });
  return { sql: phrases.flatMap(({ sql }) => sql), edits: phrases.flatMap(({ edits }) => edits) };
}

/** Whether a condition has a subquery on a table, or calls an invoker function that reads one. */
function readsTables({ schema: { catalog, effects } }: Analysis, { expr }: Conjunct): boolean {
  const { reads, calls } = directEffectsOf(catalog, expr);
  return (
    reads.size > 0 ||
    [...calls].some((oid) => !catalog.routines.get(oid)?.securityDefiner && effects.ofRoutine(oid).reads.size > 0)
  );
}

function isEquivalent(analysis: Analysis, { table, roles }: PolicySite, a: Conjunct, b: Conjunct): boolean {
  return !mayPass(analysis, table, roles, [a], [[b]]) && !mayPass(analysis, table, roles, [b], [[a]]);
}

function worksInline(analysis: Analysis, site: PolicySite, part: Conjunct): boolean {
  const { catalog, program, effects } = analysis.schema;
  const read = new Set(effects.of(part.expr).reads);
  const isOpen = (oid: Oid): boolean => {
    const other = must(catalog.relations.get(oid));
    const isReadable = (role: string): boolean =>
      hasPrivilege(catalog, role, other, "select") &&
      permittedColumns(catalog, role, other, "select").length === other.columns.length;
    // A table with RLS off is about to get policies of its own.
    return other.rlsEnabled && site.roles.every(isReadable);
  };
  if (![...read].every(isOpen)) return false;
  for (const oid of read) {
    const policies = must(catalog.relations.get(oid)).policies;
    for (const [index, { using }] of (program.relations.get(oid)?.policies ?? []).entries()) {
      const bindsReads = ["select", "all"].includes(policies[index]?.command ?? "");
      for (const next of using && bindsReads ? directEffectsOf(catalog, using).reads : []) read.add(next);
    }
  }
  return !read.has(site.table.oid) && isEquivalent(analysis, site, part, { ...part, seesAll: false });
}

/** A call to an existing definer function that is proved equivalent to the condition, or null. */
function ownHelperFor(analysis: Analysis, site: PolicySite, part: Conjunct): string | null {
  const { catalog, effects } = analysis.schema;
  const { reads } = effects.of(part.expr);
  const isLikely = (routine: Routine): boolean => {
    if (routine.origin !== "app" || routine.returnType !== TYPE.bool || routine.returnsSet) return false;
    const own = effects.ofRoutine(routine.oid);
    return (
      routine.securityDefiner &&
      own.writes.size === 0 &&
      own.reads.size === reads.size &&
      [...reads].every((oid) => own.reads.has(oid)) &&
      site.roles.every((role) => canExecute(catalog, role, routine))
    );
  };
  const values = argumentsIn(analysis, site.table, part);
  for (const routine of [...catalog.routines.values()].filter(isLikely)) {
    const lists = inputParameters(routine).reduce<Argument[][]>(
      (partial, { type }) =>
        partial.flatMap((list) =>
          values.filter((value) => value.expr.type === type && !list.includes(value)).map((value) => [...list, value]),
        ),
      [[]],
    );
    for (const list of lists.slice(0, MAX_CALLS_TRIED)) {
      const sql = `${qualifiedName(routine)}(${list.map((value) => value.sql).join(", ")})`;
      const expr = callOf(
        routine,
        list.map((value) => value.expr),
      );
      if (isEquivalent(analysis, site, part, { sql, expr, seesAll: false })) return sql;
    }
  }
  return null;
}

const MAX_CALLS_TRIED = 6;

type Argument = Pick<Conjunct, "sql" | "expr">;

function callOf({ oid, returnType }: Routine, args: readonly Expr[]): Expr {
  return { kind: "call", type: returnType, routine: oid, args, operator: null, cast: false, collation: 0 };
}

/**
 * Candidate arguments for a helper: the row's columns that the condition uses, `auth.uid()`, and its string constants.
 */
function argumentsIn({ schema: { catalog } }: Analysis, table: Relation, { expr }: Conjunct): Argument[] {
  const found = new Map<string, Expr>();
  for (const index of columnsUsed(expr, ROW)) {
    const column = table.columns[index];
    if (column) found.set(quoteIdent(column.name), { kind: "column", type: column.type, source: ROW, index });
  }
  visitExprs(expr, (inner) => {
    const routine = inner.kind === "call" ? catalog.routines.get(inner.routine) : undefined;
    if (routine?.schema === "auth" && routine.name === "uid") found.set("auth.uid()", inner);
    if (inner.kind === "constant" && /^[a-z]\w*$/i.test(inner.text ?? "") && inner.type !== TYPE.bool)
      found.set(`'${inner.text}'`, inner);
  });
  return [...found].map(([sql, value]) => ({ sql, expr: value }));
}

/** The SET clause for a new function. An empty search path would break any callee that doesn't set its own. */
export function searchPathFor({ schema: { catalog, effects } }: Analysis, exprs: readonly Expr[]): string {
  const below = exprs.flatMap((expr) => [...effects.of(expr).calls]).flatMap((oid) => catalog.routines.get(oid) ?? []);
  let needsPath = below.some(({ origin, settings }) => origin === "app" && settings.search_path === undefined);
  for (const expr of exprs)
    visitExprs(expr, (inner) => {
      if (inner.kind === "call" && catalog.routines.get(inner.routine)?.extension) needsPath = true;
    });
  return `set search_path = ${needsPath ? "public, extensions, pg_temp" : "''"}`;
}

/** Moves a condition into a definer function, where RLS neither hides rows from it nor causes recursion. */
export function throughHelper(
  analysis: Analysis,
  { table }: PolicySite,
  condition: string,
  exprs: readonly Expr[],
  wanted = helperName(analysis, table, condition, exprs),
): PolicyConditions {
  const { catalog } = analysis.schema;
  const columns: string[] = [];
  const body = mapRow(condition, table, (column) => {
    if (!columns.includes(column)) columns.push(column);
    return `$${columns.indexOf(column) + 1}`;
  });
  const types = columns.map((name) => {
    const index = table.columns.findIndex((column) => quoteIdent(column.name) === name);
    return typeSql(catalog, columnOf(table, index).type);
  });
  // Compare by tokens, since the intent and a policy may format the same condition differently.
  const words = tokenize(body).map(({ start, end }) => body.slice(start, end));
  const name = `${PRIVATE}.${quoteIdent(privateName(analysis, wanted, `${types} ${words}`))}`;
  const signature = `${name}(${types.join(", ")})`;
  const sql = [
    `create or replace function ${signature} returns boolean`,
    `language sql stable security definer ${searchPathFor(analysis, exprs)} as ${dollarQuote(`\n  select ${withCachedSession(body)}\n`)};`,
    `grant execute on function ${signature} to ${roleList(analysis.intent.callers.roles)};`,
  ].join("\n");
  const call = `${name}(${columns.join(", ")})`;
  return { sql: [columns.length > 0 ? call : `(select ${call})`], edits: [{ kind: "helper", name, sql }] };
}

/**
 * The admin-like role that a condition tests for, by name or by flag. Null if the condition admits a lesser role too.
 */
function powerIn(condition: string): string | null {
  const values = [...condition.matchAll(/'([^']*)'/g)].map(([, value = ""]) => value);
  const [, power] = /(?:'|\."?is_?)((?:super_?)?admin|moderator|staff)['"\s)]/i.exec(condition) ?? [];
  const isSole = values.every((value) => /admin|moderator|staff|owner|role|metadata|active/i.test(value));
  return power && isSole && !/\bnot\b|<>|distinct|false/i.test(condition) ? power : null;
}

function helperName(analysis: Analysis, table: Relation, condition: string, exprs: readonly Expr[]): string {
  const { schema, intent } = analysis;
  const { catalog, effects } = schema;
  const [oid] = exprs.flatMap((expr) => [...directEffectsOf(catalog, expr).reads, ...effects.of(expr).reads]);
  const noun = singular(catalog.relations.get(oid ?? table.oid)?.name ?? table.name);
  if (exprs.some(({ kind }) => kind === "not")) return `has_no_${noun}`;
  const power = powerIn(condition);
  const isAboutRow = exprs.some((expr) => columnsUsed(expr, ROW).size > 0);
  if (power)
    return isAboutRow ? `is_${noun.replace(/_?(member(ship)?|user|role)$/i, "") || "tenant"}_${power}` : `is_${power}`;
  const ownership = intent.tables.get(table.oid)?.ownership;
  if (ownership?.identity === "parent" && ownership.through === oid) return `owns_${noun}`;
  return /(member|admin|user|staff|participant|attendee)$/i.test(noun) ? `is_${noun}` : `has_${noun}`;
}
