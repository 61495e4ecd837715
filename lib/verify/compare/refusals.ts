/**
 * A refusal is a BEFORE ROW trigger that only the other schema has, and that either raises or passes the row on as it
 * is. A write that no refusal stops runs as if there were none, so the table's other triggers need no encoding.
 */

import { must } from "../../core/unreachable";
import { fieldsChangedBy } from "../../program/ir/effect-analysis";
import type { Statement } from "../../program/ir/types";
import { containsStatement } from "../../program/ir/walk";
import type { Relation } from "../../schema/catalog/types";
import { TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { AnalyzedSchema } from "../encode/context";
import { Execution, type WriteCommand } from "../encode/execution";
import { hasEffects } from "../encode/hoist";
import { anyRow, columnOf } from "../encode/rows";
import { callerScope } from "../encode/scope";
import { INITIAL } from "../encode/state";
import { fire, type LiveTrigger, returnsOld } from "../encode/triggers";
import { lazyTuple, type Tuple } from "../encode/value";
import { firingOn } from "./firing";
import type { SchemaPair } from "./pair";
import type { ProductEncoding } from "./product-encoding";

/** The refusals of a role's own statement on a table of the subject. */
export function refusingTriggersOf(
  pair: SchemaPair,
  table: Relation,
  command: WriteCommand,
  role: string,
): LiveTrigger[] {
  const { schema } = pair.other;
  if (command === "delete" || table.kind !== "table" || table.partitionBound !== null || table.children.length > 0)
    return [];
  const firing = firingOn(schema, must(pair.twinOf(table)), command, role);
  // A refusal is judged on the data as the statement found it, and on rows that are stored or else leave no trace.
  if (firing.some(({ trigger, body }) => trigger.timing === "before" && hasEffects(schema.effects.of(body.statements))))
    return [];
  return firing.filter(
    (live) => !table.triggers.some(({ name }) => name === live.trigger.name) && onlyRefuses(schema, live),
  );
}

function onlyRefuses(schema: AnalyzedSchema, { trigger, when, body }: LiveTrigger): boolean {
  const { statements, special } = body;
  const isHarmless = (one: Statement): boolean =>
    one.kind === "if"
      ? [...one.consequent, ...one.alternative].every(isHarmless)
      : one.kind === "raise" ||
        (one.kind === "return" && one.value?.kind === "variable" && one.value.slot === special.new);
  const summaries = [statements, ...(when ? [when] : [])].map((code) => schema.effects.of(code));
  // The encoding may miss an error in a function that is called for each row of a subquery.
  const mayRaise = (oid: number): boolean =>
    (["raise", "opaque"] as const).some((kind) =>
      containsStatement(schema.program.bodies.get(oid)?.statements ?? [], kind),
    );
  return (
    trigger.timing === "before" &&
    trigger.perRow &&
    statements.every(isHarmless) &&
    statements.some(({ kind }) => kind !== "if") &&
    summaries.every((summary) => !hasEffects(summary) && ![...summary.calls].some(mayRaise))
  );
}

/**
 * Holds when the refusal may raise on a write that stores `stored`. Both rows have the twin's columns. The refusal sees
 * the row before later triggers do, so the columns that they may change take any value.
 */
export function refuses(
  product: ProductEncoding,
  live: LiveTrigger,
  command: WriteCommand,
  old: Tuple | null,
  stored: Tuple,
): Term {
  const { other } = product;
  const { on } = live;
  const firing = firingOn(other.schema, on, command, null).filter(({ trigger }) => trigger.timing === "before");
  const later = firing.slice(firing.findIndex(({ trigger }) => trigger === live.trigger) + 1);
  const mayDiffer = (index: number): boolean =>
    Boolean(columnOf(on, index).generated) ||
    later.some(({ body }) => fieldsChangedBy(body, on).has(index) || (old !== null && returnsOld(body)));
  // NOT NULL is checked after the triggers.
  const unknown = anyRow(other, { ...on, columns: on.columns.map((column) => ({ ...column, notNull: false })) });
  const row = lazyTuple(on.columns.length, (index) => (mayDiffer(index) ? unknown : stored).get(index));
  const point = { scope: callerScope(other), guard: TRUE, branch: TRUE };
  return fire(new Execution(other, INITIAL), live, { command, old, row, fires: TRUE }, point).raises;
}
