import type { AnsweredQuestion, Assumption } from "../core/types";
import {
  type CellResult,
  type Diagnostic,
  type Finding,
  type Platform,
  type Report,
  type ReportedFinding,
  SEVERITIES,
  type Verdict,
} from "../core/types";
import { code, listed, sentences } from "../core/words";
import type { Intent } from "../program/intent/types";
import type { LoadedSchema } from "../schema/database/load";
import { withCaveats } from "./caveats";
import type { FindingGroup } from "./findings/finding-group";

const KINDS: readonly Finding["verdict"][] = ["VULNERABLE", "BROKEN", "UNKNOWN", "INFO"];

const MAX_NAMED_FUNCTIONS = 30;

const ASSUMPTIONS = [
  "The SQL that was given is the whole schema.",
  "Callers send SELECT, INSERT, UPDATE, DELETE and function calls, one at a time, and no DDL, TRUNCATE or SET.",
  "The database may hold any rows that satisfy its validated constraints.",
  "Postgres's own error messages, key collisions, timing, yes/no functions, counts and sums may reveal things. They are outside a proof.",
];
export const SERVICE_KEY = "Code that holds the service key bypasses row-level security, and was not checked.";
const ON_PLATFORM: Readonly<Record<Platform, readonly string[]>> = {
  supabase: [
    "A signed-in caller's token has a uuid as its `sub`, and objects as its metadata. They choose their user_metadata and headers, and no other claim but those that the schema takes from what they write.",
    "A storage bucket that the SQL doesn't create is private.",
  ],
  postgres: [
    "Callers don't choose their own settings.",
    "Superusers and roles that are not callers were not checked, nor were procedures that take no argument and build SQL with their caller's rights.",
  ],
};

export interface Parts {
  readonly causes?: readonly FindingGroup[];
  readonly assumed?: readonly Assumption[];
  readonly answered?: readonly AnsweredQuestion[];
  readonly signup?: Intent["signup"];
  readonly edgeFunctions?: readonly string[];
  readonly results: readonly CellResult[];
  readonly findings: readonly Finding[];
  readonly diagnostics: readonly Diagnostic[];
}

export function assembleReport(
  loaded: LoadedSchema,
  { results, findings, causes = [], assumed = [], answered = [], signup, edgeFunctions = [], diagnostics }: Parts,
): Report {
  const { platform, catalog } = loaded;
  const policies = [...catalog.relations.values()].reduce((sum, relation) => sum + relation.policies.length, 0);
  const count = (verdict: Verdict): number => results.filter((result) => result.verdict === verdict).length;
  const isClear = ({ verdict, reason }: CellResult): boolean =>
    verdict === "ISOLATED" || (verdict === "UNKNOWN" && reason !== "incomplete-schema");
  const unchecked = sentences(
    SERVICE_KEY,
    edgeFunctions.length > 0 &&
      `That includes any use of it in the edge functions: ${listed(edgeFunctions.map(code), MAX_NAMED_FUNCTIONS)}.`,
  );
  const sorted = findings.toSorted((a, b) => harm(a) - harm(b));
  const groups = causes
    .toSorted(
      (a, b) => worstOf(a) - worstOf(b) || isOnVisitors(b) - isOnVisitors(a) || b.findings.length - a.findings.length,
    )
    .map(({ id, title, detail, consequences, answers, findings: members }) => {
      const indexes = members.map((member) => sorted.indexOf(member));
      const severity = sorted[Math.min(...indexes)]?.severity ?? "info";
      return {
        answers,
        group: {
          id,
          title,
          detail: withCaveats(detail, members[0], loaded),
          severity,
          findings: indexes,
          consequences,
        },
      };
    });
  return {
    version: 1,
    ok: results.length > 0 && results.every(isClear) && !findings.some(({ verdict }) => verdict === "VULNERABLE"),
    platform,
    tables_analyzed: new Set(results.map(({ table }) => table)).size,
    policies_analyzed: results.length > 0 ? policies : 0,
    counts: {
      vulnerable: count("VULNERABLE"),
      isolated: count("ISOLATED"),
      unknown: count("UNKNOWN"),
      broken: count("BROKEN"),
      info: findings.filter(({ verdict }) => verdict === "INFO").length,
    },
    results: results.map((result) => withQuestions(result, causes)),
    findings: withIds(sorted.map((finding) => ({ ...finding, detail: withCaveats(finding.detail, finding, loaded) }))),
    problems: groups.flatMap(({ answers, group }) => (answers ? [] : [group])),
    questions: groups.flatMap(({ answers, group }) => (answers ? [{ ...group, answers }] : [])),
    assumed,
    answered,
    diagnostics,
    assumptions:
      results.length > 0
        ? [
            ...ASSUMPTIONS,
            ...ON_PLATFORM[platform],
            ...(signup && platform === "supabase" ? [describeSignup(signup)] : []),
            unchecked,
            ...loaded.assumptions,
          ]
        : [],
  };
}

/** The result, with the open questions about its cell among its obstacles. */
function withQuestions(result: CellResult, causes: readonly FindingGroup[]): CellResult {
  if (result.reason !== "needs-intent") return result;
  const isOnCell = ({ table, command }: Finding): boolean => table === result.table && command === result.command;
  const ids = causes.filter(({ findings }) => findings.some(isOnCell)).map(({ id }) => id);
  return { ...result, unless: [...ids, ...(result.unless ?? [])] };
}

/** Lower is worse. */
function harm({ verdict, severity }: Finding): number {
  return KINDS.indexOf(verdict) * SEVERITIES.length + SEVERITIES.indexOf(severity);
}

function worstOf({ findings }: FindingGroup): number {
  return Math.min(...findings.map(harm));
}

function isOnVisitors({ findings, answers }: FindingGroup): number {
  return Number(answers !== undefined && findings[0]?.role === "anon");
}

/** An id names the rule and what it is about. It holds no line number, so it survives edits elsewhere. */
function withIds(findings: readonly Finding[]): ReportedFinding[] {
  const uses = new Map<string, number>();
  return findings.map((finding) => {
    const { rule, table, command, verdict, policy } = finding;
    const name = finding.id ?? [rule, table, command, verdict === "INFO" && policy].filter(Boolean).join(":");
    const use = (uses.get(name) ?? 0) + 1;
    uses.set(name, use);
    return { ...finding, id: use > 1 ? `${name}:${use}` : name, intent_location: finding.intent_location ?? null };
  });
}

function describeSignup({ isClosed, source }: Intent["signup"]): string {
  const why = source === "default" ? "" : `, as the ${source} says`;
  return isClosed
    ? `Sign-up is closed${why}, so signed-in users are trusted with rows that have no owner.`
    : `Anyone can sign up${why}.${source === "default" ? " If they can't, write `signup = closed` under [@callers] in the intent." : ""}`;
}
