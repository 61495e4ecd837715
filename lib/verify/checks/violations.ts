import { must } from "../../core/unreachable";
import { isBookkeeping } from "../../schema/catalog/lookup";
import type { Policy, Relation } from "../../schema/catalog/types";
import { FALSE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { anyRowEffects } from "../encode/any-effects";
import type { EncodingContext } from "../encode/context";
import { mayReach, type RowEffect } from "../encode/execution";
import type { Justification } from "../encode/justification";
import { isTrusted } from "../encode/read";
import { columnOf, type SymbolicRow } from "../encode/rows";
import { familyOf } from "../encode/types";
import { same, type Tuple } from "../encode/value";
import type { SymbolicStep } from "../routes/step";
import { initialRow, permitsUpdate } from "./rule";
import type { Cell, FollowUp, Violation } from "./types";

/** One way for a step to break a cell's rule. */
export interface Alternative {
  readonly when: Term;
  readonly violation: Violation;
  readonly effect: RowEffect | null;
  /** The stored row that it reaches. */
  readonly target: SymbolicRow | null;
  /** Where a read gets its answer from a copy that the step left in another table. */
  readonly copiedTo?: Relation | null;
  /** The steps by which the caller then gets that copy, in a model. */
  readonly followUps?: (justification: Justification) => readonly FollowUp[];
  /** The hidden columns that a model relies on, where the encoding tells them apart. */
  readonly columnsIn?: (justification: Justification) => readonly string[];
  /** Set where the step fails, and the text of its error is what the caller reads. */
  readonly isError?: boolean;
  /** For an update: the columns of which one must change. Without it, any will do. */
  readonly significant?: readonly number[];
  /** The one branch of a policy that is asked about, and the formula for its admitting the row. */
  readonly admittedBy?: { readonly policy: Policy; readonly sql: string; readonly passes: Term };
}

/** The writes of a step to a cell's table, each classed by whether its row existed before the step. */
export function effectsOn(
  context: EncodingContext,
  action: SymbolicStep,
  { table, command, intent }: Cell,
  cascades: boolean,
): RowEffect[] {
  const { terms } = context;
  // Access that the step gains and keeps is an escalation, or is exempt, so only access that it drops counts here.
  const keepsAccess = ({ old, new: row }: RowEffect): Term => {
    const before = old && command !== "insert" ? initialRow(context, table, old.id) : must(row ?? old);
    return permitsUpdate(context, intent.rules[command], before, row ?? before, action.run.state);
  };
  const opaque = action.run.opaqueCalls
    .filter((code) => mayReach(code, table))
    .flatMap((code) =>
      anyRowEffects(code, table, cascades ? "cascade" : code.scope.triggerDepth > 0 ? "trigger" : "statement"),
    );
  return [...action.run.rowEffects, ...opaque]
    .flatMap((effect): RowEffect[] => {
      if (effect.table !== table || (effect.cause === "cascade") !== cascades) return [];
      // The caller's own statements are routes of their own, so code with no more rights than theirs adds nothing.
      const isOwn = effect.scope.expanding.length === 0 && action.entry.kind === "statement";
      const isRoute = effect.isElevated || isOwn;
      if ((!isRoute && !effect.usesGainedAccess) || isTrusted(effect.scope)) return [];
      const guard = isRoute ? effect.guard : terms.and(effect.guard, terms.not(keepsAccess(effect)));
      const existed = effect.old?.existed ?? FALSE;
      if (command === "insert") return effect.new ? [{ ...effect, guard: terms.and(guard, terms.not(existed)) }] : [];
      return effect.command === command ? [{ ...effect, guard: terms.and(guard, existed) }] : [];
    })
    .filter((effect) => effect.guard !== FALSE);
}

/** An update that leaves every value as it was changes no row. */
export function changesRow(context: EncodingContext, table: Relation, old: Tuple, row: Tuple): Term {
  // The first columns here are those that an attack would sooner change.
  const harmless = (index: number): number =>
    (isBookkeeping(table, columnOf(table, index)) ? 8 : 0) +
    (table.uniqueKeys.some((key) => key.columns.includes(index)) ? 4 : 0) +
    (table.foreignKeys.some((key) => key.columns.includes(index)) ? 2 : 0) +
    (familyOf(context.catalog, columnOf(table, index).type) === "text" ? 0 : 1);
  const columns = [...table.columns.keys()].sort((a, b) => harmless(a) - harmless(b));
  return context.deferred("changes the row", () =>
    context.terms.or(...columns.map((index) => context.terms.not(same(context, old.get(index), row.get(index))))),
  );
}
