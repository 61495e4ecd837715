import { unreachable } from "../../core/unreachable";
import type { Assignment, AssignTarget, Expr, From, Gap, Into, Query, Slot, SourceId, Statement, Write } from "./types";

export type IrNode = Expr | Query | Write | readonly Statement[];

export interface Visitor {
  expr?(expr: Expr): void;
  query?(query: Query): void;
  from?(from: From): void;
  write?(write: Write): void;
  gap?(gap: Gap): void;
}

/** An expression's direct operands, or an opaque node's inputs. Subqueries are not included. */
export function childrenOf(expr: Expr): Expr[] {
  switch (expr.kind) {
    case "constant":
    case "column":
    case "whole-row":
    case "variable":
    case "keyword":
    case "exists":
    case "scalar":
    case "array-of":
      return [];
    case "field":
      return [expr.record];
    case "row":
      return [...expr.fields];
    case "array":
      return [...expr.items];
    case "subscript":
      return [expr.container, expr.index];
    case "and":
    case "or":
    case "coalesce":
    case "least":
    case "greatest":
      return [...expr.operands];
    case "not":
    case "is":
    case "convert":
      return [expr.operand];
    case "distinct":
    case "nullif":
      return [expr.equals];
    case "call":
      return [...expr.args];
    case "case":
      return [...expr.arms.flatMap((arm) => [arm.when, arm.result]), expr.otherwise];
    case "array-test":
    case "query-test":
      return [expr.test];
    case "aggregate":
      return expr.filter ? [...expr.args, expr.filter] : [...expr.args];
    case "opaque":
      return [...expr.gap.inputs];
    default:
      return unreachable(expr);
  }
}

/** Visits everything in the code, parents first. */
export function walkIr(code: IrNode, visitor: Visitor): void {
  function expr(node: Expr | null): void {
    if (!node) return;
    visitor.expr?.(node);
    if (node.kind === "opaque") visitor.gap?.(node.gap);
    if ("query" in node) query(node.query);
    childrenOf(node).forEach(expr);
  }

  function gap(node: Gap): void {
    visitor.gap?.(node);
    node.inputs.forEach(expr);
  }

  function query(node: Query): void {
    visitor.query?.(node);
    if (node.kind === "opaque") gap(node.gap);
    else if (node.kind === "values") node.rows.flat().forEach(expr);
    else if (node.kind !== "select") [node.left, node.right].forEach(query);
    else {
      node.from.forEach(from);
      const grouping = node.grouping ? [...node.grouping.keys, node.grouping.having] : [];
      [node.where, ...grouping, ...node.outputs, ...node.orderBy.map((order) => order.key)].forEach(expr);
    }
  }

  function from(node: From): void {
    visitor.from?.(node);
    if (node.kind === "query") query(node.query);
    else if (node.kind === "function") expr(node.call);
    else if (node.kind === "join") {
      [node.left, node.right].forEach(from);
      expr(node.on);
    }
  }

  function assignments(list: readonly Assignment[]): void {
    for (const { value } of list) expr(value);
  }

  function write(node: Write): void {
    visitor.write?.(node);
    node.from.forEach(from);
    if (node.kind !== "insert") expr(node.where);
    if (node.kind !== "delete") assignments(node.assignments);
    if (node.kind === "insert" && node.onConflict?.update) {
      assignments(node.onConflict.update.assignments);
      expr(node.onConflict.update.where);
    }
    node.returning.forEach(expr);
  }

  function statement(node: Statement): void {
    if (node.kind === "assign" || node.kind === "return") expr(node.value);
    else if (node.kind === "select" || node.kind === "emit") query(node.query);
    else if (node.kind === "write") write(node.write);
    else if (node.kind === "raise") [...(node.message ?? []), ...(node.detail ?? [])].forEach(expr);
    else if (node.kind === "if") expr(node.condition);
    else if (node.kind === "loop" && node.over) query(node.over.query);
    else if (node.kind === "opaque") gap(node.gap);
  }

  if (!("kind" in code)) visitStatements(code, statement);
  else if ("type" in code) expr(code);
  else if ("types" in code) query(code);
  else write(code);
}

