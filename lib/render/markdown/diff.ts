/** A diff as a pull request comment. */

import { groupsOf } from "../../core/collections";
import type { Diagnostic } from "../../core/types";
import { diffOutcome, diffTally, harmOutcome, otherGains } from "../../features/diff/outcome";
import type { Change, DiffReport, Harm } from "../../verify/compare/types";
import { cellLabel, locationSpan, story } from "./findings";
import { cappedList, fitToSize, list, MAX_ITEMS } from "./layout";
import { blocks, folded, prose } from "./text";

const DIFF_MARKER = "<!-- hedgerow-diff -->";

export function renderDiffMarkdown(report: DiffReport): string {
  const harm = harmOutcome(report);
  const how =
    harm?.answer === "yes"
      ? " harmfully"
      : harm?.answer === "no" && report.counts.wider + report.counts.both > 0
        ? " harmlessly"
        : "";
  const title = `### Hedgerow: ${diffOutcome(report).words.toLowerCase()}${how}`;
  const head = blocks(DIFF_MARKER, title, harm?.words, diffTally(report));
  const loosened = report.loosened.map(({ message, location }) =>
    [prose(message), locationSpan(location)].filter(Boolean).join(" · "),
  );
  const loosening = (most: number): string =>
    blocks("#### The intent or the baseline is loosened", cappedList(loosened, most));
  const open = groupsOf(
    report.results.filter(({ reason }) => reason !== null),
    ({ reason, detail }) => `${reason} ${detail}`,
  ).map(
    (cells) => `${cells.slice(0, 4).map(cellLabel).join(", ")}: ${prose(cells[0].detail ?? cells[0].reason ?? "")}`,
  );
  const parts = [
    ...report.harms.map(changeVersions),
    ...(loosened.length > 0 ? [[loosening(3), loosening(MAX_ITEMS)]] : []),
    ...[...otherGains(report), ...report.changes.filter(({ direction }) => direction === "narrower")].map(
      changeVersions,
    ),
    ...list("What could not be compared", open),
    ...list("Errors in the old schema", errors(report.diagnostics.old)),
    ...list("Errors in the new schema", errors(report.diagnostics.new)),
  ];
  return fitToSize(head, parts, "Some of this is left out to fit. Run `hedgerow diff` for all of it.");
}

function changeVersions(change: Change | Harm): string[] {
  const isGain = "kind" in change || change.direction === "wider";
  const facts = [
    "kind" in change ? "**harmful**" : isGain ? "**gained**" : "**lost**",
    cellLabel(change),
    locationSpan(change.location),
  ];
  const head = blocks(`#### ${prose(change.title)}`, facts.filter(Boolean).join(" · "));
  const example = blocks(
    story(change.witness),
    change.refusal !== null && `**${isGain ? "Before" : "Now"}:** ${prose(change.refusal)}`,
  );
  return [head, blocks(head, folded("An example", example))];
}

function errors(diagnostics: readonly Diagnostic[]): string[] {
  return diagnostics
    .filter(({ severity }) => severity === "error")
    .map(({ location, message }) => [locationSpan(location), prose(message)].filter(Boolean).join(" "));
}
