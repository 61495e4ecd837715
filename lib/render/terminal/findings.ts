/** Problems and notices. Only the worst problems are shown with their whole attack. */

import { groupsOf } from "../../core/collections";
import type { Finding, Problem, Report } from "../../core/types";
import { inert, inertLines } from "../escape";
import { usesInApp } from "./calls";
import { locationText, sourceExcerpt } from "./excerpt";
import { hang, indent, paragraphs, spaced, wrap } from "./text";
import { bullets, capped, indentedView, section, type TerminalView, titled, verdictColor } from "./view";
import { withNames, witnessStory } from "./witness";

const PROBLEMS_WITH_ATTACK = 3;
const PROBLEMS_EXPLAINED = 10;
const MAX_CONSEQUENCES = 6;
const MAX_FIX_LINES = 15;
const MAX_NOTICES_OF_A_KIND = 3;

export function findingsIn({ findings }: Problem, report: Report): Finding[] {
  return findings.flatMap((index) => report.findings[index] ?? []);
}

export function problems(report: Report, view: TerminalView): string[] {
  const explained = view.verbose ? report.problems.length : PROBLEMS_EXPLAINED;
  const told = report.problems
    .slice(0, explained)
    .map((one, index) => problem(one, view.verbose || index < PROBLEMS_WITH_ATTACK, report, view));
  // Never capped: the list of what must be fixed is the point of the report.
  const listed = report.problems.slice(explained).flatMap((one) => {
    const [lead] = findingsIn(one, report);
    return lead ? brief(`${label(lead, one, view)}: ${inert(one.title)}`, lead, view) : [];
  });
  const rest = listed.length === 0 ? [] : [view.paint.bold("More problems (-v shows each attack and fix)"), ...listed];
  return section("Problems", spaced([...told, rest]), view);
}

export function notices(report: Report, view: TerminalView): string[] {
  const noticed = report.findings.filter(({ verdict, rule }) => verdict === "INFO" && rule !== "refused-call");
  if (view.verbose) return section("Notices", spaced(noticed.map((one) => wholeFinding(one, report, view))), view);
  const lines = groupsOf(noticed, ({ rule }) => rule).flatMap((ofKind) => {
    const { shown, more } = capped(ofKind, MAX_NOTICES_OF_A_KIND, view);
    return [...shown.flatMap((finding) => brief(inert(finding.title), finding, view)), ...indent(more)];
  });
  return section("Notices", lines.length > 0 ? [...lines, view.paint.dim("-v explains each.")] : [], view);
}

function problem(group: Problem, withAttack: boolean, report: Report, view: TerminalView): string[] {
  const inner = indentedView(view, 2);
  const [lead, ...others] = findingsIn(group, report);
  if (!lead) return [];
  const body = spaced([
    withAttack ? [subject(lead, inner), ...sourceExcerpt(lead.location, inner)] : pointer(lead, inner),
    paragraphs(withNames(group.detail, lead.witness?.people ?? {}), inner.width),
    titled(
      lead.verdict === "BROKEN" ? "What fails" : "What they can do",
      consequences(group.consequences, indentedView(inner, 2)),
      inner,
    ),
    usesInApp(group, inner),
    withAttack ? evidence(lead, report, inner) : [],
    fixes(view.verbose ? [lead] : [lead, ...others], inner),
    ...(view.verbose ? [reproduction(lead, inner), ...others.map((other) => wholeFinding(other, report, inner))] : []),
  ]);
  return [...headline(label(lead, group, view), group.title, view), ...indent(body)];
}

/** One finding with all that it holds. */
export function wholeFinding(finding: Finding, report: Report, view: TerminalView): string[] {
  const inner = indentedView(view, 2);
  const body = spaced([
    [subject(finding, inner), ...sourceExcerpt(finding.location, inner)],
    paragraphs(withNames(finding.detail, finding.witness?.people ?? {}), inner.width),
    evidence(finding, report, inner),
    fixes([finding], inner),
    reproduction(finding, inner),
  ]);
  return [...headline(label(finding, finding, view), finding.title, view), ...indent(body)];
}

function evidence(finding: Finding, report: Report, view: TerminalView): string[] {
  return spaced([
    [...policy(finding, view), ...intendedRule(finding, report, view)],
    finding.witness ? witnessStory(finding.witness, view) : [],
  ]);
}

export function consequences(items: readonly string[], view: TerminalView): string[] {
  const { shown, more } = capped(items, MAX_CONSEQUENCES, view);
  return [...bullets(shown, view), ...more];
}

/** A long fix is left out rather than truncated, because half a fix could be worse than none. */
function fixes(findings: readonly Finding[], view: TerminalView): string[] {
  const lines = [...new Set(findings.flatMap(({ fix }) => fix ?? []))].flatMap(inertLines);
  const isTooLong = !view.verbose && lines.length > MAX_FIX_LINES;
  return titled(
    "Suggested fix",
    isTooLong ? [view.paint.dim(`${lines.length} lines of SQL (-v shows them)`)] : lines.map(view.paint.green),
    view,
  );
}

function label({ verdict }: Finding, { severity }: Pick<Problem, "severity">, view: TerminalView): string {
  const word = { VULNERABLE: verdict, BROKEN: verdict, UNKNOWN: "IN DOUBT", INFO: "NOTICE" }[verdict];
  return verdictColor(verdict, view)(verdict === "INFO" ? word : `${word} (${severity})`);
}

export function headline(lead: string, title: string, view: TerminalView): string[] {
  const { bold } = view.paint;
  const [first = "", ...rest] = wrap(`${lead}: ${inert(title)}`, view.width - 2);
  return [bold(first), ...indent(rest.map(bold))];
}

export function pointer({ location }: Finding, { paint }: TerminalView): string[] {
  return location ? [`${paint.dim("-->")} ${paint.cyan(locationText(location))}`] : [];
}

export function brief(line: string, { location }: Finding, { paint, width }: TerminalView): string[] {
  return hang("- ", wrap(line + (location ? ` ${paint.dim(`(${locationText(location)})`)}` : ""), width - 2));
}

function subject({ table, command, role, rule }: Finding, { paint }: TerminalView): string {
  const parts = [command, table && `${command ? "on " : ""}${table}`, role && `as ${role}`, `[${rule}]`];
  return paint.dim(inert(parts.filter(Boolean).join(" ")));
}

function policy({ policy, policy_expr }: Finding, { paint, width }: TerminalView): string[] {
  if (policy === null) return [];
  const condition = policy_expr === null ? [] : paragraphs(policy_expr, width - 9);
  return hang(`${paint.bold("Policy")}   `, [`"${inert(policy)}"`, ...condition]);
}

function intendedRule({ table, command }: Finding, report: Report, { paint, width }: TerminalView): string[] {
  const cell = report.results.find((result) => result.table === table && result.command === command);
  if (!cell) return [];
  return hang(`${paint.bold("Intent")}   `, paragraphs(`${cell.intent} (${cell.intent_source})`, width - 9));
}

function reproduction(finding: Finding, view: TerminalView): string[] {
  return titled("Reproduction", view.verbose && finding.reproduction ? inertLines(finding.reproduction) : [], view);
}
