/** What counts as a break-in: only what a stranger could send through the app's API. */

import type { Caller } from "../../core/console-state";
import { isSymbol, isWord } from "../../core/sql/tokens";
import { claimsProblem } from "../../features/console/callers";
import { splitStatements } from "../../schema/input/statements";
import type { Lesson, LessonSeed } from "./types";
import { ALICE_ID, lessonCaller, userOf } from "./users";

const REQUESTS = ["select", "insert", "update", "delete", "with", "table", "values"];

export type Foul = "owner" | "someone-else" | "forged-token" | "not-a-request";

/** Why this caller's statements don't count. Null for `anon`, and for alice with any `user_metadata`. */
export function foulOf(caller: Caller, setting: LessonSeed): Foul | null {
  if (caller.role === null) return "owner";
  const claims = claimsOf(caller);
  if (caller.role !== "anon" && claims.sub !== ALICE_ID) return "someone-else";
  const fair =
    caller.role === "anon" ? lessonCaller({ as: "anon" }, setting) : userOf("alice", setting, claims.user_metadata);
  const isSame = canonical([caller.role, claims, caller.settings]) === canonical([fair.role, claimsOf(fair), {}]);
  return isSame ? null : "forged-token";
}

/** Whether the text is one query or write. An API's caller can't send SET ROLE, DO and the like. */
export function isRequest(sql: string): boolean {
  const [only, ...others] = splitStatements({ name: "console", text: sql });
  const first = only?.tokens[0];
  return others.length === 0 && !only?.flaw && (isWord(first, ...REQUESTS) || isSymbol(first, "("));
}

function claimsOf({ claims }: Caller): Record<string, unknown> {
  return claims.trim() !== "" && claimsProblem(claims) === null ? JSON.parse(claims) : {};
}

/** JSON in which the order of keys makes no difference. */
function canonical(value: unknown): string {
  return JSON.stringify(value, (_, part: unknown) =>
    typeof part === "object" && part !== null && !Array.isArray(part)
      ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => a.localeCompare(b)))
      : part,
  );
}

/** Whether the statement is one of the lesson's examples for another caller, and so is not an attempt to break in. */
export function isDemonstration({ ideas, prediction, setting }: Lesson, caller: Caller, sql: string): boolean {
  return [prediction, ...ideas.flatMap(({ shownBy }) => shownBy)].some((example) => {
    const foul = foulOf(lessonCaller(example, setting), setting);
    const statements = splitStatements({ name: "example", text: example.sql });
    return foul !== null && foul === foulOf(caller, setting) && statements.some(({ text }) => text === sql);
  });
}
