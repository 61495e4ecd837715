/** The known slips by which SQL that looks like a guard lets an attack through. */

import { quoteIdent } from "../../core/sql/quote";
import type { Location } from "../../core/types";
import { code, listed } from "../../core/words";
import { parseName } from "../../program/vocabulary/name";
import { tableKind } from "../../program/vocabulary/tables";
import { namesTrustedActor } from "../../program/vocabulary/values";
import { callOf, nameOf } from "../../schema/catalog/display-names";
import { idleRevokesOn } from "../../schema/catalog/privileges";
import type { Routine } from "../../schema/catalog/types";
import type { Analysis } from "../../verify/checks/types";
import { columnOf } from "../../verify/encode/rows";
import { isMeantAsGuard } from "../../verify/inferred/harm";
import { privacyFlagIn } from "../../verify/inferred/sensitivity";
import { storedSecretsOf } from "../../verify/inferred/stored-secrets";
import type { EntryPoint } from "../../verify/routes/entry-points";
import type { Attack } from "./attack";
import { commandOfEntry } from "./route";
import { ruleName } from "./why-rule";

/** Why the SQL does what its author didn't expect, and the line that shows it. */
export interface Slip {
  readonly text: string;
  /** The explanation for someone who can't read SQL, if the slip needs one. */
  readonly plain?: string;
  /** Whether `plain` replaces the description of the policy's condition, which would mislead. */
  readonly isWholeStory?: boolean;
  readonly location?: Location | null;
}

type SlipFinder = (analysis: Analysis, attack: Attack) => Slip | null;

const FINDERS: readonly SlipFinder[] = [
  capturedColumn,
  permissiveGuard,
  idleRevoke,
  ownersCurrentUser,
  nullGuard,
  uncheckedInvitee,
  grantToPublic,
  secretAmongSettings,
  ignoredPrivacyFlag,
];

export function slipsBehind(analysis: Analysis, attack: Attack): Slip[] {
  return FINDERS.flatMap((find) => find(analysis, attack) ?? []);
}

/** Postgres prints a subquery's columns with their tables, so a name that bound to the inner table shows twice. */
function capturedColumn(_: Analysis, { blamed }: Attack): Slip | null {
  if (blamed.kind !== "policy" || !blamed.policy) return null;
  const { relation, policy } = blamed;
  const sql = `${policy.using?.sql} ${policy.withCheck?.sql}`;
  for (const [whole, inner, left = "", right = ""] of sql.matchAll(/\(("?\w+"?)\.("?\w+"?) = \1\.("?\w+"?)\)/g)) {
    const name = [right, left].find((each) => relation.columns.some((column) => quoteIdent(column.name) === each));
    if (name && inner !== quoteIdent(relation.name))
      return {
        text: `In its subquery, the unqualified column ${code(name)} binds to the inner table, so Postgres reads ${code(whole.slice(1, -1))}. Write ${code(`${quoteIdent(relation.name)}.${name}`)}.`,
        plain: `${ruleName(policy)} looks in another table for a row that matches this one's ${code(name)}. By a slip it takes ${code(name)} from that other table too, so one match there opens rows that have nothing to do with it.`,
        isWholeStory: true,
      };
  }
  return null;
}

function permissiveGuard(_: Analysis, { blamed, counterexample: { cell } }: Attack): Slip | null {
  if (blamed.kind !== "policy" || !blamed.policy || !isMeantAsGuard(cell, blamed.policy)) return null;
  const { policy, relation } = blamed;
  if (namesTrustedActor(policy.name, relation.name) !== "server")
    return {
      text: "It is written as a restriction but lacks `as restrictive`, so Postgres joins it to the other policies with OR, and it adds access.",
      plain: "It reads like a restriction, but this kind of rule can only let people in, and never keep them out.",
    };
  const cause = policy.roles.includes("public")
    ? "it has no `to service_role`, so it applies to everyone"
    : "it is given to users";
  return {
    text: `Its name says that it is for the server, but ${cause}. The service role needs no policy at all.`,
    plain: "Its name says that it is for your server, but a name restricts nobody. The server needs no rule at all.",
  };
}

function idleRevoke(
  { schema: { catalog } }: Analysis,
  { counterexample: { cell, escalation, role }, columns }: Attack,
): Slip | null {
  const table = escalation?.table ?? cell.table;
  const names = escalation?.columns ?? columns;
  const idle = idleRevokesOn(catalog, table, escalation ? commandOfEntry(escalation.entry) : cell.command).filter(
    (each) => each.role === role && names.includes(columnOf(table, each.column).name),
  );
  const [first] = idle;
  if (!first) return null;
  const revoked = listed(idle.map(({ column }) => code(columnOf(table, column).name)));
  const command = first.command.toUpperCase();
  return {
    text: `The REVOKE of ${command} on ${revoked} does nothing, because ${code(role)} holds ${command} on the whole table. Revoke that, and grant the other columns.`,
    plain: `The schema tries to lock ${revoked}, but that has no effect while users may write the whole table.`,
    location: first.location,
  };
}

/** The definer functions that a step runs: those that it calls, and those of the triggers that it fires. */
export function definersRunBy({ schema: { catalog } }: Analysis, step: EntryPoint): Routine[] {
  const own =
    step.kind === "call"
      ? [step.routine.oid]
      : step.relation.triggers
          .filter(({ commands }) => commands.includes(commandOfEntry(step)))
          .map(({ routine }) => routine);
  return [...new Set([...own, ...step.effects.calls])]
    .flatMap((oid) => catalog.routines.get(oid) ?? [])
    .filter(({ origin, securityDefiner }) => origin === "app" && securityDefiner);
}

