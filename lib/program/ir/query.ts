import type { Oid } from "../../schema/catalog/types";
import { BOOL_OID, INT8_OID, isBuiltin, TEXT_OID } from "./build";
import { coerceQuery, opaqueExpr, withoutTypmod } from "./coerce";
import type { LoweringScope } from "./context";
import { isEmptySummary } from "./effect-summary";
import { lowerExpr, lowerOptional } from "./expression";
import { enter, hoistSetCalls, isGrouped, lowerFrom, type QueryScope, querySource } from "./from";
import { gapOfTree } from "./gaps";
import { nth, type PgNode, reasonOf, Unsupported, visitNodes } from "./node-tree";
import { knownType, rangeEntry, typeOfNode } from "./references";
import type { From, Query, Select } from "./types";

export const COMMAND = { select: 1, update: 2, insert: 3, delete: 4, merge: 5 } as const;
const WITH_TIES = 1;

/** A statement's output entries: its select list, or its RETURNING list. */
export function outputEntries(query: PgNode): PgNode[] {
  const list = query.number("commandType") === COMMAND.select ? "targetList" : "returningList";
  return query.children(list).filter((entry) => !entry.flag("resjunk"));
}

export function outputTypes(scope: LoweringScope, query: PgNode): Oid[] {
  return outputEntries(query).map((entry) => {
    try {
      return typeOfNode(scope, entry.child("expr"));
    } catch (error) {
      reasonOf(error);
      return TEXT_OID;
    }
  });
}

export function lowerQuery(scope: LoweringScope, node: PgNode): Query {
  try {
    if (scope.budget.left-- < 0) throw new Unsupported("a very large query");
    if (node.number("commandType") !== COMMAND.select || (node.flag("hasModifyingCTE") && !scope.written)) {
      throw new Unsupported("a WITH clause that writes");
    }
    if (node.has("groupingSets")) throw new Unsupported("grouping sets");
    const inner = enter(scope, node);
    const operations = node.optional("setOperations");
    if (!operations) {
      const items = node.child("jointree").children("fromlist");
      const from = items.map((item) => lowerFrom(inner, item));
      return lowerSelect(inner, node, [...from, ...hoistSetCalls(inner, node)]);
    }
    const combined = lowerSetOperation(inner, operations);
    if (!node.has("sortClause") && !node.has("limitCount") && !node.has("limitOffset")) return combined;
    // The outputs name the result's columns as those of its leftmost branch.
    let leftmost = operations;
    while (leftmost.tag !== "RANGETBLREF") leftmost = leftmost.child("larg");
    return lowerSelect(inner, node, [querySource(inner, leftmost.number("rtindex"), combined)]);
  } catch (error) {
    return { kind: "opaque", types: outputTypes(scope, node), gap: gapOfTree(scope, node, reasonOf(error)) };
  }
}

export function lowerSetOperation(scope: QueryScope, node: PgNode): Query {
  if (node.tag === "RANGETBLREF") {
    const entry = rangeEntry(scope.level, node.number("rtindex"));
    if (!entry) throw new Unsupported("an unfamiliar reference");
    return lowerQuery(scope, entry.child("subquery"));
  }
  const kind = nth(["union", "intersect", "except"] as const, node.number("op") - 1);
  // EXCEPT ALL depends on how often each row occurs, and the IR treats queries as sets.
  if (kind === "except" && node.flag("all")) throw new Unsupported("EXCEPT ALL");
  const types = node.numbers("colTypes").map((type) => knownType(scope, type));
  const branch = (name: string): Query =>
    coerceQuery(scope, lowerSetOperation(scope, node.child(name)), types.map(withoutTypmod));
  return { kind, types, left: branch("larg"), right: branch("rarg") };
}

function lowerSelect(scope: QueryScope, node: PgNode, from: readonly From[]): Select {
  const entries = node.children("targetList");
  const unused = new Set(entries.filter((entry) => entry.flag("resjunk")));
  const keyOf = (clause: PgNode): PgNode => {
    const matches = entries.filter((entry) => entry.text("ressortgroupref") === clause.text("tleSortGroupRef"));
    unused.delete(nth(matches, 0));
    return nth(matches, 0).child("expr");
  };
  const outputs = outputEntries(node).map((entry) => lowerExpr(scope, entry.child("expr")));
  const grouping = isGrouped(node)
    ? {
        keys: node.children("groupClause").map((clause) => lowerExpr(scope, keyOf(clause))),
        having: lowerOptional(scope, node.optional("havingQual")),
      }
    : null;
  const orderBy = node.children("sortClause").map((clause) => lowerOrder(scope, clause, keyOf(clause)));
  // The IR drops limits, window keys and DISTINCT ON keys, so any effects that they have are kept as an opaque sort
  // key.
  const dropped = [...unused, node.optional("limitCount"), node.optional("limitOffset"), node.values("windowClause")];
  const gap = gapOfTree(scope, dropped, "a subquery or call that picks rows");
  if (!isEmptySummary(gap.summary)) {
    orderBy.push({ key: { kind: "opaque", type: BOOL_OID, gap }, descending: false, nullsFirst: false });
  }
  const where = lowerOptional(scope, node.child("jointree").optional("quals"));
  const types = outputs.map(({ type }) => type);
  return { kind: "select", types, from, where, grouping, outputs, orderBy, keeps: keptRows(scope, node) };
}

function lowerOrder(scope: LoweringScope, clause: PgNode, node: PgNode): Select["orderBy"][number] {
  const { operators, routines } = scope.context.catalog;
  const value = lowerExpr(scope, node);
  const descending = clause.flag("reverse_sort");
  const operator = operators.get(clause.number("sortop"));
  let isUsual = operator?.name === (descending ? ">" : "<") && routines.get(operator.routine)?.origin === "system";
  visitNodes(node, ({ tag }) => {
    if (tag === "COLLATEEXPR") isUsual = false;
  });
  const key = isUsual ? value : opaqueExpr(scope, value.type, "an unusual sort order", [value]);
  return { key, descending, nullsFirst: clause.flag("nulls_first") };
}

function keptRows(scope: LoweringScope, node: PgNode): Select["keeps"] {
  const offset = countOf(scope, node.optional("limitOffset"));
  const limit = countOf(scope, node.optional("limitCount"));
  if (node.has("rowMarks") || (offset !== null && offset !== 0)) return "any";
  if (limit === null) return node.flag("hasDistinctOn") ? "some" : "all";
  if (limit === 1 && node.number("limitOption") !== WITH_TIES) return "one";
  return limit >= 1 ? "some" : "any";
}

/** Null if there is no count, and NaN if it is not constant. */
function countOf(scope: LoweringScope, node: PgNode | null): number | null {
  let count = lowerOptional(scope, node);
  if (!count) return null;
  if (count.kind === "call" && count.cast && isBuiltin(scope.context.catalog.routines.get(count.routine), "int8")) {
    count = nth(count.args, 0);
  }
  if (count.kind !== "constant") return Number.NaN;
  return count.text === null
    ? null
    : count.type === INT8_OID || /^\d+$/.test(count.text)
      ? Number(count.text)
      : Number.NaN;
}
