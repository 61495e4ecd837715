import { columnsOf, RECORD_OID, selectQuery } from "./build";
import { coerceQuery, withoutTypmod } from "./coerce";
import type { Level } from "./context";
import { isEmptySummary, NOTHING, treeEffects } from "./effect-summary";
import { enter, type QueryScope } from "./from";
import { gapOfTree } from "./gaps";
import { nth, type PgNode, Unsupported, visitNodes } from "./node-tree";
import { lowerSetOperation, outputEntries } from "./query";
import { knownType, rangeEntry } from "./references";
import type { Expr, From, Gap, Query } from "./types";

const WHAT = "a recursive CTE";
const RECORD_ARRAY_OID = 2287;

export function refuseExtraColumns(cte: PgNode): void {
  if (cte.has("search_clause") || cte.has("cycle_clause")) throw new Unsupported(`${WHAT} with SEARCH or CYCLE`);
}

/**
 * Over-approximates a recursive CTE's self-reference as its non-recursive rows plus arbitrary others. One recursive
 * step from those covers every depth, and that step's own joins and filters still apply. By induction, each of the
 * others descends from a non-recursive row, and has that row's values in the columns that the step passes on as they are.
 */
export function earlierRows(scope: QueryScope, owner: Level, cte: PgNode, entry: PgNode): Query {
  const inner = enter({ ...scope, level: owner }, cte.child("ctequery"));
  const union = cte.child("ctequery").child("setOperations");
  const types = union.numbers("colTypes").map((type) => knownType(scope, type));
  const first = coerceQuery(inner, lowerSetOperation(inner, union.child("larg")), types.map(withoutTypmod));
  const gap = gapOfTree(scope, entry, WHAT);
  const rows: Query = { kind: "opaque", types, gap: { ...gap, summary: NOTHING, inputs: [] } };
  if (scope.cutRecursions?.includes(cte)) return rows;
  const carried = carriedData(inner, cte, gap);
  const [source, root] = [scope.context.newSource(), scope.context.newSource()];
  const step = selectOf(inner, union.child("rarg"));
  const descends = step?.children("rtable").some((from) => isSelfReference(from, cte)) && !step.has("groupingSets");
  const outputs = columnsOf(source, types).map((column, index): Expr => {
    if (step && descends && isOwnColumn(step, nth(outputEntries(step), index).child("expr"), cte, index))
      return nth(columnsOf(root, types), index);
    // Any other column but a counter may carry data that an earlier step gave.
    return isCounter(inner, union, cte, index) ? column : { kind: "opaque", type: column.type, gap: carried };
  });
  const from: From[] = [
    ...(descends ? [{ kind: "query", source: root, query: first } as const] : []),
    { kind: "query", source, query: rows },
  ];
  return { kind: "union", types, left: first, right: selectQuery(outputs, from) };
}

/** One side of the union, unless it is a set operation itself. */
function selectOf(scope: QueryScope, side: PgNode): PgNode | null {
  const query = side.tag === "RANGETBLREF" && rangeEntry(scope.level, side.number("rtindex"))?.child("subquery");
  return query && !query.has("setOperations") ? query : null;
}

function isSelfReference(from: PgNode, cte: PgNode): boolean {
  return from.fields.self_reference === "true" && from.text("ctename") === cte.text("ctename");
}

/** Whether an expression of the recursive step is the earlier row's column at this position. */
function isOwnColumn(step: PgNode, node: PgNode, cte: PgNode, index: number): boolean {
  if (node.tag !== "VAR" || node.number("varlevelsup") !== 0 || node.number("varattno") !== index + 1) return false;
  return isSelfReference(nth(step.children("rtable"), node.number("varno") - 1), cte);
}

/**
 * By induction, all data in the earlier rows came from the non-recursive part, or from a step on rows that held none.
 * Code with effects is not lowered again for that, and is taken to pass on all that it reads.
 */
function carriedData(scope: QueryScope, cte: PgNode, gap: Gap): Gap {
  const { catalog } = scope.context;
  const { anything, writes, calls } = gap.summary;
  if (anything || writes.size > 0 || [...calls].some((oid) => catalog.routines.get(oid)?.volatility === "volatile"))
    return gap;
  const cut = { ...scope, cutRecursions: [...(scope.cutRecursions ?? []), cte] };
  const steps = lowerSetOperation(cut, cte.child("ctequery").child("setOperations"));
  const source = scope.context.newSource();
  const row: Expr = { kind: "row", type: RECORD_OID, fields: columnsOf(source, steps.types) };
  const query = selectQuery([row], [{ kind: "query", source, query: steps }]);
  return { ...gap, summary: NOTHING, inputs: [{ kind: "array-of", type: RECORD_ARRAY_OID, query }] };
}

/** Whether the column is made of constants and its own earlier value alone, as a depth is. */
function isCounter(scope: QueryScope, union: PgNode, cte: PgNode, index: number): boolean {
  return [union.child("larg"), union.child("rarg")].every((side) => {
    const query = selectOf(scope, side);
    if (!query) return false;
    const value = nth(outputEntries(query), index).child("expr");
    let isPlain = isEmptySummary(treeEffects(scope.context.catalog, value));
    visitNodes(value, (node) => {
      isPlain &&=
        node.tag === "VAR" ? isOwnColumn(query, node, cte, index) : node.tag === "CONST" || node.tag === "OPEXPR";
    });
    return isPlain;
  });
}
