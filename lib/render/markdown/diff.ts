/** A diff as a pull request comment. */

import { groupsOf } from "../../core/collections";
import type { Diagnostic } from "../../core/types";
import { diffOutcome, diffTally } from "../../features/diff/outcome";
import type { Change, DiffReport } from "../../verify/compare/types";
import { cellLabel, locationSpan, story } from "./findings";
import { fitToSize, list } from "./layout";
import { blocks, folded, prose } from "./text";

const DIFF_MARKER = "<!-- hedgerow-diff -->";

export function renderDiffMarkdown(report: DiffReport): string {
  const head = blocks(DIFF_MARKER, `### Hedgerow: ${diffOutcome(report).words.toLowerCase()}`, diffTally(report));
  const open = groupsOf(
    report.results.filter(({ reason }) => reason !== null),
    ({ reason, detail }) => `${reason} ${detail}`,
  ).map(
    (cells) => `${cells.slice(0, 4).map(cellLabel).join(", ")}: ${prose(cells[0].detail ?? cells[0].reason ?? "")}`,
  );
  const parts = [
    ...report.changes.map(changeVersions),
    ...list("What could not be compared", open),
    ...list("Errors in the old schema", errors(report.diagnostics.old)),
    ...list("Errors in the new schema", errors(report.diagnostics.new)),
  ];
  return fitToSize(head, parts, "Some of this is left out to fit. Run `hedgerow diff` for all of it.");
}

function changeVersions(change: Change): string[] {
  const isGain = change.direction === "wider";
  const facts = [isGain ? "**gained**" : "**lost**", cellLabel(change), locationSpan(change.location)];
  const head = blocks(`#### ${prose(change.title)}`, facts.filter(Boolean).join(" · "));
  const example = blocks(story(change.witness), `**${isGain ? "Before" : "Now"}:** ${prose(change.refusal)}`);
  return [head, blocks(head, folded("An example", example))];
}

function errors(diagnostics: readonly Diagnostic[]): string[] {
  return diagnostics
    .filter(({ severity }) => severity === "error")
    .map(({ location, message }) => [locationSpan(location), prose(message)].filter(Boolean).join(" "));
}
