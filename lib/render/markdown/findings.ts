import type { CodeNote, Finding, Location, Problem, Question, Report, Witness } from "../../core/types";
import { must } from "../../core/unreachable";
import { count } from "../../core/words";
import { UNUSED_ACCESS } from "../calls";
import { supabaseCall } from "../supabase-js";
import { cappedList } from "./layout";
import { blocks, bulletList, codeBlock, codeSpan, folded, link, prose } from "./text";

const MAX_USES = 5;

export type LinkFor = (finding: Finding) => string | null | undefined;

export const locationSpan = (location: Location | null): string | null =>
  location && codeSpan(`${location.file}:${location.line}`);

export const cellLabel = ({ table, command }: Pick<Finding, "table" | "command">): string =>
  [table && codeSpan(table), command].filter(Boolean).join(" ");

/** The versions of a problem's or question's section, the shortest first. */
export function problemVersions(report: Report, problem: Problem | Question, linkFor: LinkFor | undefined): string[] {
  const findings = problem.findings.map((index) => must(report.findings[index], "a problem's finding"));
  const shown = must(findings[0], "a problem's first finding");
  const title = `#### ${prose(problem.title)}`;
  const facts = [
    `**${"answers" in problem ? "question" : problem.severity}**`,
    cellLabel(shown),
    locationSpan(shown.location),
  ];
  const head = (...more: string[]): string => blocks(title, [...facts, ...more].filter(Boolean).join(" · "));
  const details = folded(
    "answers" in problem ? "What happens, and how to answer" : "What happens, and why",
    blocks(
      prose(problem.detail),
      bulletList(problem.consequences.map(prose)),
      findings.length > 1 && `This is the cause of ${count(findings.length, "finding")}.`,
      usesInApp(problem),
      shown.witness && story(shown.witness),
      inJavaScript(shown, report),
      shown.fix && blocks("**Fix**", codeBlock("sql", shown.fix)),
      "answers" in problem && answers(problem),
    ),
  );
  const others = findings
    .slice(1)
    .map((finding) =>
      blocks(
        `**${prose(finding.title)}**`,
        [cellLabel(finding), finding.policy && codeSpan(finding.policy), locationSpan(finding.location)]
          .filter(Boolean)
          .join(" · "),
        prose(finding.detail),
        finding.witness && story(finding.witness),
        finding.fix && finding.fix !== shown.fix && blocks("**Fix**", codeBlock("sql", finding.fix)),
      ),
    );
  const rest = others.length > 0 && folded(count(others.length, "more finding"), blocks(...others));
  const address = linkFor?.(shown);
  const playground = address ? link("Open in the playground", address) : null;
  return [
    head(),
    blocks(head(), details),
    blocks(head(), details, rest),
    ...(playground ? [blocks(head(playground), details, rest)] : []),
  ];
}

export const codeNoteItem = ({ location, detail }: CodeNote): string => `${locationSpan(location)} ${prose(detail)}`;

function usesInApp({ uses }: Problem): string | null {
  if (!uses) return null;
  return uses.length > 0
    ? blocks("**The app uses this**", cappedList(uses.map(codeNoteItem), MAX_USES))
    : UNUSED_ACCESS;
}

export function story({ session, steps, effect, precondition, returned }: Witness): string {
  return blocks(
    `**Replayed on Postgres** as ${codeSpan(session.role)}${precondition ? `, where ${codeSpan(precondition)}` : ""}`,
    ...steps.map(({ description, query }, index) =>
      blocks(`${steps.length > 1 ? `Step ${index + 1}. ` : ""}${prose(description)}`, codeBlock("sql", query)),
    ),
    `Postgres answered ${codeSpan(returned.status)}. ${prose(effect)}`,
  );
}

function inJavaScript(finding: Finding, { platform }: Report): string | null {
  if (platform !== "supabase" || finding.verdict !== "VULNERABLE") return null;
  const call = supabaseCall(finding);
  return call.kind === "code" ? blocks("**With supabase-js**", codeBlock("js", call.code)) : prose(call.reason);
}

function answers({ answers: { yes, no } }: Question): string {
  return blocks("If that is meant, put this in the intent:", codeBlock("ini", yes), "If not:", codeBlock("ini", no));
}
