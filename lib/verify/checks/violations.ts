import { must } from "../../core/unreachable";
import type { Protection } from "../../program/intent/types";
import { findRelation } from "../../schema/catalog/lookup";
import type { Relation } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { isTrusted } from "../encode/read";
import { columnIndex, columnOf, makeRow, newRowId, type Row, someStoredRow } from "../encode/rows";
import { type Effect, mayReach, type UnreadCode, type WriteCommand } from "../encode/run";
import { sessionOf } from "../encode/session";
import { writesOf } from "../encode/state";
import { familyOf } from "../encode/types";
import { lazyTuple, same, type Tuple } from "../encode/value";
import type { World } from "../encode/world";
import type { Action } from "../routes/action";
import { isDirect } from "../routes/entries";
import { comesFromSession, isDecidedByCaller } from "./influence";
import { anyRow, isExempt, original, permits, permitsUpdate } from "./rule";
import type { Analysis, Cell, Violation } from "./types";

/** One way for a step to break a cell's rule. */
export interface Alternative {
  readonly when: Term;
  readonly violation: Violation;
  readonly effect: Effect | null;
  /** The stored row that it reaches. */
  readonly target: Row | null;
  /** Where a read gets its answer from a copy that the step left in another table. */
  readonly copiedTo?: Relation | null;
  /** The view or function that then shows the copy, if no plain SELECT does. */
  readonly readBy?: () => Action;
}

/** The writes of a step to a cell's table, each as what it is to the rows that were there before. */
export function effectsOn(world: World, action: Action, { table, command }: Cell, cascades: boolean): Effect[] {
  const { terms } = world;
  const unread = action.run.unread
    .filter((code) => mayReach(code, table))
    .flatMap((code) => unreadEffects(world, code, table));
  return [...action.run.effects, ...unread]
    .flatMap((effect): Effect[] => {
      if (effect.table !== table || (effect.cause === "cascade") !== cascades) return [];
      // The caller's own statements are routes of their own, so code with no more rights than theirs adds nothing.
      const isOwn = effect.scope.expanding.length === 0 && action.entry.kind === "statement";
      if ((!effect.isElevated && !isOwn) || isTrusted(effect.scope)) return [];
      const existed = effect.old?.existed ?? FALSE;
      if (command === "insert")
        return effect.new ? [{ ...effect, guard: terms.and(effect.guard, terms.not(existed)) }] : [];
      return effect.command === command ? [{ ...effect, guard: terms.and(effect.guard, existed) }] : [];
    })
    .filter((effect) => effect.guard !== FALSE);
}

/** Unread code may make any write of the kinds that it mentions. */
function unreadEffects(world: World, { guard, reach, scope }: UnreadCode, table: Relation): Effect[] {
  const { terms } = world;
  const kinds = writesOf(reach, table);
  if (!kinds) return [];
  const effect = (command: WriteCommand, when: Term, old: Row | null, row: Row | null): Effect => {
    const cause = scope.triggerDepth > 0 ? "trigger" : "statement";
    return {
      guard: terms.and(guard, when),
      command,
      table,
      named: table,
      old,
      new: row,
      proposed: null,
      defaults: null,
      cause,
      follows: null,
      isElevated: true,
      branch: TRUE,
      scope,
    };
  };
  const { row: old, present } = someStoredRow(world, table, "any row");
  const any = anyRow(world, table);
  const changed = makeRow(
    old.id,
    TRUE,
    lazyTuple(old.width, (index) => (kinds.update.has(index) ? any : old).get(index)),
  );
  return [
    ...(kinds.insert ? [effect("insert", TRUE, null, makeRow(newRowId(world, table), FALSE, any))] : []),
    ...(kinds.update.size > 0 ? [effect("update", present, old, changed)] : []),
    ...(kinds.delete ? [effect("delete", present, old, null)] : []),
  ];
}

/** An update that leaves every value as it was changes no row. */
export function changesRow(world: World, table: Relation, old: Tuple, row: Tuple): Term {
  // The first columns here are those that an attack would sooner change.
  const harmless = (index: number): number =>
    (table.uniqueKeys.some((key) => key.columns.includes(index)) ? 4 : 0) +
    (table.foreignKeys.some((key) => key.columns.includes(index)) ? 2 : 0) +
    (familyOf(world.catalog, columnOf(table, index).type) === "text" ? 0 : 1);
  const columns = [...table.columns.keys()].sort((a, b) => harmless(a) - harmless(b));
  return world.deferred("changes the row", () =>
    world.terms.or(...columns.map((index) => world.terms.not(same(world, old.get(index), row.get(index))))),
  );
}

