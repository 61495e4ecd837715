/** The steps that prepare an attack, in words. */

import type { WitnessAction } from "../../core/types";
import { must } from "../../core/unreachable";
import { listed } from "../../core/words";
import { parseName } from "../../program/vocabulary/name";
import { namesPowerfulRole } from "../../program/vocabulary/values";
import { callOf, nameOf } from "../../schema/catalog/display-names";
import type { Counterexample } from "../../verify/checks/types";
import { attackerIdOf, withArticle } from "./attack-description";

/** The values that an UPDATE sets, or that the first row of an INSERT holds. */
function valuesSent(action: WitnessAction | undefined): { readonly column: string; readonly text: string }[] {
  return action?.kind === "update" ? [...action.set] : action?.kind === "insert" ? [...(action.rows[0] ?? [])] : [];
}

/** The name of a powerful role among the words of some SQL or JSON, such as `super admin`. */
function roleNamedIn(text: string): string | null {
  const quoted = [...text.matchAll(/['"]([\p{L}_ -]{3,24})['"]/gu)].map(([, word]) => word ?? "");
  const role = [...quoted, ...(text.match(/[\p{L}_]+/gu) ?? [])].find(namesPowerfulRole);
  return role
    ? parseName(role)
        .words.filter((word) => !/^(is|has|check|current|user|get)$/.test(word))
        .join(" ")
    : null;
}

/** One step before the last, such as `add themselves to team_members`. */
export function describeSetupStep(counterexample: Counterexample, position: number): string {
  const step = describeWrite(counterexample, position);
  return counterexample.witness.steps[position]?.session ? `use a second account to ${step}` : step;
}

function describeWrite({ setup, escalation, witness }: Counterexample, position: number): string {
  const entry = must(setup[position]);
  const isGaining = escalation?.position === position;
  if (entry.kind === "call") return `call ${callOf(entry.routine)}`;
  if (entry.kind === "account")
    return entry.command === "insert"
      ? `sign up${isGaining && !escalation.needsNoInput ? " with metadata of their choice" : ""}`
      : "edit their own user_metadata";
  const target = nameOf(entry.relation.view && isGaining && escalation.table ? escalation.table : entry.relation);
  if (entry.kind === "download" || entry.command === "select") return `read ${target}`;
  if (entry.command === "delete") return `delete a row of ${target}`;
  const sent = valuesSent(witness.steps[position]?.action);
  // The replay makes up values such as `role-1`, which say nothing.
  const role = sent.find(
    ({ column, text }) => parseName(column).mentions("role", "type", "level", "rank") && /^[\p{L}_ ]+$/u.test(text),
  );
  if (entry.command === "update")
    return `set ${
      role && sent.length === 1
        ? `${role.column} to '${role.text}'`
        : listed(
            sent.map(({ column }) => column),
            3,
          )
    } in ${target}`;
  const isOnThemselves = sent.some(({ text }) => text === attackerIdOf(witness));
  return isOnThemselves ? `add themselves to ${target}${role ? ` as '${role.text}'` : ""}` : `add a row to ${target}`;
}

/** What an escalation gains, such as `make themselves an admin`. Without a role to name, it is the step that gains it. */
export function describeGain(counterexample: Counterexample): string {
  const { escalation, witness } = counterexample;
  if (!escalation) return "";
  const { entry, position, privilege } = escalation;
  const step = witness.steps[position];
  const stored = valuesSent(step?.action).map(({ column, text }) =>
    text === "true" ? column : /^[\p{L}_ ]+$/u.test(text) ? text : "",
  );
  const role =
    roleNamedIn(stored.join(" ")) ??
    (privilege?.isPowerful ? roleNamedIn(`${step?.query.replace(/auth\.\w+/g, "")} ${privilege.sql}`) : null);
  if (!role || (!privilege && entry.kind === "statement" && entry.command === "insert"))
    return describeSetupStep(counterexample, position);
  const means =
    entry.kind === "call"
      ? ` by calling ${callOf(entry.routine)}`
      : entry.kind !== "account"
        ? ""
        : entry.command === "insert"
          ? " when signing up"
          : " by editing their own user_metadata";
  return `make themselves ${/\bstaff$/.test(role) ? role : withArticle(role)}${means}`;
}
