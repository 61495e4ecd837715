/** How the writes of a step can break a cell's rule, or one of its column protections. */

import { must } from "../../core/unreachable";
import type { Protection } from "../../program/intent/types";
import { findRelation } from "../../schema/catalog/lookup";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext, OpaqueConstruct } from "../encode/context";
import type { RowEffect } from "../encode/execution";
import { isTrusted } from "../encode/read";
import { columnIndex } from "../encode/rows";
import { sessionOf } from "../encode/session";
import { same, type Tuple } from "../encode/value";
import { isDirect } from "../routes/entry-points";
import type { SymbolicStep } from "../routes/step";
import { restsOnChosenColumn } from "./chosen-columns";
import { comesFromSession, isDecidedByCaller } from "./influence";
import { initialRow, isExempt, permits, permitsUpdate } from "./rule";
import type { Analysis, Cell, Violation } from "./types";
import { type Alternative, changesRow, effectsOn } from "./violations";

const STORED_INPUT: OpaqueConstruct = {
  what: "a value that the caller stored earlier",
  location: null,
  routine: null,
  explanation:
    "A trigger or a function sets a protected column from a value that the caller can store beforehand, in a row or in their metadata.",
};

/** The ways for the writes of a step to break a cell's rule, which is judged on the data as it was before. */
export function writeViolations(
  context: EncodingContext,
  analysis: Analysis,
  action: SymbolicStep,
  cell: Cell,
  cascades: boolean,
): Alternative[] {
  const { terms } = context;
  const { table, command, intent } = cell;
  const rule = intent.rules[command];
  const isDenied = (row: Tuple, old?: Tuple): Term => {
    const before = terms.not(permits(context, rule, row, undefined, old));
    return context.midStatement
      ? terms.and(before, terms.not(permits(context, rule, row, context.midStatement, old)))
      : before;
  };
  return effectsOn(context, action, cell, cascades).flatMap((effect) => {
    const guard = terms.and(
      effect.guard,
      effect.follows ? terms.not(isPermittedCause(context, analysis, effect.follows)) : TRUE,
    );
    const target = command === "insert" ? null : must(effect.old);
    const old = target && initialRow(context, table, target.id);
    const row = effect.new;
    const found: [Violation, Term][] = [];
    if (old && row) {
      const changes = changesRow(context, table, must(target), row);
      found.push([{ kind: "row" }, terms.and(rule.onPair ? isDenied(row, old) : isDenied(old), changes)]);
      if (!rule.onPair) found.push([{ kind: "stored" }, terms.and(isDenied(row), changes)]);
    } else if (old) found.push([{ kind: "row" }, isDenied(old)]);
    // What a sign-up trigger stores isn't judged by the insert rule.
    else if (action.entry.kind !== "account")
      found.push([{ kind: "stored" }, terms.and(isDenied(must(row)), terms.not(isReplaced(context, action, effect)))]);
    if (row && !context.midStatement) {
      const isOwnStatement = isDirect(analysis.schema, action.entry, table, command) && effect.cause === "statement";
      for (const protection of intent.protections) {
        for (const column of protection.columns)
          found.push([
            { kind: "protected", protection, column },
            breaksProtection(context, analysis, effect, protection, column, old, isOwnStatement),
          ]);
      }
    }
    return found.map(([violation, holds]) => ({ when: terms.and(guard, holds), violation, effect, target }));
  });
}

/** Whether a later write of the same step changes or removes a new row. It is then that write's row that is judged. */
function isReplaced(context: EncodingContext, { run }: SymbolicStep, { table, new: row }: RowEffect): Term {
  const { terms } = context;
  const later = run.rowEffects.slice(
    run.rowEffects.findIndex((effect) => effect.new === row) + 1 || run.rowEffects.length,
  );
  return terms.or(
    ...later
      .filter((effect) => effect.table === table && effect.isElevated && !effect.follows && !isTrusted(effect.scope))
      .map(({ guard, old }) => (old && row ? terms.and(guard, terms.eq(old.id, row.id)) : FALSE)),
  );
}

function breaksProtection(
  context: EncodingContext,
  analysis: Analysis,
  effect: RowEffect,
  protection: Protection,
  column: number,
  old: Tuple | null,
  isOwnStatement: boolean,
): Term {
  const { terms } = context;
  if (!old && protection.kind === "fixed") return FALSE;
  const row = must(effect.new);
  const value = row.get(column);
  // After an update of a row that the step itself inserted, the value that it was inserted with has been judged.
  const reference = effect.old?.get(column) ?? effect.defaults?.get(column);
  const differs = reference ? terms.not(same(context, reference, value)) : TRUE;
  if (differs === FALSE) return FALSE;

  // A value that a trigger stores counts only where the caller's input decides it.
  const isStated = isOwnStatement
    ? FALSE
    : !effect.proposed
      ? TRUE
      : effect.cause === "statement"
        ? same(context, effect.proposed.get(column), value)
        : FALSE;
  const isDecided = terms.or(
    isStated,
    isStated === TRUE ? TRUE : isDecidedByCaller(context, value),
    !isOwnStatement && context.dependsOnCaller(effect.branch) ? TRUE : FALSE,
    isStated !== TRUE && protection.location && restsOnChosenColumn(analysis, context, value.term)
      ? context.undecidable(STORED_INPUT)
      : FALSE,
    // Stamping the caller is what a locked column is for, but in a fixed one it hands them the row.
    protection.kind === "fixed" ? comesFromSession(context, value) : FALSE,
  );
  return terms.and(differs, isDecided, terms.not(isExempt(context, protection, old, row)));
}

/** Whether the write that set off a foreign key's action was itself permitted. */
function isPermittedCause(context: EncodingContext, analysis: Analysis, effect: RowEffect): Term {
  if (effect.follows) return isPermittedCause(context, analysis, effect.follows);
  const { terms } = context;
  const old = must(effect.old);
  const rule = analysis.intent.tables.get(effect.table.oid)?.rules[effect.command];
  if (isTrusted(effect.scope)) return TRUE;
  if (rule)
    return terms.or(
      terms.not(old.existed),
      effect.new ? permitsUpdate(context, rule, old, effect.new) : permits(context, rule, old),
    );
  // Anyone may close their own account.
  const users = findRelation(context.catalog, "auth", "users");
  const { uid } = sessionOf(context);
  return effect.table === users
    ? terms.and(terms.not(uid.isNull), same(context, old.get(columnIndex(users, "id")), uid))
    : FALSE;
}
