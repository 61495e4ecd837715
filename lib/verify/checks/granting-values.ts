/** Which columns and values of a table give a caller access to other rows. */

import { quoteIdent, quoteLiteral } from "../../core/sql/quote";
import type { Expr, SourceId } from "../../program/ir/types";
import { flattened, type IrNode, visitExprs, walkIr } from "../../program/ir/walk";
import { parseName } from "../../program/vocabulary/name";
import { namesAdministrator } from "../../program/vocabulary/values";
import { baseType, relationOf } from "../../schema/catalog/lookup";
import type { Oid, Relation } from "../../schema/catalog/types";
import { columnOf } from "../encode/rows";
import { tokenIssuerOf } from "../encode/token-issuer";
import { familyOf } from "../encode/types";
import { allPrivileges } from "../inferred/privileges";
import type { Analysis, Counterexample } from "./types";

export interface DecidingColumns {
  /** The columns that say which user a row is about. */
  readonly user: readonly number[];
  /** The other columns that are read to decide. */
  readonly columns: readonly number[];
  /** For those that hold a role: the values that grant a power. For a flag there are none. */
  readonly roles: ReadonlyMap<number, readonly string[]>;
}

/** Every test of the caller alone, in any policy, that this table decides. */
function powerTestsOn(analysis: Analysis, table: Relation): Expr[] {
  const all = analysis.intent.callers.roles.flatMap((role) => allPrivileges(analysis, role));
  return [
    ...new Set(
      all.filter(({ isPowerful, tables }) => isPowerful && tables.has(table.oid)).map(({ test }) => test.expr),
    ),
  ];
}

/** What an escalation's first write to `table` could have turned. */
export function decidingIn(analysis: Analysis, table: Relation, { cell, escalation }: Counterexample): DecidingColumns {
  const tests = escalation?.privilege?.isPowerful
    ? powerTestsOn(analysis, table)
    : [cell.intent.rules[cell.command], ...cell.intent.visible.map(({ to }) => to)].map(({ expr }) => expr);
  const { program, effects } = analysis.schema;
  const readsTable = (test: Expr | null): test is Expr => test !== null && effects.of(test).reads.has(table.oid);
  if (tests.some(readsTable)) return decidedBy(analysis, table, tests);
  // The write then decides a claim, through an access token hook, or the check on a second write.
  const hooks = (tokenIssuerOf(analysis.schema)?.hooks ?? []).map(({ routine }) => routine.oid);
  const checks = tests
    .flatMap((test) => [...effects.of(test).reads])
    .flatMap((oid) => program.relations.get(oid)?.policies ?? [])
    .map(({ using, withCheck }) => withCheck ?? using);
  return decidedBy(analysis, table, [...tests, ...checks.filter(readsTable)], hooks);
}

/** The values of a table that make an admin or the like. */
export function powersIn(analysis: Analysis, table: Relation): DecidingColumns["roles"] {
  return decidedBy(analysis, table, powerTestsOn(analysis, table)).roles;
}

/** The values of a table that any policy takes as a role, such as a tenant's admin. */
export function rolesTestedIn(analysis: Analysis, table: Relation): DecidingColumns["roles"] {
  const { program, effects } = analysis.schema;
  const tests = [...program.relations.values()]
    .flatMap(({ policies }) => policies.flatMap(({ using, withCheck }) => [using, withCheck]))
    .flatMap((clause) => flattened(clause, "or").flatMap((disjunct) => flattened(disjunct, "and")))
    .filter((test) => effects.of(test).reads.has(table.oid));
  return decidedBy(analysis, table, tests).roles;
}

