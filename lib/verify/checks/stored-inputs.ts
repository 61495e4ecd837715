/** A step that stores one input in two places copies it from one to the other, though it reads neither. */

import { getOrCreate } from "../../core/collections";
import { ROW } from "../../program/ir/types";
import { columnsUsed } from "../../program/ir/walk";
import { columnKind } from "../../program/vocabulary/columns";
import { parseName } from "../../program/vocabulary/name";
import { relationOf } from "../../schema/catalog/lookup";
import type { Catalog, Oid, Relation } from "../../schema/catalog/types";
import { BOOL, FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext, TaintSource } from "../encode/context";
import { ANY_ELEMENT, type InputOrigin, type InputPart, partAt } from "../encode/input-parts";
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
  // `||` makes an element of an object, so only the keys tell two parts apart.
  const byKeys = <T extends InputPart>(part: T): T => ({
    ...part,
    path: part.path.filter((step) => step !== ANY_ELEMENT),
  });
  return perPart((part) => {
    const { origin, path } = byKeys(part);
    const overlaps = stored.map(byKeys).flatMap((one, index) => {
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

/** A key that says where a row belongs is no content, nor is a flag that hides it, since every such row has the same. */
function contentColumns(catalog: Catalog, { table, intent }: Cell, isContent: (type: Oid) => boolean): number[] {
  const isDeclared = intent.rules.select.source === "declared";
  const primary = table.uniqueKeys.find((key) => key.primary)?.columns ?? [];
  const keys = [...table.foreignKeys.flatMap(({ columns }) => columns), ...(intent.ownership?.columns ?? [])];
  return table.columns.flatMap((column, index) => {
    if (keys.includes(index)) return [];
    if (isDeclared && columnKind(catalog, table, index) === "personal") return index;
    if (parseName(column.name).isKey) return [];
    const isState = ["bool", "enum"].includes(familyOf(catalog, column.type));
    if (isState && columnsUsed(intent.rules.select.expr, ROW).has(index)) return [];
    if (isDeclared && looksSecret(column)) return index;
    const isNaturalKey = isDeclared && familyOf(catalog, column.type) === "text" && !/^(uu)?id$/i.test(column.name);
    return isContent(column.type) && (!primary.includes(index) || isNaturalKey) ? index : [];
  });
}

/** The tables in which a step may store a value. */
function storesOf(catalog: Catalog, { effects }: EntryPoint): Oid[] {
  return [...effects.writes].flatMap(([oid, { insert, update }]) =>
    (insert || update.size > 0) && !relationOf(catalog, oid).view ? oid : [],
  );
}

/** Whether code may store what a step sends somewhere other than where the step says. */
function divertsInput(entry: EntryPoint, table: Relation, isDeclared: boolean): boolean {
  if (entry.kind !== "statement") return entry.kind === "call" || (isDeclared && entry.relation !== table);
  const { view, triggers, rules } = entry.relation;
  if (view) return triggers.length + rules.length > 0;
  return (
    isDeclared && entry.relation !== table && (rules.length > 0 || triggers.some(({ timing }) => timing === "before"))
  );
}

/** Runs the step with a taint of its own on each part of each input, to see which reach the table. */
export function storedInputs(analysis: Analysis, cell: Cell, entry: EntryPoint, role: string): readonly StoredPart[] {
  const { catalog } = analysis.schema;
  const { table, intent } = cell;
  const isDeclared = intent.rules.select.source === "declared";
  const content: readonly Family[] = [
    "text",
    "number",
    ...STRUCTURED,
    ...(isDeclared ? (["time", "enum", "bool", "other"] as const) : []),
  ];
  const isContent = (type: Oid): boolean => content.includes(familyOf(catalog, type));
  const isDiverted = divertsInput(entry, table, isDeclared);
  const stores = storesOf(catalog, entry);
  const { storesElsewhere, writesUnlisted } = entry.effects;
  const hasOtherPlace =
    stores.length > 1 || (isDeclared && (intent.visible.length > 0 || storesElsewhere || writesUnlisted));
  // With no declared rule, only what is sent counts, and only in another table.
  const takesContent = entry.kind !== "call" || entry.routine.parameters.some(({ type }) => isContent(type));
  const mayRepeat = isDeclared ? hasOtherPlace || isDiverted : hasOtherPlace && isDiverted && takesContent;
  if (!stores.includes(table.oid) || !mayRepeat) return [];

  const key = `stored inputs ${table.oid} ${isDeclared} ${analysis.routes.positionOf(entry)} ${role}`;
  const find = (): StoredPart[] => {
    const context = newContext(analysis, role, [table]);
    const found = new Map<Term, InputPart & { readonly isStructured: boolean }>();
    const inputTaint = perPart((part, type) => {
      if (!(typeof part.origin === "number" ? isDiverted : isDeclared)) return FALSE;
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
    if (!hasOtherPlace && rows.length < 2) return [];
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
