/** A report as a pull request comment: the verdict first, and the details folded. */

import { groupsOf } from "../core/collections";
import type { Report } from "../core/types";
import { count } from "../core/words";
import { baselineOutcome, unacceptedFindings, withoutAccepted } from "../features/baseline/outcome";
import { callNotes, callsTally } from "./calls";
import { hasIntentError, isIncomplete } from "./exit-status";
import { cellLabel, codeNoteItem, type LinkFor, locationSpan, problemVersions } from "./markdown/findings";
import { cappedList, fitToSize, list, MAX_ITEMS } from "./markdown/layout";
import { blocks, prose } from "./markdown/text";

export interface MarkdownOptions {
  /** The URL of a finding in the playground. Links are dropped first when the report is too long. */
  readonly linkFor?: LinkFor;
  /** In bytes of UTF-8. The default leaves some room under GitHub's limit of 65,536 for a comment. `Infinity` leaves nothing out. */
  readonly maxBytes?: number;
}

/** Starts every report, so that a later run can find its comment and replace it. */
const MARKDOWN_MARKER = "<!-- hedgerow-report -->";
const SHORTENED = "Some of this report is left out to fit. Run `hedgerow check` for all of it.";

export function renderMarkdown(whole: Report, { linkFor, maxBytes }: MarkdownOptions = {}): string {
  const report = withoutAccepted(whole);
  const unaccepted = unacceptedFindings(report).map(({ text }) => prose(text));
  const head = blocks(MARKDOWN_MARKER, `### Hedgerow: ${outcome(report)}`, tally(report));
  const parts = [
    ...(unaccepted.length > 0 ? [[cappedList(unaccepted, 3), cappedList(unaccepted, MAX_ITEMS)]] : []),
    ...[...report.problems, ...report.questions].map((problem) => problemVersions(report, problem, linkFor)),
    ...list("Baseline entries that no longer apply", (report.baseline?.stale ?? []).map(prose)),
    ...list(
      "Taken as meant",
      (report.assumed ?? []).flatMap(({ title, consequences }) =>
        consequences.map((line) => prose(`${title}. ${line}`)),
      ),
    ),
    ...appCalls(report),
    ...diagnostics(report),
    ...unknowns(report),
    ...list("Notices", notices(report)),
    ...list("What every proof takes for granted", report.results.length > 0 ? report.assumptions.map(prose) : []),
  ];
  return fitToSize(head, parts, SHORTENED, maxBytes);
}

function outcome(report: Report): string {
  const { counts, problems, results } = report;
  if (hasIntentError(report)) return "nothing was checked, because the intent has an error";
  if (results.length === 0) return "nothing was checked";
  if (report.baseline) return baselineOutcome(report.baseline).words;
  const found = problems.length > 0 ? `, with ${count(problems.length, "problem")}` : "";
  if (counts.vulnerable > 0) return `not safe${found}`;
  if (counts.broken > 0) return `not working${found}`;
  if (counts.unknown > 0) return isIncomplete(report) ? "the schema is incomplete" : "not fully proved";
  return "proved";
}

function tally({ counts, results, tables_analyzed, policies_analyzed }: Report): string | null {
  if (results.length === 0) return null;
  const amounts = (["vulnerable", "broken", "unknown", "isolated"] as const)
    .filter((verdict) => counts[verdict] > 0)
    .map((verdict) => `${counts[verdict]} ${verdict}`);
  return `${amounts.join(", ")} (${count(tables_analyzed, "table")}, ${count(policies_analyzed, "policy", "policies")})`;
}

function appCalls(report: Report): string[][] {
  const tally = callsTally(report);
  const refused = report.findings
    .filter(({ rule }) => rule === "refused-call")
    .map(({ title, detail, location }) => `${locationSpan(location)} ${prose(`${title}. ${detail}`)}`);
  const { caveats, undecided } = callNotes(report);
  return [
    ...(tally === null ? [] : [[`**The app's code.** ${tally}`]]),
    ...list("Refused calls", refused),
    ...list("Calls that work only in part", caveats.map(codeNoteItem)),
    ...list("Calls that are unknown or were not read", undecided.map(codeNoteItem)),
  ];
}

function diagnostics(report: Report): string[][] {
  const items = report.diagnostics
    .filter(({ severity }) => severity !== "info")
    .toSorted(
      (a, b) =>
        Number(a.severity !== "error") - Number(b.severity !== "error") ||
        Number(a.source === "sql") - Number(b.source === "sql"),
    )
    .map(({ severity, location, message }) =>
      [`**${severity}**`, locationSpan(location), prose(message)].filter(Boolean).join(" "),
    );
  if (report.results.length > 0) return list("About the input", items);
  // With nothing checked, the errors are the whole report.
  return items.length > 0 ? [[1, MAX_ITEMS, Infinity].map((most) => cappedList(items, most))] : [];
}

function unknowns({ results }: Report): string[][] {
  const open = results.filter(({ verdict, reason }) => verdict === "UNKNOWN" && reason !== "needs-intent");
  const items = groupsOf(open, ({ reason, detail }) => `${reason} ${detail}`).map((cells) => {
    const more = cells.length > 4 ? ` and ${cells.length - 4} more` : "";
    return `${cells.slice(0, 4).map(cellLabel).join(", ")}${more}: ${prose(cells[0].detail ?? cells[0].reason ?? "")}`;
  });
  return list("What stood in the way of a proof", items);
}

function notices({ findings }: Report): string[] {
  return findings
    .filter(({ verdict, rule }) => verdict === "INFO" && rule !== "refused-call")
    .map(({ title, location }) => [prose(title), locationSpan(location)].filter(Boolean).join(" · "));
}
