/** What `hedgerow eval` prints for people. */
import picocolors from "picocolors";
import { groupsOf } from "../../lib/core/collections";
import { inert, inertLines } from "../../lib/render/escape";
import { columns, indent, wrap } from "../../lib/render/terminal/text";
import type { TerminalOptions } from "../../lib/render/terminal/view";
import type { ScenarioResult } from "../../lib/teach/scenarios/results";
import type { Scenario } from "../../lib/teach/scenarios/types";

const text = (lines: readonly string[]): string => lines.map((line) => `${line}\n`).join("");

export function renderList(scenarios: readonly Scenario[]): string {
  return text(
    columns(
      scenarios.map(({ id, suite, stage, hard, title }) => [inert(id), suite, stage, hard ? "hard" : "", inert(title)]),
    ),
  );
}

export function renderResult(result: ScenarioResult, isEarlier: boolean, { color, width }: TerminalOptions): string {
  const { green, red, yellow, dim } = picocolors.createColors(color);
  const failed = result.checks.filter(({ passed }) => !passed);
  const isUnknown = failed.every(({ unknown }) => unknown);
  const verdict = result.passed ? green("PASS   ") : isUnknown ? yellow("UNKNOWN") : red("FAIL   ");
  const status = result.attempts.at(-1)?.exit_status;
  const asides = [
    ...(result.attempts.length > 1 ? ["second attempt"] : []),
    ...(status ? [`the agent exited with ${status}`] : []),
    ...(isEarlier ? ["from an earlier run"] : []),
  ];
  const reasons = failed.flatMap(({ name, notes }) => [
    `✗ ${inert(name)}`,
    ...indent(inertLines(notes).flatMap((line) => wrap(line, width - 10))).map(dim),
  ]);
  const aside = asides.length > 0 ? dim(` (${asides.join(", ")})`) : "";
  return text([`${verdict} ${inert(result.scenario)}${aside}`, ...indent(reasons, 8)]);
}

/** Each suite has a score of its own. */
export function renderScores(results: readonly ScenarioResult[], out: string): string {
  const scores = groupsOf(results, ({ suite }) => suite).map((group) => {
    const passed = group.filter((result) => result.passed);
    const atOnce = passed.filter(({ attempts }) => attempts.length === 1);
    return `${group[0].suite}: ${passed.length} of ${group.length} passed, ${atOnce.length} at the first attempt.`;
  });
  return text(["", ...scores, `The results and the agent's output are in ${inert(out)}.`]);
}
