/** The results of a test run: what failed, what is still to do, and what changed. */

import { clip } from "../../core/words";
import { changesInWords, type RunChanges, testTally } from "../../features/testgen/history";
import type { TestOutcome, TestResults } from "../../features/testgen/types";
import { inert, inertLines } from "../escape";
import { diagnosticLines } from "./diagnostics";
import { hang, indent, paragraphs, spaced } from "./text";
import { bullets, capped, createView, section, type TerminalOptions, type TerminalView, titled } from "./view";

const MAX_LISTED = 10;
const MAX_FAILURES = 25;
const LONGEST_ROWS = 300;

export function renderTests(
  results: Omit<TestResults, "suite" | "pgtap">,
  changes: RunChanges | null,
  options: TerminalOptions,
): string {
  const view = createView(options);
  const { paint } = view;
  const { details, branches, diagnostics, total, failed } = results;
  const listing = <T>(items: readonly T[], limit: number, lines: (item: T) => string[]): string[] => {
    const { shown, more } = capped(items, limit, view);
    return [...shown.flatMap(lines), ...more];
  };
  const points = (items: readonly string[]): string[] => listing(items, MAX_LISTED, (item) => bullets([item], view));
  const passing = view.verbose ? details.filter(({ error }) => error === null) : [];
  const missed = branches.missed.map(({ table, policy, sql }) => `${table}, "${policy}": ${clip(sql, 100)}`);
  const tally = `${testTally(results)}, in ${(results.duration_ms / 1000).toFixed(1)} s.`;
  const blocks = [
    diagnosticLines(total > 0 ? diagnostics.filter(({ severity }) => severity === "error") : diagnostics, view),
    section(
      "Passed",
      passing.flatMap((one) => heading(paint.green("PASS"), one, view)),
      view,
    ),
    section(
      "Failed",
      listing(
        details.filter(({ success }) => !success),
        MAX_FAILURES,
        (one) => failure(one, view),
      ),
      view,
    ),
    section(
      "To do",
      listing(
        details.filter(({ todo }) => todo !== null),
        MAX_LISTED,
        (one) => todo(one, view),
      ),
      view,
    ),
    titled("Notes", points(results.notes), view),
    titled("Policy branches that no test went through", points(missed), view),
    titled("Now passing", points(changes?.now_passing ?? []), view),
    titled("Newly failing", points(changes?.now_failing ?? []), view),
    total === 0
      ? [paint.bold(paint.red("No test was run."))]
      : [
          paint.bold(failed > 0 ? paint.red(tally) : paint.green(tally)),
          `Policy branches covered: ${branches.covered} of ${branches.total}.`,
          ...(changes ? [`Since the run of ${inert(changes.since)}: ${changesInWords(changes)}.`] : []),
        ],
  ];
  return `\n${spaced(blocks).join("\n")}\n`;
}

function heading(label: string, { test }: TestOutcome, { width }: TerminalView): string[] {
  return hang(`${label} `, paragraphs(inert(test.description), width - 5));
}

function todo(outcome: TestOutcome, view: TerminalView): string[] {
  const reason = paragraphs(outcome.todo ?? "", view.width - 5).map(view.paint.dim);
  return [...heading(view.paint.yellow("TODO"), outcome, view), ...indent(reason, 5)];
}

function failure(outcome: TestOutcome, view: TerminalView): string[] {
  const { test, actual, error, sql } = outcome;
  const query = Object.entries(test.queryParams).map(([name, value]) => `${name}=${value}`);
  const body = test.body === null ? "" : ` ${JSON.stringify(test.body)}`;
  const facts = [
    inert(`${test.method} ${test.path}${query.length > 0 ? `?${query.join("&")}` : ""}${body} as ${test.caller.role}`),
    ...(actual?.rows.length ? [inert(`Returned: ${clip(JSON.stringify(actual.rows), LONGEST_ROWS)}`)] : []),
    ...(view.verbose ? [...sql.seed, ...sql.statements].flatMap((statement) => inertLines(`${statement};`)) : []),
  ];
  const why = paragraphs(error ?? "", view.width - 5);
  return [...heading(view.paint.red("FAIL"), outcome, view), ...indent([...why, ...facts.map(view.paint.dim)], 5)];
}
