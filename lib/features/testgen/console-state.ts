import type { ConsoleState } from "../../core/console-state";
import { OWNER } from "../../core/console-state";
import { lineComment } from "../../core/sql/quote";
import type { TestOutcome } from "./types";

/** Opens a test in the console, with its rows, caller and statements. */
export function consoleForTest({ test, sql }: TestOutcome, state: ConsoleState): ConsoleState {
  const { "request.jwt.claims": claims = "", ...settings } = sql.settings;
  const user = { name: "caller", role: test.caller.role, claims, settings };
  const seed = ["begin", "set local session_replication_role = replica", ...sql.seed, "commit"];
  return {
    ...state,
    sql: [
      lineComment(test.description.replaceAll("`", "")),
      ...sql.statements.map((statement) => `${statement};`),
    ].join("\n"),
    runAs: { kind: "user", name: user.name },
    users: [...state.users.filter(({ name }) => name !== user.name), user],
    log: sql.seed.length > 0 ? [{ kind: "statements", caller: OWNER, statements: seed }] : [],
    comparison: null,
  };
}