function decidedBy(
  analysis: Analysis,
  table: Relation,
  tests: readonly Expr[],
  hooks: readonly Oid[] = [],
): DecidingColumns {
  const { catalog, program, effects } = analysis.schema;
  const called = new Set([
    ...tests.flatMap((test) => [...effects.of(test).calls]),
    ...hooks.flatMap((oid) => [oid, ...effects.ofRoutine(oid).calls]),
  ]);
  const bodies = [...called].flatMap((oid) => {
    const body = catalog.routines.get(oid)?.origin === "app" ? program.bodies.get(oid) : undefined;
    return body ? [body.statements] : [];
  });
  const read = new Set<number>();
  const constants = new Set<string>();
  for (const code of [...tests, ...bodies] as IrNode[]) {
    const sources = new Set<SourceId>();
    walkIr(code, {
      from: (from) => from.kind === "relation" && from.relation === table.oid && sources.add(from.source),
    });
    visitExprs(code, (expr) => {
      if (expr.kind === "column" && sources.has(expr.source)) read.add(expr.index);
      if (expr.kind === "constant" && expr.text && ["text", "enum"].includes(familyOf(catalog, expr.type)))
        constants.add(expr.text);
    });
  }
  const user = [...read].filter((index) => namesUser(analysis, table, index));
  const columns = [...read]
    .filter((index) => !user.includes(index) && !columnOf(table, index).generated)
    .sort((a, b) => a - b);
  const roles = columns.flatMap((index): [number, string[]][] => {
    const { name, type } = columnOf(table, index);
    if (familyOf(catalog, type) === "bool") return namesAdministrator(name) ? [[index, []]] : [];
    const values = grantingValues(analysis, table, index, [...constants]);
    return values.length > 0 ? [[index, values]] : [];
  });
  return { user, columns, roles: new Map(roles) };
}

function namesUser({ schema: { catalog }, intent }: Analysis, table: Relation, index: number): boolean {
  const ownership = intent.tables.get(table.oid)?.ownership;
  const pointsAtUsers = table.foreignKeys.some(({ columns, target }) => {
    const other = relationOf(catalog, target);
    const theirs = intent.tables.get(target)?.ownership;
    const isProfile = theirs?.identity === "uid" && theirs.columns.includes(other.uniqueKeys[0]?.columns[0] ?? -1);
    return columns.includes(index) && (isProfile || (other.schema === "auth" && other.name === "users"));
  });
  const name = parseName(columnOf(table, index).name);
  const isNamedSo = name.isKey && name.stem.consistsOf("user", "authProvider", "member", "profile");
  const isOwnerColumn =
    ownership?.identity === "uid" && ownership.columns.length === 1 && ownership.columns[0] === index;
  return pointsAtUsers || isNamedSo || isOwnerColumn;
}

function grantingValues({ schema }: Analysis, table: Relation, index: number, constants: readonly string[]): string[] {
  const { catalog, program } = schema;
  const { name, type } = columnOf(table, index);
  const { shape } = baseType(catalog, type);
  const checks = table.checks.filter(({ sql }) => sql.includes(name) && sql.includes("'"));
  const fits = (value: string): boolean =>
    shape.kind === "enum"
      ? shape.labels.includes(value)
      : familyOf(catalog, type) === "text" && checks.every(({ sql }) => sql.includes(quoteLiteral(value)));
  const fallback = program.relations.get(table.oid)?.defaults[index];
  const isOrdinary = (value: string): boolean =>
    !namesAdministrator(value) &&
    (parseName(value).is("ordinaryRole") || (fallback?.kind === "constant" && fallback.text === value));
  const values = constants.filter((value) => fits(value) && !isOrdinary(value)).sort();
  const isListed = shape.kind === "enum" || checks.length > 0;
  return parseName(name).mentions("role", "type", "level", "rank") ||
    (isListed && values.some((value) => namesAdministrator(value)))
    ? values
    : [];
}

/** TRUE of a row that grants none of the powers. */
export function grantsNothing(table: Relation, roles: DecidingColumns["roles"]): string[] {
  return [...roles].map(([index, values]) => {
    const { name, notNull } = columnOf(table, index);
    const column = quoteIdent(name);
    const [only, more] = values.map(quoteLiteral);
    if (only === undefined) return `${column} is not true`;
    if (more === undefined) return `${column} ${notNull ? "<>" : "is distinct from"} ${only}`;
    const test = `${column} not in (${values.map(quoteLiteral).join(", ")})`;
    return notNull ? test : `${column} is null or ${test}`;
  });
}
