/** One cell's question: the example, and the intent lines that settle it. They declare that command and no other. */

import { groupsOf } from "../../core/collections";
import { flatOperandsOf } from "../../core/sql/boolean";
import { quoteIdent } from "../../core/sql/quote";
import { listed, sentences } from "../../core/words";
import { intentName } from "../../program/intent/names";
import type { Analysis, Counterexample } from "../../verify/checks/types";
import { columnOf } from "../../verify/encode/rows";
import { isDirect, trustableOf } from "../../verify/routes/entry-points";
import type { Attack } from "../findings/attack";
import { describeAttack } from "../findings/attack-finding";
import type { DescribedAttack } from "../findings/consequences";
import { fingerprint } from "../findings/sql-text";
import { VERBS } from "../findings/words";
import { type Disjunct, disjunctsOf, everyone, sourceName } from "./disjuncts";
import { ALSO_ACCEPTED, type IntentLine, intentTextOf } from "./lines";
import { ADMIN, type NamedRole, type RoleBook } from "./roles";
import { asRule } from "./rule-text";

export interface IntentQuestion extends DescribedAttack {
  /** The roles that the example's caller got in by. Empty if that was not by a role alone. */
  readonly roles: readonly NamedRole[];
  /** The other ways beyond the rule that a yes accepts. Leaving them out would turn them into faults. */
  readonly others: readonly Disjunct[];
  /** What a no accepts, in words. */
  readonly proviso: string | null;
  readonly yes: readonly IntentLine[];
  readonly no: readonly IntentLine[];
}

/** `hiding` is the cell's first doubt, if this one was found behind it. */
export function intentQuestionOf(
  analysis: Analysis,
  found: Attack,
  book: RoleBook,
  hiding?: IntentQuestion,
): IntentQuestion {
  const { counterexample, route } = found;
  const trust = trustOf(found);
  const isByRule = !trust && (route.kind === "policy" || route.kind === "bucket");
  const all = isByRule
    ? disjunctsOf(analysis, counterexample, route.kind === "policy" ? route.relation : counterexample.cell.table, book)
    : [];
  const isOwn = ({ source }: Disjunct): boolean =>
    source === (route.kind === "bucket" ? route.bucket : counterexample.policy);
  const ways =
    counterexample.cell.intent.rules[counterexample.cell.command].source === "declared" ? all.filter(isOwn) : all;
  const beyond = ways.filter(({ isBeyond }) => isBeyond);
  const own = beyond.filter(isOwn);
  const isByRole =
    !found.actor.isStranger &&
    !needsSecret(counterexample) &&
    counterexample.violation.kind !== "protected" &&
    own.every(({ roles }) => roles.length > 0);
  const roles = isByRole ? own.flatMap((way) => way.roles) : [];
  const holder = (roles.find(({ family }) => family !== ADMIN) ?? roles[0])?.holder;
  const attack = holder ? { ...found, actor: { ...found.actor, text: holder } } : found;

  const yes = trust ? [trust] : acceptance(analysis, attack, ways, book);
  // A no has to declare some rule, and one that shut out the admins would put the blame on them.
  const spared = hiding && !hiding.attack.actor.isStranger ? hiding : null;
  const no = spared?.yes ?? refusal(attack, ways, book);
  const answers = { yes: intentTextOf(yes), no: intentTextOf(no) };
  const others = beyond.filter((way) => !isOwn(way));
  const told = describeAttack(analysis, attack, "UNKNOWN");
  const proviso = spared && `A no still accepts that ${spared.attack.actor.text} can ${spared.attack.access}.`;
  const aside = others.length > 0 && `${ALSO_ACCEPTED}${listed([...new Set(others.map(sourceName))])}.`;
  return {
    attack,
    finding: { ...told, detail: sentences(told.detail, aside, proviso), answers },
    roles,
    others,
    proviso,
    yes,
    no,
  };
}

/** An attack that needs a secret stays a question under any rule, so only the remark tells that it was answered. */
export function isRefused({ attack }: IntentQuestion, intentText: string): boolean {
  return needsSecret(attack.counterexample) && intentText.includes(refusalRemark(attack.counterexample));
}

