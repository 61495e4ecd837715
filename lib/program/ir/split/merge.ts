import { and, BOOL_OID, constantExpr, is, not, or, selectQuery } from "../build";
import { opaqueExpr } from "../coerce";
import type { LoweringScope } from "../context";
import { directEffectsOf, NOTHING, SummaryBuilder } from "../effect-summary";
import { lowerOptional } from "../expression";
import type { FunctionFrame } from "../frame";
import { enter, lowerFrom } from "../from";
import { type PgNode, Unsupported } from "../node-tree";
import { COMMAND } from "../query";
import type { EffectSummary, Expr, From, Write } from "../types";
import { columnsUsed, WHOLE_ROW } from "../walk";
import { lowerAssignments, targetOf } from "../write";
import { capture } from "./capture";
import type { InterferenceAnalysis } from "./interference";
import type { SplitStatement } from "./split";

const MATCH = { both: 0, targetOnly: 1, sourceOnly: 2 } as const;
const SEQUENCE: readonly Write["kind"][] = ["delete", "update", "insert"];
const TRUE = constantExpr(BOOL_OID, "t");

/**
 * Splits MERGE into one write per WHEN clause. Where a policy would make MERGE fail, these skip the row, which over-
 * approximates.
 */
export function splitMerge(frame: FunctionFrame, outer: LoweringScope, node: PgNode): SplitStatement {
  const { catalog } = frame;
  const scope = enter(outer, node);
  const { relation, source, only, readsTarget } = targetOf(scope, node);
  const actions = node.children("mergeActionList");
  const isOverriding = actions.some((action) => action.number("override") !== 0);
  if (
    node.has("returningList") ||
    isOverriding ||
    !readsTarget ||
    relation.kind !== "table" ||
    relation.children.length > 0
  )
    throw new Unsupported("MERGE");
  const from = node
    .child("jointree")
    .children("fromlist")
    .map((item) => lowerFrom(scope, item));
  const on = lowerOptional(scope, node.optional("mergeJoinCondition")) ?? TRUE;
  const noneOf = (rows: readonly From[]): Expr =>
    not({ kind: "exists", type: BOOL_OID, query: { ...selectQuery([], rows), where: on } });
  const conditions = actions.map((action) => lowerOptional(scope, action.optional("qual")) ?? TRUE);
  const deletes = actions.some((action) => action.number("commandType") === COMMAND.delete);
  const values: Expr[] = [];

  const writes = actions.flatMap((action, index): Write[] => {
    const [match, command] = [action.number("matchKind"), action.number("commandType")];
    // A row takes the first clause of its kind whose condition is true.
    const applies = conditions.flatMap((condition, other) => {
      if (other > index || actions[other]?.number("matchKind") !== match) return [];
      return other === index ? [condition] : [not(is(condition, "true"))];
    });
    const assignments = lowerAssignments(scope, relation, action.children("targetList"));
    values.push(...assignments.flatMap(({ value }) => value ?? []));
    const target = { relation: relation.oid, only, source, readsTarget, returning: [] };
    if (command === COMMAND.insert) {
      const isNew = noneOf([{ kind: "relation", source, relation: relation.oid, only }]);
      // A row whose match has just been deleted looks new, and is not.
      const opaque = deletes ? [opaqueExpr(scope, BOOL_OID, "a MERGE that deletes and inserts")] : [];
      const query = { ...selectQuery([]), where: and(isNew, ...applies, ...opaque) };
      const rows: From[] = [...from, { kind: "query", source: scope.context.newSource(), query }];
      const own = { source: scope.context.newSource(), readsTarget: false };
      return [{ ...target, ...own, kind: "insert", from: rows, assignments, onConflict: null }];
    }
    const rows =
      match === MATCH.both ? { from, where: and(on, ...applies) } : { from: [], where: and(noneOf(from), ...applies) };
    if (command === COMMAND.update) return [{ ...target, ...rows, kind: "update", assignments }];
    return command === COMMAND.delete ? [{ ...target, ...rows, kind: "delete" }] : [];
  });
  const count = (kind: Write["kind"]): number => writes.filter((write) => write.kind === kind).length;
  if (writes.length === 0 || count("insert") > 1) throw new Unsupported("MERGE");
  writes.sort((a, b) => SEQUENCE.indexOf(a.kind) - SEQUENCE.indexOf(b.kind));

  const inputs = directEffectsOf(catalog, selectQuery([on, ...conditions, ...values], from));
  // An update must not change the columns that decide which clause a row takes.
  const deciding = columnsUsed(selectQuery(count("update") > 1 ? [on, ...conditions] : [on]), source);
  const effectOf = (write: Write): EffectSummary => ({ ...NOTHING, writes: directEffectsOf(catalog, write).writes });
  const isSound = (order: InterferenceAnalysis): boolean => {
    if (writes.length === 1) return true;
    // A self-referencing foreign key is checked only after every clause has run.
    if (relation.foreignKeys.some(({ target }) => target === relation.oid)) return false;
    const effects = new SummaryBuilder();
    for (const write of writes) effects.add(effectOf(write));
    if (
      order.effects.ofSummary(inputs).writes.size > 0 ||
      order.sees(new SummaryBuilder().add(inputs).add(effects), effects)
    )
      return false;
    return writes.every((write) => {
      const done = order.effects.ofSummary(effectOf(write)).writes.get(relation.oid);
      const staysPut = [...(done?.update ?? [])].every((column) => !deciding.has(column) && !deciding.has(WHOLE_ROW));
      const isOwn = done?.insert === (write.kind === "insert") && done.delete === (write.kind === "delete");
      return staysPut && isOwn && (write.kind === "update" || done.update.size === 0);
    });
  };
  const captured = writes.map((write) => capture(frame, scope, write));
  const query = { ...selectQuery([]), where: or(...captured.map(({ wrote }) => wrote)) };
  return {
    before: captured.map(({ statement }) => statement),
    last: { kind: "query", query, node: null },
    isSound: isSound,
  };
}
