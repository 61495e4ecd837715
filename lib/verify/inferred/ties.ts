/** What a caller must already be for some access, where a stranger doesn't have it. */

import { must } from "../../core/unreachable";
import { columnKind } from "../../program/vocabulary/columns";
import { hasOneRowPerUser, userColumns } from "../../program/vocabulary/structure";
import { namesGlobalRole, namesPowerfulRole } from "../../program/vocabulary/values";
import { relationOf, tableName } from "../../schema/catalog/lookup";
import type { Oid, Relation } from "../../schema/catalog/types";
import { BOOL } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { keysOf, oidsOf } from "../checks/cache/query-cache";
import { memoized } from "../checks/memo";
import type { ReliedRow } from "../checks/model-rows";
import { callerClasses, isAttackersName, reliedRows, rowsNamingCaller } from "../checks/model-rows";
import type { Analysis } from "../checks/types";
import type { Justification } from "../encode/justification";
import { hasOnlyOrigin, hasOrigin } from "../encode/origins";
import { columnOf, storedTable } from "../encode/rows";
import type { Tuple } from "../encode/value";
import { valuesOf } from "../encode/value";
import type { VerificationCondition } from "../solve";
import { askFor, type Probe, type Reading } from "./probe";
import { anyRowsIn, isProfile, NEW_PROFILE, stranger } from "./stranger";

const MAX_TIES = 4;

/** A formula about some access, with the rows that it reaches. */
export interface AccessCondition extends VerificationCondition {
  readonly subjects: readonly Tuple[];
}

export interface CallerTie {
  /**
   * A party is linked to the row, and a privileged user holds a role, a flag or a claim. An outsider only belongs to
   * some tenant, which need not be the row's.
   */
  readonly kind: "party" | "privileged" | "outsider";
  /** The tables in which a row must name the caller. Empty if their token or session decides. */
  readonly tables: readonly Relation[];
  /** Whether it takes an admin's role, or a flag that is bought or awarded. */
  readonly isPowerful: boolean;
  /** Whether the role is named as one over all tenants. */
  readonly isGlobal: boolean;
}

/** A tie as plain data. */
interface TieReading extends Omit<CallerTie, "tables"> {
  readonly keys: readonly string[];
  /** Whether the schema names the caller by id or email address, or looks their role up in their account. */
  readonly isNamed: boolean;
}

/**
 * The different ties that would do. Each further one needs no row in the tables of those before it. `onBudget` is
 * called if a query ran out of budget, so that there may be more.
 */
export function tiesFor(analysis: Analysis, probe: Probe<AccessCondition>, onBudget?: () => void): CallerTie[] {
  const reading: Reading<AccessCondition, TieReading> = {
    name: `tie among ${keysOf(analysis, membershipTables(analysis))}`,
    of({ condition, model: { justification, relaxed } }): TieReading {
      const { tables, ...tie } = tieIn(analysis, condition, justification);
      const looksUpAccount = reliedRows(justification).some(({ relation }) => relation.schema === "auth");
      const keys = keysOf(
        analysis,
        tables.map(({ oid }) => oid),
      );
      return { ...tie, keys, isNamed: relaxed.has("anyone") || looksUpAccount };
    },
  };
  const tieOf = ({ keys, isNamed: _, ...tie }: TieReading): CallerTie => ({
    ...tie,
    tables: oidsOf(analysis, keys).map((oid) => relationOf(analysis.schema.catalog, oid)),
  });
  const ties: CallerTie[] = [];
  const spent = new Set<Relation>();
  while (ties.length < MAX_TIES) {
    const own = anyRowsIn(`rows but in ${[...spent].map(tableName)}`, (table) => !spent.has(table));
    const found = askFor(analysis, probe, reading, stranger(own));
    if (found.kind === "budget") onBudget?.();
    if (found.kind !== "satisfiable") break;
    const tie = tieOf(found.reading);
    ties.push(tie);
    if (tie.tables.every((table) => spent.has(table))) break;
    for (const table of tie.tables) spent.add(table);
  }
  if (ties.length > 0) return ties;
  const found = askFor(analysis, probe, reading, { own: NEW_PROFILE, required: [] });
  if (found.kind !== "satisfiable") return [];
  const tie = tieOf(found.reading);
  const isNamed = tie.kind === "outsider" && found.reading.isNamed;
  return [isNamed ? { ...tie, kind: "privileged", isPowerful: true, isGlobal: true } : tie];
}

function tieIn(analysis: Analysis, { formula, subjects }: AccessCondition, whole: Justification): CallerTie {
  const { context, model } = whole;
  const rows = reliedRows(whole);
  const own = rowsNamingCaller(whole, rows);
  const tables = [...new Set(own.map(({ relation }) => relation))];
  const relied = whole.of(formula);
  const tested = reliedRows(relied).flatMap(({ relation, id, values }) =>
    values.flatMap(({ column, term }) => {
      const value = model.representative(term);
      const isFlag = term.sort === BOOL && model.holds(term);
      const label = value.kind === "constant" && !isAttackersName(value) ? value.text : null;
      const kind = columnKind(context.catalog, relation, column);
      const isOwn = own.some((row) => row.id === id);
      return isFlag || label !== null || kind === "privilege" || kind === "entitlement"
        ? [
            {
              name: isFlag ? columnOf(relation, column).name : (label ?? ""),
              kind,
              isOwn,
              isNamed: label !== null && term.sort.name !== "number",
            },
          ]
        : [];
    }),
  );
  const claims = claimsTested(relied);
  const names = [...tested.map(({ name }) => name), ...tables.map(({ name }) => name), ...claims];
  const isPowerful =
    names.some(namesPowerfulRole) ||
    tested.some(
      ({ kind, isOwn, isNamed }) =>
        isOwn && (kind === "entitlement" || kind === "approval" || kind === (isNamed ? "personal" : "privilege")),
    );
  const isGlobal = names.some(namesGlobalRole);
  const shared = { tables, isPowerful, isGlobal };
  if (isLinked(whole, rows, subjects)) return { kind: "party", ...shared };
  const memberships = membershipTables(analysis);
  const isTenants = (table: Relation): boolean =>
    memberships.has(table.oid) && !(hasOneRowPerUser(context.catalog, table) && tested.some(({ isOwn }) => isOwn));
  const isOutsider =
    !isGlobal &&
    claims.length === 0 &&
    (tables.length === 0 || tables.some(isTenants)) &&
    tables.every((table) => isTenants(table) || (isProfile(table) && !tested.some(({ isOwn }) => isOwn))) &&
    !isOfFixedTenant(relied, own, memberships);
  return { kind: isOutsider ? "outsider" : "privileged", ...shared };
}

