/** The questions for the app's owner. */

import type { Question, Report } from "../../core/types";
import { inert, inertLines } from "../escape";
import { usesInApp } from "./calls";
import { brief, consequences, findingsIn, headline, pointer, wholeFinding } from "./findings";
import { hang, indent, paragraphs, spaced } from "./text";
import { capped, indentedView, section, type TerminalView, titled, verdictColor } from "./view";
import { withNames } from "./witness";

const QUESTIONS_EXPLAINED = 10;
const MAX_BRIEF_LINES = 15;
/** Longer answers are not printed. `hedgerow init` writes them. */
const MAX_ANSWER_LINES = 3;

export function questions(report: Report, view: TerminalView): string[] {
  const explained = view.verbose ? report.questions.length : QUESTIONS_EXPLAINED;
  const { shown, more } = capped(report.questions.slice(explained), MAX_BRIEF_LINES, view);
  const listed = shown.flatMap((one) =>
    findingsIn(one, report)
      .slice(0, 1)
      .flatMap((lead) => brief(inert(one.title), lead, view)),
  );
  const rest = listed.length === 0 ? [] : [view.paint.bold("More questions (-v explains each)"), ...listed, ...more];
  const told = report.questions.slice(0, explained).map((one) => {
    const inner = indentedView(view, 2);
    const examples = view.verbose ? findingsIn(one, report).map((finding) => wholeFinding(finding, report, inner)) : [];
    return spaced([questionLines(one, report, view), indent(spaced([answers(one, inner), ...examples]))]);
  });
  return section("Questions", spaced([...told, rest]), view);
}

/** What the inferred rules take as meant. */
export function assumed({ assumed: all = [] }: Report, view: TerminalView): string[] {
  const inner = indentedView(view, 2);
  const told = all.map((one) => [
    ...headline(view.paint.dim("ASSUMED"), one.title, view),
    ...indent([
      ...consequences(one.consequences, inner),
      view.paint.dim(`To dispute it: hedgerow answer --question ${one.id} --no`),
    ]),
  ]);
  return section("Taken as meant", spaced(told), view);
}

/** A question with what the owner needs to answer it. `isWhole` lists every consequence, for the interview. */
export function questionLines(one: Question, report: Report, view: TerminalView, isWhole = false): string[] {
  const inner = indentedView(view, 2);
  const [lead] = findingsIn(one, report);
  const people = lead?.witness?.people ?? {};
  const listing = isWhole ? { ...inner, verbose: true } : inner;
  const example = (lead?.witness?.steps ?? []).flatMap(({ query }) =>
    paragraphs(withNames(query, people), inner.width - 9),
  );
  const body = [
    ...(lead ? pointer(lead, inner) : []),
    ...paragraphs(withNames(one.detail, people), inner.width),
    ...consequences(one.consequences, listing),
    ...usesInApp(one, inner),
    ...(isWhole && example.length > 0 ? hang("Example: ", example.map(view.paint.cyan)) : []),
  ];
  return [...headline(verdictColor("UNKNOWN", view)("QUESTION"), one.title, view), ...indent(body)];
}

function answers({ answers: { yes, no } }: Question, view: TerminalView): string[] {
  const [ifYes = [], ifNo = []] = [yes, no].map(inertLines);
  if (!view.verbose && Math.max(ifYes.length, ifNo.length) > MAX_ANSWER_LINES) return [];
  return [
    ...titled("If yes, add to the intent file", ifYes.map(view.paint.green), view),
    ...titled("If no, add", ifNo.map(view.paint.green), view),
  ];
}