function ownersCurrentUser(analysis: Analysis, attack: Attack): Slip | null {
  const { entry, escalation } = attack.counterexample;
  for (const routine of definersRunBy(analysis, escalation?.entry ?? entry)) {
    const line = lineMatching(
      routine,
      /\b(current_user|current_role)\b\s*(=|<>|!=|(not\s+)?in\b|is\b)|(=|<>)\s*current_user\b/i,
    );
    if (line)
      return {
        text: `${code(callOf(routine))} tests ${code("current_user")}, which in a SECURITY DEFINER function is always its owner and never the caller.`,
        plain: `The check in ${code(callOf(routine))} of who is calling always sees the function's creator.`,
        location: line.location,
      };
  }
  return null;
}

/** An IF with an inequality doesn't raise when one side is NULL, as a visitor's id and a stranger's role are. */
function nullGuard(_: Analysis, { blamed, counterexample: { role } }: Attack): Slip | null {
  if (blamed.kind !== "function") return null;
  const { routine } = blamed;
  const text = routine.source?.text ?? "";
  const holders = [...text.matchAll(/(\w+)(?:\s+uuid)?\s*(?::=|default)\s*\(?(?:select\s+)?auth\.uid\(\)/gi)].map(
    ([, name]) => `\\b${name}\\b`,
  );
  const id = ["auth\\.uid\\(\\)\\)?", ...holders].join("|");
  const onId =
    role === "anon"
      ? lineMatching(routine, new RegExp(`\\bif\\b.*((${id})\\s*(<>|!=)|(<>|!=)\\s*(\\(select\\s+)?(${id}))`, "i"))
      : null;
  const onRole = /auth\.uid\(\)/.test(text)
    ? lineMatching(routine, /\bif\s+(\w*role\w*)\s*(<>|!=|not\s+in\b)(?!.*\bis\s+null\b)/i)
    : null;
  const line = onId ?? onRole;
  const cause = onId ? "a visitor, who has no id" : "a caller who has no role";
  return (
    line && {
      text: `The test ${code(line.text.replace(/^.*?\bif\s+|\s+then\b.*$/gi, ""))} is NULL for ${cause}, and IF takes NULL as false, so the guard is skipped.`,
      plain: `It has a check, but that check is skipped for ${cause}.`,
      location: line.location,
    }
  );
}

function uncheckedInvitee(
  { schema: { catalog } }: Analysis,
  { blamed, counterexample: { needs, relaxed } }: Attack,
): Slip | null {
  if (blamed.kind !== "function" || !relaxed.has("no-secret")) return null;
  const invitations = needs.columns.find(({ table }) => tableKind(catalog, table) === "invitation")?.table;
  const index = invitations?.columns.findIndex(({ name }) => parseName(name).mayHaveHead("email")) ?? -1;
  if (!invitations || index < 0 || needs.columns.some((each) => each.table === invitations && each.index === index))
    return null;
  return {
    text: `It doesn't check that the caller is the person in ${code(`${nameOf(invitations)}.${columnOf(invitations, index).name}`)}, so a forwarded invitation works for anyone.`,
    plain: "It doesn't check that the caller is the person who was invited.",
  };
}

function grantToPublic(_: Analysis, { blamed, counterexample: { role } }: Attack): Slip | null {
  if (blamed.kind !== "function" || blamed.routine.execute.includes(role) || !blamed.routine.execute.includes("public"))
    return null;
  return {
    text: `${code(role)} has no grant of its own on it, but PUBLIC still holds EXECUTE, and every role is a member of PUBLIC.`,
    plain: "A function is open to everyone unless that is taken back, and here it wasn't.",
  };
}

function secretAmongSettings(analysis: Analysis, { counterexample: { cell } }: Attack): Slip | null {
  const names = cell.command === "select" ? storedSecretsOf(analysis, cell.table) : [];
  return names.length > 0 ? { text: `The migrations store ${listed(names.map(code), 3)} in this table.` } : null;
}

function ignoredPrivacyFlag({ schema }: Analysis, { counterexample: { cell, witness } }: Attack): Slip | null {
  const flag = cell.command === "select" ? privacyFlagIn(schema.catalog, cell.table, witness.row) : undefined;
  return flag ? { text: `A row is shown even when its ${code(flag)} is set.` } : null;
}

/** The first line of a function's body that matches, comments aside. */
function lineMatching(
  { source, location, bodyLine }: Routine,
  pattern: RegExp,
): { readonly text: string; readonly location: Location | null } | null {
  const lines = (source?.text ?? "").split("\n").map((line) => line.replace(/--.*/, ""));
  const index = lines.findIndex((line) => pattern.test(line));
  const line = lines[index];
  if (line === undefined) return null;
  return {
    text: line.trim(),
    location:
      location && bodyLine !== null && index > 0
        ? { file: location.file, line: bodyLine + index, column: line.search(/\S/) + 1 }
        : location,
  };
}

/** The line of a function on which it reads or writes the table that an attack reaches or gains access in. */
export function faultyLine({ blamed, counterexample: { cell, escalation } }: Attack): Location | null {
  const routine =
    blamed.kind === "function" ? (blamed.inner ?? blamed.routine) : blamed.kind === "trigger" ? blamed.routine : null;
  const { name } = escalation?.table ?? cell.table;
  if (!routine || !/^\w+$/.test(name)) return null;
  const verbs = {
    select: "from|join",
    insert: "insert\\s+into",
    update: "update|insert\\s+into",
    delete: "delete\\s+from",
  };
  const verb = verbs[escalation ? "update" : cell.command];
  return lineMatching(routine, new RegExp(`\\b(${verb})\\s+("?\\w+"?\\.)?"?${name}\\b`, "i"))?.location ?? null;
}
