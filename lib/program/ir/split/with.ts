import type { Scope } from "../context";
import { directEffectsOf } from "../effect-summary";
import { type Frame, lowerStatement } from "../frame";
import { enter } from "../from";
import { type Node, Unsupported } from "../node-tree";
import { COMMAND } from "../query";
import type { Query, Write } from "../types";
import { lowerWrite } from "../write";
import { capture } from "./capture";
import type { Split } from "./split";

/**
 * Runs each data-modifying CTE in turn, and then the main statement, which reads their RETURNING rows from variables.
 */
export function splitWith(frame: Frame, outer: Scope, node: Node): Split {
  const { catalog } = frame;
  const written = new Map<Node, () => Query>();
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
  return { before, last, holds: (order) => order.isFree(parts) };
}
