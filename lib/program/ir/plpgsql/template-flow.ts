import { WORD_HOLE } from "../../../core/sql/templates";
import type { Catalog } from "../../../schema/catalog/types";
import { isBuiltin, TEXT_ARRAY_OID } from "../build";
import { reasonOf } from "../node-tree";
import type { Expr, Gap, Query, Slot, Statement } from "../types";
import { assignedSlots, flattened } from "../walk";
import {
  type KnownTemplates,
  type SqlTemplates,
  startingWith,
  TemplateEvaluator,
  uncast,
  unionOfTemplates,
} from "./templates";

/**
 * Constant propagation for strings. Gives the possible values of each `wanted` expression at the gap whose input it is.
 * Slots below `parameters` keep their numbers when the body is lowered again.
 */
export function propagateTemplates(
  catalog: Catalog,
  body: readonly Statement[],
  wanted: ReadonlySet<Expr>,
  parameters: number,
): Map<Expr, SqlTemplates | null> {
  const found = new Map<Expr, SqlTemplates | null>();
  const assigned = assignedSlots(body);
  const reader = (known: KnownTemplates): TemplateEvaluator =>
    new TemplateEvaluator(catalog, known, (slot) => slot < parameters && !assigned.has(slot));

  function note({ inputs: [text] }: Gap, known: KnownTemplates): void {
    if (!text || !wanted.has(text)) return;
    const texts = reader(known).attempt(text);
    const earlier = found.get(text);
    found.set(text, earlier === undefined ? texts : union(earlier, texts));
  }

  function step(known: KnownTemplates, statement: Statement): KnownTemplates {
    if (statement.kind === "if") return meet(run(statement.consequent, known), run(statement.alternative, known));
    if (statement.kind === "opaque") note(statement.gap, known);
    // `kept` holds at every point within the statement, so also at a loop's head and on entry to a handler.
    const kept = without(known, assignedSlots([statement]));
    if (statement.kind === "assign" && statement.target.field === null) {
      const { target, value } = statement;
      const texts =
        value.type === TEXT_ARRAY_OID
          ? reader(known).elements(value)
          : (reader(known).attempt(value) ?? startingWith(reader(known).prefixOf(value)));
      return texts ? new Map(kept).set(target.slot, texts) : kept;
    }
    if (statement.kind === "try") {
      return statement.handlers.map((handler) => run(handler, kept)).reduce(meet, run(statement.body, known));
    }
    if (statement.kind === "loop") {
      const { over } = statement;
      if (over?.query.kind === "opaque") note(over.query.gap, known);
      const array = over && unnested(catalog, over.query);
      const elements = array
        ? reader(known).elements(array)
        : over && (columnNames(catalog, over.query) ?? likeMatches(catalog, over.query));
      // What is known of a record is known of its first field.
      const [target] = over?.into.kind === "record" ? [{ ...over.into, field: null }] : (over?.into.targets ?? []);
      run(statement.body, elements && target?.field === null ? new Map(kept).set(target.slot, elements) : kept);
    }
    return kept;
  }

  const run = (statements: readonly Statement[], known: KnownTemplates): KnownTemplates =>
    statements.reduce(step, known);
  run(body, new Map());
  return found;
}

/** The array, if the query only unnests one. */
function unnested(catalog: Catalog, query: Query): Expr | null {
  if (query.kind !== "select" || query.from.length !== 1 || query.outputs[0]?.kind !== "column") return null;
  const [from] = query.from;
  if (from?.kind !== "function" || from.call.kind !== "call") return null;
  const [array] = from.call.args;
  return isBuiltin(catalog.routines.get(from.call.routine), "unnest") && array?.type === TEXT_ARRAY_OID ? array : null;
}

/** A hole for a column's name, if the query's first output is the keys of one of its rows as JSON. */
function columnNames(catalog: Catalog, query: Query): SqlTemplates | null {
  if (query.kind !== "select" || query.from.length !== 1) return null;
  const [[from], [output]] = [query.from, query.outputs];
  if (from?.kind !== "function" || output?.kind !== "column" || output.index !== 0) return null;
  const argumentOf = (expr: Expr | undefined, names: RegExp): Expr | undefined => {
    const routine = expr?.kind === "call" ? catalog.routines.get(expr.routine) : undefined;
    return expr?.kind === "call" && routine?.origin === "system" && names.test(routine.name) ? expr.args[0] : undefined;
  };
  const row = argumentOf(argumentOf(from.call, /^jsonb?_(each|each_text|object_keys)$/), /^(row_to_json|to_jsonb?)$/);
  const relation = [...catalog.relations.values()].find(({ rowType }) => rowType === row?.type);
  return relation?.columns.every(({ name }) => /^\w+$/.test(name)) ? [{ sql: WORD_HOLE, holes: [null] }] : null;
}

/** The start of the query's first output, if a LIKE fixes it, as in a loop over a table's old partitions. */
function likeMatches(catalog: Catalog, query: Query): SqlTemplates | null {
  const [output] = query.kind === "select" ? query.outputs.map((each) => uncast(catalog, each)) : [];
  if (query.kind !== "select" || !query.where || query.grouping || output?.kind !== "column") return null;
  for (const test of flattened(query.where, "and")) {
    if (test.kind !== "call") continue;
    const [subject, pattern] = test.args.map((arg) => uncast(catalog, arg));
    const isLike = ["textlike", "namelike"].some((name) => isBuiltin(catalog.routines.get(test.routine), name));
    const isOutput = subject?.kind === "column" && subject.source === output.source && subject.index === output.index;
    if (isLike && isOutput && pattern?.kind === "constant")
      return startingWith(/^[a-z\d]*/i.exec(pattern.text ?? "")?.[0] ?? "");
  }
  return null;
}

function without(known: KnownTemplates, slots: ReadonlySet<Slot>): KnownTemplates {
  return new Map([...known].filter(([slot]) => !slots.has(slot)));
}

function union(a: SqlTemplates | null | undefined, b: SqlTemplates | null | undefined): SqlTemplates | null {
  try {
    return a && b ? unionOfTemplates(a, b) : null;
  } catch (error) {
    reasonOf(error);
    return null;
  }
}

function meet(a: KnownTemplates, b: KnownTemplates): KnownTemplates {
  return new Map(
    [...a].flatMap(([slot, texts]) => {
      const both = texts === b.get(slot) ? texts : union(texts, b.get(slot));
      return both ? [[slot, both] as const] : [];
    }),
  );
}
