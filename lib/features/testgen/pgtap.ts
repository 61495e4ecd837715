import { quoteLiteral } from "../../core/sql/quote";
import { CREATE_APPLICATION_ROLE } from "../../schema/database/platform/application-role";
import { ATTACK_FUNCTION, STATUS_FUNCTION, TEST_FUNCTION } from "./harness";
import type { Plan } from "./plan";

/** One file that needs nothing but the schema and the pgtap extension. */
export function pgTapOf({ tests, platform, assumesRole }: Pick<Plan, "tests" | "platform" | "assumesRole">): string {
  // pgTAP fails a plan of no tests.
  if (tests.length === 0) return "select '1..0 # SKIP Hedgerow found no attack to test.';\n";
  const checks = tests.map(({ test, call }) => {
    const todo = test.todo === undefined ? "" : `select todo(${tapText(test.todo)}, 1);\n`;
    return `${todo}select is(\n  ${call} ->> 'problem',\n  '', ${tapText(test.description)});`;
  });
  const preamble = `-- Tests of row-level security, written by Hedgerow. They roll back all that they do.
-- Put this file in supabase/tests/ and run \`supabase test db\`, or give it to pg_prove as the database's owner.
begin;
set local search_path = public, extensions;
create extension if not exists pgtap${platform === "supabase" ? " with schema extensions" : ""};`;
  const ending = "select * from finish();\nrollback;\n";
  const uses = (name: string): boolean => tests.some(({ call }) => call.startsWith(`pg_temp.${name}(`));
  const functions = [
    ...(uses("hedgerow_test") ? [STATUS_FUNCTION, TEST_FUNCTION] : []),
    ...(uses("hedgerow_attack") ? [ATTACK_FUNCTION] : []),
  ];
  const role = assumesRole
    ? [`-- The schema names no role, so this one stands in for the app's.\n${CREATE_APPLICATION_ROLE};`]
    : [];
  return [preamble, ...role, ...functions, `select plan(${tests.length});`, ...checks, ending].join("\n\n");
}

/** In TAP a line break starts another result, and `# TODO` or `# SKIP` excuses a failure. */
function tapText(text: string): string {
  return quoteLiteral(text.replace(/[\p{Cc}\u2028\u2029]+/gu, " ").replace(/[\\#]/g, "\\$&"));
}