/** The ways for the writes of a step to break a cell's rule, which is judged on the data as it was before. */
export function writeViolations(
  world: World,
  analysis: Analysis,
  action: Action,
  cell: Cell,
  cascades: boolean,
): Alternative[] {
  const { terms } = world;
  const { table, command, intent } = cell;
  const rule = intent.rules[command];
  const isDenied = (row: Tuple, old?: Tuple): Term => {
    const before = terms.not(permits(world, rule, row, undefined, old));
    return world.midStatement
      ? terms.and(before, terms.not(permits(world, rule, row, world.midStatement, old)))
      : before;
  };
  return effectsOn(world, action, cell, cascades).flatMap((effect) => {
    const guard = terms.and(
      effect.guard,
      effect.follows ? terms.not(isPermittedCause(world, analysis, effect.follows)) : TRUE,
    );
    const target = command === "insert" ? null : must(effect.old);
    const old = target && original(world, table, target.id);
    const row = effect.new;
    const found: [Violation, Term][] = [];
    if (old && row) {
      const changes = changesRow(world, table, must(target), row);
      found.push([{ kind: "row" }, terms.and(rule.onPair ? isDenied(row, old) : isDenied(old), changes)]);
      if (!rule.onPair) found.push([{ kind: "stored" }, terms.and(isDenied(row), changes)]);
    } else if (old) found.push([{ kind: "row" }, isDenied(old)]);
    // What a sign-up trigger stores isn't judged by the insert rule.
    else if (action.entry.kind !== "account")
      found.push([{ kind: "stored" }, terms.and(isDenied(must(row)), terms.not(isReplaced(world, action, effect)))]);
    if (row && !world.midStatement) {
      const isOwnStatement = isDirect(analysis.schema, action.entry, table, command) && effect.cause === "statement";
      for (const protection of intent.protections) {
        for (const column of protection.columns)
          found.push([
            { kind: "protected", protection, column },
            breaksProtection(world, effect, protection, column, old, isOwnStatement),
          ]);
      }
    }
    return found.map(([violation, holds]) => ({ when: terms.and(guard, holds), violation, effect, target }));
  });
}

/** Whether a later write of the same step changes or removes a new row. It is then that write's row that is judged. */
function isReplaced(world: World, { run }: Action, { table, new: row }: Effect): Term {
  const { terms } = world;
  const later = run.effects.slice(run.effects.findIndex((effect) => effect.new === row) + 1 || run.effects.length);
  return terms.or(
    ...later
      .filter((effect) => effect.table === table && effect.isElevated && !effect.follows && !isTrusted(effect.scope))
      .map(({ guard, old }) => (old && row ? terms.and(guard, terms.eq(old.id, row.id)) : FALSE)),
  );
}

function breaksProtection(
  world: World,
  effect: Effect,
  protection: Protection,
  column: number,
  old: Tuple | null,
  isOwnStatement: boolean,
): Term {
  const { terms } = world;
  if (!old && protection.kind === "fixed") return FALSE;
  const row = must(effect.new);
  const value = row.get(column);
  // After an update of a row that the step itself inserted, the value that it was inserted with has been judged.
  const reference = effect.old?.get(column) ?? effect.defaults?.get(column);
  const differs = reference ? terms.not(same(world, reference, value)) : TRUE;
  if (differs === FALSE) return FALSE;

  // A value that a trigger stores counts only where the caller's input decides it.
  const isStated = isOwnStatement
    ? FALSE
    : !effect.proposed
      ? TRUE
      : effect.cause === "statement"
        ? same(world, effect.proposed.get(column), value)
        : FALSE;
  const isDecided = terms.or(
    isStated,
    isStated === TRUE ? TRUE : isDecidedByCaller(world, value),
    !isOwnStatement && world.dependsOnCaller(effect.branch) ? TRUE : FALSE,
    // Stamping the caller is what a locked column is for, but in a fixed one it hands them the row.
    protection.kind === "fixed" ? comesFromSession(world, value) : FALSE,
  );
  return terms.and(differs, isDecided, terms.not(isExempt(world, protection, old, row)));
}

/** Whether the write that set off a foreign key's action was itself permitted. */
function isPermittedCause(world: World, analysis: Analysis, effect: Effect): Term {
  if (effect.follows) return isPermittedCause(world, analysis, effect.follows);
  const { terms } = world;
  const old = must(effect.old);
  const rule = analysis.intent.tables.get(effect.table.oid)?.rules[effect.command];
  if (isTrusted(effect.scope)) return TRUE;
  if (rule)
    return terms.or(
      terms.not(old.existed),
      effect.new ? permitsUpdate(world, rule, old, effect.new) : permits(world, rule, old),
    );
  // Anyone may close their own account.
  const users = findRelation(world.catalog, "auth", "users");
  const { uid } = sessionOf(world);
  return effect.table === users
    ? terms.and(terms.not(uid.isNull), same(world, old.get(columnIndex(users, "id")), uid))
    : FALSE;
}
