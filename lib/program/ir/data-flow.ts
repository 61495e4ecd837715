/** Which variables of a body may be computed from which, by its text alone. */

import type { Expr, Slot, Statement } from "./types";
import { assignedSlots, type IrNode, visitExprs, visitStatements } from "./walk";

/** The inputs, and each variable that is assigned by a statement which uses one of them, in any order. */
export function slotsDerivedFrom(statements: readonly Statement[], inputs: Iterable<Slot>): Set<Slot> {
  const slots = new Set(inputs);
  for (let size = -1; size < slots.size; ) {
    size = slots.size;
    visitStatements(statements, (statement) => {
      const isAssignment = statement.kind !== "if" && statement.kind !== "try";
      if (isAssignment && usesSlots([statement], slots)) for (const slot of assignedSlots([statement])) slots.add(slot);
    });
  }
  return slots;
}

export function usesSlots(code: IrNode, slots: ReadonlySet<Slot>): boolean {
  return exprsIn(code).some((expr) => expr.kind === "variable" && slots.has(expr.slot));
}

export function exprsIn(code: IrNode): Expr[] {
  const found: Expr[] = [];
  visitExprs(code, (expr) => found.push(expr));
  return found;
}
