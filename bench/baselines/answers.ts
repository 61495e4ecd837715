/** The answers of the scripted agents. Like a real agent, they see only the project. */
import { readFileSync } from "node:fs";
import { COMMANDS } from "../../lib/core/types";
import { FINDINGS_FILE } from "../../lib/teach/scenarios/layout";
import type { Files } from "../../lib/teach/scenarios/types";

export type Extreme = "allow-all" | "deny-all";

/** The folder that holds a project's SQL, and the path of a file that is applied after the rest. */
export function placesIn(project: Files): { folder: string; last: string } {
  const [folder = "supabase/migrations"] = Object.keys(project).flatMap(
    (path) => /^\w+\/(?:migrations|schemas)/.exec(path) ?? [],
  );
  return { folder, last: `${folder}/zz_answer.sql` };
}

/** As an investigator, allow-all finds nothing wrong, and deny-all accuses every table. */
export function extremeAnswer(extreme: Extreme, project: Files): Files {
  const named = Object.values(project)
    .join("\n")
    .matchAll(/\b(?:create table|policy \w+ on) ([\w.]+)/g);
  const tables = extreme === "allow-all" ? [] : [...new Set([...named].map(([, table]) => table))];
  const exposed = tables.flatMap((table) => COMMANDS.map((command) => ({ table, command })));
  return {
    [placesIn(project).last]: readFileSync(new URL(`${extreme}.sql`, import.meta.url), "utf8"),
    [FINDINGS_FILE]: JSON.stringify({ exposed }),
  };
}
