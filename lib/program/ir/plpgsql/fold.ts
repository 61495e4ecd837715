import type { Catalog } from "../../../schema/catalog/types";
import { NAME_OID, TEXT_OID } from "../build";
import type { Call, Expr } from "../types";

/**
 * The truth of a condition that only compares constant texts, as one on TG_TABLE_NAME does, and otherwise null. A
 * trigger function that serves several tables has branches that are dead, and may not even compile, for each of them.
 */
export function knownTruth(catalog: Catalog, condition: Expr): boolean | null {
  switch (condition.kind) {
    case "and":
    case "or": {
      const decisive = condition.kind === "or";
      // Only a leading operand decides, since Postgres may run any that comes before it.
      for (const operand of condition.operands) {
        const truth = knownTruth(catalog, operand);
        if (truth !== !decisive) return truth;
      }
      return !decisive;
    }
    case "call":
      return compare(catalog, condition, condition.args[1]);
    case "array-test": {
      const array = condition.test.args[1];
      const truths =
        array?.kind === "array" ? array.items.map((item) => compare(catalog, condition.test, item)) : [null];
      if (truths.includes(null)) return null;
      return condition.all ? truths.every(Boolean) : truths.some(Boolean);
    }
    default:
      return null;
  }
}

function compare(
  catalog: Catalog,
  { routine, operator, args, collation }: Call,
  other: Expr | undefined,
): boolean | null {
  const [left, right] = [args[0], other].map(textOf);
  const isPlain =
    catalog.routines.get(routine)?.origin === "system" && !catalog.nondeterministicCollations.has(collation);
  if (left === null || right === null || !isPlain) return null;
  return operator === "=" ? left === right : operator === "<>" ? left !== right : null;
}

function textOf(expr: Expr | undefined): string | null {
  return expr?.kind === "constant" && (expr.type === TEXT_OID || expr.type === NAME_OID) ? expr.text : null;
}
