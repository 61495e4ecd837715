/** The questions for the app's owner: attacks that are alike, so that one answer settles them. */

import type { NonEmpty } from "../../core/collections";
import { groupsOf } from "../../core/collections";
import type { AnsweredQuestion, Answers } from "../../core/types";
import { COMMANDS } from "../../core/types";
import { capitalised, code, count, either, listed, sentences } from "../../core/words";
import { answersOf } from "../../program/intent/answers";
import { nameOf } from "../../schema/catalog/display-names";
import { questionKey } from "../../verify/checks/answers";
import type { Analysis } from "../../verify/checks/types";
import type { Judgement } from "../../verify/inferred/types";
import { explainEvidence } from "../calls/evidence";
import type { Attack } from "../findings/attack";
import { attackTitle } from "../findings/attack";
import { whoseRow } from "../findings/attack-description";
import type { DescribedAttack } from "../findings/consequences";
import { byTable, consequencesOf, groupHeadline, leadFirst } from "../findings/consequences";
import { explainCause, explainLimits } from "../findings/explain";
import type { FindingGroup } from "../findings/finding-group";
import { causeIdOf, sourceOf } from "../findings/problems";
import { asQuestion, rowsNoun, VERBS } from "../findings/words";

const MAX_NAMED_TABLES = 3;

export function answersTo(attacks: readonly Attack[]): Answers {
  return answersOf(attacks.map((attack) => ({ key: questionKey(attack), remark: attackTitle(attack) })));
}

export function groupQuestions(
  analysis: Analysis,
  questions: readonly DescribedAttack[],
): (FindingGroup & { answers: Answers })[] {
  return groupsOf(questions, (question) => keyOf((sourceOf(question, questions) ?? question).attack)).map(
    (unsorted) => {
      const group = leadFirst(unsorted);
      return {
        id: keyOf(group[0].attack),
        title: asQuestion(titleOf(group)),
        detail: detailOf(analysis, group),
        findings: group.map(({ finding }) => finding),
        consequences: isSelfExplaining(group) ? [] : consequencesOf(group),
        answers: answersTo(group.map(({ attack }) => attack)),
      };
    },
  );
}

export function answeredQuestions(
  analysis: Analysis,
  attacks: readonly DescribedAttack[],
  answer: "yes" | "no",
): AnsweredQuestion[] {
  return groupQuestions(analysis, attacks).map(({ findings, ...group }) => ({
    ...group,
    severity: findings[0]?.severity ?? "info",
    findings: [],
    answer,
  }));
}

function kindOf({ harm }: Attack): Judgement["kind"] {
  return (harm.isProblem && harm.was) || harm.kind;
}

function keyOf(attack: Attack): string {
  const kind = kindOf(attack);
  // Whether the whole internet may read something is another matter than whether other users may.
  if (kind === "owned-read" || kind === "unidentified-read") return `read:${attack.counterexample.role}`;
  if (kind === "orphans") return "ruled-out-state";
  return kind === "names-another" ? "insert" : kind;
}

function titleOf(group: NonEmpty<DescribedAttack>): string {
  const tables = byTable(group);
  const [{ attack: lead }] = group;
  if (kindOf(lead) === "table-owner")
    return `Whoever connects as ${code(lead.counterexample.role)} bypasses the policies of ${count(tables.length, "table")} that it owns`;
  if (tables.length === 1) return groupHeadline(group);
  if (group.every(({ attack }) => attack.counterexample.escalation && causeIdOf(attack) === causeIdOf(lead)))
    return `${groupHeadline(group)}, and reach ${count(tables.length - 1, "more table")} that way`;
  const commands = COMMANDS.filter((command) => group.some(({ finding }) => finding.command === command));
  const verbs = either(commands.map((command) => VERBS[command]));
  const names = tables.map(([{ attack }]) => code(nameOf(attack.counterexample.cell.table)));
  const where =
    tables.length <= MAX_NAMED_TABLES
      ? listed(names)
      : `${count(tables.length, "table")}, such as ${listed(names.slice(0, 2))}`;
  const isOthers = group.every(({ attack }) => whoseRow(attack.counterexample) === "other");
  const what = `${verbs} ${isOthers && !commands.includes("insert") ? "other people's " : ""}data ${verbs === "add" ? "to" : "in"} ${where}`;
  const isOneActor = group.every(({ attack }) => attack.actor.text === lead.actor.text);
  switch (kindOf(lead)) {
    case "own-column": {
      const columns = [...new Set(group.flatMap(({ attack }) => attack.columns))].map(code);
      return `Users can set ${listed(columns, MAX_NAMED_TABLES)} on their own rows, in ${where}`;
    }
    case "secret":
      return `Whoever knows the right code or token can ${what}`;
    case "side-effect":
      return `What users do sets off triggers or functions that ${what}`;
    case "open-join":
    case "orphans":
    case "ruled-out-state":
      return `${groupHeadline(group)}, and reach ${count(tables.length - 1, "more table")} in a like way`;
    default:
      return `${capitalised(isOneActor ? lead.actor.text : "users")} can ${what}`;
  }
}

/** Whether the title names each table, and a list would add nothing to it. */
function isSelfExplaining(group: NonEmpty<DescribedAttack>): boolean {
  const isPlain = ({ attack: { access, columns, counterexample } }: DescribedAttack): boolean =>
    columns.length === 0 && access.replace("other people's ", "") === `read ${rowsNoun(counterexample.cell.table)}`;
  return group.length <= MAX_NAMED_TABLES && group.every(isPlain);
}

function detailOf(analysis: Analysis, group: NonEmpty<DescribedAttack>): string {
  const [{ attack }] = group;
  const isOneCause =
    byTable(group).length === 1 || group.every((other) => causeIdOf(other.attack) === causeIdOf(attack));
  const cause = explainCause(analysis, attack);
  const example = `For example, in ${code(nameOf(attack.counterexample.cell.table))}: ${cause.replace(/^T/, "t")}`;
  return sentences(isOneCause ? cause : example, explainEvidence(analysis, attack), explainLimits(analysis, attack));
}
