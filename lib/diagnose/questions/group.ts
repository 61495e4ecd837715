/** Doubts by cause, so that one answer settles each, and the words of the question. */

import type { NonEmpty } from "../../core/collections";
import { groupsOf } from "../../core/collections";
import { COMMANDS } from "../../core/types";
import { capitalised, code, count, either, listed, sentences } from "../../core/words";
import { nameOf } from "../../schema/catalog/display-names";
import { tableName } from "../../schema/catalog/lookup";
import type { Analysis } from "../../verify/checks/types";
import type { Cause } from "../findings/cause";
import { byTable, consequencesOf, groupHeadline, leadFirst } from "../findings/consequences";
import { whoseRow } from "../findings/deed";
import { explainCause, explainLimits } from "../findings/explain";
import { causeOf, sourceOf } from "../findings/problems";
import { looksPrivate } from "../findings/sensitive";
import { asQuestion, isFiles, rowsOf, VERBS } from "../findings/words";
import { type Doubt, needsSecret } from "./doubt";
import { ALSO_ACCEPTED, intentTextOf } from "./lines";
import { ADMIN, describeRoles } from "./roles";
import { sourceName } from "./ways";

const MAX_NAMED_TABLES = 3;

export function groupQuestions(analysis: Analysis, doubts: readonly Doubt[]): Cause[] {
  const keys = new Map(doubts.map((doubt) => [doubt, keyOf(sourceOf(doubt, doubts) ?? doubt, doubts)]));
  return groupsOf(doubts, (doubt) => keys.get(doubt) ?? "").map((unsorted) => {
    const isKnockOn = (doubt: Doubt): boolean => sourceOf(doubt, unsorted) !== undefined;
    const [first = unsorted[0], ...rest] = unsorted.filter((doubt) => !isKnockOn(doubt));
    const asked = leadFirst([first, ...rest]);
    const group: NonEmpty<Doubt> = [...asked, ...unsorted.filter(isKnockOn)];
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

function keyOf(doubt: Doubt, all: readonly Doubt[]): string {
  const { attack, roles } = doubt;
  const { breach, route, actor } = attack;
  const { table, command } = breach.cell;
  if (needsSecret(breach)) return `secret:${causeOf(attack)}`;
  if (breach.violation.kind === "protected" || breach.escalation) return causeOf(attack);
  if (route.kind === "trigger") return command === "select" ? "triggers:read" : "triggers:write";
  if (route.kind !== "policy" && route.kind !== "bucket") return causeOf(attack);
  if (roles.length > 0) return `role:${roles.find(({ family }) => family !== ADMIN)?.family ?? ADMIN}`;
  if (!actor.isStranger) return `related:${actor.tie ?? "row"}`;

  if (isFiles(table)) return `files:${breach.role}:${command === "select" ? "read" : "write"}`;
  // A table that the same people can also rewrite is one question, whatever the command.
  const alike = all.filter(
    (other) =>
      other.attack.breach.cell.table === table &&
      other.attack.breach.role === breach.role &&
      other.attack.actor.isStranger &&
      causeOf(other.attack) === causeOf(attack),
  );
  const commands = alike.map((other) => other.attack.breach.cell.command);
  const isRewritable = commands.includes("update") || commands.includes("delete");
  const access = isRewritable ? "write" : commands.includes("select") ? (commands.length > 1 ? "post" : "read") : "add";
  const isSensitive =
    access !== "add" && (looksPrivate(table) || alike.some((other) => other.attack.exposed.length > 0));
  // Whether people's own rows may be seen is another matter than whether a price list may.
  const kind = access === "read" && breach.cell.intent.ownership ? ":owned" : "";
  const scope = !isSensitive ? kind : breach.role === "anon" ? `:${tableName(table)}` : ":sensitive";
  return `open:${breach.role}:${access}${scope}`;
}

function titleOf(group: NonEmpty<Doubt>): string {
  const tables = byTable(group);
  if (tables.length === 1) return groupHeadline(group);
  const [{ attack: lead }] = group;
  const commands = COMMANDS.filter((command) => group.some(({ finding }) => finding.command === command));
  const verbs = either(commands.map((command) => VERBS[command]));
  const names = tables.map(([{ attack }]) => code(nameOf(attack.breach.cell.table)));
  const where =
    tables.length <= MAX_NAMED_TABLES
      ? listed(names)
      : `${count(tables.length, "table")}, such as ${listed(names.slice(0, 2))}`;
  const isOthers = group.every(({ attack }) => whoseRow(attack.breach) === "other");
  const what = `${verbs} ${isOthers && !commands.includes("insert") ? "other people's " : ""}data ${verbs === "add" ? "to" : "in"} ${where}`;
  if (lead.breach.escalation || lead.route.kind === "function" || lead.route.kind === "view")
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
function isSelfExplaining(group: NonEmpty<Doubt>): boolean {
  const isPlain = ({ attack: { deed, exposed, breach } }: Doubt): boolean =>
    exposed.length === 0 && deed.replace("other people's ", "") === `read ${rowsOf(breach.cell.table)}`;
  return group.length <= MAX_NAMED_TABLES && group.every(isPlain);
}

function detailOf(analysis: Analysis, group: NonEmpty<Doubt>): string {
  const [{ attack }] = group;
  const roles = group.flatMap((doubt) => doubt.roles);
  if (roles.length > 0) return describeRoles(roles);
  const isOneCause = byTable(group).length === 1 || group.every((doubt) => causeOf(doubt.attack) === causeOf(attack));
  const cause = explainCause(analysis, attack);
  return sentences(
    isOneCause ? cause : `For example, in ${code(nameOf(attack.breach.cell.table))}: ${cause.replace(/^T/, "t")}`,
    explainLimits(analysis, attack.breach),
  );
}

/** A command has one rule, so a yes speaks for every way in. The owner must hear of those that the title leaves out. */
function alsoAccepted(group: NonEmpty<Doubt>): string[] {
  const asked = new Set(group.flatMap(({ attack }) => attack.breach.policy ?? []));
  const others = group.flatMap(({ attack, others }) => others.map((way) => ({ way, table: attack.breach.cell.table })));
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
