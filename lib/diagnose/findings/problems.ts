/** Groups attacks into problems, each of which one change to the schema would mend. */

import type { NonEmpty } from "../../core/collections";
import { groupsOf } from "../../core/collections";
import { fingerprint, shortHash } from "../../core/sql/rewrite";
import { unreachable } from "../../core/unreachable";
import { count, sentences } from "../../core/words";
import { tableName } from "../../schema/catalog/lookup";
import type { Analysis } from "../../verify/checks/types";
import { explainEvidence } from "../calls/evidence";
import type { Attack } from "./attack";
import { byTable, consequencesOf, type DescribedAttack, groupHeadline, leadFirst } from "./consequences";
import { explainCause, explainLimits } from "./explain";
import type { FindingGroup } from "./finding-group";

/** Names the cause by the objects in it, never by their place in the files. */
export function causeIdOf({ counterexample, blamed, confusion, harm }: Attack): string {
  const { escalation, violation, role } = counterexample;
  if (escalation?.table && (blamed.kind === "policy" || blamed.kind === "trigger")) {
    const means = blamed.kind === "policy" ? blamed.policy?.name : blamed.routine?.name;
    return `writes:${tableName(escalation.table)}:${shortHash(means ?? "")}`;
  }
  if (confusion?.kind === "chosen") return `claim:${confusion.source}`;
  switch (blamed.kind) {
    case "policy": {
      const { relation, policy } = blamed;
      if (violation.kind === "protected" && harm.kind !== "forgery" && harm.kind !== "names-another")
        return `columns:${tableName(relation)}`;
      return `policy:${tableName(relation)}:${fingerprint((policy?.using ?? policy?.withCheck)?.sql ?? "")}`;
    }
    case "unbound":
      return blamed.why === "off" ? `rls-off:${tableName(blamed.relation)}` : `role:${role}`;
    case "view":
      return `view:${tableName(blamed.relation)}`;
    case "function":
      return `function:${tableName(blamed.routine)}`;
    case "trigger":
      return `trigger:${tableName(blamed.routine ?? blamed.relation)}`;
    case "cascade":
      return `cascade:${tableName(blamed.entry.kind === "call" ? blamed.entry.routine : blamed.entry.relation)}`;
    case "bucket":
      return `bucket:${blamed.bucket}`;
    default:
      return unreachable(blamed);
  }
}

/** The finding of the write that a foreign key's action followed, or of the table from which a copy is read. */
export function sourceOf<T extends DescribedAttack>(
  {
    attack: {
      route,
      counterexample: { flow },
    },
  }: DescribedAttack,
  all: readonly T[],
): T | undefined {
  if (flow?.kind === "copy" && flow.followUps.every(({ kind }) => kind === "select"))
    return all.find(
      ({ attack: { counterexample } }) =>
        counterexample.cell.table === flow.into && counterexample.cell.command === "select" && !counterexample.flow,
    );
  if (route.kind !== "cascade") return undefined;
  const { entry } = route;
  return all.find(({ attack }) => attack.counterexample.entry === entry && attack.route.kind !== "cascade");
}

/**
 * A question with the same cause as a problem is listed as its consequence, and returned in `explained`. Asking it
 * would invite a yes that hides the problem.
 */
export function groupProblems(
  analysis: Analysis,
  attacks: readonly DescribedAttack[],
): { problems: FindingGroup[]; explained: Set<DescribedAttack> } {
  const isProblem = ({ attack }: DescribedAttack): boolean => attack.harm.isProblem;
  const policyOf = ({ attack: { blamed } }: DescribedAttack): unknown =>
    blamed.kind === "policy" ? blamed.policy : null;
  const escalations = attacks.filter((one) => isProblem(one) && one.attack.counterexample.escalation && policyOf(one));
  const keyOf = (one: DescribedAttack): string => {
    const origin = sourceOf(one, attacks) ?? one;
    // The policy that lets anyone join also lets them add someone else, and that is the same mistake.
    const wider = escalations.find((escalation) => policyOf(escalation) === policyOf(origin));
    return causeIdOf((wider ?? origin).attack);
  };
  const groups = groupsOf(attacks, keyOf).filter((group) => group.some(isProblem));
  return {
    problems: groups.map((group) => problemOf(analysis, keyOf(group[0]), leadFirst(group))),
    explained: new Set(groups.flat()),
  };
}

function problemOf(analysis: Analysis, id: string, group: NonEmpty<DescribedAttack>): FindingGroup {
  const [{ attack, finding }] = group;
  const others = byTable(group).length - 1;
  return {
    id,
    title: groupHeadline(group) + (others > 0 ? `. The same mistake opens ${count(others, "more table")}` : ""),
    detail:
      group.length === 1
        ? finding.detail
        : sentences(explainCause(analysis, attack), explainEvidence(analysis, attack), explainLimits(analysis, attack)),
    findings: group.map((one) => one.finding),
    consequences: consequencesOf(group),
  };
}
