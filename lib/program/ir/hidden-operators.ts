import type { Oid } from "../../schema/catalog/types";
import { BOOL_OID, TEXT_OID } from "./build";
import { lowerOperator } from "./calls";
import { coerce, opaqueExpr, withoutTypmod } from "./coerce";
import type { LoweringScope } from "./context";
import { type PgNode, Unsupported } from "./node-tree";
import type { Expr } from "./types";

/** Lowers a call that the caller's search path may resolve to either of two overloads. Null for any other node. */
export function lowerAmbiguousOverload(scope: LoweringScope, node: PgNode, type: Oid): Expr | null {
  if (!scope.hidden) return null;
  const { catalog } = scope.context;
  const operators = node.has("opnos") ? node.numbers("opnos") : node.has("opno") ? [node.number("opno")] : [];
  const routines = operators.map((oid) => catalog.operators.get(oid)?.routine ?? 0);
  if (node.fields.funcformat === "0") routines.push(node.number("funcid"));
  if (!routines.some((oid) => scope.hidden?.has(oid))) return null;
  const what = "an operator that the caller's search path may hide";
  if (node.tag !== "OPEXPR") throw new Unsupported(what);
  const call = lowerOperator(scope, node, type);
  const onTexts = [...catalog.operators.values()].find(({ schema, name, routine }) => {
    const types = catalog.routines.get(routine)?.parameters.map((parameter) => parameter.type);
    return schema === "pg_catalog" && name === call.operator && types?.join() === `${TEXT_OID},${TEXT_OID}`;
  });
  if (!onTexts || catalog.routines.get(call.routine)?.extension !== "citext") throw new Unsupported(what);
  const args = call.args.map((arg) => coerce(scope, arg, withoutTypmod(TEXT_OID)));
  const arms = [{ when: opaqueExpr(scope, BOOL_OID, what), result: { ...call, routine: onTexts.routine, args } }];
  return { kind: "case", type, arms, otherwise: call };
}
