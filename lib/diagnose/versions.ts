/** Checks SQL that builds different schemas on different versions of PostgreSQL, when the user's version is unknown. */
import { groupsOf } from "../core/collections";
import { NAME_THE_VERSION, serversNamed, TRIGGERS_KEEP_ROLE_SINCE } from "../core/postgres-version";
import type { Supervision } from "../core/progress";
import type { CellResult, CheckRequest, Report } from "../core/types";
import { must } from "../core/unreachable";
import { sentences } from "../core/words";
import type { EngineContext } from "../schema/engine-context";

type Check = (request: CheckRequest, supervision: Supervision) => Promise<Report>;

const keyOf = ({ table, command }: CellResult): string => `${table} ${command}`;

/**
 * Gives the report for the newest versions, in which a cell is ISOLATED only if it is on every version. Within a group
 * of versions, the oldest stands for the others, since later ones only add fixes.
 */
export async function checkOnEveryVersion(
  { load, supervision }: EngineContext,
  request: CheckRequest,
  check: Check,
): Promise<Report> {
  const { versionGroups } = await load(request);
  if (versionGroups.length < 2) return check(request, supervision);
  const groups = versionGroups
    .flatMap((majors) => groupsOf(majors, (major) => major < TRIGGERS_KEEP_ROLE_SINCE))
    .sort((a, b) => a[0] - b[0]);
  const newest = must(groups.pop());
  const on = ([major]: readonly number[], onResult: Supervision["onResult"]): Promise<Report> =>
    check(
      { ...request, postgresVersion: String(major) },
      { ...supervision, onResult, onFinding: major === newest[0] ? supervision.onFinding : undefined },
    );

  const unproved: { readonly majors: readonly number[]; readonly cell: CellResult }[] = [];
  for (const majors of groups) {
    const { results } = await on(majors, () => {});
    for (const cell of results) if (cell.verdict !== "ISOLATED") unproved.push({ majors, cell });
  }
  const merge = (cell: CellResult): CellResult => {
    const others = unproved.filter((other) => keyOf(other.cell) === keyOf(cell));
    return cell.verdict === "ISOLATED" && others.length > 0 ? undecided(cell, others) : cell;
  };
  const report = await on(newest, (cell) => supervision.onResult(merge(cell)));
  const known = new Set(report.results.map(keyOf));
  const onlyOlder = groupsOf(
    unproved.filter(({ cell }) => !known.has(keyOf(cell))),
    ({ cell }) => keyOf(cell),
  ).map((others) => undecided(others[0].cell, others));
  const results = [...report.results.map(merge), ...onlyOlder];
  const count = (verdict: CellResult["verdict"]): number => results.filter((cell) => cell.verdict === verdict).length;
  const message = `This SQL builds different schemas on different versions. Each was checked, and the findings are those on ${serversNamed(newest)}. ${NAME_THE_VERSION}`;
  return {
    ...report,
    ok: report.ok && results.every(({ reason }) => reason !== "incomplete-schema"),
    tables_analyzed: new Set(results.map(({ table }) => table)).size,
    counts: { ...report.counts, isolated: count("ISOLATED"), unknown: count("UNKNOWN") },
    results,
    diagnostics: [...report.diagnostics, { severity: "warning", source: "sql", message, location: null }],
    assumptions: report.assumptions.filter((text) => !text.startsWith("The server is PostgreSQL")),
  };
}

function undecided(cell: CellResult, others: readonly { majors: readonly number[]; cell: CellResult }[]): CellResult {
  const leaking = others.filter((other) => other.cell.verdict === "VULNERABLE");
  const servers = serversNamed((leaking.length > 0 ? leaking : others).flatMap(({ majors }) => majors));
  const cause = others[0]?.cell;
  const isPassing = leaking.length === 0 && cause?.verdict === "UNKNOWN" && cause.reason !== "needs-intent";
  return {
    ...cell,
    verdict: "UNKNOWN",
    reason: isPassing ? cause.reason : "incomplete-schema",
    detail: sentences(
      leaking.length > 0 ? `This leaks on ${servers}.` : `This is not proved on ${servers}.`,
      isPassing && cause.detail,
      NAME_THE_VERSION,
    ),
    proof: null,
  };
}
