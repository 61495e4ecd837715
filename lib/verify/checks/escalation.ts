import { must } from "../../core/unreachable";
import type { Condition, Protection } from "../../program/intent/types";
import { OLD, ROW } from "../../program/ir/types";
import { columnsUsed, WHOLE_ROW } from "../../program/ir/walk";
import type { Oid } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { once } from "../encode/request";
import { type Row, someStoredRow, storedTable } from "../encode/rows";
import type { Effect } from "../encode/run";
import { INITIAL, rowsIn, type State, writesOf } from "../encode/state";
import { same, type Tuple, termsOf, valuesOf } from "../encode/value";
import type { World } from "../encode/world";
import { type Action, act } from "../routes/action";
import { type Entry, isDirect } from "../routes/entries";
import { withExemptWritesOnly } from "./exemption";
import { isUnderOldTenant } from "./old-tenant";
import { anyOf, newWorld, type Question } from "./question";
import { readViolations, spotlightRow, stateAfter } from "./reading";
import { anyRow, permits } from "./rule";
import type { Analysis, Cell } from "./types";
import { type Alternative, changesRow, effectsOn, writeViolations } from "./violations";

/** The conditions that let a caller reach a cell's rows. */
function grantsOf({ intent, command }: Cell): Condition[] {
  return [intent.rules[command], ...(command === "select" ? intent.visible.map(({ to }) => to) : [])];
}

/** The `locked` and `fixed` lines that bind a cell's command and exempt some callers. */
function waivable({ intent, command }: Cell): (Protection & { readonly unless: Condition })[] {
  const binds = ({ kind }: Protection): boolean => command === "update" || (command === "insert" && kind === "locked");
  return intent.protections.flatMap((protection) =>
    protection.unless && binds(protection) ? [{ ...protection, unless: protection.unless }] : [],
  );
}

/** All that a caller could gain by turning it TRUE. */
export function conditionsOf(cell: Cell): Condition[] {
  return [...grantsOf(cell), ...waivable(cell).map(({ unless }) => unless)];
}

/** The tables whose rows decide a cell's rule. Only a write to one of them can turn it TRUE. */
export function tablesDeciding({ schema }: Analysis, cell: Cell): Set<Oid> {
  const reached = conditionsOf(cell).map(({ expr }) => schema.reach.of(expr));
  return new Set(
    reached.some(({ anything }) => anything)
      ? schema.catalog.relations.keys()
      : reached.flatMap(({ reads }) => [...reads]),
  );
}

interface FirstStep {
  readonly world: World;
  readonly action: Action;
  readonly after: State;
  /** Where only a trigger's write could escalate: the same step with other input, which must not do the same. */
  readonly contrast: (() => Action) | undefined;
  /** The write succeeds, and turns one of the conditions TRUE in a way that the intent doesn't ask for. */
  readonly turns: (conditions: readonly Condition[], old: Tuple | null, row: () => Tuple) => Term;
}

function firstStep(analysis: Analysis, cell: Cell, entry: Entry, role: string): FirstStep {
  const deciding = [...tablesDeciding(analysis, cell)].flatMap(
    (oid) => analysis.schema.catalog.relations.get(oid) ?? [],
  );
  const world = newWorld(analysis, role, [cell.table, ...deciding]);
  const { terms } = world;
  world.rowsAreSteps = true;
  const action = act(world, entry, INITIAL);
  const after = stateAfter(action);
  const meant = withExemptWritesOnly(world, analysis, after);
  // What a trigger stores escalates only where the caller's input decides it.
  const effects = action.run.effects.filter(({ table }) => deciding.includes(table));
  const isByTriggerAlone =
    entry.kind === "account" ||
    (entry.kind === "statement" && !entry.relation.view && effects.every(({ cause }) => cause === "trigger"));
  const contrast = isByTriggerAlone ? once(() => act(world, entry, INITIAL)) : undefined;
  const isFollowed = !after.changes.some(
    (change) => change.kind === "unknown" && deciding.some((table) => writesOf(change.mentions, table)),
  );
  const ignoresInput = entry.kind === "account" && isFollowed && !effects.some((effect) => restsOnInput(world, effect));

  const turns: FirstStep["turns"] = (conditions, old, row) => {
    if (ignoresInput) return FALSE;
    const turned = conditions.map((condition) => {
      const judged = old && !condition.onPair ? old : row();
      const holdsIn = (state: State): Term => permits(world, condition, judged, state, old ?? judged);
      const [before, now] = [holdsIn(INITIAL), holdsIn(after)];
      if (before === now) return FALSE;
      const byInput = contrast
        ? world.deferred("by input", () =>
            terms.and(contrast().succeeds, contrast().hits, terms.not(holdsIn(contrast().run.state))),
          )
        : TRUE;
      return terms.and(now, terms.not(before), terms.not(holdsIn(meant)), byInput);
    });
    return terms.and(terms.or(...turned), action.succeeds);
  };
  return { world, action, after, contrast, turns };
}

