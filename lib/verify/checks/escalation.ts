import { must } from "../../core/unreachable";
import { protectionsOf } from "../../program/intent/protections";
import type { Condition, Protection } from "../../program/intent/types";
import type { Oid } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext, OpaqueConstruct } from "../encode/context";
import type { RowEffect } from "../encode/execution";
import { once } from "../encode/request";
import { anyRow, type SymbolicRow, someStoredRow } from "../encode/rows";
import { INITIAL, type State, writesOf } from "../encode/state";
import { claimSourcesOf } from "../encode/token-issuer";
import { same, type Tuple, termsOf, valuesOf } from "../encode/value";
import type { EntryPoint } from "../routes/entry-points";
import { encodeStep, type SymbolicStep } from "../routes/step";
import type { VerificationCondition } from "../solve";
import { restsOnChosenColumn } from "./chosen-columns";
import { type CellCondition, cellCondition, newContext } from "./condition";
import { withExemptWritesOnly } from "./exemption";
import type { TurnKind } from "./forgery";
import { hasNoSayOver, namesUserOrRow, turnTest, usesGrant } from "./forgery";
import { isUnderOldTenant } from "./old-tenant";
import { readViolations, relayedReads, taintRow } from "./reading";
import { permits } from "./rule";
import type { Chain } from "./setup";
import { atTimeOf, encodeSetup, isUntouched, NO_SETUP, otherWritesOf, stateForNext, withoutStep } from "./setup";
import type { Analysis, Cell } from "./types";
import { type Alternative, changesRow, effectsOn } from "./violations";
import { watchCommand, watchCondition, watchOwnColumns } from "./watch";
import { writeViolations } from "./write-violations";

const STAGED_INPUT: OpaqueConstruct = {
  what: "input from an earlier sign-up",
  location: null,
  routine: null,
  explanation:
    "When a user's account changes, as it does when they confirm their address, a trigger may give them access by a value that they chose at sign-up.",
};

/** The conditions that let a caller reach a cell's rows. */
function grantsOf({ intent, command }: Cell): Condition[] {
  return [intent.rules[command], ...(command === "select" ? intent.visible.map(({ to }) => to) : [])];
}

/** The `locked` and `fixed` lines that bind a cell's command and exempt some callers. */
function waivable(cell: Cell): (Protection & { readonly unless: Condition })[] {
  return protectionsOf(cell).flatMap(({ unless, ...protection }) => (unless ? [{ ...protection, unless }] : []));
}

/** All that a caller could gain by turning it TRUE. */
export function conditionsOf(cell: Cell): Condition[] {
  return [...grantsOf(cell), ...waivable(cell).map(({ unless }) => unless)];
}

/** Whether the rule is the same for every row and every signed-in user, so that becoming another gains nothing. */
export function hasConstantRule(analysis: Analysis, cell: Cell): boolean {
  const context = newContext(analysis, "authenticated", []);
  const row = anyRow(context, cell.table);
  return conditionsOf(cell).every((condition) => [TRUE, FALSE].includes(permits(context, condition, row)));
}

/** The tables whose rows decide a cell's rule or the claims in it. Only a write to one of them can turn it TRUE. */
export function tablesDeciding(analysis: Analysis, cell: Cell): Set<Oid> {
  const sources = conditionsOf(cell).flatMap((condition) => claimSourcesOf(analysis.schema, condition));
  return new Set([...tablesRead(analysis, cell), ...sources]);
}

/** The tables that a cell's rule reads. */
export function tablesRead({ schema }: Analysis, cell: Cell): Set<Oid> {
  const reached = conditionsOf(cell).map(({ expr }) => schema.effects.of(expr));
  return new Set(
    reached.some(({ anything }) => anything)
      ? schema.catalog.relations.keys()
      : reached.flatMap(({ reads }) => [...reads]),
  );
}

interface FirstStep {
  readonly context: EncodingContext;
  readonly action: SymbolicStep;
  /** The steps that prepare it, and then the write itself. */
  readonly steps: readonly SymbolicStep[];
  readonly after: State;
  /** For a change to an account: the same step with other input, which must not do the same. */
  readonly contrast: (() => SymbolicStep) | undefined;
  /** The write succeeds, and turns one of the conditions TRUE in a way that the intent doesn't ask for. */
  readonly turns: (conditions: readonly Condition[], old: Tuple | null, row: () => Tuple) => Term;
}

