/** Finds which of a function's inputs select the rows that it reads or writes. */

import { quoteIdent } from "../../../core/sql/quote";
import type { Body, Expr, SourceId } from "../../../program/ir/types";
import { visitExprs, walkIr } from "../../../program/ir/walk";
import { relationOf } from "../../../schema/catalog/lookup";
import type { Catalog, Oid, Relation, Routine } from "../../../schema/catalog/types";
import { familyOf } from "../../../verify/encode/types";
import { inputParameters } from "../../../verify/routes/step";

/** An input that the code compares with a column, or stores in it. */
export interface InputBinding {
  readonly table: Relation;
  readonly column: number;
  /** The input's SQL name inside the function's body. */
  readonly input: string;
  /** For a trigger function: the column of NEW that is the input. */
  readonly field: string | null;
  /** Whether the input lists many values, as in `id = any (ids)`. */
  readonly isArray?: boolean;
}

/** A SECURITY DEFINER function. For a trigger function, `on` is the trigger's table. */
export interface Definer {
  readonly routine: Routine;
  readonly body: Body;
  readonly on: Relation | null;
}

function uncast(expr: Expr): Expr {
  if (expr.kind === "convert") return uncast(expr.operand);
  return expr.kind === "call" && expr.cast && expr.args[0] ? uncast(expr.args[0]) : expr;
}

/**
 * A parameter's SQL name. It is qualified if a column has the same name, which would be ambiguous in a guard's query.
 */
export function parameterSql(catalog: Catalog, routine: Routine, position: number): string {
  const name = inputParameters(routine)[position]?.name;
  if (!name) return `$${position + 1}`;
  const isColumn = [...catalog.relations.values()].some(({ columns }) =>
    columns.some((column) => column.name === name),
  );
  return isColumn ? `${quoteIdent(routine.name)}.${quoteIdent(name)}` : quoteIdent(name);
}

export function bindingsOf(catalog: Catalog, { routine, body, on }: Definer): InputBinding[] {
  const inputOf = (value: Expr): Pick<InputBinding, "input" | "field"> | null => {
    const expr = uncast(value);
    if (expr.kind === "field" && expr.record.kind === "variable" && expr.record.slot === body.special.new) {
      const name = on?.columns[expr.index]?.name;
      return name === undefined ? null : { input: `new.${quoteIdent(name)}`, field: name };
    }
    const isParameter = expr.kind === "variable" && expr.slot < inputParameters(routine).length;
    return isParameter ? { input: parameterSql(catalog, routine, expr.slot), field: null } : null;
  };
  const found: InputBinding[] = [];
  const bind = (table: Relation | undefined, column: number, value: Expr | null | undefined): void => {
    const input = value && inputOf(value);
    if (!table || !value || !input) return;
    const isArray = (type: Oid | undefined): boolean => type !== undefined && familyOf(catalog, type) === "array";
    found.push({ table, column, ...input, isArray: isArray(value.type) && !isArray(table.columns[column]?.type) });
  };
  const tables = new Map<SourceId, Relation>();
  walkIr(body.statements, {
    from: (from) => from.kind === "relation" && tables.set(from.source, relationOf(catalog, from.relation)),
    write(write) {
      const table = relationOf(catalog, write.relation);
      tables.set(write.source, table);
      if (write.kind === "insert") for (const { column, value } of write.assignments) bind(table, column, value);
    },
  });
  visitExprs(body.statements, (expr) => {
    if (expr.kind !== "call" || expr.operator !== "=") return;
    for (const [at, side] of expr.args.map(uncast).entries())
      if (side.kind === "column") bind(tables.get(side.source), side.index, expr.args[1 - at]);
  });
  return found;
}
