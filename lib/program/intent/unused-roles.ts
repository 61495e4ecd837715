import { must } from "../../core/unreachable";
import type { Relation } from "../../schema/catalog/types";
import type { RuleCompiler } from "./compile";
import { type Expansion, expand, rowOf } from "./expand";
import { parseExpression } from "./expression";
import type { Reading } from "./identity";
import { findSites } from "./sites";
import { sqlOf } from "./sql";

/** The type that Postgres gives to a NULL that stands in for an argument. Errors that name it prove nothing. */
const UNTYPED = /\bunknown\b/;

/** A role may speak of the row, so one that no rule uses is judged on the table that suits it best. */
export async function checkUnusedRoles(
  reading: Reading,
  tables: readonly Relation[],
  compiler: RuleCompiler,
): Promise<void> {
  const { vocabulary, usedRoles, problems } = reading;
  for (const role of vocabulary.roles.values()) {
    const { name, parameters, body } = role;
    if (usedRoles.has(role) || body === null) continue;
    const text = parameters.length > 0 ? `${name}(${parameters.map(() => "null").join(", ")})` : name;
    const parsed = must(parseExpression({ ...body.span, text }, []), "a role's name to parse");
    const use = findSites(
      { ...parsed, tokens: parsed.tokens.map((token) => ({ ...token, ...body.span, text: token.text })) },
      vocabulary.catalog,
      [],
    );

    let best: { table: Relation; expansion: Expansion } | null = null;
    for (const table of tables) {
      const expansion = expand(use, { rows: [rowOf(table)], owner: () => sqlOf("true", "atom") }, vocabulary);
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
