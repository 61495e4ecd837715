import { must } from "../../core/unreachable";
import type { Condition } from "../../program/intent/types";
import { containsStatement } from "../../program/ir/walk";
import { relationOf } from "../../schema/catalog/lookup";
import { TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext } from "../encode/context";
import { clauseKinds, passesPolicies } from "../encode/policies";
import type { SymbolicRow } from "../encode/rows";
import { anyRow, projectRow, someStoredRow } from "../encode/rows";
import { callerScope } from "../encode/scope";
import type { State } from "../encode/state";
import { INITIAL } from "../encode/state";
import type { Tuple, Value } from "../encode/value";
import { same } from "../encode/value";
import type { EntryPoint } from "../routes/entry-points";
import { isDirect } from "../routes/entry-points";
import type { SymbolicStep } from "../routes/step";
import { encodeStep } from "../routes/step";
import type { VerificationCondition } from "../solve";
import { newContext } from "./condition";
import { conditionsOf } from "./escalation";
import { hasNoSayOver, usesGrant } from "./forgery";
import { isUnderOldTenant } from "./old-tenant";
import { readViolations, taintRow } from "./reading";
import { permits } from "./rule";
import { encodeSetup, isUntouched, stateForNext, tablesConsulted } from "./setup";
import type { Analysis, Cell } from "./types";
import { effectsOn } from "./violations";

/** One write, and the step that it may open. The write is a second account's if `otherRole` is set. */
export interface Opening {
  readonly write: EntryPoint;
  readonly otherRole?: string;
  readonly second: EntryPoint;
  readonly role: string;
}

/** A row, stored or new, and the condition that a step reaches it after the write and not before. */
interface Reach {
  readonly reachesNow: Term;
  readonly row: Tuple;
  readonly isStored: boolean;
}

/**
 * Satisfiable when a write lets the step `second` through to a row for which the rule was TRUE already. If a chain of
 * any length opens the step, one of its writes does. So UNSAT for every write means that the step opens together with
 * the rule or never.
 */
export function opensStep(
  analysis: Analysis,
  cell: Cell,
  { write, otherRole, second, role }: Opening,
): VerificationCondition {
  const { table, command } = cell;
  const read = [...tablesConsulted(analysis, second)].map((oid) => relationOf(analysis.schema.catalog, oid));
  const context = newContext(analysis, role, [table, ...read]);
  const { terms } = context;
  const setup = encodeSetup(context, [write], {
    actorAt: () => (otherRole ? context.asOtherUser(otherRole) : context),
  });
  const step = must(setup.steps[0]);
  const conditions = conditionsOf(cell);
  const { row: target, present } = someStoredRow(context, table, "target");
  const reaches = isDirect(analysis.schema, second, table, command) ? byPolicies : byCode;
  const ways = reaches(context, cell, step, second, target).map(({ reachesNow, row, isStored }) => {
    const isGranted = (condition: Condition): Term =>
      terms.and(
        condition.onPair ? TRUE : permits(context, condition, row),
        otherRole ? hasNoSayOver(analysis, step, table, condition, row, isStored ? row : null) : TRUE,
      );
    const wasThere = isStored
      ? terms.and(present, isUntouched(context, setup, table, conditions, target))
      : isUnderOldTenant(context, cell, row);
    return terms.and(wasThere, terms.or(...conditions.map(isGranted)), reachesNow);
  });
  return { context, formula: terms.and(terms.or(...ways), setup.succeeds, terms.not(usesGrant(analysis, step))) };
}

function byPolicies(
  context: EncodingContext,
  cell: Cell,
  write: SymbolicStep,
  second: EntryPoint,
  target: SymbolicRow,
): Reach[] {
  const { table, command } = cell;
  const { terms } = context;
  const { program, effects } = context.schema;
  const relation = must(second.kind === "statement" ? second.relation : null);
  // A trigger may guard the statement too, by what it reads.
  const mayOpenTrigger = must(program.relations.get(relation.oid)).triggers.some(
    ({ body }, index) =>
      relation.triggers[index]?.commands.some((one) => one === command) &&
      containsStatement(body.statements, "raise") &&
      [...effects.of(body.statements).reads].some((oid) => write.entry.effects.writes.has(oid)),
  );
  return clauseKinds(command).map((side) => {
    const row = side === "using" ? target : anyRow(context, table);
    const passesIn = (state: State): Term =>
      passesPolicies(relation, command, side, projectRow(row, table, relation), callerScope(context, state));
    const reachesNow = terms.and(passesIn(stateForNext(write)), mayOpenTrigger ? TRUE : terms.not(passesIn(INITIAL)));
    return { reachesNow, row, isStored: side === "using" };
  });
}

/** A view, a function or a trigger is run twice. A call gets the same arguments both times. */
function byCode(
  context: EncodingContext,
  cell: Cell,
  write: SymbolicStep,
  second: EntryPoint,
  target: SymbolicRow,
): Reach[] {
  const { terms } = context;
  if (cell.command === "select") taintRow(context, cell, target);
  const [now, before] = [encodeStep(context, second, stateForNext(write)), encodeStep(context, second, INITIAL)];
  const argsOf = ({ sent }: SymbolicStep): readonly Value[] => (sent.kind === "call" ? sent.args : []);
  const isSameCall = terms.and(...argsOf(now).map((arg, index) => same(context, arg, must(argsOf(before)[index]))));
  const reaches = (step: SymbolicStep): Term => {
    const ways =
      cell.command === "select"
        ? readViolations(step, target).map(({ when, isError }) => terms.and(when, isError ? TRUE : step.succeeds))
        : effectsOn(context, step, cell, false).map(({ guard, old }) =>
            terms.and(guard, step.succeeds, old && cell.command !== "insert" ? terms.eq(old.id, target.id) : TRUE),
          );
    return terms.or(...ways);
  };
  const isNew = terms.and(isSameCall, terms.not(reaches(before)));
  if (cell.command !== "insert") return [{ reachesNow: terms.and(reaches(now), isNew), row: target, isStored: true }];
  return effectsOn(context, now, cell, false).map(({ guard, new: row }) => ({
    reachesNow: terms.and(guard, now.succeeds, isNew),
    row: must(row),
    isStored: false,
  }));
}
