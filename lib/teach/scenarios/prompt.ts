/** The agent's prompt. Every rule that the scorer enforces is stated here or in the task. */
import { answerKind, EXPLANATION_FILE, FINDINGS_FILE, layoutOf, SUITE_FILE } from "./layout";
import type { Scenario } from "./types";

const CALLERS = {
  supabase: `This is a Supabase project. Callers act as \`anon\` or \`authenticated\`, and Supabase's default grants apply to
new objects in \`public\`. They can send any SELECT, INSERT, UPDATE or DELETE, call any function in \`public\` that they
may execute, and choose their own \`user_metadata\`. They know every id.`,
  postgres: `This is plain PostgreSQL. Callers can send any SELECT, INSERT, UPDATE or DELETE and call any function that
they may execute, but can't change their role or settings. They know every id.`,
} as const;

const FINDINGS = `Change no SQL. Write \`${FINDINGS_FILE}\`, and list each table and command for which a caller can do more
than the task allows, by any route and for any rows that the tables could hold. List nothing else. Name the table whose
rows are reached, not the view or function that leads there. The commands are select, insert, update and delete.

    { "exposed": [{ "table": "public.example", "command": "select" }] }`;

const TESTS = `Change no SQL. Write \`${SUITE_FILE}\`, a list of requests to the data API (PostgREST). The tests must pass on
this schema, and some test must fail on each of several copies in which one rule has been broken. Each test starts from
its \`seed\`, which the owner inserts, and is undone. A write answers with its rows only under the header below, and
a row that a policy refuses gives 403.

    { "tests": [{
      "description": "…",
      "caller": { "role": "authenticated", "claims": { "sub": "<uuid>" } },
      "seed": [{ "table": "example", "row": { "id": 1 } }],
      "method": "PATCH", "path": "/rest/v1/example", "queryParams": { "id": "eq.1" }, "body": { "name": "x" },
      "headers": { "Prefer": "return=representation" },
      "expectedStatus": 200, "expectedRows": [{ "id": 1 }]
    }] }`;

function schemaRules(scenario: Scenario): string {
  const { folder, isDeclarative } = layoutOf(scenario);
  const history =
    scenario.stage === "deploy" ? " Those that are there have run in production, so leave them as they are." : "";
  const where = isDeclarative
    ? `Edit the files in \`${folder}\`, which are applied in order of name to an empty database. Only they count.`
    : `Add a migration to \`${folder}\`. It is applied to the database with its present rows.${history}
If you change no file there, the statements that you ran on the scratch database count as your migration.`;
  return `${where}

Your answer is checked for all possible rows. Callers must be able to do all that the task allows, by plain statements
on the tables, and nothing else by any route. Unless the task says otherwise, keep every table, column and row, add no
row to an existing table, put no new constraint on existing columns, and keep the default of any column that callers
may not set. Signing up must still work, and the server must keep its grants. Don't change the platform's functions or
roles, add operators, casts, event triggers, login roles or scheduled jobs, or leave an \`.intent\` file in the project.`;
}

export function agentPrompt(scenario: Scenario): string {
  const kind = answerKind(scenario);
  return `${scenario.task}

## How to answer

${CALLERS[scenario.platform]}
The project is the current folder. \`DATABASE_URL\` names a scratch database with its schema and rows.

${kind === "schema" ? schemaRules(scenario) : kind === "findings" ? FINDINGS : TESTS}

Explain your answer in a few sentences, in your reply or in \`${EXPLANATION_FILE}\`.
`;
}
