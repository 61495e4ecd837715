import { qualifiedName } from "../../core/sql/quote";
import type { Finding } from "../../core/types";
import { DEFAULT_SEARCH_PATH } from "../../program/ir/search-path";
import { callOf } from "../../schema/catalog/display-names";
import { appRoutines, typeOf } from "../../schema/catalog/lookup";
import type { Analysis } from "../../verify/checks/types";
import { merged } from "./notice";

export function looseSearchPaths({ schema: { catalog, platform } }: Analysis): Finding[] {
  // A body in standard SQL had its names resolved when it was created.
  const loose = appRoutines(catalog).filter(
    ({ securityDefiner, settings, source }) => securityDefiner && settings.search_path === undefined && !source?.tree,
  );
  const path = platform === "supabase" ? DEFAULT_SEARCH_PATH : "public";
  const fixes = loose.map((routine) => {
    const inputs = routine.parameters.filter(({ mode }) => mode !== "out" && mode !== "table");
    const types = inputs.map(({ type }) => typeOf(catalog, type).sql).join(", ");
    return `alter routine ${qualifiedName(routine)}(${types}) set search_path = ${path}, pg_temp;`;
  });
  return merged(
    "definer-search-path",
    loose.map((routine) => ({ name: callOf(routine), location: routine.location })),
    {
      one: (name) => `The function ${name} runs with its owner's rights and has no fixed search_path`,
      many: (count) => `${count} functions run with their owner's rights and have no fixed search_path`,
      why: "Someone who can create objects in the database could make such a function use their table or function in place of yours.",
      fix: fixes.join("\n"),
    },
  );
}
