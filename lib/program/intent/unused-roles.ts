import { must } from "../../core/unreachable";
import type { Relation } from "../../schema/catalog/types";
import type { RuleCompiler } from "./compile";
import { expand, type RuleExpansion, rowOf } from "./expand";
import { parseExpression } from "./expression";
import type { ReadingContext } from "./identity";
import { findSites } from "./sites";
import { sqlOf } from "./sql";

/** The type of a NULL placeholder argument. An error that names it comes from the placeholder, not from the role. */
const UNTYPED = /\bunknown\b/;

/** Checks the roles that no rule uses. A role may use the row's columns, so it is checked on the table it fits best. */
export async function checkUnusedRoles(
  reading: ReadingContext,
  tables: readonly Relation[],
  compiler: RuleCompiler,
): Promise<void> {
  const { environment, usedRoles, problems } = reading;
  for (const role of environment.roles.values()) {
    const { name, parameters, body } = role;
    if (usedRoles.has(role) || body === null) continue;
    const text = parameters.length > 0 ? `${name}(${parameters.map(() => "null").join(", ")})` : name;
    const parsed = must(parseExpression({ ...body.span, text }, []), "a role's name to parse");
    const use = findSites(
      { ...parsed, tokens: parsed.tokens.map((token) => ({ ...token, ...body.span, text: token.text })) },
      environment.catalog,
      [],
    );

    let best: { table: Relation; expansion: RuleExpansion } | null = null;
    for (const table of tables) {
      const expansion = expand(use, { rows: [rowOf(table)], owner: () => sqlOf("true", "atom") }, environment);
      if (best === null || expansion.problems.length < best.expansion.problems.length) best = { table, expansion };
      if (expansion.problems.length === 0) break;
    }
    if (best === null) continue;
    problems.push(...best.expansion.problems);
    for (const branch of best.expansion.branches ?? []) {
      const result = await compiler.condition(best.table, branch, best.expansion.pair !== null, body.span);
      if ("message" in result && !(parameters.length > 0 && UNTYPED.test(result.message))) problems.push(result);
    }
  }
}
