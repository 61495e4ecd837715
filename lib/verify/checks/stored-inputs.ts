/** A step that stores what its caller sends in two places copies it from one to the other, though it reads neither. */

import { getOrCreate } from "../../core/collections";
import { must } from "../../core/unreachable";
import { parseName } from "../../program/vocabulary/name";
import { relationOf } from "../../schema/catalog/lookup";
import type { Oid } from "../../schema/catalog/types";
import { BOOL, FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext } from "../encode/context";
import { type PartPath, pathWithin } from "../encode/input-parts";
import { INITIAL } from "../encode/state";
import { type Family, familyOf } from "../encode/types";
import type { Value } from "../encode/value";
import type { EntryPoint } from "../routes/entry-points";
import type { SymbolicStep } from "../routes/step";
import { encodeStep } from "../routes/step";
import { newContext } from "./condition";
import { memoized } from "./memo";
import type { Analysis, Cell } from "./types";

const STRUCTURED: readonly Family[] = ["json", "record", "array"];

/** An input, or a part of it, with a column of the table in which a step may store it. */
interface StoredPart {
  readonly path: PartPath;
  readonly column: number;
}

/** By the position of an argument or of a view's column. */
export type StoredInputs = ReadonlyMap<number, readonly StoredPart[]>;

/** Holds when the taint source is the row in whose column the part is stored. */
export function holdsInput({ terms }: EncodingContext, position: number, { path, column }: StoredPart): Term {
  return terms.variable(`input ${position}${path.length > 0 ? JSON.stringify(path) : ""} is in column ${column}`, BOOL);
}

/** The arguments of a call, or the values of the row that a write to a view tracks. */
export function inputsOf({ sent, proposal }: SymbolicStep): Map<number, Value> {
  if (sent.kind === "call") return new Map(sent.args.entries());
  return new Map([...(proposal?.columns ?? [])].map(([index, { value }]) => [index, must(value())]));
}

/**
 * Holds when a value is that part of an input, or is computed from it. What is computed from a whole JSON value, row or
 * array doesn't count, since its parts are unrelated.
 */
export function carriesInput(context: EncodingContext, value: Value, input: Value, path: PartPath): Term {
  const { terms, catalog } = context;
  const isWholeOnly = path.length === 0 && STRUCTURED.includes(familyOf(catalog, input.type));
  const known = new Map<Term, Term>();
  const carries = (term: Term): Term =>
    getOrCreate(known, term, () => {
      const found = pathWithin(context, input.term, term);
      if (found) return JSON.stringify(found) === JSON.stringify(path) ? TRUE : FALSE;
      const [condition, whenTrue, whenFalse] = term.args;
      if (term.kind === "ite") return terms.ite(must(condition), carries(must(whenTrue)), carries(must(whenFalse)));
      return term.kind === "apply" && !isWholeOnly ? terms.or(...term.args.map(carries)) : FALSE;
    });
  return carries(value.term);
}

/** The parts of an input that some of the values are computed from. */
function partsIn(context: EncodingContext, values: readonly Value[], input: Value): PartPath[] {
  const paths = new Map<string, PartPath>();
  const seen = new Set(values.map(({ term }) => term));
  for (const term of seen) {
    const path = pathWithin(context, input.term, term);
    if (path) paths.set(JSON.stringify(path), path);
    else for (const arg of term.kind === "ite" ? term.args.slice(1) : term.args) seen.add(arg);
  }
  return [...paths.values()].filter((path) => values.some((one) => carriesInput(context, one, input, path) !== FALSE));
}

/** A key doesn't count. It says where a row belongs, and every row that belongs there has it. */
export function storedInputs(
  analysis: Analysis,
  { table, intent }: Cell,
  entry: EntryPoint,
  role: string,
): StoredInputs {
  const { catalog } = analysis.schema;
  const isDeclared = intent.rules.select.source === "declared";
  const content: readonly Family[] = [
    "text",
    "number",
    ...STRUCTURED,
    ...(isDeclared ? (["time", "enum", "other"] as const) : []),
  ];
  const isContent = (type: Oid): boolean => content.includes(familyOf(catalog, type));
  const storing = [...entry.effects.writes].flatMap(([oid, { insert, update }]) =>
    (insert || update.size > 0) && !relationOf(catalog, oid).view ? oid : [],
  );
  const takesContent =
    entry.kind === "call"
      ? entry.routine.parameters.some(({ type }) => isContent(type))
      : entry.kind === "statement" &&
        entry.relation.view &&
        entry.relation.triggers.length + entry.relation.rules.length > 0;
  const hasShownColumns = isDeclared && intent.visible.length > 0;
  if (!takesContent || !storing.includes(table.oid) || (storing.length < 2 && !hasShownColumns)) return new Map();

  return memoized(
    analysis,
    `stored inputs ${table.oid} ${isDeclared} ${analysis.routes.positionOf(entry)} ${role}`,
    () => {
      const context = newContext(analysis, role, [table]);
      const step = encodeStep(context, entry, INITIAL);
      const rows = step.run.rowEffects.flatMap((effect) => (effect.table === table && effect.new) || []);
      const keys = [...table.foreignKeys, ...table.uniqueKeys.filter(({ primary }) => primary)].flatMap(
        ({ columns }) => columns,
      );
      const columns = table.columns.flatMap(({ name, type }, index) =>
        isContent(type) && !keys.includes(index) && !parseName(name).isKey ? index : [],
      );
      const holders = (input: Value): StoredPart[] =>
        columns.flatMap((column) => {
          const values = rows.map((row) => row.get(column));
          return partsIn(context, values, input).map((path) => ({ path, column }));
        });
      const found = [...inputsOf(step)].map(
        ([position, input]) => [position, isContent(input.type) ? holders(input) : []] as const,
      );
      return new Map(found.filter(([, some]) => some.length > 0));
    },
  );
}
