/**
 * Copies that another user's step makes: the owner's own write or sign-up, or a step of the attacker's second account.
 * The copies that the reader's own step makes are part of `oneStep`.
 */

import { must } from "../../core/unreachable";
import type { Condition } from "../../program/intent/types";
import { ROW } from "../../program/ir/types";
import { columnsUsed } from "../../program/ir/walk";
import { columnKind } from "../../program/vocabulary/columns";
import { isBookkeeping } from "../../schema/catalog/lookup";
import type { Relation } from "../../schema/catalog/types";
import { BOOL, FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { BudgetExceeded, type EncodingContext } from "../encode/context";
import { substituted } from "../encode/input-parts";
import type { Justification } from "../encode/justification";
import type { SymbolicRow } from "../encode/rows";
import { anyRow, columnIndex, columnOf, someStoredRow } from "../encode/rows";
import { namesCaller, sessionOf } from "../encode/session";
import { INITIAL } from "../encode/state";
import { familyOf } from "../encode/types";
import { same, type Tuple, taintOf, type Value, valuesOf } from "../encode/value";
import type { EntryPoint } from "../routes/entry-points";
import { trustableOf } from "../routes/entry-points";
import type { SymbolicStep } from "../routes/step";
import { encodeStep } from "../routes/step";
import type { CellQuery, CellVerifier } from "./cell-verifier";
import type { CellCondition } from "./condition";
import { cellCondition, newContext } from "./condition";
import { type CopyReaders, copyReads } from "./copy-reads";
import { cascadingTables, copyingSteps, namesId, serverWrites } from "./copying-steps";
import { permitsRowIn, READS, stateAfter } from "./reading";
import { permits } from "./rule";
import { isChosenPart, type StoredPart, storedInputs, storedTaint } from "./stored-inputs";
import type { Analysis, Cell } from "./types";
import type { Alternative } from "./violations";

/** One query: the `writer` takes a step, and the `reader` then gets a copy that it left. Both are roles. */
export interface CopyRoute {
  readonly entry: EntryPoint;
  readonly writer: string;
  readonly reader: string;
}

/** One query for each way in which another user's step may leave a copy of the cell's rows. */
export async function copyQueries(
  verifier: CellVerifier,
  cell: Cell,
  entries?: readonly EntryPoint[],
): Promise<CellQuery<CellCondition>[]> {
  const { analysis } = verifier;
  const queries: CellQuery<CellCondition>[] = [];
  if (cell.command !== "select") return [];
  for (const route of copyRoutes(analysis, cell, entries ?? copyingSteps(verifier))) {
    const { entry, writer, reader } = route;
    if (await verifier.isClosed(entry, writer)) continue;
    const encode = (): CellCondition => copiedByOtherUser(analysis, cell, route);
    queries.push({
      name: `copy by ${writer}`,
      path: { kind: "copy", entry, writer },
      steps: [entry],
      role: reader,
      encode,
    });
  }
  return queries;
}

/**
 * Call this where a write may turn the rule TRUE though no route then reaches the row. Whoever makes that write may
 * still have a function send the row to their second account.
 */
export function checkEscalatedCopies(verifier: CellVerifier, cell: Cell): void {
  const { analysis } = verifier;
  if (cell.command !== "select") return;
  const calls = analysis.routes.copying(cell.table).filter(({ kind }) => kind === "call");
  for (const route of copyRoutes(analysis, cell, calls)) {
    if (verifier.isPastProof) return;
    const { entry, writer, reader } = route;
    const encode = (): CellCondition => copiedByOtherUser(analysis, cell, route, true);
    const path = { kind: "copy", entry, writer } as const;
    const query = { name: `escalated copy by ${writer}`, path, steps: [entry], role: reader, encode };
    const explanation =
      "A caller can make this rule TRUE for themselves, and may then have a function send the row to their second account.";
    const opaque = { what: "a copy after an escalation", location: cell.table.location, routine: null, explanation };
    verifier.record(query, verifier.prove(query) ?? { kind: "open", cause: { kind: "opaque", opaque } });
  }
}

/** The routes of a select cell whose step may leave a copy. */
function copyRoutes(analysis: Analysis, cell: Cell, entries: readonly EntryPoint[]): CopyRoute[] {
  const { intent, schema } = analysis;
  const readers = intent.callers.roles.filter((role) => mayBeDenied(analysis, cell, role));
  if (readers.length === 0) return [];
  return entries.flatMap((entry) => {
    if (schema.trusted.has(trustableOf(entry)?.oid ?? -1)) return [];
    // An example is more natural with a signed-in writer.
    const writers = entry.roles.toSorted((a, b) => Number(a === "anon") - Number(b === "anon"));
    return writers
      .filter((writer) => mayCopy(analysis, cell, entry, writer))
      .flatMap((writer) => readers.map((reader) => ({ entry, writer, reader })));
  });
}

function mayBeDenied(analysis: Analysis, { table, intent }: Cell, role: string): boolean {
  const context = newContext(analysis, role, []);
  return unlessTooLarge(() => permits(context, intent.rules.select, anyRow(context, table)) !== TRUE);
}

/** Most steps copy nothing, which their encoding shows without the solver and for every reader. */
function mayCopy(analysis: Analysis, cell: Cell, entry: EntryPoint, writer: string): boolean {
  return unlessTooLarge(() => {
    const stored = storedInputs(analysis, cell, entry, writer);
    const { action } = encodeWriter(analysis, newContext(analysis, writer, [cell.table]), cell, entry, writer, stored);
    return action.run.copies.some(({ guard }) => guard !== FALSE);
  });
}

function unlessTooLarge(test: () => boolean): boolean {
  try {
    return test();
  } catch (error) {
    if (error instanceof BudgetExceeded) return true;
    throw error;
  }
}

interface WriterStep {
  readonly action: SymbolicStep;
  readonly target: SymbolicRow;
  readonly present: Term;
  /** By column name: an atom that may hold only if the column is hidden from the reader. */
  readonly hidden: ReadonlyMap<string, Term>;
}

/** Runs another user's step, with one row as the taint source: a stored one, or one that the step inserts. */
function encodeWriter(
  analysis: Analysis,
  context: EncodingContext,
  { table, intent }: Cell,
  entry: EntryPoint,
  writer: string,
  stored: readonly StoredPart[],
  mayHide = false,
): WriterStep {
  const { terms } = context;
  const other = context.asOtherUser(writer, !analysis.intent.callers.roles.includes(writer));
  const { row: target, present } = someStoredRow(context, table, "target");
  const isDeclared = intent.rules.select.source === "declared";
  // Callers know the ids of the rows that they attack, so a copy of the id alone tells them nothing.
  const key = table.uniqueKeys.find(({ primary, columns }) => primary && columns.length === 1)?.columns[0];
  const isId = (index: number): boolean =>
    index === key && namesId(table, index) && !(isDeclared && columnKind(context.catalog, table, index) === "personal");
  if (isDeclared) for (const child of cascadingTables(analysis, table)) context.watched.add(child);
  const hidden = new Map(
    table.columns.flatMap(({ name }, index) => (isId(index) ? [] : [[name, terms.fresh("hidden", BOOL)] as const])),
  );
  const audiencesOf = (index: number): Condition[] => [intent.rules.select, ...shownTo(intent, index)];
  // A reader who could see a column before the step learns only its new value, unless that just says that it is hidden.
  const isKnown = (index: number, value: Value): Term => {
    const saysIsHidden =
      isBookkeeping(table, columnOf(table, index)) ||
      audiencesOf(index).some(({ expr }) => columnsUsed(expr, ROW).has(index));
    const wasSeen = context.cached(`was seen ${index}`, () =>
      terms.and(present, terms.or(...audiencesOf(index).map((to) => permits(context, to, target)))),
    );
    return terms.and(wasSeen, saysIsHidden ? TRUE : same(context, value, target.get(index)));
  };
  context.taintSource = {
    table,
    id: target.id,
    hidden: (name) => hidden.get(name) ?? FALSE,
    // What a row's own readers look up by its keys is no copy of it, but for a text against a declared rule. For anyone
    // else, it says which row was matched.
    taintsWholeMatch:
      intent.visible.length > 0
        ? FALSE
        : other.deferred("writer is denied", () =>
            terms.and(present, terms.not(permits(other, intent.rules.select, target))),
          ),
    taintsMatchedTexts: isDeclared,
    includesWrites: true,
    isKnown: mayHide ? isKnown : undefined,
    isDeclared,
    inputTaint: storedTaint(context, stored),
  };
  return { action: encodeStep(other, entry, INITIAL), target, present, hidden };
}

function shownTo({ visible }: Cell["intent"], column: number): Condition[] {
  return visible.filter(({ columns }) => columns.includes(column)).map(({ to }) => to);
}

/** Satisfiable when the writer's step copies a value that the rule denies the reader, before and after, and the reader gets the copy. */
export function copiedByOtherUser(
  analysis: Analysis,
  cell: Cell,
  { entry, writer, reader }: CopyRoute,
  mayHaveEscalated = false,
): CellCondition {
  const { table, intent } = cell;
  const context = newContext(analysis, reader, [table]);
  const { terms } = context;
  const stored = storedInputs(analysis, cell, entry, writer);
  const mayHide =
    intent.rules.select.source === "declared" && Boolean(entry.effects.writes.get(table.oid)?.update.size);
  const { action, target, present, hidden } = encodeWriter(analysis, context, cell, entry, writer, stored, mayHide);
  const other = action.run.context;
  const after = stateAfter(action);
  const isPermitted = (user: EncodingContext, condition: Condition): Term =>
    terms.or(
      terms.and(present, permits(user, condition, target)),
      permitsRowIn(user, condition, table, target.id, after),
    );
  // Where the step may hide the row, the taint leaves out what the reader saw before.
  const isShown = (condition: Condition): Term =>
    mayHide ? permitsRowIn(context, condition, table, target.id, after) : isPermitted(context, condition);

  const writes = action.run.rowEffects.flatMap(({ table: written, guard, new: row }) =>
    written === table && row ? [{ row, when: terms.and(guard, terms.eq(row.id, target.id)) }] : [],
  );
  const isHidden = [...hidden].map(([name, atom]) => {
    // A NULL that is copied shows nothing.
    const hasValue = (row: Tuple): Term => terms.not(row.get(columnIndex(table, name)).isNull);
    context.prefer(atom, "replayable", () =>
      terms.implies(
        atom,
        terms.and(
          terms.implies(present, hasValue(target)),
          ...writes.map(({ row, when }) => terms.implies(when, hasValue(row))),
        ),
      ),
    );
    return terms.implies(atom, terms.not(terms.or(...shownTo(intent, columnIndex(table, name)).map(isShown))));
  });
  const unmarked = new Map([...hidden.values()].map((atom) => [atom, FALSE]));
  const isStored = stored.map(({ column }, index) => {
    const holds = writes.map(({ row, when }) =>
      terms.and(
        when,
        substituted(context, taintOf(context, row.get(column)), unmarked),
        terms.not(context.taintSource?.isKnown?.(column, row.get(column)) ?? FALSE),
      ),
    );
    const isHiddenThere = terms.and(terms.or(...holds), hidden.get(columnOf(table, column).name) ?? FALSE);
    return terms.implies(isChosenPart(context, index), isHiddenThere);
  });
  const isSent = terms.or(
    ...stored.map(({ origin }, index) => (typeof origin === "number" ? isChosenPart(context, index) : FALSE)),
  );
  // An account is the original of what it holds, and no copy.
  const copies = action.run.copies.map((copy) =>
    entry.kind === "account" && copy.into?.table === entry.relation
      ? { ...copy, guard: terms.and(copy.guard, terms.not(isSent)) }
      : copy,
  );
  for (const { row, when } of writes) preferFilledIn(context, table, row, when);

  const isEntitled = other.deferred("writer is permitted", () => isPermitted(other, intent.rules.select));
  // A user who may read a row, and passes the reader's id to a function, has chosen to send it to them.
  const isAddressed = mayHaveEscalated ? FALSE : terms.and(isAddressedTo(context, action), isEntitled);
  // The server also sends a copy on purpose if the row that it writes in another table names the reader.
  const isByServer = !analysis.intent.callers.roles.includes(writer);
  const isSentByServer = terms.or(
    ...action.run.rowEffects.map(({ table: written, guard, old, new: row }) =>
      isByServer && entry.kind === "statement" && written === entry.relation && written !== table
        ? terms.and(guard, terms.or(...valuesOf(must(row ?? old)).map((value) => namesCaller(context, value))))
        : FALSE,
    ),
  );
  const given = terms.and(
    terms.not(isSentByServer),
    terms.or(present, ...writes.map(({ when }) => when)),
    terms.not(isShown(intent.rules.select)),
    // What a statement stores in another table is that table's data, which its own rule covers.
    entry.kind === "statement" && !entry.relation.view && entry.relation !== table
      ? terms.implies(isSent, terms.not(action.hits))
      : TRUE,
    terms.not(namesCaller(context, sessionOf(other).uid)),
    terms.not(isAddressed),
    ...isHidden,
    ...isStored,
  );

  const unwitting: CopyReaders["unwitting"] = {
    leaksBy: (step, holder) =>
      terms.not(
        terms.or(
          isAddressedTo(context, step),
          readdresses(step, holder),
          permitsRowIn(context, intent.rules.select, table, target.id, stateAfter(step)),
        ),
      ),
    serverWrites: (holder) =>
      holder !== table && analysis.routes.passesOnRows(holder)
        ? serverWrites(analysis, holder, true).filter(({ command }) => command !== "insert")
        : [],
  };
  const users: CopyReaders = {
    reader: context,
    accomplice: { context: other, when: terms.not(isEntitled) },
    // A user who asks for a copy of their row knows what they then publish. One whose write leaves a copy may not.
    ...(intent.rules.select.source === "declared" && entry.effects.writes.has(table.oid) && { unwitting }),
  };
  const columnsIn = (justification: Justification): string[] =>
    [...hidden].filter(([, atom]) => justification.terms.has(atom) && justification.holds(atom)).map(([name]) => name);
  const alternatives = copyReads(analysis, users, copies, after).map(
    ({ when, table: copiedTo, followUps }): Alternative => ({ ...READS, target, when, copiedTo, followUps, columnsIn }),
  );
  // A table that code creates has the default grants and no row-level security.
  const unlisted = action.run.copies
    .filter(({ effects }) => effects?.writesUnlisted)
    .map(({ guard }): Alternative => ({ ...READS, target, when: guard, copiedTo: null }));
  return cellCondition(context, cell, null, action, given, [...alternatives, ...unlisted]);
}

function isAddressedTo(reader: EncodingContext, { sent }: SymbolicStep): Term {
  return reader.terms.or(...(sent.kind === "call" ? sent.args : []).map((arg) => namesCaller(reader, arg)));
}

/** Holds when a statement on a table gives one of its rows to another user or parent. */
function readdresses({ entry, run: { context, rowEffects } }: SymbolicStep, table: Relation): Term {
  const { terms, catalog } = context;
  const keys = table.columns.flatMap(({ type }, index) =>
    familyOf(catalog, type) === "uuid" || table.foreignKeys.some(({ columns }) => columns.includes(index)) ? index : [],
  );
  const changes = rowEffects.flatMap(({ table: written, cause, guard, old, new: row }) =>
    entry.kind === "statement" && cause === "statement" && written === table && old && row
      ? keys.map((index) => terms.and(guard, terms.not(same(context, old.get(index), row.get(index)))))
      : [],
  );
  return terms.or(...changes);
}

/** The replay reports the columns whose values it finds in the copy, so a written row should have values. */
function preferFilledIn(context: EncodingContext, table: Relation, row: Tuple, when: Term): void {
  const { terms } = context;
  for (const [index, column] of table.columns.entries()) {
    const isKey = table.foreignKeys.some((key) => key.columns.includes(index));
    if (
      table.origin === "app" &&
      !isKey &&
      !isBookkeeping(table, column) &&
      familyOf(context.catalog, column.type) === "text"
    )
      context.preferGlobally("tidy", () => terms.implies(when, terms.not(row.get(index).isNull)));
  }
}
