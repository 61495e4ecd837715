/** A statement that calls a function which no file defines is bounded by the names in its own text. */

import type { FailedStatement } from "./types";

const UNDEFINED_FUNCTION = "42883";
const MOST_NAMED = 5;

/** The real function may reach more, so the proofs that are left say what they take for granted. */
export function missingFunctionsAssumption(failures: readonly FailedStatement[]): string[] {
  const names = new Set(
    failures.flatMap(({ error, affects }) => {
      const [, name] = /^function (.+?)\(/.exec(error.message) ?? [];
      return name && error.code === UNDEFINED_FUNCTION && typeof affects !== "string" ? `${name}()` : [];
    }),
  );
  if (names.size === 0) return [];
  const more = names.size > MOST_NAMED ? ` and ${names.size - MOST_NAMED} more` : "";
  return [
    `The SQL uses functions that it doesn't define: ${[...names].slice(0, MOST_NAMED).join(", ")}${more}. If your database has them, they reach only the tables that the statements which use them name. A trigger's function, for one, writes no table but the trigger's own.`,
  ];
}
