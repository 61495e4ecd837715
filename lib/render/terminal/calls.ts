/** The app's calls: how many work, which are refused and why, and where a problem's access is used. */

import type { CodeNote, Problem, Report } from "../../core/types";
import { callNotes, callsTally, UNUSED_ACCESS } from "../calls";
import { inert } from "../escape";
import { locationText, sourceExcerpt } from "./excerpt";
import { hang, indent, paragraphs, spaced, wrap } from "./text";
import type { TerminalView } from "./view";
import { bullets, capped, indentedView, section, titled } from "./view";

const MAX_REFUSED = 10;
const MAX_NOTES = 3;

export function appCalls(report: Report, view: TerminalView): string[] {
  const tally = callsTally(report);
  if (tally === null) return [];
  const inner = indentedView(view, 2);
  const { shown, more } = capped(
    report.findings.filter(({ rule }) => rule === "refused-call"),
    MAX_REFUSED,
    view,
  );
  const refused = shown.flatMap(({ title, detail, location }) => [
    ...hang(`${view.paint.magenta("REFUSED")}: `, wrap(inert(title), view.width - 9)),
    ...indent([...sourceExcerpt(location, inner), ...paragraphs(detail, inner.width)]),
  ]);
  const { caveats, undecided } = callNotes(report);
  const blocks = [
    paragraphs(tally, view.width),
    [...refused, ...more],
    titled("They work, but", codeNotes(caveats, inner), view),
    view.verbose ? titled("Unknown or not read", codeNotes(undecided, inner), view) : [],
  ];
  return section("The app's calls", spaced(blocks), view);
}

export function usesInApp({ uses }: Problem, view: TerminalView): string[] {
  if (!uses) return [];
  return uses.length > 0
    ? titled("The app uses this", codeNotes(uses, indentedView(view, 2)), view)
    : paragraphs(UNUSED_ACCESS, view.width);
}

function codeNotes(notes: readonly CodeNote[], view: TerminalView): string[] {
  const { shown, more } = capped(notes, MAX_NOTES, view);
  return [
    ...bullets(
      shown.map(({ location, detail }) => `${locationText(location)}: ${detail}`),
      view,
    ),
    ...more,
  ];
}
