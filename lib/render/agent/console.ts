/** A console run for a coding agent: what Postgres answered, and why. */

import { clip, count } from "../../core/words";
import type { ClauseResult, Explanation, RowAccount } from "../../diagnose/explain/types";
import type { NamedCaller, RunResult, StatementResult } from "../../features/console/types";
import type { AgentReply } from "./report";

const MAX_STATEMENTS = 5;
const MAX_ROWS = 10;
const ROWS_EXPLAINED = 3;
const MAX_VALUE = 80;
const MAX_TEXT = 300;

export function runReply({ statements, notRun }: RunResult, caller: NamedCaller, notes: readonly string[]): AgentReply {
  const failed = statements.some(({ answer }) => !answer.ok);
  const skipped = notRun > 0 ? ` ${count(notRun, "later statement")} did not run.` : "";
  return {
    outcome: `${failed ? "Postgres raised an error." : `Postgres ran ${count(statements.length, "statement")}.`}${skipped}`,
    next: statements.length > MAX_STATEMENTS ? [`Only the last ${MAX_STATEMENTS} statements are shown.`] : [],
    data: {
      caller: { ...caller, claims: caller.claims.trim() === "" ? undefined : JSON.parse(caller.claims) },
      statements: statements.slice(-MAX_STATEMENTS).map(statementOf),
      notes: notes.length > 0 ? notes.slice(0, MAX_ROWS).map((note) => clip(note, MAX_TEXT)) : undefined,
    },
  };
}

function statementOf({ sql, role, answer, explanation }: StatementResult): object {
  const set = answer.ok ? answer.set : null;
  return {
    sql: clip(sql, MAX_TEXT),
    role,
    ...(answer.ok
      ? { status: answer.status }
      : { error: clip(answer.error.message, MAX_TEXT), code: answer.error.code }),
    columns: set?.columns.map(({ name }) => name),
    rows: set?.rows.slice(0, MAX_ROWS).map((row) => row.map((value) => value && clip(value, MAX_VALUE))),
    why: explanation ? whyOf(explanation) : undefined,
  };
}

function whyOf({ summary, grants, routines, tables }: Explanation): object {
  return {
    summary,
    notes: [...grants.filter(({ state }) => state !== "pass").map(({ sentence }) => sentence), ...routines],
    tables: tables.slice(0, ROWS_EXPLAINED).map(({ table, command, steps, rows }) => ({
      table,
      command,
      notes: steps.map(({ sentence }) => sentence),
      // One row of each fate says more than several alike.
      rows: rows
        .filter((row, index) => rows.findIndex(({ fate }) => fate === row.fate) === index)
        .slice(0, ROWS_EXPLAINED)
        .map(rowOf),
    })),
  };
}

function rowOf({ before, after, fate, sentence, gates }: RowAccount): object {
  const policies = gates.flatMap(({ command, policies: applied }) =>
    applied.map(({ name, keyword, text, result }) => ({
      policy: name,
      clause: `${command} ${keyword} (${clip(text, MAX_TEXT)})`,
      result: result.truth,
      compared: valuesIn(result).slice(0, MAX_ROWS),
    })),
  );
  return {
    row: clip(JSON.stringify(after ?? before), MAX_TEXT),
    fate,
    sentence,
    policies: policies.slice(0, MAX_ROWS),
  };
}

function valuesIn({ values, parts }: ClauseResult): string[] {
  const own = values.map(({ label, value }) => clip(`${label} = ${value ?? "NULL"}`, MAX_VALUE));
  return [...new Set([...own, ...parts.flatMap(valuesIn)])];
}
