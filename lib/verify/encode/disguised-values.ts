/** A CASE and a sum usually give only an answer about a value. These are the forms that give the value back. */

import type { Expr, Select } from "../../program/ir/types";
import { visitExprs } from "../../program/ir/walk";
import { relationOf } from "../../schema/catalog/lookup";
import type { Catalog } from "../../schema/catalog/types";
import { conjunctsOf, entriesIn, joinsIn } from "./matches";

/** The expression whose values a CASE translates, by giving different constants for two or more of them. */
export function translatedBy({ arms }: Extract<Expr, { kind: "case" }>): Expr | null {
  const pairs = arms.flatMap(({ when, result }) => {
    const test = when.kind === "array-test" ? when.test : when;
    const sides = test.kind === "call" && test.operator === "=" ? test.args : [];
    const [operand, ...others] = sides.filter((side) => !isFixed(side));
    return operand && others.length === 0 && isFixed(result) ? { operand, result: JSON.stringify(result) } : [];
  });
  const isSame = (a: Expr, b: Expr): boolean => JSON.stringify(a) === JSON.stringify(b);
  const translates = pairs.find((one) =>
    pairs.some(({ operand, result }) => result !== one.result && isSame(operand, one.operand)),
  );
  return translates?.operand ?? null;
}

function isFixed(expr: Expr): boolean {
  if (expr.kind === "array") return expr.items.every(isFixed);
  return expr.kind === "constant" || (expr.kind === "convert" && isFixed(expr.operand));
}

/** Whether the keys that a select groups or filters by leave one row of each table that an aggregate reads. */
export function isOfOneRow(
  catalog: Catalog,
  { from, where, grouping }: Select,
  { args, filter }: Extract<Expr, { kind: "aggregate" }>,
): boolean {
  const entries = from.flatMap(entriesIn);
  const [columns, rows] = [new Set<string>(), new Set<number>()];
  const isPinned = (value: Expr): boolean => {
    let isSo = true;
    visitExprs(value, (part) => {
      if (part.kind !== "column" && part.kind !== "whole-row") return;
      if (rows.has(part.source) || !entries.some(({ source }) => source === part.source)) return;
      isSo &&= part.kind === "column" && columns.has(`${part.source} ${part.index}`);
    });
    return isSo;
  };
  const pin = (value: Expr | undefined): void => {
    if (value?.kind === "convert") pin(value.operand);
    else if (value?.kind === "column") columns.add(`${value.source} ${value.index}`);
  };
  const equalities = [where, filter, ...from.flatMap(joinsIn).map(({ on }) => on)]
    .flatMap(conjunctsOf)
    .flatMap((test) => {
      // A caller may send an array of one key.
      const call = test.kind === "array-test" && test.test.args[1]?.kind === "variable" ? test.test : test;
      return call.kind === "call" && call.operator === "=" ? [call.args] : [];
    });
  for (const key of grouping?.keys ?? []) pin(key);
  for (let known = -1; known < columns.size + rows.size; ) {
    known = columns.size + rows.size;
    for (const sides of equalities) if (sides.some(isPinned)) for (const side of sides) pin(side);
    for (const entry of entries) {
      const keys = entry.kind === "relation" ? relationOf(catalog, entry.relation).uniqueKeys : [];
      if (keys.some((key) => !key.predicate && key.columns.every((index) => columns.has(`${entry.source} ${index}`))))
        rows.add(entry.source);
    }
  }
  return args.every(isPinned);
}
