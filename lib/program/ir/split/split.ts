import type { FunctionFrame, Lowered, Prepared } from "../frame";
import { reasonOf } from "../node-tree";
import { COMMAND } from "../query";
import { visitExprs } from "../walk";
import type { InterferenceAnalysis } from "./interference";
import { splitMerge } from "./merge";
import { splitWith } from "./with";

/** One statement, split into a sequence. */
export interface SplitStatement extends Prepared {
  /**
   * Whether the sequence is equivalent to the statement. That depends on triggers and policies, so it is checked once
   * all code is lowered.
   */
  readonly isSound: (order: InterferenceAnalysis) => boolean;
}

/** Splits a MERGE, or a statement with a data-modifying WITH clause. Other statements are unchanged. */
export function splitStatement(frame: FunctionFrame, step: Lowered): Prepared {
  const unchanged = { before: [], last: step };
  const { node } = step;
  if (step.kind !== "opaque" || !step.scope || !node || frame.compiler.facts.unsplittable.has(node)) return unchanged;
  const isMerge = node.number("commandType") === COMMAND.merge;
  if (isMerge === node.flag("hasModifyingCTE")) return unchanged;
  // Each part sets FOUND, which a later one must not see.
  let readsFound = false;
  for (const input of step.gap.inputs) {
    visitExprs(input, (expr) => {
      readsFound ||= expr.kind === "variable" && frame.variables[expr.slot]?.name === "found";
    });
  }
  if (readsFound) return unchanged;
  try {
    const split = (isMerge ? splitMerge : splitWith)(frame, step.scope, node);
    frame.compiler.splits.push({ routine: frame.routine, node, isSound: split.isSound });
    return split;
  } catch (error) {
    reasonOf(error);
    return unchanged;
  }
}