function restsOnInput(world: World, { guard, old, new: row }: Effect): boolean {
  const values = row ? valuesOf(row).flatMap(termsOf) : [];
  return [guard, ...(old ? [old.id] : []), ...values].some(
    (term) => world.dependsOnCaller(term) || world.isUntraced(term),
  );
}

/** A row that the first step took over by changing it is a matter for the update rule. A bumped counter isn't that. */
function isUntouched({ world, action, after }: FirstStep, cell: Cell, target: Row): Term {
  const { terms } = world;
  const { table } = cell;
  const read = new Set(
    conditionsOf(cell).flatMap(({ expr }) => [...columnsUsed(expr, ROW), ...columnsUsed(expr, OLD)]),
  );
  const isWhole = read.has(WHOLE_ROW) || isDirect(world.schema, action.entry, table, "update");
  const columns = isWhole ? [...table.columns.keys()] : [...read];
  const isAsItWas = (row: Row): Term =>
    row === target
      ? TRUE
      : terms.and(row.existed, ...columns.map((index) => same(world, target.get(index), row.get(index))));
  const stored = storedTable(world, table);
  return rowsIn(world, after, table)(isAsItWas, (some, body) => (some === stored ? body(some.at(target.id)) : FALSE));
}

/** Satisfiable when one write turns a cell's rule from not TRUE to TRUE, whether or not anything then reaches the row. */
export function turnsRule(analysis: Analysis, cell: Cell, entry: Entry, role: string): { world: World; formula: Term } {
  const first = firstStep(analysis, cell, entry, role);
  const { world, turns } = first;
  const { terms } = world;
  const row = once(() => anyRow(world, cell.table));
  if (cell.command === "insert") {
    const turned = turns(grantsOf(cell), null, row);
    const waived = turns(
      waivable(cell).map(({ unless }) => unless),
      null,
      row,
    );
    return {
      world,
      formula: terms.or(waived, turned === FALSE ? FALSE : terms.and(turned, isUnderOldTenant(world, cell, row()))),
    };
  }
  const { row: target, present } = someStoredRow(world, cell.table, "target");
  const turned = turns(conditionsOf(cell), target, row);
  const onTarget = turned === FALSE ? FALSE : terms.and(turned, present, isUntouched(first, cell, target));
  return { world, formula: terms.or(onTarget, turnsForRowLeft(first, cell, row)) };
}

/** An update's rule also judges the row that it leaves behind, which counts as an inserted one does. */
function turnsForRowLeft({ world, turns }: FirstStep, cell: Cell, row: () => Tuple): Term {
  if (cell.command !== "update" || cell.intent.rules.update.onPair) return FALSE;
  const turned = turns(grantsOf(cell), null, row);
  return turned === FALSE ? FALSE : world.terms.and(turned, isUnderOldTenant(world, cell, row()));
}