function keepsItsId(context: EncodingContext, { guard, table, old, new: row }: RowEffect): Term {
  const [id, more] = table.uniqueKeys.find(({ primary }) => primary)?.columns ?? [];
  if (
    !old ||
    !row ||
    typeof id !== "number" ||
    more !== undefined ||
    table.foreignKeys.some(({ columns }) => columns.includes(id))
  )
    return TRUE;
  return context.terms.implies(guard, same(context, old.get(id), row.get(id)));
}

export function firstStep(
  analysis: Analysis,
  cell: Cell,
  entry: EntryPoint,
  role: string,
  before: Chain = NO_SETUP,
  asks: TurnKind = "unmeant",
  second?: EntryPoint,
): FirstStep {
  const deciding = [...tablesDeciding(analysis, cell)].flatMap(
    (oid) => analysis.schema.catalog.relations.get(oid) ?? [],
  );
  const context = newContext(analysis, role, []);
  // Whether a write is exempt, or rests on an account's input, may depend on more than the rule reads.
  const isPlain = asks === "unmeant" && !before.forges && entry.kind !== "account";
  for (const table of isPlain ? [] : [cell.table, ...deciding]) context.watched.add(table);
  for (const condition of conditionsOf(cell)) watchCondition(analysis, context, cell.table, condition);
  watchOwnColumns(context, cell.table, conditionsOf(cell));
  if (second) watchCommand(context, cell.table, cell.command);
  const { terms } = context;
  context.rowsAreSteps = true;
  const others = otherWritesOf(before);
  const actorAt = (position: number): EncodingContext =>
    others.includes(position) ? context.asOtherUser(must(before.otherRole)) : context;
  const setup = encodeSetup(context, before.steps, {
    actorAt,
    next: isPlain ? [entry, ...(second ? [second] : [])] : undefined,
  });
  const action = encodeStep(actorAt(before.steps.length), entry, { ...setup.after, moment: before.steps.length });
  const after = stateForNext(action);
  // Changing a row's id gains only the rows that point at no row, which an app in good order doesn't have.
  context.preferGlobally("established", () =>
    terms.and(...action.run.rowEffects.map((effect) => keepsItsId(context, effect))),
  );
  const steps = [...setup.steps, action];
  const turnedBy = before.turnedBy ?? before.steps.length;
  const isOfKind = turnTest(analysis, steps.slice(0, turnedBy + 1), before, asks);
  const isOwnDoing = terms.not(terms.or(...steps.slice(turnedBy + 1).map((step) => usesGrant(analysis, step))));
  // Everyone signs up, so what an account's trigger stores escalates only where the caller's input decides it.
  const effects = action.run.rowEffects.filter(({ table }) => deciding.includes(table));
  // A forged row, such as an invitation that the trigger accepts, is their input too.
  const needsInput = entry.kind === "account" && !before.needsNoInput;
  const isFed = needsInput && before.forges !== undefined;
  const contrast = needsInput
    ? once(() => encodeStep(context, entry, isFed ? atTimeOf(action, INITIAL) : action.before))
    : undefined;
  const isFollowed = !after.changes.some(
    (change) => change.kind === "unknown" && deciding.some((table) => writesOf(change.summary, table)),
  );
  const ignoresInput = needsInput && !isFed && isFollowed && !effects.some((effect) => restsOnInput(context, effect));
  const needsOwnInput = (holdsIn: (state: State) => Term): Term =>
    contrast
      ? context.deferred("by input", () =>
          terms.and(contrast().succeeds, contrast().hits, terms.not(holdsIn(stateForNext(contrast())))),
        )
      : TRUE;
  // Confirming an address sends nothing, but may act on what the sign-up sent.
  const mayBeStaged = needsInput && !isFed && entry.command === "update";

  // What an account's trigger stores counts as forged only if, with other input, the later writes wouldn't be exempt.
  const forgery = before.forges && before.steps[0]?.kind === "account" ? steps[0] : undefined;
  const otherForgery = forgery && once(() => encodeStep(context, forgery.entry, forgery.before));
  const needsForgedInput = (holdsIn: (state: State) => Term): Term => {
    if (!otherForgery) return TRUE;
    const other = otherForgery();
    const meant = withExemptWritesOnly(analysis, steps.slice(0, turnedBy + 1).with(0, other), { 0: "keep" });
    return terms.and(other.succeeds, other.hits, terms.not(holdsIn(meant)));
  };
  const forgesNothing =
    forgery !== undefined &&
    !forgery.run.state.changes.some(({ kind }) => kind === "unknown") &&
    !forgery.run.rowEffects.some((effect) => before.gainedIn?.has(effect.table.oid) && restsOnInput(context, effect));

  const turns: FirstStep["turns"] = (conditions, old, row) => {
    if ((ignoresInput && !mayBeStaged) || forgesNothing) return FALSE;
    const turned = conditions.map((condition) => {
      const judged = old && !condition.onPair ? old : row();
      const holdsIn = (state: State): Term => permits(context, condition, judged, state, old ?? judged);
      const [atFirst, now] = [holdsIn(INITIAL), holdsIn(after)];
      if (atFirst === now) return FALSE;
      const isStaged = mayBeStaged && restsOnChosenColumn(analysis, context, now, "account");
      const byInput = terms.or(
        ignoresInput ? FALSE : needsOwnInput(holdsIn),
        isStaged ? context.undecidable(STAGED_INPUT) : FALSE,
      );
      const isOutsider = terms.and(
        ...[...new Set([...(before.forges ? [0] : []), ...(before.isUnwitting ? [] : others.slice(0, 1))])].map(
          (position) => hasNoSayOver(analysis, must(steps[position]), cell.table, condition, judged, old),
        ),
      );
      const wasDenied = terms.not(terms.or(atFirst, holdsIn(withoutStep(must(steps[turnedBy])))));
      return terms.and(now, wasDenied, isOfKind(holdsIn), isOutsider, byInput, needsForgedInput(holdsIn));
    });
    const isUnaware = before.isUnwitting ? terms.not(namesUserOrRow(context, action, must(steps[0]))) : TRUE;
    return terms.and(terms.or(...turned), setup.succeeds, action.succeeds, isOwnDoing, isUnaware);
  };
  return { context, action, steps, after, contrast: otherForgery ?? (isFed ? undefined : contrast), turns };
}