/** The tables that say who belongs to which tenant. */
export function membershipTables(analysis: Analysis): ReadonlySet<Oid> {
  return memoized(analysis, "membership tables", () => {
    const owners = [...analysis.intent.tables.values()].map(({ ownership }) => ownership);
    return new Set(
      owners.flatMap((owner) => (owner?.identity === "member" && owner.through !== null ? [owner.through] : [])),
    );
  });
}

/** The values that the caller's token or session must hold, other than those that every user's does. */
function claimsTested({ context, model, terms }: Justification): string[] {
  return [...terms].flatMap((term) => {
    if (term.kind !== "apply" || !hasOnlyOrigin(context, term, "session")) return [];
    const meaning = context.meaningOf(term);
    if (term.sort === BOOL) {
      const isTest =
        meaning?.kind === "computed" && meaning.view !== "json-has" && !context.castsThatSucceed.includes(term);
      return isTest && model.holds(term) ? [term.symbol.name] : [];
    }
    const value = model.representative(term);
    const isOrdinary =
      value.kind !== "constant" ||
      isAttackersName(value) ||
      /^"?(authenticated|anon|object|string|)"?$/.test(value.text);
    return isOrdinary ? [] : [value.text];
  });
}

/** Whether the membership must be of one particular tenant, or of none, as that of an operator's own staff is. */
function isOfFixedTenant(relied: Justification, own: readonly ReliedRow[], memberships: ReadonlySet<Oid>): boolean {
  const { context, model } = relied;
  const rows = reliedRows(relied);
  const isFixed = ({ term }: ReliedRow["values"][number]): boolean =>
    term.sort === BOOL
      ? model.holds(term)
      : model.representative(term).kind === "constant" && !isAttackersName(model.representative(term));
  return own
    .filter(({ relation }) => memberships.has(relation.oid))
    .some(({ relation, id }) =>
      relation.foreignKeys.some(({ columns: [column = 0], target }) => {
        const parent = relationOf(context.catalog, target);
        if (
          userColumns(context.catalog, relation).includes(column) ||
          columnKind(context.catalog, relation, column) === "privilege"
        )
          return false;
        const key = storedTable(context, relation).at(id).get(column);
        const isAbsent = relied.terms.has(key.isNull) && relied.holds(key.isNull);
        const isPinned = relied.terms.has(key.term) && isFixed({ column, term: key.term });
        return isAbsent || isPinned || rows.some((row) => row.relation === parent && row.values.some(isFixed));
      }),
    );
}

/** Whether equal keys lead from a row that the access reaches to the caller. */
function isLinked(justification: Justification, rows: readonly ReliedRow[], subjects: readonly Tuple[]): boolean {
  const { model, terms, context } = justification;
  const caller = callerClasses(justification);
  const own = new Set(
    subjects
      .flatMap((row) => valuesOf(row).map(({ term }) => term))
      .filter((term) => term.kind !== "constant" && term.sort !== BOOL),
  );
  const isComputedFromOwn = (term: Term): boolean =>
    own.has(term) ||
    (term.kind === "apply" && context.meaningOf(term)?.kind !== "column" && term.args.some(isComputedFromOwn));
  const isKey = (value: Term): boolean => value.sort !== BOOL && (value.kind !== "constant" || caller.has(value));
  const reached = new Set(
    [...terms]
      .filter(isComputedFromOwn)
      .map((term) => model.representative(term))
      .filter(isKey),
  );
  for (const value of reached) {
    if (caller.has(value)) return true;
    for (const { values } of rows) {
      const keys = values.map(({ term }) => model.representative(term)).filter(isKey);
      if (keys.includes(value)) for (const key of keys) reached.add(key);
    }
  }
  // A claim may be a list of keys.
  const elementsBehind = (term: Term): Term[] =>
    context.meaningOf(term)?.kind === "element"
      ? [must(term.args[0])]
      : term.kind === "apply"
        ? term.args.flatMap(elementsBehind)
        : [];
  const listed = new Set(
    [...terms].filter((term) => term.sort !== BOOL && reached.has(model.representative(term))).flatMap(elementsBehind),
  );
  const isInClaim = (term: Term): boolean => {
    const meaning = context.meaningOf(term);
    const isList = meaning?.kind === "element" && meaning.part === "container";
    return isList && listed.has(must(term.args[0])) && caller.has(model.representative(term));
  };
  if ([...terms].some(isInClaim)) return true;
  // A comparison such as LIKE or a test for an array's element links them without making them equal.
  return [...terms].some(
    (term) =>
      term.kind === "apply" &&
      term.sort === BOOL &&
      model.holds(term) &&
      term.args.some((arg) => hasOrigin(context, arg, "session")) &&
      term.args.some((arg) => reached.has(model.representative(arg))),
  );
}
