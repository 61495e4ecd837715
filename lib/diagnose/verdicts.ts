/** From what the verifier found about each cell to its verdict in the report. */

import type { CellResult, Command, Diagnostic, Finding, UnknownReason } from "../core/types";
import { must } from "../core/unreachable";
import { tableName } from "../schema/catalog/lookup";
import type { Oid } from "../schema/catalog/types";
import type { FailedStatement } from "../schema/database/failures/types";
import type { CellVerifier, JudgedAttack } from "../verify/checks/cell-verifier";
import { verifyCells } from "../verify/checks/cells";
import { announce, fallSilent } from "../verify/checks/heartbeat";
import { Gaps } from "../verify/checks/incomplete";
import type { Analysis } from "../verify/checks/types";
import { accessOf } from "./access";
import { provedInAlternative, ruleOfAll } from "./alternative";
import { attackOf } from "./findings/attack";
import { describeAttack } from "./findings/attack-finding";
import { describeProof } from "./findings/proof";
import { describeCause, describeGap, describeOpen, REASON_OF_CAUSE } from "./findings/unknown";
import { obstacleNotices, obstaclesOf } from "./obstacles";
import { describeAssumed } from "./questions/assumptions";

export interface Verdicts {
  readonly results: readonly CellResult[];
  readonly diagnostics: readonly Diagnostic[];
  readonly verifiers: readonly CellVerifier[];
  /** About the obstacles that many UNKNOWN cells share. */
  readonly notices: readonly Finding[];
}

/**
 * Gives every command of every table its verdict. Each is passed on as it is reached, and again if it changes.
 * The verdicts of a `sample` are estimates: they come from a quick pass over those cells.
 */
export async function judgeCells(
  analysis: Analysis,
  failures: readonly FailedStatement[],
  sample?: (table: Oid, command: Command) => boolean,
): Promise<Verdicts> {
  const gaps = new Gaps(analysis, failures);
  const results = new Map<CellVerifier, CellResult>();
  const reported = new Set<JudgedAttack>();
  const onAttack = ({ cell, attacks, enabled }: CellVerifier): void => {
    for (const attack of [...attacks, ...enabled].filter((each) => each.harm.isProblem && !reported.has(each))) {
      reported.add(attack);
      analysis.supervision.onFinding?.(describeAttack(analysis, attackOf(analysis, attack), cell));
    }
  };
  const onCell = (verifier: CellVerifier): void => {
    const result = resultOf(analysis, verifier, gaps);
    if (result.verdict !== results.get(verifier)?.verdict) analysis.supervision.onResult(result);
    results.set(verifier, result);
    onAttack(verifier);
  };
  const remaining = new Gaps(analysis, failures, true);
  const isBlocked = (verifier: CellVerifier): boolean => remaining.inTheWayOf(verifier).length > 0;
  const isQuick = sample !== undefined;
  const { verifiers, errors } = await verifyCells(analysis, onCell, { onAttack, only: sample, isQuick, isBlocked });
  const alternatives = failures.find((failure) => failure.alternatives)?.alternatives;
  if (alternatives && !isQuick) {
    const ourResult = (verifier: CellVerifier): CellResult => resultOf(analysis, verifier, remaining);
    const unknown = verifiers.filter((verifier) => results.get(verifier)?.verdict === "UNKNOWN");
    const blocked = unknown.filter((verifier) => ourResult(verifier).verdict === "ISOLATED");
    // These cells are UNKNOWN even without the gap, so they report that reason and skip the second proof.
    for (const verifier of unknown.filter((each) => !blocked.includes(each)))
      results.set(verifier, ourResult(verifier));
    const proofTest = (other: Analysis) => {
      const otherGaps = new Gaps(other, failures, true);
      return (twin: CellVerifier): boolean => resultOf(other, twin, otherGaps).verdict === "ISOLATED";
    };
    let proved = new Map(blocked.map((ours): [CellVerifier, CellVerifier[]] => [ours, []]));
    for (const alternative of alternatives) {
      if (proved.size === 0) break;
      const pairs = await provedInAlternative(analysis, alternative, [...proved.keys()], proofTest);
      proved = new Map(pairs.map(({ ours, twin }) => [ours, [...must(proved.get(ours)), twin]]));
    }
    for (const [ours, twins] of proved) {
      for (const access of twins.flatMap(({ assumed }) => assumed))
        if (!ours.assumed.some(({ kind, subject }) => kind === access.kind && subject === access.subject))
          ours.assumed.push(access);
      const intent = ruleOfAll(
        ours.cell,
        twins.map(({ cell }) => cell),
      );
      const result = { ...ourResult(ours), intent };
      results.set(ours, result);
      analysis.supervision.onResult(result);
    }
  }
  announce(analysis, {
    key: "obstacles",
    stage: "proving",
    label: "Explaining the undecided cells",
    ...analysis.progress,
  });
  const diagnostics = errors.map(
    (error): Diagnostic => ({
      severity: "warning",
      source: "analysis",
      message: describeCause(error),
      location: error.table.location,
    }),
  );
  const cells = verifiers.map((verifier) => {
    const result = must(results.get(verifier));
    if (result.verdict !== "UNKNOWN") return { result, obstacles: [] };
    const obstacles = obstaclesOf(verifier, gaps.inTheWayOf(verifier));
    return { result: { ...result, unless: obstacles.map(({ name }) => name) }, obstacles };
  });
  fallSilent(analysis);
  return { results: cells.map(({ result }) => result), diagnostics, verifiers, notices: obstacleNotices(cells) };
}

function resultOf(analysis: Analysis, verifier: CellVerifier, gaps: Gaps): CellResult {
  const { table, command, intent } = verifier.cell;
  const rule = intent.rules[command];
  const cell = {
    table: tableName(table),
    command,
    intent: rule.text,
    intent_source: rule.source,
    reason: null,
    detail: null,
    proof: null,
    assumed: describeAssumed(verifier),
    access: accessOf(verifier),
  };
  const unknown = (reason: UnknownReason, detail: string): CellResult => ({
    ...cell,
    verdict: "UNKNOWN",
    reason,
    detail,
  });
  if (verifier.fault) return { ...cell, verdict: "VULNERABLE" };
  if (verifier.failure) return { ...cell, verdict: "BROKEN" };
  if (verifier.question)
    return unknown(
      "needs-intent",
      "Access is wider than the rule, and may be meant. Answer the question in the findings.",
    );
  if (analysis.intent.callers.roles.length === 0)
    return unknown(
      "incomplete-schema",
      "No role that callers act as was found. Name one under [@callers] in the intent.",
    );
  const [gap] = gaps.inTheWayOf(verifier);
  if (gap) return unknown(gap.kind === "ddl" ? "unsupported" : "incomplete-schema", describeGap(analysis, gap));
  const { open } = verifier;
  if (open) return unknown(REASON_OF_CAUSE[open.cause.kind], describeOpen(analysis, verifier.cell, open));
  return { ...cell, verdict: "ISOLATED", proof: describeProof(analysis, verifier) };
}