function restsOnInput(context: EncodingContext, { guard, old, new: row }: RowEffect): boolean {
  const values = row ? valuesOf(row).flatMap(termsOf) : [];
  return [guard, ...(old ? [old.id] : []), ...values].some(
    (term) => context.dependsOnCaller(term) || context.isUntraced(term),
  );
}

export interface TurnCondition extends VerificationCondition {
  /** The row for which the rule is turned. */
  readonly subject: Tuple;
  readonly write: SymbolicStep;
}

/** Satisfiable when one write turns a cell's rule from not TRUE to TRUE, whether or not anything then reaches the row. */
export function turnsRule(
  analysis: Analysis,
  cell: Cell,
  entry: EntryPoint,
  role: string,
  before: Chain = NO_SETUP,
  asks: TurnKind = "unmeant",
): TurnCondition {
  const first = firstStep(analysis, cell, entry, role, before, asks);
  const { context, turns } = first;
  const { terms } = context;
  const row = once(() => anyRow(context, cell.table));
  if (cell.command === "insert") {
    const turned = turns(grantsOf(cell), null, row);
    const waived = turns(
      waivable(cell).map(({ unless }) => unless),
      null,
      row,
    );
    return {
      context,
      subject: row(),
      write: first.action,
      formula: terms.or(waived, turned === FALSE ? FALSE : terms.and(turned, isUnderOldTenant(context, cell, row()))),
    };
  }
  const { row: target, present } = someStoredRow(context, cell.table, "target");
  const turned = turns(conditionsOf(cell), target, row);
  const onTarget =
    turned === FALSE
      ? FALSE
      : terms.and(turned, present, isUntouched(context, first, cell.table, conditionsOf(cell), target));
  return {
    context,
    subject: target,
    write: first.action,
    formula: terms.or(onTarget, turnsForRowLeft(first, cell, row)),
  };
}

/** An update's rule also judges the row that it leaves behind, which counts as an inserted one does. */
function turnsForRowLeft({ context, turns }: FirstStep, cell: Cell, row: () => Tuple): Term {
  if (cell.command !== "update" || cell.intent.rules.update.onPair) return FALSE;
  const turned = turns(grantsOf(cell), null, row);
  return turned === FALSE ? FALSE : context.terms.and(turned, isUnderOldTenant(context, cell, row()));
}

