import { isBookkeeping } from "../../schema/catalog/lookup";
import type { Oid, Relation } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { defaultValue } from "../encode/new-row";
import { columnIndex, type Row } from "../encode/rows";
import type { Effect } from "../encode/run";
import { callerScope } from "../encode/scope";
import { hasToken, namesAttacker } from "../encode/session";
import { familyOf } from "../encode/types";
import { lazyTuple, same, type Tuple, type Value, valuesOf } from "../encode/value";
import { World } from "../encode/world";
import { type Action, knowSecretsByReading } from "../routes/action";
import { isDirect } from "../routes/entries";
import type { VerificationCondition } from "../solve";
import { aimAt, aimAtDynamicSql } from "./aim";
import { effortOf } from "./effort";
import { castsSucceed } from "./rule";
import type { Analysis, Cell } from "./types";
import { type Alternative, changesRow } from "./violations";

/** A formula that is satisfiable if some steps break a cell's rule. UNSAT means that they can't. */
export interface Question extends VerificationCondition {
  readonly cell: Cell;
  /** For an escalation, the write that comes first. */
  readonly first: Action | null;
  /** Where that write counts only if its input decides the outcome: the same write with input that must not do. */
  readonly contrast?: () => Action;
  /** Set where that write grants a power that no rule speaks of: the tables that decide the power. */
  readonly power?: ReadonlySet<Oid>;
  /** Set where it asks the opposite: whether a step that the rule permits is refused. */
  readonly isLockout?: boolean;
  readonly action: Action;
  readonly alternatives: readonly Alternative[];
}

export function newWorld(analysis: Analysis, role: string, watched: Iterable<Relation>): World {
  const world = new World(analysis.schema, role, effortOf(analysis).allowance);
  for (const table of watched) world.watched.add(table);
  knowSecretsByReading(world);
  return world;
}

/** Asks whether any of the alternatives can happen, and says what kind of attack would show it best. */
export function anyOf(
  world: World,
  cell: Cell,
  first: Action | null,
  action: Action,
  given: Term,
  all: readonly Alternative[],
): Question {
  const { terms } = world;
  const alternatives = all.filter(({ when }) => when !== FALSE);
  const formula = terms.and(terms.or(...alternatives.map(({ when }) => when)), given, action.succeeds);
  const wishOfEach = (kind: Parameters<World["wish"]>[0], build: (alternative: Alternative) => Term): void => {
    world.wish(kind, () =>
      terms.and(...alternatives.map((alternative) => terms.implies(alternative.when, build(alternative)))),
    );
  };
  // A rule that raises an error confirms nothing.
  wishOfEach("replayable", ({ effect, target }) =>
    terms.and(
      ...[target, effect?.new].map((row) => (row ? castsSucceed(world, cell.intent.rules[cell.command], row) : TRUE)),
    ),
  );
  const owners = cell.intent.ownership?.columns ?? [];
  const hasOwner = (row: Tuple): Term => terms.or(...owners.map((index) => terms.not(row.get(index).isNull)));
  const reached = ({ violation, effect, target }: Alternative): Tuple | null =>
    violation.kind === "stored" ? (effect?.new ?? null) : target;
  if (owners.length > 0)
    wishOfEach("victim", (alternative) => {
      const row = reached(alternative);
      return row ? hasOwner(row) : TRUE;
    });
  if (hasToken(world) && !first) {
    // A row that says who wrote it is no forgery by a stranger.
    wishOfEach("stranger", ({ violation, effect }) =>
      violation.kind === "stored" && effect?.new
        ? terms.not(terms.or(...valuesOf(effect.new).map((value) => namesAttacker(world, value))))
        : TRUE,
    );
  }
  if (cell.intent.ownership?.identity === "uid" && hasToken(world)) {
    const isOwn = (row: Tuple): Term => terms.or(...owners.map((index) => namesAttacker(world, row.get(index))));
    wishOfEach("tidy", ({ violation, target }) =>
      violation.kind === "row" && target ? terms.not(isOwn(target)) : TRUE,
    );
  }
  // An update that changes only what a trigger stamps on the row shows little.
  wishOfEach("tidy", ({ effect, target }) =>
    target && effect?.cause === "statement" && cell.command === "update"
      ? changesAsSent(world, cell.table, target, effect)
      : TRUE,
  );
  // Leaving the default for something better shows more than the way back.
  wishOfEach("tidy", ({ violation, target }) =>
    violation.kind === "protected" && target ? hasDefault(world, cell.table, target, violation.column) : TRUE,
  );
  if (cell.table.schema === "storage" && cell.table.name === "objects") {
    const isFile = (row: Tuple): Term =>
      terms.and(...["bucket_id", "name"].map((name) => terms.not(row.get(columnIndex(cell.table, name)).isNull)));
    wishOfEach("victim", ({ effect, target }) =>
      terms.and(...[effect?.new, target].map((row) => (row ? isFile(row) : TRUE))),
    );
  }
  // Taking a row shows more than handing one over, or than setting one column.
  world.wish("tidy", () =>
    terms.or(
      ...alternatives
        .filter(({ violation }) => violation.kind === "row" || cell.command === "insert")
        .map(({ when }) => when),
    ),
  );

  const target = alternatives.find((alternative) => alternative.target)?.target;
  if (
    target &&
    cell.command === "select" &&
    action.entry.kind !== "download" &&
    !isDirect(world.schema, action.entry, cell.table, "select")
  )
    fillIn(world, cell.table, target);
  aimAtDynamicSql(world, action, cell);
  if (target && action.run.unread.length + [...world.doubts.values()].length > 0) aimAt(world, action, cell, target);
  return { world, cell, formula, first, action, alternatives };
}

function changesAsSent(world: World, table: Relation, old: Tuple, { proposed, new: row }: Effect): Term {
  if (!proposed || !row || table.triggers.length === 0) return TRUE;
  const kept = (index: number): Value => (proposed.get(index).term === row.get(index).term ? row : old).get(index);
  return changesRow(world, table, old, lazyTuple(old.width, kept));
}

/** Whether a column still has its default, where that is a constant. */
export function hasDefault(world: World, table: Relation, row: Tuple, column: number): Term {
  const fallback = defaultValue(table, column, callerScope(world));
  const isConstant = ["constant", "true", "false"].includes(fallback.term.kind) && fallback.isNull === FALSE;
  return isConstant ? same(world, fallback, row.get(column)) : TRUE;
}

/** A NULL that leaks shows nothing. */
export function fillIn(world: World, table: Relation, target: Row): void {
  for (const [index, column] of table.columns.entries()) {
    const isKey = table.foreignKeys.some((key) => key.columns.includes(index));
    if (column.notNull || isKey || !["text", "number", "json", "uuid"].includes(familyOf(world.catalog, column.type)))
      continue;
    if (!isBookkeeping(table, column)) world.wish("tidy", () => world.terms.not(target.get(index).isNull));
  }
}
