/** The detail of a finding: what the rule is, and what let the attack through. */

import { bare } from "../../core/sql/rewrite";
import { must, unreachable } from "../../core/unreachable";
import { code, either, sentences } from "../../core/words";
import { callOf, nameOf } from "../../schema/catalog/display-names";
import { isFiles, rootOf } from "../../schema/catalog/lookup";
import type { Analysis, Counterexample } from "../../verify/checks/types";
import { columnOf } from "../../verify/encode/rows";
import type { Attack } from "./attack";
import { explainFlow } from "./flows";
import { describeEntry } from "./paths";
import { commandOfEntry, type Route } from "./route";
import { describeSetupStep } from "./setup-steps";
import { slipsBehind } from "./slips";
import { clauseOf, describeCaller, VERBS } from "./words";

/** A longer condition is left to the policy's own lines. */
const MAX_QUOTED = 80;

export function explainRule({ schema }: Analysis, { counterexample: { cell, violation }, harm }: Attack): string {
  const { table, command, intent } = cell;
  if (harm.kind === "refused") return "The intent answers that this isn't meant.";
  if (harm.kind === "forgery" || (harm.kind === "names-another" && violation.kind === "protected"))
    return "Nobody but an admin should be able to write in someone else's name.";
  const verb = VERBS[command];
  if (violation.kind === "protected") {
    const { kind, unless, location } = violation.protection;
    const column = code(columnOf(table, violation.column).name);
    if (!location) return `Going by its name, ${column} is for your server to set, and not for users.`;
    return `The intent declares ${column} ${kind}${unless ? ", and its `unless` doesn't cover this caller" : ""}.`;
  }
  const rule = intent.rules[command];
  const { ownership } = intent;
  if (!ownership && rule.source === "inferred")
    return `Nothing in the schema says who owns a row of ${code(nameOf(table))}.`;

  const columns = either(ownership?.columns.map((index) => code(columnOf(table, index).name)) ?? []);
  const through = ownership?.through ? schema.catalog.relations.get(ownership.through) : undefined;
  const other = through ? code(nameOf(through)) : "";
  const owner = {
    uid:
      isFiles(table) && ownership?.source === "inferred"
        ? "its uploader or the owner of its folder"
        : `the user in ${columns}`,
    jwt: `callers whose token matches ${columns}`,
    setting: `callers whose session matches ${columns}`,
    member: `the members listed in ${other}`,
    parent: `the owner of the linked row in ${other}`,
  }[ownership?.identity ?? "uid"];
  const meaning = `only ${owner} may ${verb} a ${isFiles(table) ? "file" : "row"}`;
  if (rule.source === "inferred")
    return `Going by the schema, ${meaning}${rule.text === "owner" ? "" : ", apart from the access that the report lists as assumed"}.`;
  const declared = `The intent declares ${code(`${command} = ${rule.text}`)}`;
  return rule.text.toLowerCase() === "owner" ? `${declared}: ${meaning}.` : `${declared}.`;
}

/** What let the attack through. */
export function explainCause(analysis: Analysis, attack: Attack): string {
  const { harm, counterexample } = attack;
  if ((harm.isProblem ? harm.was : harm.kind) === "table-owner") {
    const name = nameOf(counterexample.cell.table);
    return `No policy binds ${code(counterexample.role)}, which owns ${code(name)}, and your app may act as that role. If it connects as the role that runs its migrations, row-level security does nothing. Give the app a role that owns no table and name it under [@callers], or use FORCE ROW LEVEL SECURITY and connect as no superuser.`;
  }
  const how = attack.counterexample.escalation ? explainEscalation(analysis, attack) : explainRoute(analysis, attack);
  const { setup, escalation } = attack.counterexample;
  const steps = escalation ? [] : setup.map((_, position) => describeSetupStep(attack.counterexample, position));
  return sentences(
    steps.length > 0 && `First they ${steps.join(", and ")}.`,
    how,
    explainFlow(attack.counterexample),
    ...slipsBehind(analysis, attack).map(({ text }) => text),
  );
}

