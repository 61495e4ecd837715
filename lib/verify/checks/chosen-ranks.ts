/** A function may check the caller's membership, and still store in their token whichever role they ask for. */

import { must } from "../../core/unreachable";
import { namesPowerfulRole } from "../../program/vocabulary/values";
import { reachableCode } from "../../schema/catalog/auth-functions";
import { routineOf } from "../../schema/catalog/lookup";
import type { Relation } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext } from "../encode/context";
import { jsonMember, jsonText } from "../encode/json";
import { comesFromInput } from "../encode/origins";
import { storedTable } from "../encode/rows";
import { namesCaller } from "../encode/session";
import { tokenIssuerOf } from "../encode/token-issuer";
import { TYPE } from "../encode/types";
import { constant, nullWhen, same, type Tuple, type Value, valuesOf } from "../encode/value";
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

function isRank(context: EncodingContext, value: Value, words: readonly string[]): Term {
  const ranks = words.filter(namesPowerfulRole);
  return context.terms.or(...ranks.map((rank) => same(context, value, constant(context, TYPE.text, rank))));
}

/** The keys of an account's `app_metadata` that are among the `words`, and when each holds a powerful role or flag. */
export function rankClaims(
  context: EncodingContext,
  table: Relation,
  row: Tuple,
  words: readonly string[],
): { claim: Value; isPowerful: Term }[] {
  const issuer = tokenIssuerOf(context.schema);
  const column = issuer?.copied.get("app_metadata");
  if (table !== issuer?.users || column === undefined) return [];
  const metadata = row.get(column);
  return words.map((key) => {
    const claim = jsonText(context, nullWhen(context, metadata.isNull, jsonMember(context, metadata.term, key)));
    const isSet = namesPowerfulRole(key) ? same(context, claim, constant(context, TYPE.text, "true")) : FALSE;
    return { claim, isPowerful: context.terms.or(isSet, isRank(context, claim, words)) };
  });
}

/** Limits an escalation to a plain member, whose input becomes a powerful role in a claim that the rule reads. */
export function withChosenRank(
  condition: CellCondition,
  consulted: readonly Relation[],
  words: readonly string[],
): CellCondition {
  const { context, rowEffects } = must(condition.setup.at(-1)).run;
  const { terms, catalog } = context;
  const { users } = must(tokenIssuerOf(context.schema));
  const chooses = rowEffects.flatMap(({ table, guard, new: row }) =>
    (row ? rankClaims(context, table, row, words) : []).map(({ claim, isPowerful }) =>
      terms.and(guard, comesFromInput(context, claim.term), isPowerful),
    ),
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
          ...valuesOf(row).flatMap((value) => (value.type === TYPE.text ? isRank(context, value, words) : [])),
        ),
      ),
    ),
  );
  return {
    ...condition,
    formula: terms.and(condition.formula, terms.or(...chooses), terms.not(terms.or(...hasPower))),
  };
}
