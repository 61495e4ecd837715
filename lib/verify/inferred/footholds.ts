/** The steps by which a stranger gets a row that names them, from which they may get further. */

import { groupsOf } from "../../core/collections";
import { must } from "../../core/unreachable";
import { parseName } from "../../program/vocabulary/name";
import { relationOf, rootOf } from "../../schema/catalog/lookup";
import type { Oid, Relation } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { FactMeter } from "../checks/budget";
import { newContext } from "../checks/condition";
import { memoized } from "../checks/memo";
import type { Chain } from "../checks/setup";
import { encodeSetup, NO_SETUP } from "../checks/setup";
import type { Analysis } from "../checks/types";
import { references } from "../encode/constraints";
import type { EncodingContext, SoftKind } from "../encode/context";
import { hasOrigin } from "../encode/origins";
import { columnOf, projectRow, storedTable } from "../encode/rows";
import { namesAttacker } from "../encode/session";
import type { Tuple } from "../encode/value";
import { same, valuesOf } from "../encode/value";
import type { EntryPoint } from "../routes/entry-points";
import { entryKey, trustableOf } from "../routes/entry-points";
import { ask, type Probe } from "./probe";
import { ownRowsBefore } from "./sign-up";
import { isProfile, stranger } from "./stranger";
import type { AccessCondition, CallerTie } from "./ties";
import { membershipTables, tiesFor } from "./ties";

/** The most steps that a stranger takes to prepare the step that gains them something. */
export const MAX_PREPARATION = 2;

/** The steps of a role that may write one of these tables, and whose code names the table. */
export function writersOf({ routes, schema }: Analysis, tables: ReadonlySet<Oid>, role: string): EntryPoint[] {
  return routes.writing(tables).filter((entry) => {
    const object = trustableOf(entry);
    const isTrusted = object !== null && schema.trusted.has(object.oid);
    return !isTrusted && entry.roles.includes(role) && [...tables].some((oid) => entry.effects.writes.has(oid));
  });
}

/** Whether a step is a statement on one of these tables, or a change of the caller's account. Most holes are. */
export function isPlainWrite(entry: EntryPoint, tables: ReadonlySet<Oid>): boolean {
  return entry.kind === "account" || (entry.kind === "statement" && tables.has(entry.relation.oid));
}

/**
 * The shortest chain after which a stranger satisfies a formula, which may be no chain at all. Failing that, it is one
 * whose query ran out of budget, since that rules nothing out.
 */
export function chainTo(
  analysis: Analysis,
  probeAfter: (chain: Chain) => Probe<AccessCondition>,
  depth: number,
  required: readonly SoftKind[] = [],
): Chain | null {
  const tryAfter = (chain: Chain): ReturnType<typeof ask> => {
    const probe = probeAfter(chain);
    return ask(analysis, probe, stranger(ownRowsBefore(probe), required));
  };
  const { role, steps } = probeAfter(NO_SETUP);
  const direct = tryAfter(NO_SETUP);
  if (direct === "satisfiable" || direct === "budget") return NO_SETUP;
  if (direct === "proved" || depth === 0 || steps.at(-1)?.kind === "account") return null;
  let undecided: Chain | null = null;
  const ties = tiesFor(analysis, probeAfter(NO_SETUP), () => {
    undecided = NO_SETUP;
  });
  for (const chain of [asFounded(ties), ties].flatMap((some) => chainsFor(analysis, role, some, depth - 1))) {
    const answer = tryAfter(chain);
    if (answer === "satisfiable") return chain;
    if (answer === "budget") undecided ??= chain;
  }
  return undecided;
}

/** A party's link may be to a tenant that the stranger founds, which is nobody's fault. */
function asFounded(ties: readonly CallerTie[]): CallerTie[] {
  return ties.filter(({ kind }) => kind === "party").map((tie) => ({ ...tie, kind: "outsider" }));
}

/** The chains that might give a stranger one of these ties, the shortest first. */
export function chainsFor(analysis: Analysis, role: string, ties: readonly CallerTie[], depth: number): Chain[] {
  const chains = ties.flatMap(({ kind, tables }) =>
    tables.flatMap((table) => footholdsIn(analysis, role, table, kind === "party", depth)),
  );
  return groupsOf(chains, ({ steps }) => steps.map(entryKey).join())
    .map(([first]) => first)
    .sort((a, b) => a.steps.length - b.steps.length);
}

/**
 * Code that writes a membership may read the tenant from a row that the caller has edited, or from a child of their
 * row. So each chain that gives them a row is also tried with one more statement on such a row.
 */