function explainRoute(analysis: Analysis, { counterexample, route, confusion }: Attack): string {
  const { cell, violation, entry } = counterexample;
  if (route.kind !== "policy") return explainBypass(analysis, counterexample, route);
  const { policy, relation } = route;
  const where = relation === cell.table ? "" : ` on ${code(nameOf(relation))}`;
  if (relation !== cell.table && !policy)
    return `A statement on ${code(nameOf(relation))} also reaches the rows of ${code(nameOf(cell.table))}, and only the policies of the table that it names apply.`;
  const subject = policy ? `The policy "${policy.name}"${where}` : "A policy";
  if (confusion?.kind === "chosen") {
    const source =
      confusion.source === "header"
        ? "a request header, which the caller writes"
        : "`user_metadata`, which users can edit for themselves, unlike `app_metadata`";
    return `${subject} trusts ${source}.`;
  }
  if (confusion) {
    const aside = confusion.read === "role" ? ", which is only ever the Postgres role" : "";
    return `The rule is about the claim ${code(confusion.meant)}, but ${subject.replace(/^\w/, (first) => first.toLowerCase())} reads ${code(confusion.read)}${aside}.`;
  }
  if (violation.kind === "protected")
    return `${subject} decides which rows may be written but not which columns, and nothing else guards this one.`;
  if (commandOfEntry(entry) !== cell.command)
    return `${subject} allows an upsert, which also changes the row that is already there.`;
  if (!policy) return "The policies allow this statement.";

  const isOnNewRow = violation.kind === "stored";
  const clause = clauseOf(policy, isOnNewRow);
  const keyword = clause === policy.using ? "USING" : "WITH CHECK";
  const toAll =
    counterexample.role === "anon" && policy.roles.includes("public")
      ? " It names no role, so it also applies to visitors who aren't signed in."
      : "";
  if (clause?.sql === "true")
    return `${subject} says ${code(`${keyword} (true)`)}, which lets every row through.${toAll}`;
  if (cell.intent.rules[cell.command].onPair)
    return `${subject} allows this change, since a policy can't compare the old row with the new one.`;
  const condition = bare(clause?.sql ?? "");
  const test = condition.length <= MAX_QUOTED ? ` All that it asks is ${code(condition)}.` : "";
  if (isOnNewRow && keyword === "USING" && cell.command === "update")
    return `${subject} has no WITH CHECK of its own, so the changed row is accepted.${test}`;
  return `${subject} ${isOnNewRow ? "accepts the new row" : "allows it"}.${test}${toAll}`;
}

function explainEscalation(analysis: Analysis, { counterexample, blamed, access }: Attack): string {
  const { table, position: gaining } = must(counterexample.escalation);
  const isByClaim = counterexample.witness.steps[gaining]?.refreshes_token;
  const source = table ? code(nameOf(table)) : isByClaim ? "the database" : "other rows";
  const allowed =
    blamed.kind === "policy"
      ? `, which ${blamed.policy ? `the policy "${blamed.policy.name}" allows` : "the policies allow"}`
      : "";
  return sentences(
    isByClaim
      ? `Access depends on a claim that each new token takes from ${source}, and users can write there themselves.`
      : `Access depends on ${source}, and users can write there themselves.`,
    ...counterexample.setup.flatMap((_, position) => [
      `Step ${position + 1}: they ${describeSetupStep(counterexample, position)}${position === gaining ? allowed : ""}.`,
      position === gaining && blamed.kind !== "policy" && explainBypass(analysis, counterexample, blamed),
    ]),
    `Step ${counterexample.setup.length + 1}: they ${access}.`,
  );
}

