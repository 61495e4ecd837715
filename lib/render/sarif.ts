/** A report as SARIF 2.1.0, with what GitHub code scanning needs of it. */
import type * as Sarif from "sarif";
import { groupsOf } from "../core/collections";
import type { Finding, Location, Report, ReportedFinding, Severity } from "../core/types";
import { inert, inertJson } from "./escape";
import { hasIntentError } from "./exit-status";
import { blocks, codeBlock, prose } from "./markdown/text";
import { ruleId, ruleText } from "./sarif/rules";

export interface SarifOptions {
  /** Hedgerow's own version. */
  readonly version?: string;
  /** Maps a file's name in the report to its path from the root of the repository. */
  readonly pathFor?: (file: string) => string;
  /** The file for findings that have no location, because code scanning rejects a result without one. */
  readonly fallbackFile?: string;
}

const SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json";
/** Code scanning rejects a run with more results than this. The most harmful are kept. */
const MAX_RESULTS = 25_000;
/** Code scanning's scale, on which 9 starts critical, 7 high and 4 medium. */
const SCORES: Readonly<Record<Severity, number>> = { critical: 9.5, high: 8, medium: 5.5, low: 3, info: 0 };
const LEVELS = { VULNERABLE: "error", BROKEN: "error", UNKNOWN: "warning", INFO: "note" } as const;

export function renderSarif(report: Report, options: SarifOptions = {}): string {
  const findings = report.findings.slice(0, MAX_RESULTS);
  const rules = groupsOf(findings, ruleId).map(ruleOf);
  const file = options.fallbackFile ?? findings.find(({ location }) => location)?.location?.file ?? "schema.sql";
  const results = findings.map((finding) => ({
    ruleId: ruleId(finding),
    ruleIndex: rules.findIndex(({ id }) => id === ruleId(finding)),
    ...resultOf(finding, { file, line: 1, column: 1 }, options),
    suppressions: report.baseline?.accepted
      .filter((one) => one.finding === finding.id)
      .map(
        ({ reason }): Sarif.Suppression => ({ kind: "external", justification: reason || "Accepted in the baseline." }),
      ),
  }));
  const run: Sarif.Run = {
    tool: { driver: { name: "Hedgerow", version: options.version, rules } },
    columnKind: "utf16CodeUnits",
    invocations: [
      {
        executionSuccessful: report.results.length > 0 && !hasIntentError(report),
        toolExecutionNotifications: notifications(report, options),
      },
    ],
    results,
    properties: { counts: report.counts, assumptions: report.assumptions },
  };
  const log: Sarif.Log = { $schema: SCHEMA, version: "2.1.0", runs: [run] };
  return `${inertJson(log)}\n`;
}

/** In a SARIF message braces mark arguments, and in a plain-text one brackets mark links. */
const withoutArguments = (text: string): string => text.replace(/[{}]/g, "$&$&");
const plainText = (text: string): string => withoutArguments(inert(text).replace(/[\\[\]]/g, "\\$&"));

function ruleOf(findings: readonly [Finding, ...Finding[]]): Sarif.ReportingDescriptor {
  const [first] = findings;
  const { summary, help } = ruleText(first);
  const attacks = findings.filter(({ verdict }) => verdict === "VULNERABLE");
  const score = attacks.reduce((worst, { severity }) => Math.max(worst, SCORES[severity]), 0);
  return {
    id: ruleId(first),
    name: ruleId(first).replace(/(?:^|-)(\w)/g, (_, letter: string) => letter.toUpperCase()),
    shortDescription: { text: summary },
    fullDescription: { text: `${summary}. ${help}` },
    help: { text: help, markdown: help },
    defaultConfiguration: { level: LEVELS[first.verdict] },
    // With a score, code scanning ranks every result of the rule as a vulnerability.
    properties:
      score > 0
        ? { tags: ["security", "external/cwe/cwe-863"], precision: "very-high", "security-severity": score.toFixed(1) }
        : { tags: ["row-level-security"], precision: "high" },
  };
}

function resultOf(finding: ReportedFinding, fallback: Location, options: SarifOptions): Sarif.Result {
  const { id, title, detail, witness, fix, table, intent_location: intent } = finding;
  const headline = /[.?!]$/.test(title) ? title : `${title}.`;
  const replayed = witness?.steps.map(({ query }) => codeBlock("sql", query)) ?? [];
  const markdown = blocks(prose(headline), prose(detail), ...replayed, fix && blocks("Fix:", codeBlock("sql", fix)));
  return {
    level: LEVELS[finding.verdict],
    message: { text: `${plainText(headline)}\n${plainText(detail)}`, markdown: withoutArguments(markdown) },
    locations: [
      {
        physicalLocation: physical(finding.location ?? intent ?? fallback, options),
        logicalLocations: table === null ? undefined : [{ fullyQualifiedName: table, kind: "resource" }],
      },
    ],
    relatedLocations: intent
      ? [{ id: 1, physicalLocation: physical(intent, options), message: { text: "The intent that it breaks." } }]
      : undefined,
    // `upload-sarif` computes `primaryLocationLineHash` itself, and warns about any other value.
    partialFingerprints: { "hedgerowFinding/v1": id },
    properties: {
      verdict: finding.verdict,
      severity: finding.severity,
      command: finding.command,
      role: finding.role,
      policy: finding.policy,
    },
  };
}

/** Notifications for the input's diagnostics, and for cells with neither a proof nor a finding. */
function notifications({ diagnostics, results }: Report, options: SarifOptions): Sarif.Notification[] {
  const ofInput = diagnostics.map(
    ({ severity, message, location }): Sarif.Notification => ({
      level: severity === "info" ? "note" : severity,
      message: { text: plainText(message) },
      locations: location ? [{ physicalLocation: physical(location, options) }] : undefined,
    }),
  );
  const unproved = results
    .filter(({ verdict, reason }) => verdict === "UNKNOWN" && reason !== "needs-intent")
    .map(
      ({ table, command, reason, detail }): Sarif.Notification => ({
        level: "warning",
        message: { text: plainText(`${table} ${command} is UNKNOWN (${reason}). ${detail ?? ""}`.trimEnd()) },
      }),
    );
  return [...ofInput, ...unproved];
}

function physical(location: Location, { pathFor }: SarifOptions): Sarif.PhysicalLocation {
  return {
    artifactLocation: artifact(pathFor?.(location.file) ?? location.file),
    region: {
      startLine: location.line,
      startColumn: location.column,
      endLine: location.end_line,
      endColumn: location.end_column,
    },
  };
}

function artifact(file: string): Sarif.ArtifactLocation {
  const path = file.replaceAll("\\", "/").replace(/^(\.\/)+/, "");
  // Half of a surrogate pair can't be encoded.
  const uri = path
    .replace(/\p{Cs}/gu, "\uFFFD")
    .split("/")
    .map(encodeURIComponent)
    .join("/");
  if (/^[a-z]:\//i.test(path)) return { uri: `file:///${uri.replace("%3A", ":")}` };
  return path.startsWith("/") ? { uri: `file://${uri}` } : { uri, uriBaseId: "%SRCROOT%" };
}
