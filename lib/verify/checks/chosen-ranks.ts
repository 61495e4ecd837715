/** A function may check the caller's membership, and still store in their token whichever role they ask for. */

import { must } from "../../core/unreachable";
import { namesPowerfulRole } from "../../program/vocabulary/values";
import { reachableCode } from "../../schema/catalog/auth-functions";
import { routineOf } from "../../schema/catalog/lookup";
import type { Relation } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { jsonMember, jsonText } from "../encode/json";
import { comesFromInput } from "../encode/origins";
import { storedTable } from "../encode/rows";
import { namesCaller } from "../encode/session";
import { tokenIssuerOf } from "../encode/token-issuer";
import { TYPE } from "../encode/types";
import { constant, same, type Value, valuesOf } from "../encode/value";
import { isProfile, ordinaryRows } from "../inferred/stranger";
import type { CellCondition } from "./condition";
import { conditionsOf } from "./escalation";
import type { Analysis, Cell } from "./types";

/** The words in quotes in a cell's rule and its helpers: the keys of claims, and the values that they are compared with. */
export function wordsInRule({ schema: { catalog, effects } }: Analysis, cell: Cell): string[] {
  const code = conditionsOf(cell).flatMap(({ sql, expr }) => [
    sql,
    ...[...effects.of(expr).calls]
      .map((oid) => routineOf(catalog, oid))
      .flatMap((routine) => (routine.origin === "app" ? reachableCode(catalog, routine) : [])),
  ]);
  return [...new Set(code.join().match(/(?<=['{,])[\w-]+(?=['},])/g))];
}

/** Limits an escalation to a plain member, whose input becomes a powerful role in a claim that the rule reads. */
export function withChosenRank(
  condition: CellCondition,
  consulted: readonly Relation[],
  words: readonly string[],
): CellCondition {
  const { context, rowEffects } = must(condition.setup.at(-1)).run;
  const { terms, catalog } = context;
  const { users, copied } = must(tokenIssuerOf(context.schema));
  const ranks = words.filter(namesPowerfulRole);
  const isRank = (value: Value): Term =>
    terms.or(...ranks.map((rank) => same(context, value, constant(context, TYPE.text, rank))));
  const column = copied.get("app_metadata");
  const chooses = rowEffects.flatMap(({ table, guard, new: row }) =>
    words.map((key) => {
      if (table !== users || !row || column === undefined) return FALSE;
      const claim = jsonText(context, jsonMember(context, row.get(column).term, key));
      return terms.and(guard, comesFromInput(context, claim.term), isRank(claim));
    }),
  );
  // A tenant's own row names its owner, who is no plain member.
  const isTenant = ({ oid }: Relation): boolean =>
    [...catalog.relations.values()].some(({ foreignKeys }) => foreignKeys.some(({ target }) => target === oid));
  const hasPower = consulted.map((table) =>
    context.exists(storedTable(context, table), (row) =>
      terms.and(
        terms.or(...valuesOf(row).map((value) => namesCaller(context, value))),
        terms.or(
          isTenant(table) && !isProfile(table) ? TRUE : terms.not(ordinaryRows(users).admits(context, table, row)),
          ...valuesOf(row).flatMap((value) => (value.type === TYPE.text ? isRank(value) : [])),
        ),
      ),
    ),
  );
  return {
    ...condition,
    formula: terms.and(condition.formula, terms.or(...chooses), terms.not(terms.or(...hasPower))),
  };
}
