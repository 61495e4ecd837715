/** Bounds the effects of a function whose body could not be lowered, or was lowered under the wrong search path. */

import { quoteLiteral } from "../../core/sql/quote";
import type { Token } from "../../core/sql/tokens";
import { relationOf, routineOf } from "../../schema/catalog/lookup";
import type { Catalog, Oid, Relation, Routine } from "../../schema/catalog/types";
import { possibleStatements } from "../../schema/input/blocks";
import { ANYTHING, directEffectsOf, SummaryBuilder, treeEffects } from "./effect-summary";
import type { Lookup } from "./lexical-effects";
import { lexicalEffects, objectsByName, tempTableSources } from "./lexical-effects";
import { readTree, reasonOf } from "./node-tree";
import { patternEffects } from "./template-effects";
import type { Tokens } from "./tokens";
import { compose, isOneOf, isQueryOrWrite, statementsOf, tokensOf } from "./tokens";
import type { Body, EffectSummary } from "./types";

const BEFORE_STATEMENT = ["begin", "then", "else", "loop", ">"];
/** The first words of the SQL commands that are no queries, and that can change rows, rights or settings. */
const UTILITY =
  `abort alter call copy create deallocate discard do drop explain grant import load prepare reassign refresh
  reset revoke security set start truncate`.split(/\s+/);

/** An upper bound from the body's text. Its names may resolve in any schema. */
export function unloweredEffects(catalog: Catalog, routine: Routine): EffectSummary {
  const { source, language, parameters } = routine;
  if (!source || (language !== "sql" && language !== "plpgsql")) return ANYTHING;
  if (source.tree !== null) return treeEffects(catalog, readTree(source.tree));
  try {
    // A cursor that another function opened may be over any query.
    if (tokensOf(source.text).some((token) => isOneOf(token, "fetch", "move"))) return ANYTHING;
    const statements = possibleStatements(source.text, new Map(parameters.map(({ name }) => [name ?? "", null])));
    if (!statements || (language === "sql" && /\bexecute\b/i.test(source.text))) return ANYTHING;
    const found = new SummaryBuilder();
    for (const statement of statements) found.add(statementEffects({ catalog, schemas: [] }, bodyTokens(statement)));
    for (const oid of tempTableSources(catalog)) found.reads.add(oid);
    return found;
  } catch (error) {
    reasonOf(error);
    return ANYTHING;
  }
}

function bodyTokens(tokens: readonly Token[]): Tokens {
  const textOf = ({ kind, value }: Token): string =>
    kind === "string" ? quoteLiteral(value) : kind === "name" ? `"${value.replaceAll('"', '""')}"` : value;
  return tokensOf(tokens.map(textOf).join(" ").replaceAll(": :", "::"));
}

/** A piece of a body: a statement, perhaps after the heads of the blocks, branches and loops that it starts. */
function statementEffects(lookup: Lookup, tokens: Tokens): EffectSummary {
  const utility = tokens.findIndex(
    (token, index) => isOneOf(token, ...UTILITY) && (index === 0 || isOneOf(tokens[index - 1], ...BEFORE_STATEMENT)),
  );
  const head = utility < 0 ? tokens : tokens.slice(0, utility);
  const query = isQueryOrWrite(head) ? head : compose(0, "select", head);
  const found = new SummaryBuilder().add(patternEffects(lookup, query));
  return utility < 0 ? found : found.add(patternEffects(lookup, tokens.slice(utility)));
}

/** The effects of a lowered body, if each of its unqualified names may stand for a namesake in another schema. */
export function effectsUnderAnyPath(catalog: Catalog, routine: Routine, { statements }: Body): EffectSummary {
  const direct = directEffectsOf(catalog, statements);
  const { relations, routines } = objectsByName(catalog);
  const tokens = tokensOf(routine.source?.text ?? "");
  const found = new SummaryBuilder().add(direct);
  const namesakes = (oid: Oid): readonly Relation[] => relations.get(relationOf(catalog, oid).name) ?? [];
  for (const { oid } of [...direct.reads].flatMap(namesakes)) found.reads.add(oid);
  const altered = [...direct.alters].filter((oid) => catalog.relations.has(oid));
  for (const { oid } of altered.flatMap(namesakes)) found.alters.add(oid);
  for (const [written, kinds] of direct.writes) {
    for (const { oid, columns } of namesakes(written))
      if (oid !== written) found.write(oid, { ...kinds, update: new Set(kinds.update.size > 0 ? columns.keys() : []) });
  }
  for (const called of direct.calls)
    for (const { oid } of routines.get(routineOf(catalog, called).name) ?? []) found.call(catalog, oid);
  // An update whose columns the default path's table lacks has left no write in the summary.
  for (const statement of statementsOf(tokens))
    found.add(lexicalEffects({ catalog, schemas: [] }, compose(0, "select", statement)));
  return found;
}
