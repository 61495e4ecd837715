/** Doubts by cause, so that one answer settles each, and the words of the question. */

import type { NonEmpty } from "../../core/collections";
import { groupsOf } from "../../core/collections";
import { COMMANDS } from "../../core/types";
import { capitalised, code, count, either, listed, sentences } from "../../core/words";
import { nameOf } from "../../schema/catalog/display-names";
import { tableName } from "../../schema/catalog/lookup";
import type { Analysis } from "../../verify/checks/types";
import { whoseRow } from "../findings/attack-description";
import { byTable, consequencesOf, groupHeadline, leadFirst } from "../findings/consequences";
import { explainCause, explainLimits } from "../findings/explain";
import type { FindingGroup } from "../findings/finding-group";
import { causeIdOf, sourceOf } from "../findings/problems";
import { looksPrivate } from "../findings/sensitive";
import { asQuestion, isFiles, rowsNoun, VERBS } from "../findings/words";
import { sourceName } from "./disjuncts";
import { type IntentQuestion, needsSecret } from "./intent-question";
import { ALSO_ACCEPTED, intentTextOf } from "./lines";
import { ADMIN, describeRoles } from "./roles";

const MAX_NAMED_TABLES = 3;

export function groupQuestions(analysis: Analysis, questions: readonly IntentQuestion[]): FindingGroup[] {
  const keys = new Map(
    questions.map((question) => [question, keyOf(sourceOf(question, questions) ?? question, questions)]),
  );
  return groupsOf(questions, (question) => keys.get(question) ?? "").map((unsorted) => {
    const isKnockOn = (question: IntentQuestion): boolean => sourceOf(question, unsorted) !== undefined;
    const [first = unsorted[0], ...rest] = unsorted.filter((question) => !isKnockOn(question));
    const asked = leadFirst([first, ...rest]);
    const group: NonEmpty<IntentQuestion> = [...asked, ...unsorted.filter(isKnockOn)];
    return {
      id: keys.get(first) ?? "",
      title: asQuestion(titleOf(asked)),
      detail: sentences(detailOf(analysis, asked), ...new Set(asked.map(({ proviso }) => proviso))),
      findings: group.map(({ finding }) => finding),
      consequences: [...(isSelfExplaining(group) ? [] : consequencesOf(group)), ...alsoAccepted(asked)],
      // What a foreign key does after a permitted write is permitted, so a yes has no line for it.
      answers: { yes: intentTextOf(asked.flatMap(({ yes }) => yes)), no: intentTextOf(group.flatMap(({ no }) => no)) },
    };
  });
}

function keyOf(question: IntentQuestion, all: readonly IntentQuestion[]): string {
  const { attack, roles } = question;
  const { counterexample, route, actor } = attack;
  const { table, command } = counterexample.cell;
  if (needsSecret(counterexample)) return `secret:${causeIdOf(attack)}`;
  if (counterexample.violation.kind === "protected" || counterexample.escalation) return causeIdOf(attack);
  if (route.kind === "trigger") return command === "select" ? "triggers:read" : "triggers:write";
  if (route.kind !== "policy" && route.kind !== "bucket") return causeIdOf(attack);
  if (roles.length > 0) return `role:${roles.find(({ family }) => family !== ADMIN)?.family ?? ADMIN}`;
  if (!actor.isStranger) return `related:${actor.tie ?? "row"}`;

  if (isFiles(table)) return `files:${counterexample.role}:${command === "select" ? "read" : "write"}`;
  // A table that the same people can also rewrite is one question, whatever the command.
  const alike = all.filter(
    (other) =>
      other.attack.counterexample.cell.table === table &&
      other.attack.counterexample.role === counterexample.role &&
      other.attack.actor.isStranger &&
      causeIdOf(other.attack) === causeIdOf(attack),
  );
  const commands = alike.map((other) => other.attack.counterexample.cell.command);
  const isRewritable = commands.includes("update") || commands.includes("delete");
  const access = isRewritable ? "write" : commands.includes("select") ? (commands.length > 1 ? "post" : "read") : "add";
  const isSensitive =
    access !== "add" && (looksPrivate(table) || alike.some((other) => other.attack.exposed.length > 0));
  // Whether people's own rows may be seen is another matter than whether a price list may.
  const kind = access === "read" && counterexample.cell.intent.ownership ? ":owned" : "";
  const scope = !isSensitive ? kind : counterexample.role === "anon" ? `:${tableName(table)}` : ":sensitive";
  return `open:${counterexample.role}:${access}${scope}`;
}