/** Satisfiable when one write turns the rule TRUE for a row, and the next step reaches that row. */
export function twoSteps(
  analysis: Analysis,
  cell: Cell,
  firstEntry: EntryPoint,
  second: EntryPoint,
  role: string,
  before: Chain = NO_SETUP,
): CellCondition {
  const first = firstStep(analysis, cell, firstEntry, role, before, "unmeant", second);
  const { context, action: write, after, turns, contrast } = first;
  const { terms } = context;
  const { table, command } = cell;
  const gaining = before.blamed === null ? write : must(first.steps[before.blamed]);
  const earlier = { setup: first.steps, gaining, chain: before };
  const question = (action: SymbolicStep, given: Term, alternatives: readonly Alternative[]): CellCondition => ({
    ...cellCondition(context, cell, earlier, action, given, alternatives),
    contrast,
  });
  if (command === "insert") {
    const action = encodeStep(context, second, after);
    const inserts = second.kind === "account" ? [] : effectsOn(context, action, cell, false).filter(({ old }) => !old);
    const alternatives = inserts.flatMap((effect): Alternative[] => {
      const row = must(effect.new);
      const when = terms.and(
        effect.guard,
        turns(grantsOf(cell), null, () => row),
        isUnderOldTenant(context, cell, row),
      );
      return [
        { when, violation: { kind: "stored" }, effect, target: null },
        ...waivedProtections(first, cell, effect, null),
      ];
    });
    return question(action, TRUE, alternatives);
  }

  const { row: target, present } = someStoredRow(context, table, "target");
  const given = terms.and(present, isUntouched(context, first, cell.table, conditionsOf(cell), target));
  if (command === "select") {
    const isDenied = taintRow(context, cell, target);
    const action = encodeStep(context, second, after);
    const turned = turns(grantsOf(cell), target, () => target);
    const alternatives = [...readViolations(action, target), ...relayedReads(analysis, action, target)];
    return question(action, terms.and(given, isDenied, turned), alternatives);
  }
  const action = encodeStep(context, second, after);
  const alternatives = effectsOn(context, action, cell, false).flatMap((reached): Alternative[] => {
    const old = must(reached.old);
    const effect = { ...reached, guard: terms.and(reached.guard, terms.eq(old.id, target.id)) };
    const turned = turns(grantsOf(cell), target, () => effect.new ?? target);
    const happens = terms.and(effect.guard, effect.new ? changesRow(context, table, old, effect.new) : TRUE);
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
  [firstEntry, second]: readonly [EntryPoint, EntryPoint],
  role: string,
): { context: EncodingContext; formula: Term } {
  const first = firstStep(analysis, parent, firstEntry, role, NO_SETUP, "unmeant", second);
  const { context, after, turns } = first;
  const { terms } = context;
  context.watched.add(cell.table);
  const { row: target, present } = someStoredRow(context, parent.table, "target");
  const action = encodeStep(context, second, after);
  const causeOf = (effect: RowEffect): RowEffect => (effect.follows ? causeOf(effect.follows) : effect);
  const violations = writeViolations(context, analysis, action, cell, true).flatMap(({ when, effect }) => {
    const { table, command, old, new: row, cause } = causeOf(must(effect));
    // Code that is known only by its summary doesn't say which write a cascade follows from.
    if (cause === "cascade") return when;
    if (table !== parent.table || command !== parent.command) return [];
    const left = (): Tuple => row ?? target;
    const turned = terms.or(turns(grantsOf(parent), target, left), turnsForRowLeft(first, parent, left));
    return terms.and(when, terms.eq(must(old).id, target.id), turned);
  });
  const given = terms.and(
    present,
    isUntouched(context, first, parent.table, conditionsOf(parent), target),
    action.succeeds,
  );
  return { context, formula: terms.and(terms.or(...violations), given) };
}

/** The first step makes the caller one whom `unless` exempts, and the second sets the column. */
function waivedProtections(
  { context, turns }: FirstStep,
  cell: Cell,
  effect: RowEffect,
  target: SymbolicRow | null,
): Alternative[] {
  const { terms } = context;
  const [before, row] = [effect.old ?? effect.defaults, effect.new];
  if (!row) return [];
  return waivable(cell).flatMap((protection) => {
    const waived = terms.and(
      effect.guard,
      turns([protection.unless], target, () => row),
    );
    return protection.columns.map((column): Alternative => {
      const differs = before ? terms.not(same(context, before.get(column), row.get(column))) : TRUE;
      return { when: terms.and(waived, differs), violation: { kind: "protected", protection, column }, effect, target };
    });
  });
}
