/** The users of every lesson. The page imports this file, so it must not import the engine. */

import type { Caller, ConsoleUser } from "../../core/console-state";
import { OWNER } from "../../core/console-state";
import type { LessonSeed, LessonStatement } from "./types";

export const ALICE_ID = "a11ce000-0000-4000-8000-000000000001";
export const BOB_ID = "b0b00000-0000-4000-8000-000000000002";
export const IDS = { alice: ALICE_ID, bob: BOB_ID } as const;

const ANON: Caller = { role: "anon", claims: '{"role": "anon"}', settings: {} };

export function userOf(name: "alice" | "bob", { tokens }: LessonSeed, metadata?: unknown): ConsoleUser {
  const token = {
    sub: IDS[name],
    role: "authenticated",
    email: `${name}@example.com`,
    app_metadata: {},
    user_metadata: {},
    ...tokens?.[name],
    ...(metadata !== undefined && { user_metadata: metadata }),
  };
  return { name, role: "authenticated", claims: JSON.stringify(token, null, 2), settings: {} };
}

export function lessonCaller({ as, metadata }: Omit<LessonStatement, "sql">, setting: LessonSeed): Caller {
  if (as === "owner") return OWNER;
  return as === "anon" ? ANON : userOf(as, setting, metadata);
}

/** The SQL that seeds a lesson's users and rows. */
export function seedOf({ rows }: LessonSeed): string {
  const users = Object.entries(IDS).map(([name, id]) => `('${id}', '${name}@example.com')`);
  return `insert into auth.users (id, email) values ${users.join(", ")};\n${rows}`;
}