function titleOf(group: NonEmpty<IntentQuestion>): string {
  const tables = byTable(group);
  if (tables.length === 1) return groupHeadline(group);
  const [{ attack: lead }] = group;
  const commands = COMMANDS.filter((command) => group.some(({ finding }) => finding.command === command));
  const verbs = either(commands.map((command) => VERBS[command]));
  const names = tables.map(([{ attack }]) => code(nameOf(attack.counterexample.cell.table)));
  const where =
    tables.length <= MAX_NAMED_TABLES
      ? listed(names)
      : `${count(tables.length, "table")}, such as ${listed(names.slice(0, 2))}`;
  const isOthers = group.every(({ attack }) => whoseRow(attack.counterexample) === "other");
  const what = `${verbs} ${isOthers && !commands.includes("insert") ? "other people's " : ""}data ${verbs === "add" ? "to" : "in"} ${where}`;
  if (lead.counterexample.escalation || lead.route.kind === "function" || lead.route.kind === "view")
    return `${groupHeadline(group)}, and reach ${count(tables.length - 1, "more table")} in the same way`;
  if (lead.route.kind === "trigger") return `What users do sets off triggers that ${what}`;
  const isOneActor = group.every(({ attack }) => attack.actor.text === lead.actor.text);
  const several = lead.actor.isStranger
    ? lead.actor.text
    : group[0].roles.length > 0
      ? "users with certain roles"
      : `users with ${lead.actor.tie ? `a row of their own in ${lead.actor.tie}` : "some link to the data"}`;
  return `${capitalised(isOneActor && lead.actor.text !== "a signed-in user" ? lead.actor.text : several)} can ${what}`;
}

/** Whether the title names each table, and a list would add nothing to it. */
function isSelfExplaining(group: NonEmpty<IntentQuestion>): boolean {
  const isPlain = ({ attack: { access, exposed, counterexample } }: IntentQuestion): boolean =>
    exposed.length === 0 && access.replace("other people's ", "") === `read ${rowsNoun(counterexample.cell.table)}`;
  return group.length <= MAX_NAMED_TABLES && group.every(isPlain);
}

function detailOf(analysis: Analysis, group: NonEmpty<IntentQuestion>): string {
  const [{ attack }] = group;
  const roles = group.flatMap((question) => question.roles);
  if (roles.length > 0) return describeRoles(roles);
  const isOneCause =
    byTable(group).length === 1 || group.every((question) => causeIdOf(question.attack) === causeIdOf(attack));
  const cause = explainCause(analysis, attack);
  return sentences(
    isOneCause
      ? cause
      : `For example, in ${code(nameOf(attack.counterexample.cell.table))}: ${cause.replace(/^T/, "t")}`,
    explainLimits(analysis, attack.counterexample),
  );
}

/** A command has one rule, so a yes speaks for every way in. The owner must hear of those that the title leaves out. */
function alsoAccepted(group: NonEmpty<IntentQuestion>): string[] {
  const asked = new Set(group.flatMap(({ attack }) => attack.counterexample.policy ?? []));
  const others = group.flatMap(({ attack, others }) =>
    others.map((way) => ({ way, table: attack.counterexample.cell.table })),
  );
  const isAdmins = ({ way: { roles, text } }: (typeof others)[number]): boolean =>
    roles[0]?.family === ADMIN && roles[0].name === text;
  const isAboutAdmins = group[0].roles.some(({ family }) => family === ADMIN);
  const tablesOf = (some: typeof others): string =>
    listed([...new Set(some.map(({ table }) => code(nameOf(table))))], MAX_NAMED_TABLES);
  const admins = isAboutAdmins ? [] : others.filter(isAdmins);
  const named = others.flatMap((other) => {
    const { source } = other.way;
    if (typeof source === "string") return sourceName(other.way);
    return isAdmins(other) || asked.has(source) ? [] : `${sourceName(other.way)} on ${tablesOf([other])}`;
  });
  return [...(admins.length > 0 ? [`that admins can do the same in ${tablesOf(admins)}`] : []), ...new Set(named)].map(
    (what) => `${ALSO_ACCEPTED}${what}`,
  );
}