export function redirected(analysis: Analysis, role: string, ties: readonly CallerTie[], last: EntryPoint): Chain[] {
  const { catalog } = analysis.schema;
  const granted = [...membershipTables(analysis)].filter((oid) => last.effects.writes.has(oid));
  if (granted.length === 0 || isPlainWrite(last, new Set(granted))) return [];
  const keys = granted.flatMap((oid) => {
    const table = relationOf(catalog, oid);
    return table.foreignKeys
      .filter(({ target }) => relationOf(catalog, target).schema !== "auth" && !isProfile(relationOf(catalog, target)))
      .map(({ target, columns: [column = 0] }) => ({ target, name: columnOf(table, column).name }));
  });
  const tenants = new Set(keys.map(({ target }) => target));
  const namesTenant = ({ foreignKeys, columns }: Relation): boolean =>
    foreignKeys.some(({ target }) => tenants.has(target)) ||
    columns.some(({ name }) => keys.some((key) => key.name === name));
  const sources = [...new Set([...last.effects.reads, ...last.effects.writes.keys()])]
    .map((oid) => relationOf(catalog, oid))
    .filter((table) => !granted.includes(table.oid) && namesTenant(table));
  if (sources.length === 0) return [];
  return chainsFor(analysis, role, asFounded(ties), MAX_PREPARATION - 1).flatMap((chain) => {
    const isMade = (oid: Oid): boolean => chain.steps.some(({ effects }) => effects.writes.get(oid)?.insert);
    return sources.flatMap(({ oid, foreignKeys }) => {
      if (analysis.intent.trusted.writes.has(oid)) return [];
      const isAttached = foreignKeys.some(({ target }) => !tenants.has(target) && isMade(target));
      const command = isMade(oid) ? "update" : isAttached ? "insert" : null;
      return writersOf(analysis, new Set([oid]), role)
        .filter((entry) => entry.kind === "statement" && entry.relation.oid === oid && entry.command === command)
        .map((entry): Chain => ({ steps: [...chain.steps, entry], blamed: null }));
    });
  });
}

/** With `joins`, the row must also link the caller to something that was there before. */
function footholdsIn(analysis: Analysis, role: string, table: Relation, joins: boolean, depth: number): Chain[] {
  return memoized(analysis, `footholds ${role} ${table.oid} ${joins} ${depth}`, () => {
    const gainedIn = new Set([table.oid]);
    const writers = analysis.intent.trusted.writes.has(table.oid) ? [] : writersOf(analysis, gainedIn, role);
    const updaters = new Set(analysis.routes.to(table, "update"));
    const meterOfAll = new FactMeter();
    return writers.flatMap((writer): Chain[] => {
      const writes = writer.effects.writes.get(table.oid);
      // A foreign key's action only follows a parent, and so gives nobody a row.
      if (!writes?.insert && !updaters.has(writer)) return [];
      const meter = isPlainWrite(writer, gainedIn) ? new FactMeter() : meterOfAll;
      const stores = (chain: Chain): Probe<AccessCondition> => ({
        name: joins ? "joins" : "stores own row",
        table,
        steps: [...chain.steps, writer],
        role,
        meter,
        encode: () => storesOwnRow(analysis, role, chain, writer, table, joins),
      });
      const before = chainTo(analysis, stores, depth);
      return before ? [{ steps: [...before.steps, writer], blamed: joins ? before.steps.length : null, gainedIn }] : [];
    });
  });
}

function storesOwnRow(
  analysis: Analysis,
  role: string,
  chain: Chain,
  writer: EntryPoint,
  table: Relation,
  joins: boolean,
): AccessCondition {
  const context = newContext(analysis, role, [table]);
  const { terms } = context;
  const { steps, succeeds } = encodeSetup(context, [...chain.steps, writer], { next: [] });
  const effects = must(steps.at(-1)).run.rowEffects.filter((effect) => effect.table === table && effect.new);
  const stored = effects.map(({ guard, old, new: after }) => {
    const row = must(after);
    const isOwn = terms.or(...valuesOf(row).map((value) => namesAttacker(context, value)));
    return terms.and(guard, isOwn, joins ? linksToOld(context, table, old, row) : TRUE);
  });
  const subjects = effects.flatMap(({ old, new: row }) => [old ?? must(row)]);
  return { context, formula: terms.and(succeeds, terms.or(...stored)), subjects };
}

/** Whether a write points a row at a row or a user that isn't the caller's own making, or takes over a row that does. */
function linksToOld(context: EncodingContext, table: Relation, old: Tuple | null, row: Tuple): Term {
  const { terms, catalog } = context;
  const wasOwn = old ? terms.or(...valuesOf(old).map((value) => namesAttacker(context, value))) : FALSE;
  const links = table.columns.flatMap(({ name }, index) => {
    const value = row.get(index);
    const key = table.foreignKeys.find(({ columns }) => columns.includes(index));
    const isLoose = !key && parseName(name).isKey && name !== "id" && hasOrigin(context, value.term, "input");
    if (!key && !isLoose) return [];
    const target = key && relationOf(catalog, key.target);
    const existed =
      key && target
        ? context.exists(storedTable(context, rootOf(catalog, target)), (parent) =>
            references(context, key, row, projectRow(parent, rootOf(catalog, target), target)),
          )
        : TRUE;
    const isNew = old ? terms.not(terms.and(wasOwn, same(context, old.get(index), value))) : TRUE;
    return terms.and(terms.not(value.isNull), terms.not(namesAttacker(context, value)), isNew, existed);
  });
  return terms.or(...links, old ? terms.not(wasOwn) : FALSE);
}
