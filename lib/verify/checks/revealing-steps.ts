/** The statements of a read that is more than a plain SELECT, from a model. */

import type { Relation, Routine } from "../../schema/catalog/types";
import type { EncodingContext } from "../encode/context";
import { isRefreshedByUser, refreshingUser, sessionRefreshers } from "../encode/materialized";
import { TYPE } from "../encode/types";
import type { Concretizer } from "../replay/concretizer";
import { ownAccountStep, topicStep } from "../replay/platform-steps";
import { replaySessionOf } from "../replay/session";
import type { AttackStep } from "../replay/steps";
import { readStep, stepOf, withReturning, writeStep } from "../replay/steps";
import type { SymbolicStep } from "../routes/step";
import { inputParameters } from "../routes/step";
import { OWN_ACCOUNT_COLUMNS } from "./copy-reads";
import type { FollowUp, ReadFlow } from "./types";
import type { Alternative } from "./violations";

export interface RevealingSteps {
  readonly steps: readonly AttackStep[];
  /** The materialized views that the server refreshes first. */
  readonly views: readonly Relation[];
  /** Whether another user sends the first step, which makes a copy. */
  readonly isByOtherUser: boolean;
}

/** A step's statement, with the session of the user who sends it if that is not the attacker. */
export async function sentBy(values: Concretizer, { run }: SymbolicStep, statement: AttackStep): Promise<AttackStep> {
  return run.context.attacker ? { ...statement, sender: await replaySessionOf(values, run.context) } : statement;
}

/** `first` is the statement of `action`. */
export async function revealingSteps(
  values: Concretizer,
  action: SymbolicStep,
  alternative: Alternative,
  first: AttackStep,
): Promise<RevealingSteps> {
  const { context, justification } = values;
  const statementOf = async (followUp: FollowUp): Promise<AttackStep> => {
    if (followUp.kind === "select") return readStep(values, action.entry, followUp.table, null, null);
    if (!("step" in followUp))
      return followUp.kind === "topic" ? topicStep(action.entry) : ownAccountStep(action.entry, OWN_ACCOUNT_COLUMNS);
    const { step } = followUp;
    const statement = await sentBy(values, step, await writeStep(values, step, null, followUp.kind === "relay"));
    return { ...statement, showsError: justification.holds(step.run.revealingError()) };
  };

  const followUps = alternative.followUps?.(justification) ?? [];
  const steps = [
    followUps.length > 0
      ? await sentBy(values, action, first)
      : alternative.isError
        ? { ...first, showsError: true }
        : withFlagFilter(values, action, withReturning(values, first)),
  ];
  for (const followUp of followUps) steps.push(await statementOf(followUp));

  const views = materializedViews(context, [
    action,
    ...followUps.flatMap((followUp) => ("step" in followUp ? followUp.step : [])),
  ]);
  const refresh = userRefresh(values, views);
  if (refresh) {
    const { schema, name } = refresh.routine;
    const call = stepOf(action.entry, { kind: "call", schema, name, form: "scalar", args: [] });
    steps.unshift({ ...call, sender: await replaySessionOf(values, refreshingUser(context)) });
  }
  return {
    steps,
    views: views.filter((view) => view !== refresh?.view),
    isByOtherUser: action.run.context.attacker !== null,
  };
}

/** Adds the filter by which the model's caller picks the rows that match. */
function withFlagFilter({ justification }: Concretizer, { filters }: SymbolicStep, step: AttackStep): AttackStep {
  const { entry, action, columns } = step;
  const filter = [...(filters?.made.values() ?? [])].find(
    ({ isUsed }) => justification.terms.has(isUsed) && justification.holds(isUsed),
  );
  if (!filter || (action?.kind !== "select" && action?.kind !== "call")) return step;
  return stepOf(
    entry,
    { ...action, where: [{ column: filter.column, kind: filter.kind, text: filter.text }] },
    columns,
  );
}

/** How the read of a model reaches the caller. */
export function flowOf(
  values: Concretizer,
  action: SymbolicStep,
  { isError, copiedTo, followUps }: Alternative,
): ReadFlow | null {
  if (isError) return { kind: "error" };
  if (copiedTo && followUps) {
    const steps = followUps(values.justification).map((one) =>
      "step" in one ? { ...one, step: one.step.entry } : one,
    );
    return { kind: "copy", into: copiedTo, isByOtherUser: action.run.context.attacker !== null, followUps: steps };
  }
  const refresh = userRefresh(values, materializedViews(values.context, [action]));
  return refresh && { kind: "refresh", routine: refresh.routine };
}

function materializedViews({ catalog }: EncodingContext, steps: readonly SymbolicStep[]): Relation[] {
  const read = new Set(steps.flatMap(({ entry }) => [...entry.effects.reads]));
  return [...catalog.relations.values()].filter(({ kind, oid }) => kind === "materialized" && read.has(oid));
}

/** The view that a user refreshed in the model, with a function by which a replay can do that. */
function userRefresh(
  { context, justification }: Concretizer,
  views: readonly Relation[],
): { view: Relation; routine: Routine } | null {
  const view = views.find((one) => justification.holds(isRefreshedByUser(context, one)));
  const isCallable = (routine: Routine): boolean =>
    inputParameters(routine).length === 0 && routine.returnType !== TYPE.trigger;
  const routine = view && sessionRefreshers(context, view).find(isCallable);
  return view && routine ? { view, routine } : null;
}