/** Satisfiable when one write turns the rule TRUE for a row, and the next step reaches that row. */
export function twoSteps(analysis: Analysis, cell: Cell, firstEntry: Entry, second: Entry, role: string): Question {
  const first = firstStep(analysis, cell, firstEntry, role);
  const { world, action: write, after, turns, contrast } = first;
  const { terms } = world;
  const { table, command } = cell;
  const question = (action: Action, given: Term, alternatives: readonly Alternative[]): Question => ({
    ...anyOf(world, cell, write, action, given, alternatives),
    contrast,
  });
  if (command === "insert") {
    const action = act(world, second, after);
    const inserts = second.kind === "account" ? [] : effectsOn(world, action, cell, false).filter(({ old }) => !old);
    const alternatives = inserts.flatMap((effect): Alternative[] => {
      const row = must(effect.new);
      const when = terms.and(
        effect.guard,
        turns(grantsOf(cell), null, () => row),
        isUnderOldTenant(world, cell, row),
      );
      return [
        { when, violation: { kind: "stored" }, effect, target: null },
        ...waivedProtections(first, cell, effect, null),
      ];
    });
    return question(action, TRUE, alternatives);
  }

  const { row: target, present } = someStoredRow(world, table, "target");
  const given = terms.and(present, isUntouched(first, cell, target));
  if (command === "select") {
    const isDenied = spotlightRow(world, cell, target);
    const action = act(world, second, after);
    const turned = turns(grantsOf(cell), target, () => target);
    return question(action, terms.and(given, isDenied, turned), readViolations(action, target));
  }
  const action = act(world, second, after);
  const alternatives = effectsOn(world, action, cell, false).flatMap((reached): Alternative[] => {
    const old = must(reached.old);
    const effect = { ...reached, guard: terms.and(reached.guard, terms.eq(old.id, target.id)) };
    const turned = turns(grantsOf(cell), target, () => effect.new ?? target);
    const happens = terms.and(effect.guard, effect.new ? changesRow(world, table, old, effect.new) : TRUE);
    const leaves = turnsForRowLeft(first, cell, () => must(effect.new));
    return [
      { when: terms.and(happens, turned), violation: { kind: "row" }, effect, target },
      { when: terms.and(happens, leaves), violation: { kind: "stored" }, effect, target },
      ...waivedProtections(first, cell, effect, target),
    ];
  });
  return question(action, given, alternatives);
}

/** Satisfiable when one write turns a parent's rule TRUE, and the next step's foreign-key action breaks this cell's. */
export function cascadeAfterEscalation(
  analysis: Analysis,
  cell: Cell,
  parent: Cell,
  [firstEntry, second]: readonly [Entry, Entry],
  role: string,
): { world: World; formula: Term } {
  const first = firstStep(analysis, parent, firstEntry, role);
  const { world, after, turns } = first;
  const { terms } = world;
  world.watched.add(cell.table);
  const { row: target, present } = someStoredRow(world, parent.table, "target");
  const action = act(world, second, after);
  const causeOf = (effect: Effect): Effect => (effect.follows ? causeOf(effect.follows) : effect);
  const violations = writeViolations(world, analysis, action, cell, true).flatMap(({ when, effect }) => {
    const { table, command, old, new: row } = causeOf(must(effect));
    if (table !== parent.table || command !== parent.command) return [];
    const left = (): Tuple => row ?? target;
    const turned = terms.or(turns(grantsOf(parent), target, left), turnsForRowLeft(first, parent, left));
    return terms.and(when, terms.eq(must(old).id, target.id), turned);
  });
  const given = terms.and(present, isUntouched(first, parent, target), action.succeeds);
  return { world, formula: terms.and(terms.or(...violations), given) };
}

/** The first step makes the caller one whom `unless` exempts, and the second sets the column. */
function waivedProtections({ world, turns }: FirstStep, cell: Cell, effect: Effect, target: Row | null): Alternative[] {
  const { terms } = world;
  const [before, row] = [effect.old ?? effect.defaults, effect.new];
  if (!row) return [];
  return waivable(cell).flatMap((protection) => {
    const waived = terms.and(
      effect.guard,
      turns([protection.unless], target, () => row),
    );
    return protection.columns.map((column): Alternative => {
      const differs = before ? terms.not(same(world, before.get(column), row.get(column))) : TRUE;
      return { when: terms.and(waived, differs), violation: { kind: "protected", protection, column }, effect, target };
    });
  });
}
