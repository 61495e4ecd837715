import type { Expr } from "../../program/ir/types";
import { baseOid, routineOf } from "../../schema/catalog/lookup";
import type { Catalog } from "../../schema/catalog/types";
import { familyOf, TYPE } from "./types";

const COARSE_UNITS = /^(week|month|quarter|year|decade|century|millennium)s?$/i;
const CALENDAR_FIELDS = /^(hour|day|dow|isodow|week|month|quarter|year|isoyear|decade|century)s?$/i;

/**
 * Whether an expression only says in which period a time lies, such as its day or its month. The period by which a
 * summary is grouped is part of that summary. A period must be longer than the precision of the column.
 */
export function isPeriod(catalog: Catalog, expr: Expr): boolean {
  if (expr.kind === "convert") return isPeriod(catalog, expr.operand);
  if (expr.kind !== "call" || catalog.routines.get(expr.routine)?.origin !== "system") return false;
  const [operand, ...others] = expr.args.filter((arg) => arg.kind !== "constant");
  if (!operand || others.length > 0) return false;
  if (isPeriod(catalog, operand)) return true;
  const column = timeColumn(catalog, operand);
  if (!column) return false;

  const isDate = baseOid(catalog, column.type) === TYPE.date;
  const option = expr.args.find((arg) => arg.kind === "constant")?.text ?? "";
  switch (routineOf(catalog, expr.routine).name) {
    case "date":
      return !isDate;
    case "date_trunc":
      return COARSE_UNITS.test(option) || (!isDate && /^(hour|day)s?$/i.test(option));
    case "date_part":
    case "extract":
      return CALENDAR_FIELDS.test(option);
    case "to_char":
      return option !== "" && !(isDate ? /DD|J/i : /MI|SS|MS|US/i).test(option);
    default:
      return false;
  }
}

/** The time column that an expression is, apart from casts and changes of time zone. */
function timeColumn(catalog: Catalog, expr: Expr): Expr | null {
  if (familyOf(catalog, expr.type) !== "time") return null;
  if (expr.kind === "column") return expr;
  if (expr.kind !== "call" || catalog.routines.get(expr.routine)?.origin !== "system") return null;
  const [operand, ...others] = expr.args.filter((arg) => arg.kind !== "constant");
  return operand && others.length === 0 ? timeColumn(catalog, operand) : null;
}