export function needsSecret({ relaxed }: Counterexample): boolean {
  return relaxed.has("no-secret");
}

function refusalRemark({ cell: { table, command } }: Counterexample): string {
  return `Not meant: that a code or token is enough to ${VERBS[command]} rows of ${intentName(table)}.`;
}

function trustOf({ counterexample: { escalation, entry }, route }: Attack): IntentLine | null {
  const line = (key: string, object: { schema: string; name: string }): IntentLine => ({
    section: "@trusted",
    key,
    value: intentName(object),
  });
  const object =
    trustableOf(escalation?.entry ?? entry) ?? (!escalation && route.kind === "trigger" ? route.routine : null);
  if (object) return line("language" in object ? "functions" : "views", object);
  return escalation?.table ? line("writes", escalation.table) : null;
}

/** A `tenant` line would declare all four commands, so an inferred owner is spelled out. */
function currentRule({ cell: { intent, command, table } }: Counterexample, book: RoleBook): string[] {
  const rule = intent.rules[command];
  if (rule.sql === "false") return [];
  return rule.source === "declared" ? [rule.text] : flatOperandsOf(asRule(rule.sql, table, book.declared), "or");
}

function acceptance(
  { schema, routes }: Analysis,
  { counterexample }: Attack,
  ways: readonly Disjunct[],
  book: RoleBook,
): IntentLine[] {
  const { table, command, intent } = counterexample.cell;
  if (ways.length === 0) return [ruleLine(counterexample, [everyone([counterexample.role])])];
  const texts = ways.map(({ text }) => text);
  // Functions, views and triggers may give owners what no policy does.
  const hasOtherRoutes = routes.to(table, command).some((entry) => !isDirect(schema, entry, table, command));
  const isCovered = texts.includes("public") || (texts.includes("authenticated") && schema.platform === "supabase");
  const keepsRule = !isCovered && (hasOtherRoutes || intent.rules[command].source === "declared");
  return [
    ...definitions(ways),
    ruleLine(counterexample, [...(keepsRule ? currentRule(counterexample, book) : []), ...texts]),
  ];
}

function refusal({ counterexample, actor }: Attack, ways: readonly Disjunct[], book: RoleBook): IntentLine[] {
  const { violation, cell } = counterexample;
  // That strangers should be kept out says nothing against admins.
  const admins = ways.filter(({ text, roles: [role] }) => role?.family === ADMIN && text === role.name);
  if (violation.kind === "protected" && !needsSecret(counterexample)) {
    const columns = violation.protection.columns.map((index) => quoteIdent(columnOf(cell.table, index).name));
    const unless = admins.length > 0 ? ` unless ${admins.map(({ text }) => text).join(" or ")}` : "";
    return [
      ...definitions(admins),
      { section: intentName(cell.table), key: "locked", value: columns.join(", ") + unless },
    ];
  }
  const kept = actor.isStranger ? admins : [];
  const line = ruleLine(counterexample, [...currentRule(counterexample, book), ...kept.map(({ text }) => text)]);
  return [
    ...definitions(kept),
    needsSecret(counterexample) ? { ...line, remark: refusalRemark(counterexample) } : line,
  ];
}

function definitions(ways: readonly Disjunct[]): IntentLine[] {
  return ways.flatMap(({ roles, text }) =>
    roles
      .filter(({ name }) => new RegExp(`\\b${name}\\b`).test(text))
      .map(({ name, definition }) => ({ section: "@roles", key: name, value: definition })),
  );
}

const MAX_LINE_LENGTH = 100;

function ruleLine({ cell: { table, command } }: Counterexample, branches: readonly string[]): IntentLine {
  const distinct = groupsOf(branches, fingerprint).map(([first]) => first);
  const joint = distinct.join(" or ").length > MAX_LINE_LENGTH ? "\n  or " : " or ";
  return { section: intentName(table), key: command, value: distinct.join(joint) || "nobody" };
}
