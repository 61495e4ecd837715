/** Takes each row of one table through the gates that it meets. */

import { quoteLiteral } from "../../core/sql/quote";
import { capitalised, code, listed } from "../../core/words";
import { nameOf } from "../../schema/catalog/display-names";
import type { Clause, Relation } from "../../schema/catalog/types";
import type { TextRow } from "../../schema/connection";
import { commandOf, type RelationAccess } from "./accesses";
import type { ExplainContext } from "./context";
import { type Evaluated, evaluateClauses } from "./evaluate";
import { type Gate, gatesOf, unusedPolicies } from "./gates";
import { securitySteps } from "./grants";
import { clauseTextOf } from "./policy-text";
import { parseRecord } from "./records";
import { type Asked, findSubjects, type TracedChange, type TracedRow, type TracedRows } from "./subjects";
import type { Fate, GateResult, PolicyResult, RowAccount, TableAccount } from "./types";
import { admittingOf, obstacleOf } from "./wording";

const NOBODY: TracedRows = { rows: [], total: 0, isNarrowed: true, wasStopped: false };

/** `reachesRows` is false where Postgres refuses the statement outright. */
export async function accountFor(
  context: ExplainContext,
  asked: Asked,
  access: RelationAccess,
  reachesRows: boolean,
): Promise<TableAccount> {
  const { catalog } = context;
  const { relation, actor } = access;
  const gates = gatesOf(catalog, access);
  const subjects = reachesRows ? await findSubjects(context, asked, access, gates.length > 0) : NOBODY;
  const texts = new Map<Clause, string>();
  for (const { policy, clause } of subjects.total > 0 ? gates.flatMap(({ policies }) => policies) : [])
    texts.set(clause, await clauseTextOf(context, relation, policy, clause));
  const literals = subjects.rows.flat().flatMap(({ existing, final }) => [existing ?? [], final ?? []].flat());
  const evaluated = await evaluateClauses(context, access, asked.role, [...texts.values()], [...new Set(literals)]);

  const accountOf = (subject: TracedRow): RowAccount => {
    const results: GateResult[] = [];
    for (const change of subject) {
      for (const gate of gates.filter(({ action }) => action === change.action)) {
        const row = gate.version === "new" ? change.final : change.existing;
        if (row !== null) results.push(passGate(gate, row, texts, evaluated));
      }
    }
    const last = subject.at(-1);
    const written = subject.findLast(({ sent }) => sent !== null);
    const read = (literal: string | null | undefined): TextRow | null =>
      literal ? parseRecord(relation, literal) : null;
    return {
      before: read(last?.existing),
      after: read(written?.final ?? written?.sent),
      ...fateOf(access, results, last, subjects.wasStopped),
      notes: subject.flatMap((change) => notesOn(access, change)),
      gates: results,
    };
  };
  return {
    table: nameOf(relation),
    command: commandOf(access),
    role: actor,
    isGuarded: gates.length > 0,
    steps: securitySteps(catalog, access),
    unused: unusedPolicies(catalog, access, gates),
    columns: relation.columns.map(({ name }) => name),
    rows: subjects.rows.map(accountOf),
    total: subjects.total,
    isNarrowed: subjects.isNarrowed,
  };
}

/** The gate that settles a row's fate, if any stops it. */
export function stoppingGate(gates: readonly GateResult[]): GateResult | undefined {
  return gates.find(({ verdict }) => verdict !== "pass");
}

function passGate(gate: Gate, row: string, texts: ReadonlyMap<Clause, string>, evaluated: Evaluated): GateResult {
  const policies = gate.policies.map(({ policy, clause }): PolicyResult => {
    const { name, permissive, location } = policy;
    const text = texts.get(clause) ?? clause.sql;
    const keyword = clause === policy.using ? "USING" : "WITH CHECK";
    return { name, permissive, location, text, keyword, result: evaluated(text, row) };
  });
  const truths = (permissive: boolean): string[] =>
    policies.filter((policy) => policy.permissive === permissive).map(({ result }) => result.truth);
  const passes = truths(true).includes("TRUE") && truths(false).every((truth) => truth === "TRUE");
  const raises = truths(true).length > 0 && policies.some(({ result }) => result.truth === "ERROR");
  const { action: _action, ...shown } = gate;
  return { ...shown, policies, verdict: passes ? "pass" : raises ? "error" : "fail" };
}

function fateOf(
  { actor, form }: RelationAccess,
  gates: readonly GateResult[],
  change: TracedChange | undefined,
  wasStopped: boolean,
): { fate: Fate; sentence: string } {
  const gate = stoppingGate(gates);
  if (gate) {
    const fate = gate.verdict === "error" ? "failed" : gate.onFailure === "skip" ? "hidden" : "refused";
    const obstacle = obstacleOf(gate, actor);
    return { fate, sentence: `${capitalised(gate.because ? `${gate.because}, and ${obstacle}` : obstacle)}.` };
  }
  if (wasStopped && change?.progress !== "policies" && change?.progress !== "written")
    return { fate: "unreached", sentence: "An error ended the statement before it was done with this row." };
  if (change?.progress === "triggers")
    return { fate: "dropped", sentence: "A BEFORE trigger returned NULL, which skips the row without an error." };
  if (!wasStopped && change?.progress !== "written" && (form === "insert-or-ignore" || form === "upsert"))
    return { fate: "dropped", sentence: "It conflicts with an existing row, and ON CONFLICT left that row as it is." };
  const admitting = [...new Set(gates.flatMap(admittingOf))];
  return { fate: "allowed", sentence: gates.length > 0 ? `Allowed by ${listed(admitting)}.` : "No policy is asked." };
}

function notesOn({ relation, needs }: RelationAccess, { action, sent, final }: TracedChange): string[] {
  if (sent === null) return [];
  const [first, last] = [parseRecord(relation, sent), parseRecord(relation, final ?? sent)];
  const shown = (value: string | null | undefined): string => code(value == null ? "NULL" : quoteLiteral(value));
  return relation.columns.flatMap((column) => {
    const { name } = column;
    if (column.generated) return [];
    if (first[name] !== last[name])
      return [
        `${triggersOf(relation, action)} changed ${code(name)} from ${shown(first[name])} to ${shown(last[name])}.`,
      ];
    const isLeftOut = action === "insert" && !needs.get("insert")?.includes(column);
    const isJudged = relation.policies.some(({ using, withCheck }) =>
      (withCheck ?? using)?.sql.split(/[^\p{L}\p{N}_$]+/u).includes(name),
    );
    if (!isLeftOut || !isJudged || column.identity) return [];
    return column.default
      ? [`${code(name)} was left out, so its default, ${code(column.default.sql)}, made it ${shown(last[name])}.`]
      : [`${code(name)} was left out and has no default, so it is NULL.`];
  });
}

function triggersOf({ triggers }: Relation, action: TracedChange["action"]): string {
  const names = triggers
    .filter(
      ({ timing, perRow, commands, mode }) =>
        timing === "before" && perRow && commands.includes(action) && mode !== "disabled",
    )
    .map(({ name }) => code(name));
  return names.length === 1 ? `The BEFORE trigger ${names[0]}` : "A BEFORE trigger";
}
