import type { LoweringScope } from "../context";
import { directEffectsOf } from "../effect-summary";
import { type FunctionFrame, lowerStatement } from "../frame";
import { enter } from "../from";
import { type PgNode, Unsupported } from "../node-tree";
import { COMMAND } from "../query";
import type { Query, Write } from "../types";
import { lowerWrite } from "../write";
import { capture } from "./capture";
import type { SplitStatement } from "./split";

/**
 * Runs each data-modifying CTE in turn, and then the main statement, which reads their RETURNING rows from variables.
 */
export function splitWith(frame: FunctionFrame, outer: LoweringScope, node: PgNode): SplitStatement {
  const { catalog } = frame;
  const written = new Map<PgNode, () => Query>();
  const scope = { ...outer, written };
  const writes: Write[] = [];
  const before = node.children("cteList").flatMap((cte) => {
    if (cte.child("ctequery").number("commandType") === COMMAND.select) return [];
    const write = lowerWrite(enter(scope, node), cte.child("ctequery"));
    const { statement, rows } = capture(frame, scope, write);
    written.set(cte, rows);
    writes.push(write);
    return [statement];
  });
  const last = lowerStatement(scope, node);
  if (last.kind === "opaque") throw new Unsupported(last.gap.what);
  const parts = [...writes, last.kind === "query" ? last.query : last.write].map((part) =>
    directEffectsOf(catalog, part),
  );
  return { before, last, isSound: (order) => order.areIndependent(parts, last.kind === "write" ? last.write : null) };
}