function explainBypass(
  { schema }: Analysis,
  { role, cell, escalation }: Counterexample,
  route: Exclude<Route, { kind: "policy" }>,
): string {
  switch (route.kind) {
    case "unbound": {
      const { relation, why } = route;
      const name = code(nameOf(relation));
      if (why === "bypass")
        return `The role ${code(role)} is a superuser or has BYPASSRLS, so no policy binds it on any table.`;
      if (why === "owner")
        return `Row-level security is on, but ${code(role)} has the rights of the owner of ${name}, whom no policy binds unless it is forced.`;
      if (relation.partitionBound !== null)
        return `The partition ${name} can be named directly and has row-level security off. The policies of ${code(nameOf(rootOf(schema.catalog, relation)))} don't apply to it.`;
      const count = relation.policies.length;
      const idle =
        count === 0 ? "" : count === 1 ? ", so its policy does nothing" : `, so its ${count} policies do nothing`;
      return `Row-level security is off on ${name}${idle}. Nothing limits which of its rows ${describeCaller(role)} can reach.`;
    }
    case "view": {
      const name = code(nameOf(route.relation));
      if (route.relation.kind === "materialized")
        return `The materialized view ${name} holds a copy of the rows, and no policy applies to a copy.`;
      return route.relation.view?.securityInvoker
        ? `The view ${name} has the caller's rights, but leads to a view, function or trigger that has its owner's.`
        : `The view ${name} isn't marked \`security_invoker\`, so it runs with its owner's rights and skips row-level security.`;
    }
    case "function": {
      const { routine, inner } = route;
      const name = code(callOf(routine));
      if (routine.securityDefiner)
        return `The function ${name} runs with its owner's rights (SECURITY DEFINER), so it skips row-level security, and ${describeCaller(role)} may call it.`;
      return `The function ${name}, which ${code(role)} may call, leads to ${inner ? code(callOf(inner)) : "code"} that runs with its owner's rights.`;
    }
    case "trigger": {
      const { trigger, routine, relation } = route;
      const on = code(nameOf(relation));
      if (!routine) return `A statement on ${on} sets off code that reaches ${code(nameOf(cell.table))}.`;
      const rights = routine.securityDefiner ? " with its owner's rights" : "";
      const source = trigger ? `The trigger ${code(trigger.name)}` : `A statement on ${on}`;
      const input =
        relation.schema === "auth" && !escalation?.needsNoInput ? ", on metadata that the user chooses" : "";
      return `${source} runs ${code(callOf(routine))}${rights}${input}.`;
    }
    case "cascade":
      return `A foreign key passes on the effect of ${describeEntry(route.entry)}, and no policy applies to what it does.`;
    case "bucket":
      return `The bucket ${code(route.bucket)} is public, so anyone with a file's URL gets it, whatever the policies say.`;
    default:
      return unreachable(route);
  }
}

/** What makes the attack harder than it looks. */
export function explainLimits(
  { schema: { exposed } }: Analysis,
  { counterexample: { isBeyondRest, relaxed, entry, escalation, witness }, harm }: Attack,
): string {
  const relations = [escalation?.entry, entry].flatMap((step) => (step?.kind === "statement" ? [step.relation] : []));
  const hidden = relations.find(({ schema, origin }) => !exposed.has(schema) && origin !== "platform");
  const refusal = hidden
    ? `serves the schema ${code(hidden.schema)} only if it is told to`
    : relations.some(({ partitionBound }) => partitionBound !== null)
      ? "doesn't serve partitions"
      : witness.steps.some(({ action }) => action?.kind === "insert" && action.overrides_identity)
        ? "can't override an identity column"
        : "refuses a write with no filter, also inside a function";
  return sentences(
    relaxed.has("no-secret") &&
      "The caller needs a code or token that they can't look up, so this may be how sharing is meant to work.",
    harm.kind === "orphans" &&
      "It reaches only rows that point at an id which no longer exists. A foreign key would rule those out.",
    harm.kind === "ruled-out-state" &&
      "It works only for an account that lacks the rows which your sign-up trigger makes, such as one that is older than the trigger.",
    isBeyondRest && `Postgres allows this, but Supabase's REST API ${refusal}, so it is less severe.`,
  );
}
