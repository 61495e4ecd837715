/** A policy that tests a publishing flag or status the wrong way round shows the very rows that it should hide. */

import { ROW } from "../../program/ir/types";
import { columnsUsed, WHOLE_ROW } from "../../program/ir/walk";
import { parseName } from "../../program/vocabulary/name";
import { listedValues } from "../../program/vocabulary/structure";
import { namesPrivateState } from "../../program/vocabulary/values";
import type { Catalog, Column, Relation } from "../../schema/catalog/types";
import type { Term } from "../../smt/types";
import { mayHold, permits } from "../checks/rule";
import type { Analysis } from "../checks/types";
import type { EncodingContext } from "../encode/context";
import { columnOf, someStoredRow } from "../encode/rows";
import { familyOf } from "../encode/types";
import { constant, same, truthOf, type Value } from "../encode/value";
import type { Disjunct } from "./disjuncts";

type HiddenTest = (context: EncodingContext, value: Value) => Term;

/** Whether a disjunct admits only rows that one of the columns in it marks as hidden. */
export function isInverted({ schema, intent }: Analysis, table: Relation, disjunct: Disjunct): boolean {
  return [...columnsUsed(disjunct.expr, ROW)].some((index) => {
    const isHidden = index === WHOLE_ROW ? null : hiddenTest(schema.catalog, table, columnOf(table, index), disjunct);
    if (!isHidden) return false;
    const admitsShownRow = (context: EncodingContext): Term => {
      const { terms } = context;
      const { row, present } = someStoredRow(context, table, "target");
      return terms.and(present, permits(context, disjunct, row), terms.not(isHidden(context, row.get(index))));
    };
    return !intent.callers.roles.some((role) => mayHold(schema, role, admitsShownRow));
  });
}

/** Null for a column that doesn't say whether its row is hidden. */
function hiddenTest(catalog: Catalog, table: Relation, column: Column, { sql }: Disjunct): HiddenTest | null {
  const family = familyOf(catalog, column.type);
  if (family === "bool") {
    const name = parseName(column.name);
    if (name.mayHaveHead("private")) return (context, value) => truthOf(context, value).isTrue;
    return name.mayHaveHead("published") ? (context, value) => context.terms.not(truthOf(context, value).isTrue) : null;
  }
  const quoted = family === "text" ? [...sql.matchAll(/'(\w+)'/g)].map(([, text = ""]) => text) : [];
  const listed = family === "text" || family === "enum" ? listedValues(catalog, table, column) : [];
  const states = [...listed, ...quoted].filter(namesPrivateState);
  if (states.length === 0) return null;
  return (context, value) =>
    context.terms.or(...states.map((state) => same(context, value, constant(context, column.type, state))));
}