export function visitExprs(node: IrNode, visit: (expr: Expr) => void): void {
  walkIr(node, { expr: visit });
}

/** Visits nested statements too, parents first. */
export function visitStatements(statements: readonly Statement[], visit: (statement: Statement) => void): void {
  for (const statement of statements) {
    visit(statement);
    for (const block of blocksOf(statement)) visitStatements(block, visit);
  }
}

export function blocksOf(statement: Statement): readonly (readonly Statement[])[] {
  if (statement.kind === "if") return [statement.consequent, statement.alternative];
  if (statement.kind === "try") return [statement.body, ...statement.handlers];
  return statement.kind === "loop" ? [statement.body] : [];
}

export function slotsOf(into: Into | null): Slot[] {
  if (!into) return [];
  return into.kind === "record" ? [into.slot] : into.targets.map((target) => target.slot);
}

/** The variables that the statements name as targets, whole or in part. FOUND, which many set, is not implied. */
export function assignedSlots(statements: readonly Statement[]): Set<Slot> {
  return new Set(assignedTargets(statements).map(({ slot }) => slot));
}

export function assignedTargets(statements: readonly Statement[]): AssignTarget[] {
  const targets: AssignTarget[] = [];
  const addInto = (into: Into | null | undefined): void => {
    if (into) targets.push(...(into.kind === "record" ? [{ slot: into.slot, field: null }] : into.targets));
  };
  visitStatements(statements, (statement) => {
    if (statement.kind === "assign" || statement.kind === "row-count") targets.push(statement.target);
    else if (statement.kind === "select" || statement.kind === "write") addInto(statement.into);
    else if (statement.kind === "loop") addInto(statement.over?.into);
    else if (statement.kind === "opaque") targets.push(...statement.assigns.map((slot) => ({ slot, field: null })));
  });
  return targets;
}

export function containsStatement(statements: readonly Statement[], kind: Statement["kind"]): boolean {
  return statements.some(
    (statement) => statement.kind === kind || blocksOf(statement).some((block) => containsStatement(block, kind)),
  );
}

/** Stands for every column in the result of `columnsUsed`. */
export const WHOLE_ROW = -1;

/** The columns of `source` that the code names. A reference to the row as a whole adds `WHOLE_ROW`. */
export function columnsUsed(code: IrNode, source: SourceId): Set<number> {
  const columns = new Set<number>();
  visitExprs(code, (expr) => {
    if (expr.kind === "column" && expr.source === source) columns.add(expr.index);
    if (expr.kind === "whole-row" && expr.source === source) columns.add(WHOLE_ROW);
  });
  return columns;
}

/** The columns that the code reads from each table in its FROM clauses. Opaque code may read whole rows. */
export function columnsRead(code: IrNode): [relation: number, columns: Set<number>][] {
  const found: [number, Set<number>][] = [];
  walkIr(code, {
    from: (from) => from.kind === "relation" && found.push([from.relation, columnsUsed(code, from.source)]),
    gap({ summary }) {
      for (const oid of summary.reads) found.push([oid, new Set([WHOLE_ROW])]);
    },
  });
  return found;
}

/** The variables that the code reads. */
export function variablesUsed(code: IrNode): Set<Slot> {
  const slots = new Set<Slot>();
  visitExprs(code, (expr) => expr.kind === "variable" && slots.add(expr.slot));
  return slots;
}

/** The values from which the statements build the text of an error. */
export function raisedValues(statements: readonly Statement[]): Expr[] {
  const values: Expr[] = [];
  visitStatements(statements, (statement) => {
    if (statement.kind === "raise") values.push(...(statement.message ?? []), ...(statement.detail ?? []));
    if (statement.kind === "opaque" && statement.gap.raisesValues) values.push(...statement.gap.inputs);
  });
  return values;
}

/** The operands of nested ANDs, or of nested ORs. Any other expression is its own only operand. */
export function flattened(expr: Expr | null, connective: "and" | "or"): Expr[] {
  if (!expr) return [];
  return expr.kind === connective ? expr.operands.flatMap((operand) => flattened(operand, connective)) : [expr];
}
