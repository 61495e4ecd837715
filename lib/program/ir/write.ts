import type { Oid, Relation, UniqueKey } from "../../schema/catalog/types";
import { opaqueExpr } from "./coerce";
import type { LoweringScope } from "./context";
import { PERMISSION } from "./effect-summary";
import { lowerExpr, lowerOptional } from "./expression";
import { enter, hoistSetCalls, lowerFrom, type QueryScope } from "./from";
import { nodesIn, nth, PgNode, type PgValue, Unsupported, visitNodes } from "./node-tree";
import { COMMAND } from "./query";
import { indexOf, RTE, rangeEntry, relationSource } from "./references";
import type { Assignment, OnConflict, SourceId, Write } from "./types";

const OVERRIDING_USER_VALUE = 1;
const CONFLICT = { nothing: 1, update: 2 } as const;

export function returnsOldOrNew(tree: PgValue): boolean {
  let found = false;
  visitNodes(tree, (part) => {
    found ||= part.tag === "VAR" && part.number("varreturningtype") !== 0;
  });
  return found;
}

/** Throws `Unsupported` unless the statement is one plain insert, update or delete. */
export function lowerWrite(outer: LoweringScope, node: PgNode): Write {
  const command = node.number("commandType");
  if (command === COMMAND.merge) throw new Unsupported("MERGE");
  if (node.flag("hasModifyingCTE") && !outer.written) throw new Unsupported("a WITH clause that writes");
  if (node.has("forPortionOf")) throw new Unsupported("FOR PORTION OF");
  if (returnsOldOrNew(node.values("returningList"))) throw new Unsupported("RETURNING OLD or NEW");
  const scope = enter(outer, node);
  const index = node.number("resultRelation");
  const { relation, source, only, readsTarget } = targetOf(scope, node);

  const items = node.child("jointree").children("fromlist");
  const others = items.filter((item) => item.tag !== "RANGETBLREF" || item.number("rtindex") !== index);
  if (command === COMMAND.insert) refuseDefaultsInRows(scope, others);
  const from = [...others.map((item) => lowerFrom(scope, item)), ...hoistSetCalls(scope, node)];
  const target = {
    relation: relation.oid,
    only,
    source,
    from,
    readsTarget,
    returning: node.children("returningList").map((output) => lowerExpr(scope, output.child("expr"))),
  };
  const where = lowerOptional(scope, node.child("jointree").optional("quals"));
  if (command === COMMAND.delete) return { ...target, kind: "delete", where };
  const assignments = lowerAssignments(scope, relation, node.children("targetList"));
  if (command === COMMAND.update) return { ...target, kind: "update", where, assignments };
  if (command !== COMMAND.insert) throw new Unsupported("an unfamiliar statement");
  const isIgnored = ({ column }: Assignment): boolean =>
    node.number("override") === OVERRIDING_USER_VALUE && nth(relation.columns, column).identity !== null;
  const conflict = node.optional("onConflict");
  return {
    ...target,
    kind: "insert",
    // An insert reaches every partition, but never an inheritance child.
    only: relation.kind === "table" && relation.children.length > 0,
    assignments: assignments.map((assignment) => (isIgnored(assignment) ? { ...assignment, value: null } : assignment)),
    onConflict: conflict && lowerConflict(scope, relation, conflict),
  };
}

/** The relation that a statement writes. Its range table entry is added to the scope. */
export function targetOf(
  scope: QueryScope,
  node: PgNode,
): { relation: Relation; source: SourceId; only: boolean; readsTarget: boolean } {
  const index = node.number("resultRelation");
  const entry = rangeEntry(scope.level, index);
  const relation = entry && scope.context.catalog.relations.get(entry.number("relid"));
  if (!entry || !relation) throw new Unsupported("a write to a system catalog");
  const source = scope.context.newSource();
  scope.level.sources.set(index, relationSource(source, relation));
  const permissions = nth(node.children("rteperminfos"), entry.number("perminfoindex") - 1);
  const readsTarget = (permissions.number("requiredPerms") & PERMISSION.select) !== 0;
  return { relation, source, only: !entry.flag("inh"), readsTarget };
}

function refuseDefaultsInRows(scope: QueryScope, items: readonly PgNode[]): void {
  for (const item of items) {
    const entry = rangeEntry(scope.level, item.number("rtindex"));
    if (entry?.number("rtekind") !== RTE.values) continue;
    visitNodes(entry.values("values_lists"), ({ tag }) => {
      if (tag === "SETTODEFAULT") throw new Unsupported("DEFAULT among several rows of VALUES");
    });
  }
}

export function lowerAssignments(scope: LoweringScope, relation: Relation, entries: readonly PgNode[]): Assignment[] {
  const numbers = relation.columns.map(({ number }) => number);
  const assignments = new Map<number, Assignment>();
  for (const entry of entries) {
    if (entry.flag("resjunk")) continue;
    const column = indexOf(numbers, entry.number("resno"));
    const node = entry.child("expr");
    let value = node.tag === "SETTODEFAULT" ? null : lowerExpr(scope, node);
    const earlier = assignments.get(column)?.value;
    if (earlier && value) value = opaqueExpr(scope, value.type, "an assignment to part of a value", [earlier, value]);
    assignments.set(column, { column, value });
  }
  return [...assignments.values()];
}

function lowerConflict(scope: QueryScope, relation: Relation, node: PgNode): OnConflict {
  const keys = arbiters(scope, relation, node);
  if (node.number("action") === CONFLICT.nothing) return { keys, update: null };
  if (node.number("action") !== CONFLICT.update) throw new Unsupported("ON CONFLICT DO SELECT");
  const excluded = scope.context.newSource();
  scope.level.sources.set(node.number("exclRelIndex"), relationSource(excluded, relation));
  const assignments = lowerAssignments(scope, relation, node.children("onConflictSet"));
  return { keys, update: { excluded, assignments, where: lowerOptional(scope, node.optional("onConflictWhere")) } };
}

function arbiters(scope: LoweringScope, relation: Relation, node: PgNode): Oid[] | null {
  if (node.number("constraint") !== 0) {
    const index = scope.context.constraintIndexes.get(node.number("constraint"));
    if (index === undefined) throw new Unsupported("a conflict on an exclusion constraint");
    return [index];
  }
  if (!node.has("arbiterElems") || relation.kind === "view") return null;
  const wanted = signature(node.children("arbiterElems").map((element) => element.child("expr")));
  const partsOf = (key: UniqueKey): (PgNode | number)[] => [
    ...key.columns.flatMap((column) => (column === null ? [] : [nth(relation.columns, column).number])),
    ...(key.expressions ? scope.context.read(key.expressions) : []),
  ];
  // Whether the WHERE implies a partial index's predicate is left open: if it doesn't, a conflict there is an error.
  const keys = relation.uniqueKeys.filter(
    (key) => signature(partsOf(key)) === wanted && (key.predicate === null || node.has("arbiterWhere")),
  );
  return keys.length > 0 ? keys.map(({ oid }) => oid) : null;
}

/** A key that is equal for the same set of columns and expressions, however their casts were written. */
function signature(parts: readonly (PgNode | number)[]): string {
  const describe = (part: PgNode | number): string => {
    if (!(part instanceof PgNode)) return String(part);
    if (part.tag === "VAR") return part.text("varattno");
    const own = ["funcid", "opno", "resulttype", "constvalue", "boolop", "op"].map((name) => part.fields[name] ?? "");
    return `${part.tag}(${own.join()};${nodesIn(Object.values(part.fields)).map(describe).join()})`;
  };
  return [...new Set(parts.map(describe))].sort().join(" ");
}
