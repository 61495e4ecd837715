import type { Oid } from "../../../schema/catalog/types";
import { INT4_OID, RECORD_OID, targetOfVariable } from "../build";
import { coerceQuery, withoutTypmod } from "../coerce";
import { NOTHING } from "../effect-summary";
import { lowerForEffect } from "../for-effect";
import type { PgNode } from "../node-tree";
import { capture } from "../split/capture";
import { compose, isOneOf, isQueryOrWrite, type Tokens } from "../tokens";
import type { Gap, Into, LoopSource, Query, Statement } from "../types";
import type { PlpgsqlUnit } from "./function";
import type { Iteration } from "./syntax";

/** The rows that a loop iterates over, and the statements that start each pass. */
export interface LoopPass {
  readonly over: LoopSource | null;
  readonly first: readonly Statement[];
}

/**
 * A loop's header. `start` gives the loop's targets their shapes, so it is called each time that the body is lowered.
 */
export interface LoopHeader {
  readonly before: readonly Statement[];
  readonly start: () => LoopPass;
}

type IterationOf<Kind> = Iteration & { readonly kind: Kind };

export function lowerIteration(
  unit: PlpgsqlUnit,
  iteration: IterationOf<"range" | "rows" | "elements">,
  line: number,
): LoopHeader {
  if (iteration.kind === "rows") return overRows(unit, iteration, line);
  const start = iteration.kind === "range" ? overRange(unit, iteration, line) : overElements(unit, iteration, line);
  return { before: [], start };
}

function queryOf({ embedded, frame, variables }: PlpgsqlUnit, tokens: Tokens, fallback: Oid): Query {
  const step = embedded.statement(tokens);
  if (step.kind === "query") return step.query;
  const gap = step.kind === "opaque" ? step.gap : frame.namedGap(tokens, "a loop", variables.bind);
  return { kind: "opaque", types: [fallback], gap };
}

function overRange(
  unit: PlpgsqlUnit,
  { name, reverse, bounds }: IterationOf<"range">,
  line: number,
): LoopHeader["start"] {
  const [from = [], to = [], by = compose(line, "1")] = bounds;
  const integer = (tokens: Tokens): Tokens => compose(line, "(", tokens, ")::pg_catalog.int4");
  const args = compose(line, integer(from), ",", integer(to), reverse ? ", -" : ",", integer(by));
  const query = queryOf(unit, compose(line, "select pg_catalog.generate_series(", args, ")"), INT4_OID);
  const storage = unit.frame.newVariable(name, INT4_OID);
  unit.variables.define(name, { kind: "typed", storage, place: withoutTypmod(INT4_OID) });
  return () => ({
    over: { query, into: { kind: "each", targets: [targetOfVariable(storage)] }, isSequence: true },
    first: [],
  });
}

function overElements(
  unit: PlpgsqlUnit,
  { targets, sliced, array }: IterationOf<"elements">,
  line: number,
): LoopHeader["start"] {
  const { frame, assignments: storing, variables } = unit;
  const scope = frame.scope(line);
  const tokens = compose(line, "select pg_catalog.unnest((", array, "))");
  const query = queryOf(unit, tokens, RECORD_OID);
  const [target] = targets;
  if (query.kind === "opaque") return overUnknown(unit, targets, query.gap, null, line);
  if (sliced || !target || targets.length > 1) {
    return overUnknown(
      unit,
      targets,
      frame.namedGap(tokens, "FOREACH over parts of an array", variables.bind),
      null,
      line,
    );
  }
  return () => {
    const destination = storing.destination(target);
    if (destination.kind === "place") {
      const into: Into = { kind: "each", targets: [destination.target] };
      return { over: { query: coerceQuery(scope, query, [destination.place]), into, isSequence: true }, first: [] };
    }
    const element = frame.newVariable("element", query.types[0] ?? RECORD_OID);
    const into: Into = { kind: "each", targets: [targetOfVariable(element)] };
    return { over: { query, into }, first: [storing.assign(scope, destination, element)] };
  };
}

function overRows(unit: PlpgsqlUnit, { targets, command }: IterationOf<"rows">, line: number): LoopHeader {
  const { frame, assignments: storing, variables, embedded } = unit;
  const scope = frame.scope(line);
  if (command.kind === "static" && !isQueryOrWrite(command.sql) && !isOneOf(command.sql[0], "explain", "show")) {
    // A loop over a cursor declares its own record.
    const name = targets[0]?.[0]?.value ?? "";
    variables.define(name, variables.create(name, null));
    return { before: [], start: overUnknown(unit, targets, frame.wholeGap(line, "a cursor", NOTHING), null, line) };
  }
  const { before, last } = embedded.command(command, line);
  const over =
    (rows: Query): LoopHeader["start"] =>
    () => {
      const { query, into, after } = storing.intoFromQuery(scope, targets, rows, last.node);
      return { over: { query, into }, first: after };
    };
  if (last.kind === "query") return { before, start: over(last.query) };
  // The loop's statement performs its writes once, before the first pass.
  if (last.kind === "write") {
    const { statement, rows } = capture(frame, scope, last.write);
    return { before: [...before, statement], start: over(rows()) };
  }
  const { gap } = last;
  const rows = { ...gap, summary: { ...gap.summary, writes: new Map() } };
  const effects = gap.summary.writes.size > 0 || gap.summary.writesUnlisted ? lowerForEffect(frame, scope, last) : [];
  return { before: [...before, ...effects], start: overUnknown(unit, targets, rows, last.node, line) };
}

function overUnknown(
  unit: PlpgsqlUnit,
  targets: readonly Tokens[],
  gap: Gap,
  node: PgNode | null,
  line: number,
): LoopHeader["start"] {
  const { frame, assignments: storing } = unit;
  const row = frame.newVariable("row", RECORD_OID);
  return () => {
    const assigns = storing.slots(frame.scope(line), targets, node);
    return {
      over: {
        query: { kind: "opaque", types: [RECORD_OID], gap },
        into: { kind: "each", targets: [targetOfVariable(row)] },
      },
      first: [{ kind: "opaque", gap: { ...gap, summary: NOTHING, inputs: [row] }, assigns, returns: false }],
    };
  };
}
