/** The summary of a migration: which problems it mends, what access it gives up, and what is left. */

import { count } from "../../core/words";
import { brokenCallLine, callsCheckedLine } from "../../features/fix/call-words";
import type { FixResult, Repair } from "../../features/fix/types";
import { diagnosticLines } from "./diagnostics";
import { headline } from "./findings";
import { indent, spaced } from "./text";
import { bullets, createView, indentedView, type TerminalOptions, type TerminalView } from "./view";

export function renderFixSummary(result: FixResult, options: TerminalOptions): string {
  const view = createView(options);
  const errors = result.diagnostics.filter(({ severity }) => severity === "error");
  const blocks = [
    diagnosticLines(result.asked ? errors : result.diagnostics, view),
    result.repairs.flatMap((one) => repair(one, view)),
    outcome(result, view),
  ];
  return `\n${spaced(blocks).join("\n")}\n`;
}

function repair({ title, fixes: [fix] }: Repair, view: TerminalView): string[] {
  if (!fix) return [];
  const label = fix.status === "proved" ? view.paint.green("PROVED") : view.paint.yellow("ADVICE");
  const facts = [
    `${fix.title}.`,
    ...fix.gives_up.map((loss) => `Gives up: ${loss}`),
    ...fix.opens.map((gain) => `Opens: ${gain}`),
    ...[callsCheckedLine(fix.calls_checked, fix.breaks.length) ?? []].flat(),
    ...fix.breaks.map((call) => `Breaks ${brokenCallLine(call)}`),
    ...(fix.obstacle ? [fix.obstacle] : []),
  ];
  return [...headline(label, title, view), ...indent(bullets(facts, indentedView(view, 2)))];
}

function outcome({ asked, counts, cells, out_of_time }: FixResult, { paint }: TerminalView): string[] {
  if (!asked) return [paint.bold(paint.red("Nothing was fixed, because nothing could be checked."))];
  const { proved, advice, lockouts_left: lockouts } = counts;
  const tally = `A proved fix for ${proved} of ${count(proved + advice, "finding")}.`;
  const undecided = cells.filter(({ after }) => after.verdict === "UNKNOWN").length;
  return [
    ...(undecided > 0
      ? [`It leaves ${count(undecided, "verdict")} UNKNOWN and not ISOLATED. Check again after it, to see why.`]
      : []),
    ...(out_of_time && advice > 0 ? ["The time budget ran out. A larger --budget may prove more."] : []),
    ...(lockouts > 0 ? [`Left alone: ${count(lockouts, "lock-out")}, which --lockouts opens.`] : []),
    paint.bold(proved + advice === 0 ? "Nothing to fix: no verdict is VULNERABLE or BROKEN." : tally),
  ];
}
