/** A step that stores one input in two places copies it from one to the other, though it reads neither. */

import { getOrCreate } from "../../core/collections";
import { parseName } from "../../program/vocabulary/name";
import { relationOf } from "../../schema/catalog/lookup";
import type { Catalog, Oid, Relation } from "../../schema/catalog/types";
import { BOOL, FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext, TaintSource } from "../encode/context";
import { type InputOrigin, type InputPart, partAt } from "../encode/input-parts";
import { someStoredRow } from "../encode/rows";
import { looksSecret } from "../encode/secrets";
import { INITIAL } from "../encode/state";
import { type Family, familyOf } from "../encode/types";
import { taintOf } from "../encode/value";
import type { EntryPoint } from "../routes/entry-points";
import { encodeStep } from "../routes/step";
import { newContext } from "./condition";
import { memoized } from "./memo";
import type { Analysis, Cell } from "./types";

const STRUCTURED: readonly Family[] = ["json", "record", "array"];
const UNSEEN_PARTS = {
  what: "a JSON value, row or array of which a part is stored in the row, and maybe the same part elsewhere",
  location: null,
  routine: null,
};

/** An input, or a part of it, with a column of the table in which a step may store it. */
export interface StoredPart extends InputPart {
  readonly column: number;
  /** False if the column is computed from a structure, and so may lack some of its parts. */
  readonly isWhole: boolean;
}

/** Holds when the query is about the stored part at this index. It is about one at most. */
export function isChosenPart({ terms }: EncodingContext, index: number): Term {
  const sort = terms.sort("stored part");
  return terms.eq(terms.variable("stored part", sort), terms.constant(sort, `${index}`));
}

/** One atom for each part of an input. `make` gives it, or FALSE. */
function perPart(make: (part: InputPart, type: Oid) => Term): NonNullable<TaintSource["inputTaint"]> {
  const atoms = new Map<InputOrigin, Map<string, Term>>();
  return (part, type) =>
    getOrCreate(
      getOrCreate(atoms, part.origin, () => new Map()),
      JSON.stringify(part.path),
      () => make(part, type),
    );
}

/** Taints the parts of the inputs that hold the chosen stored part, or that lie within it. */
export function storedTaint(context: EncodingContext, stored: readonly StoredPart[]): TaintSource["inputTaint"] {
  const { terms } = context;
  if (stored.length === 0) return undefined;
  return perPart(({ origin, path }) => {
    const overlaps = stored.flatMap((one, index) => {
      if (one.origin !== origin || path.some((step, depth) => step !== (one.path[depth] ?? step))) return [];
      const isSure = path.length === one.path.length || (path.length > one.path.length && one.isWhole);
      return terms.and(isChosenPart(context, index), isSure ? TRUE : context.undecidable(UNSEEN_PARTS));
    });
    if (overlaps.length === 0) return FALSE;
    const atom = terms.fresh("is stored", BOOL);
    context.fact(atom, "definition", () => terms.iff(atom, terms.or(...overlaps)));
    return atom;
  });
}

/** A key that says where a row belongs is no content, since every row that belongs there has it. */
function contentColumns(catalog: Catalog, { table, intent }: Cell, isContent: (type: Oid) => boolean): number[] {
  const isDeclared = intent.rules.select.source === "declared";
  const primary = table.uniqueKeys.find((key) => key.primary)?.columns ?? [];
  const keys = [...table.foreignKeys.flatMap(({ columns }) => columns), ...(intent.ownership?.columns ?? [])];
  return table.columns.flatMap((column, index) => {
    if (keys.includes(index) || parseName(column.name).isKey) return [];
    if (isDeclared && looksSecret(column)) return index;
    const isNaturalKey = isDeclared && familyOf(catalog, column.type) === "text" && !/^(uu)?id$/i.test(column.name);
    return isContent(column.type) && (!primary.includes(index) || isNaturalKey) ? index : [];
  });
}

/** Whether a step stores in the table and somewhere else, which may be a column that others see. */
function storesTwice(catalog: Catalog, table: Relation, { effects }: EntryPoint, hasShownColumns: boolean): boolean {
  const storing = [...effects.writes].flatMap(([oid, { insert, update }]) =>
    (insert || update.size > 0) && !relationOf(catalog, oid).view ? oid : [],
  );
  return storing.includes(table.oid) && (storing.length > 1 || hasShownColumns);
}

/**
 * Runs the step with a taint of its own on each part of each input, to see which reach the table. With no declared rule
 * only arguments count. What a statement sends to a table is that table's data, which its own rule covers.
 */
export function storedInputs(analysis: Analysis, cell: Cell, entry: EntryPoint, role: string): readonly StoredPart[] {
  const { catalog } = analysis.schema;
  const { table, intent } = cell;
  const isDeclared = intent.rules.select.source === "declared";
  const content: readonly Family[] = [
    "text",
    "number",
    ...STRUCTURED,
    ...(isDeclared ? (["time", "enum", "other"] as const) : []),
  ];
  const isContent = (type: Oid): boolean => content.includes(familyOf(catalog, type));
  const takesContent =
    entry.kind === "call"
      ? isDeclared || entry.routine.parameters.some(({ type }) => isContent(type))
      : entry.kind === "statement"
        ? entry.relation.view !== null && entry.relation.triggers.length + entry.relation.rules.length > 0
        : isDeclared && entry.relation !== table;
  if (!(takesContent || isDeclared) || !storesTwice(catalog, table, entry, isDeclared && intent.visible.length > 0))
    return [];

  const key = `stored inputs ${table.oid} ${isDeclared} ${analysis.routes.positionOf(entry)} ${role}`;
  const find = (): StoredPart[] => {
    const context = newContext(analysis, role, [table]);
    const found = new Map<Term, InputPart & { readonly isStructured: boolean }>();
    const inputTaint = perPart((part, type) => {
      if (!(typeof part.origin === "number" ? takesContent : isDeclared)) return FALSE;
      if (!isDeclared && !isContent(type)) return FALSE;
      const atom = context.terms.fresh("input", BOOL);
      found.set(atom, { ...part, isStructured: STRUCTURED.includes(familyOf(catalog, type)) });
      return atom;
    });
    context.taintSource = {
      table,
      id: someStoredRow(context, table, "target").row.id,
      hidden: () => FALSE,
      inputTaint,
    };
    const step = encodeStep(context.asOtherUser(role), entry, INITIAL);
    const rows = step.run.rowEffects.flatMap((effect) => (effect.table === table && effect.new) || []);
    return contentColumns(catalog, cell, isContent).flatMap((column) =>
      rows.flatMap((row) => {
        const value = row.get(column);
        const parts: StoredPart[] = [];
        context.find(taintOf(context, value), (term) => {
          const part = found.get(term);
          if (!part) return false;
          const isScalar = part.path.length > 0 && !STRUCTURED.includes(familyOf(catalog, value.type));
          const isWhole = !part.isStructured || isScalar || partAt(context, value.term) !== undefined;
          if (isWhole || isDeclared || part.path.length > 0) parts.push({ ...part, column, isWhole });
          return false;
        });
        return parts;
      }),
    );
  };
  // The server's writes are no entry points of the routes, so they have no position.
  return analysis.routes.positionOf(entry) < 0 ? find() : memoized(analysis, key, find);
}
