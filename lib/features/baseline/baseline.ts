/** Records a report's findings as accepted, and holds a later report to that record. */

import { groupsOf } from "../../core/collections";
import type { BaselineResult, CellResult, Report, ReportedFinding, Unaccepted } from "../../core/types";
import { must } from "../../core/unreachable";
import { code, listed } from "../../core/words";
import { type AccessRecord, coverageOf, recordOf } from "../../diagnose/accepted/cover";
import type { Loosening } from "../../verify/compare/types";
import type { AcceptedFindings, AcceptedUnknown } from "./file";

type UnprovedCell = CellResult & { readonly reason: AcceptedUnknown["cause"] };

function recordsIn({ findings, problems, questions }: Report): { finding: ReportedFinding; record: AccessRecord }[] {
  const listedIndexes = new Set([...problems, ...questions].flatMap((group) => group.findings));
  return findings.flatMap((finding, index) => {
    const record = listedIndexes.has(index) ? recordOf(finding) : null;
    return record ? [{ finding, record }] : [];
  });
}

function unprovedCells({ results }: Report): UnprovedCell[] {
  return results.filter((cell): cell is UnprovedCell => cell.reason !== null && cell.reason !== "needs-intent");
}

/** A baseline that accepts the whole report. An entry keeps the reason of the earlier one that covered it. */
export function acceptAll(report: Report, earlier: AcceptedFindings = { accepted: [], unknown: [] }): AcceptedFindings {
  const all = recordsIn(report).map(({ record }) => record);
  const records = groupsOf(all, (record) => JSON.stringify(record)).map(([first]) => first);
  const coverage = coverageOf(records, earlier.accepted);
  const accepted = records.map((record, index) => {
    const covered = must(coverage[index]);
    const reasoned = covered.status === "accepted" ? covered.by.filter(({ reason }) => reason !== "") : [];
    const same = reasoned.find(
      ({ who, through, effect }) => who === record.who && through === record.through && effect === record.effect,
    );
    return { ...record, reason: (same ?? reasoned[0])?.reason ?? "" };
  });
  const unknown = groupsOf(unprovedCells(report), ({ table, reason }) => `${reason} ${table}`).map((cells) => {
    const [{ table, reason: cause }] = cells;
    const reason = earlier.unknown.find((entry) => entry.table === table && entry.cause === cause)?.reason ?? "";
    return { table, commands: cells.map(({ command }) => command), cause, reason };
  });
  return { accepted, unknown };
}

/** The report, with `baseline` saying which of its findings are accepted. */
export function withBaseline(report: Report, baseline: AcceptedFindings, file: string): Report {
  const found = recordsIn(report);
  const coverage = coverageOf(
    found.map(({ record }) => record),
    baseline.accepted,
  );
  const accepted: BaselineResult["accepted"][number][] = [];
  const unaccepted: Unaccepted[] = [];
  const used = new Set<AccessRecord>();
  for (const [index, { finding }] of found.entries()) {
    const covered = must(coverage[index]);
    if (covered.status === "accepted") {
      accepted.push({ finding: finding.id, reason: covered.by.find(({ reason }) => reason !== "")?.reason ?? "" });
      for (const entry of covered.by) used.add(entry);
      continue;
    }
    if (covered.status === "worse") used.add(covered.nearest);
    const detail = covered.status === "worse" ? covered.how : null;
    unaccepted.push({ finding: finding.id, status: covered.status, detail, fails: failsBuild(finding) });
  }

  const unproved = unprovedCells(report);
  // A cell that could not be decided may still have its hole, so its entries are not reported as stale.
  const isUndecided = ({ table, command }: AccessRecord): boolean =>
    unproved.some((cell) => cell.table === table && cell.command === command);
  const stale = [
    ...baseline.accepted.filter((entry) => !used.has(entry) && !isUndecided(entry)).map(describeAccess),
    ...baseline.unknown.filter((entry) => !unproved.some((cell) => coversCell(entry, cell))).map(describeUnknown),
  ];
  const unknown = unproved
    .filter((cell) => !baseline.unknown.some((entry) => coversCell(entry, cell)))
    .map(({ table, command }) => ({ table, command }));
  return {
    ...report,
    baseline: { file, accepted, unaccepted, unknown, stale: report.results.length > 0 ? stale : [] },
  };
}

/** A problem fails a build. A question does only if it is about reading other people's rows, or sensitive columns. */
function failsBuild({ verdict, command, access }: ReportedFinding): boolean {
  if (verdict !== "UNKNOWN") return true;
  return command === "select" && access !== undefined && (access.is_owned || access.columns.length > 0);
}

/** Accepting that a cell has no proof doesn't accept that part of its schema is missing. */
function coversCell(
  { table, commands, cause }: AcceptedUnknown,
  cell: Pick<UnprovedCell, "table" | "command" | "reason">,
): boolean {
  const isAsBad = cause === "incomplete-schema" || cell.reason !== "incomplete-schema";
  return table === cell.table && commands.includes(cell.command) && isAsBad;
}

/** What the new baseline accepts and the old one didn't. */
export function loosenedBaseline(old: AcceptedFindings, current: AcceptedFindings): Loosening[] {
  const coverage = coverageOf(current.accepted, old.accepted);
  const isNew = ({ table, commands, cause }: AcceptedUnknown): boolean =>
    commands.some((command) => !old.unknown.some((entry) => coversCell(entry, { table, command, reason: cause })));
  const added = [
    ...current.accepted
      .filter((_, index) => coverage[index]?.status !== "accepted")
      .map((entry) => ({ text: describeAccess(entry), reason: entry.reason })),
    ...current.unknown.filter(isNew).map((entry) => ({ text: describeUnknown(entry), reason: entry.reason })),
  ];
  return added.map(({ text, reason }) => ({
    source: "baseline",
    message: `Now accepted: ${text}. ${reason === "" ? "No reason is given." : `The reason: ${reason}`}`,
    location: null,
  }));
}

function describeAccess({ table, command, who, effect, through, columns }: AccessRecord): string {
  if (effect === "fails") return `${command} on ${code(table)} always fails`;
  const caller = { visitor: "a visitor", "any user": "any user", "related user": "a related user" }[who];
  const route = through === null ? "" : `, through ${code(through)}`;
  return `${command} on ${code(table)} by ${caller}${route}${columns.length > 0 ? `, with ${listed(columns.map(code))}` : ""}`;
}

function describeUnknown({ table, commands, cause }: AcceptedUnknown): string {
  return `no verdict for ${listed(commands)} on ${code(table)} (${cause})`;
}
