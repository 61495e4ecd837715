/** Adds the missing owner test to the statements of a definer function that change a table's rows. */

import { anyOf } from "../../../core/sql/conditions";
import { topLevelPositions } from "../../../core/sql/nesting";
import { quoteIdent } from "../../../core/sql/quote";
import type { Token } from "../../../core/sql/tokens";
import { isIdentifier, isSymbol, isWord, tokenize } from "../../../core/sql/tokens";
import { must } from "../../../core/unreachable";
import { code } from "../../../core/words";
import { rowsNoun, VERBS } from "../../../diagnose/findings/words";
import { ROW } from "../../../program/ir/types";
import { columnsUsed } from "../../../program/ir/walk";
import { callOf } from "../../../schema/catalog/display-names";
import type { Relation, Routine } from "../../../schema/catalog/types";
import type { Analysis, Cell } from "../../../verify/checks/types";
import { conjunctSql, disjunctsOfRule } from "../disjuncts";
import type { Edit, Remedy } from "../remedy";
import { onRow } from "../sql/row-references";
import { isForCaller } from "./columns";

/** An UPDATE, a DELETE or the update of an upsert. `rest` runs from after its target to the end of its WHERE clause. */
interface RowChange {
  readonly alias: string;
  readonly rest: readonly Token[];
}

function changesOf(text: string, table: Relation, command: "update" | "delete"): RowChange[] {
  const tokens = tokenize(text);
  return tokens.flatMap((token, at): RowChange[] => {
    if (!isIdentifier(token) || token.value !== table.name || isSymbol(tokens[at + 1], ".")) return [];
    const start = isSymbol(tokens[at - 1], ".") ? at - 2 : at;
    const [verb, before] = [tokens[start - 2], tokens[start - 1]];
    const isUpsert = command === "update" && isWord(verb, "insert") && isWord(before, "into");
    const isPlain = command === "update" ? isWord(before, "update") : isWord(verb, "delete") && isWord(before, "from");
    if (!isUpsert && !isPlain) return [];

    const following = tokens.slice(at);
    const outer = topLevelPositions(following);
    const isEnd = (one: Token | undefined): boolean =>
      isSymbol(one, ";") || isSymbol(one, ")") || isWord(one, "returning");
    const statement = following.slice(
      0,
      outer.find((index) => isEnd(following[index])),
    );
    const [, next, second] = statement;
    const isBareAlias = isPlain && isIdentifier(next) && !isWord(next, "set", "where", "using");
    const alias = quoteIdent((isWord(next, "as") ? must(second) : isBareAlias ? next : token).value);
    const from = isUpsert
      ? statement.findIndex((one, index) => isWord(one, "do") && isWord(statement[index + 1], "update"))
      : 0;
    return from < 0 ? [] : [{ alias, rest: statement.slice(from) }];
  });
}

export function* addOwnerTests(
  analysis: Analysis,
  routine: Routine,
  { table, command, intent }: Cell,
): Generator<Remedy> {
  const text = routine.source?.tree ? undefined : routine.source?.text;
  if (!text || (command !== "update" && command !== "delete")) return;
  const disjuncts = disjunctsOfRule(analysis, table, intent.rules[command], "using");
  // Where the rule ignores the row, a guard that raises is plainer than a statement that does nothing.
  if (!disjuncts.flat().some(({ expr }) => columnsUsed(expr, ROW).size > 0)) return;
  const isCaller = isForCaller(analysis);
  const edits = changesOf(text, table, command).map(({ alias, rest }): Edit => {
    const test = anyOf([
      ...disjuncts.map((parts) => conjunctSql(parts).map((sql) => onRow(sql, table, alias))),
      ...(isCaller ? [[`(${isCaller}) is not true`]] : []),
    ]);
    const where = topLevelPositions(rest).find((index) => isWord(rest[index], "where"));
    const last = must(rest.at(-1));
    const [start, end] = [(where === undefined ? last : must(rest[where + 1])).start, last.end];
    const old = text.slice(start, end);
    return {
      kind: "splice",
      routine,
      start,
      end,
      text: where === undefined ? `${old}\n  where ${test}` : `(${old})\n    and (${test})`,
    };
  });
  yield {
    title: `Make ${callOf(routine)} ${VERBS[command]} only the ${rowsNoun(table)} that its caller may`,
    edits,
    givesUp: [`${code(callOf(routine))} skips other people's ${rowsNoun(table)} without an error.`],
  };
}
