/** The ways for a caller to get a copy that some step has stored. */

import { must } from "../../core/unreachable";
import type { Expr, SourceId } from "../../program/ir/types";
import { ROW } from "../../program/ir/types";
import { columnsUsed, visitExprs, WHOLE_ROW, walkIr } from "../../program/ir/walk";
import { columnKind } from "../../program/vocabulary/columns";
import { parseName } from "../../program/vocabulary/name";
import { descendants, relationOf, tableName } from "../../schema/catalog/lookup";
import { canUseSchema, permittedColumns } from "../../schema/catalog/privileges";
import type { Relation } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext, OpaqueConstruct } from "../encode/context";
import { type Copy, Execution } from "../encode/execution";
import { tablesBehindPolicies } from "../encode/gained-access";
import { gapIsElevated } from "../encode/gaps";
import type { Justification } from "../encode/justification";
import { passesPolicies } from "../encode/policies";
import { codeOf, withinBound } from "../encode/read";
import { BROADCAST_COLUMNS, canJoinTopic, isBroadcastTable } from "../encode/realtime";
import { once } from "../encode/request";
import { raisesValues } from "../encode/row-calls";
import { anyRow, columnIndex, columnOf, makeRow, newRowId, projectRow } from "../encode/rows";
import { callerScope } from "../encode/scope";
import { hasToken, isAnonymous, namesCaller } from "../encode/session";
import type { State } from "../encode/state";
import { withChange } from "../encode/state";
import { hookReading, tokenIssuerOf } from "../encode/token-issuer";
import { hookReveals } from "../encode/token-refresh";
import { familyOf } from "../encode/types";
import type { Tuple } from "../encode/value";
import { lazyTuple, same, tainted, taintOf, valuesOf } from "../encode/value";
import type { EntryPoint } from "../routes/entry-points";
import { trustableOf } from "../routes/entry-points";
import { encodeStep, type SymbolicStep } from "../routes/step";
import { memoized } from "./memo";
import type { Analysis, FollowUp } from "./types";

/** The columns of `auth.users` that the platform gives a user about their own account. */
export const OWN_ACCOUNT_COLUMNS: readonly string[] = [
  "raw_user_meta_data",
  "raw_app_meta_data",
  "email",
  "phone",
  "email_change",
  "phone_change",
];

/** After this many writes that each move a copy on, a further one makes the query undecidable. */
const MAX_RELAYS = 3;

/** Who acts after the copy is made. */
export interface CopyReaders {
  readonly reader: EncodingContext;
  /** The user who made the copy, with the condition under which they are an attacker too and may move it on. */
  readonly accomplice: { readonly context: EncodingContext; readonly when: Term } | null;
  /** Set if a move by the row's own reader, or by the server, counts too. */
  readonly unwitting?: {
    /** Holds when such a step leaks the copy, and doesn't share it on purpose. */
    readonly leaksBy: (step: SymbolicStep, table: Relation) => Term;
    readonly serverWrites: (table: Relation) => readonly EntryPoint[];
  };
}

export interface CopyRead {
  readonly when: Term;
  /** The table of the first copy. */
  readonly table: Relation;
  readonly followUps: (justification: Justification) => FollowUp[];
}

type StoredCopy = Copy & { readonly into: NonNullable<Copy["into"]> };

/** The condition under which the caller gets a tainted value of a row without running any of the app's code. */
export function directRead(
  context: EncodingContext,
  table: Relation,
  row: Tuple,
  state: State,
): { when: Term; followUp: FollowUp } {
  const { terms, catalog, caller } = context;
  const read = (
    kind: "select" | "topic" | "account",
    columns: readonly number[],
    isOpen: () => Term,
  ): ReturnType<typeof directRead> => {
    const carries = taintOf(context, ...columns.filter((index) => index >= 0).map((index) => row.get(index)));
    return { when: carries === FALSE ? FALSE : terms.and(carries, isOpen()), followUp: { kind, table } };
  };
  const named = (names: readonly string[]): number[] => names.map((name) => columnIndex(table, name));
  if (isBroadcastTable(table))
    return read("topic", named(BROADCAST_COLUMNS), () => canJoinTopic(context, table, row, state));
  const columns = canUseSchema(catalog, caller, table.schema) ? permittedColumns(catalog, caller, table, "select") : [];
  if (hasToken(context) && tableName(table) === "auth.users" && columns.length === 0)
    return read("account", named(OWN_ACCOUNT_COLUMNS), () => namesCaller(context, row.get(columnIndex(table, "id"))));
  return read("select", columns, () => passesPolicies(table, "select", "using", row, callerScope(context, state)));
}

/** The direct and the indirect reads of some copies. */
export function copyReads(
  analysis: Analysis,
  users: CopyReaders,
  copies: readonly Copy[],
  state: State,
  relays = 0,
): CopyRead[] {
  const { reader } = users;
  const direct = storedCopies(reader, copies).map(({ guard, into: { table, row } }): CopyRead => {
    const { when, followUp } = directRead(reader, table, row, state);
    return { when: reader.terms.and(guard, when), table, followUps: () => [followUp] };
  });
  return [...direct, ...indirectReads(analysis, users, copies, state, relays)].filter(({ when }) => when !== FALSE);
}

/** A view or function shows a copy, or a write moves it on, such as one that publishes a draft. Each is encoded lazily. */
export function indirectReads(
  analysis: Analysis,
  users: CopyReaders,
  given: readonly Copy[],
  before: State,
  relays = 0,
): CopyRead[] {
  const { reader, accomplice, unwitting } = users;
  const { terms } = reader;
  const copies = storedCopies(reader, given);
  const state = copies
    .filter(({ isDetached }) => isDetached)
    .reduce(
      (sofar, { guard, into: { table, row } }) =>
        withChange(sofar, { kind: "insert", guard, table, rows: (test) => test(row) }),
      before,
    );

  const shownBy = (entry: EntryPoint): Way => {
    const step = once(() => encodeStep(reader, entry, state));
    const shows = (): Term => terms.or(terms.and(step().reveals, step().succeeds), step().run.revealingError());
    return { when: reader.deferred("shows the copy", shows), followUps: () => [{ kind: "read", step: step() }] };
  };
  const movedBy = (context: EncodingContext, entry: EntryPoint, counts: (step: SymbolicStep) => Term): Way => {
    const isByServer = !entry.roles.includes(context.caller);
    const step = once(() => encodeStep(context, entry, state, isByServer));
    // Copies into the table that the server is writing are skipped, since a proof already starts from any state.
    const moved = once(() =>
      step()
        .run.copies.filter(({ into }) => !isByServer || entry.kind !== "statement" || into?.table !== entry.relation)
        .map((copy) => ({ ...copy, guard: terms.and(copy.guard, movesOn(analysis, reader, copy)) })),
    );
    const reads = once(() =>
      relays < MAX_RELAYS
        ? copyReads(analysis, users, moved(), { ...step().run.state, settings: new Map() }, relays + 1)
        : [],
    );
    const isRead = (): Term =>
      relays < MAX_RELAYS
        ? terms.or(...reads().map(({ when }) => when))
        : terms.and(terms.or(...moved().map(({ guard }) => guard)), reader.undecidable(LONG_CHAIN));
    return {
      when: reader.deferred("moves the copy", () => terms.and(isRead(), step().succeeds, counts(step()))),
      followUps(justification): FollowUp[] {
        const holding = reads().filter(({ when }) => justification.holds(when));
        const next = holding.find(({ when }) => justification.terms.has(when)) ?? holding[0];
        return [
          { kind: "relay", step: step(), isByOtherUser: context !== reader },
          ...(next?.followUps(justification) ?? []),
        ];
      },
    };
  };

  return [...new Set(copies.map(({ into }) => into.table))].flatMap((table) => {
    const isCopied = terms.or(...copies.filter(({ into }) => into.table === table).map(({ guard }) => guard));
    const movers = [{ context: reader, when: TRUE }, ...(accomplice ? [accomplice] : [])];
    const own = copies.filter(({ into }) => into.table === table);
    const ways = [
      ...relativeReads(reader, own, state),
      ...readersOf(analysis, reader, table).map(shownBy),
      ...tokenReads(reader, table, state),
      ...gateWriters(analysis, reader, table, state).map((entry) => openedBy(reader, entry, own, state)),
      ...(relays === 0 ? [awaitingPublication(users, own, state)] : []),
      ...movers.flatMap(({ context, when }) =>
        relaysOf(analysis, context, table).map((entry) => {
          // The owner's write to the source is a route of its own.
          if (unwitting && !entry.effects.writes.has(must(reader.taintSource).table.oid))
            return movedBy(context, entry, (step) =>
              when === TRUE ? TRUE : terms.or(when, unwitting.leaksBy(step, table)),
            );
          const way = movedBy(context, entry, () => TRUE);
          return { ...way, when: terms.and(when, way.when) };
        }),
      ),
      ...(unwitting?.serverWrites(table) ?? []).map((entry): Way => {
        const what = `a copy in ${table.name} that a write by the server passes on`;
        const { when } = movedBy(reader, entry, (step) => must(unwitting).leaksBy(step, table));
        const isWritten = reader.undecidable({ what, location: table.location, routine: null });
        return { when: terms.and(isWritten, when), followUps: () => [] };
      }),
    ];
    return ways.map(({ when, followUps }) => ({ when: terms.and(isCopied, when), table, followUps }));
  });
}

type Way = Omit<CopyRead, "table">;

/** An access token hook may put a copy in the reader's token. */
function tokenReads(context: EncodingContext, table: Relation, state: State): Way[] {
  const { schema, terms } = context;
  const issuer = context.taintSource?.isDeclared && !isAnonymous(context) ? tokenIssuerOf(schema) : null;
  const hook = issuer && hookReading(schema, issuer, table);
  if (!issuer || !hook) return [];
  const what = `a copy in ${table.name} that the access token hook reads`;
  const isIssued = context.undecidable({ what, location: hook.location, routine: hook.oid });
  const reveals = context.deferred("in the token", () => hookReveals(new Execution(context, state, true), issuer));
  return [{ when: terms.and(isIssued, reveals), followUps: () => [] }];
}

/** A partition and an inheritance parent show a table's rows under their own grants and policies. */
function relativeReads(context: EncodingContext, copies: readonly StoredCopy[], state: State): Way[] {
  const { catalog, terms } = context;
  return copies.flatMap(({ guard, into: { table, row } }) => {
    const relatives = new Set(table.kind === "partitioned" ? descendants(catalog, table) : [table]);
    for (const { parents } of relatives) for (const oid of parents) relatives.add(relationOf(catalog, oid));
    relatives.delete(table);
    return [...relatives].map((relative) => {
      context.touched.add(relative.oid);
      const seen = projectRow(row, table, relative);
      const { when, followUp } = directRead(context, relative, seen, state);
      const isWithin = withinBound(relative, seen, callerScope(context, state));
      return { when: terms.and(guard, when, isWithin), followUps: () => [followUp] };
    });
  });
}

function readsAny(context: EncodingContext, copies: readonly StoredCopy[], state: State): Term {
  const { terms } = context;
  return terms.or(
    ...copies.map(({ guard, into }) => terms.and(guard, directRead(context, into.table, into.row, state).when)),
  );
}

/**
 * The writes to a table that decides who reads the copies, such as joining the room that was made for them. A write
 * that doesn't depend on the earlier steps could as well come first, so the initial state covers it.
 */
function gateWriters(analysis: Analysis, context: EncodingContext, table: Relation, { changes }: State): EntryPoint[] {
  const changed = new Set(changes.flatMap((change) => (change.kind === "unknown" ? [] : change.table.oid)));
  const gates = [...tablesBehindPolicies(context.schema, table)].filter(
    (gate) =>
      gate !== table && [gate.oid, ...gate.foreignKeys.map(({ target }) => target)].some((oid) => changed.has(oid)),
  );
  return gates.flatMap((gate) =>
    stepsOn(analysis, context, gate).filter(({ effects }) => effects.writes.has(gate.oid)),
  );
}

function openedBy(context: EncodingContext, entry: EntryPoint, copies: readonly StoredCopy[], state: State): Way {
  const step = once(() => encodeStep(context, entry, state));
  const opens = (): Term =>
    context.terms.and(readsAny(context, copies, { ...step().run.state, settings: new Map() }), step().succeeds);
  return {
    when: context.deferred("opens the copy", opens),
    followUps: () => [
      { kind: "relay", step: step(), isByOtherUser: false },
      { kind: "select", table: must(copies[0]).into.table },
    ],
  };
}

/**
 * A copy in a draft is read once anyone publishes it, be that a moderator or the server. That counts for an attacker's
 * copy, and for one that the owner's write left, unless its flags come from the row and so are the owner's to set.
 */
function awaitingPublication(
  { reader: context, accomplice, unwitting }: CopyReaders,
  copies: readonly StoredCopy[],
  state: State,
): Way {
  const { terms, catalog } = context;
  const { table } = must(copies[0]).into;
  const tested = new Set(
    codeOf(context, table).policies.flatMap(({ using }) => (using ? [...columnsUsed(using, ROW)] : [])),
  );
  const levels = context.taintSource?.isDeclared ? levelColumns(context, table) : [];
  const isFlag = (index: number): boolean =>
    levels.includes(index) ||
    familyOf(catalog, columnOf(table, index).type) === "bool" ||
    (familyOf(catalog, columnOf(table, index).type) !== "number" &&
      parseName(columnOf(table, index).name).mayHaveHead("status")) ||
    ["publishing", "approval", "workflow"].includes(columnKind(catalog, table, index) ?? "");
  const flags = [...tested].filter((index) => index !== WHOLE_ROW && isFlag(index));
  if (flags.length === 0) return { when: FALSE, followUps: () => [] };
  const any = anyRow(context, table);
  const published = copies.map(({ into: { row }, ...copy }) => {
    const values = lazyTuple(row.width, (index) => (flags.includes(index) ? any : row).get(index));
    return { ...copy, into: { table, row: makeRow(row.id, row.existed, values) } };
  });
  const what = `a copy in ${table.name} that someone else may publish`;
  const isPublished = context.undecidable({ what, location: table.location, routine: null });
  const followsRow = copies.some(({ into }) => flags.some((index) => into.row.get(index).taint !== FALSE));
  const counts = unwitting && table !== context.taintSource?.table && !followsRow ? TRUE : (accomplice?.when ?? TRUE);
  return { when: terms.and(isPublished, counts, readsAny(context, published, state)), followUps: () => [] };
}

/** The numbers, other than keys, that a select policy compares with constants. Each is a stage or a level. */
function levelColumns(context: EncodingContext, table: Relation): number[] {
  const found: number[] = [];
  const isFixed = (expr: Expr): boolean =>
    expr.kind === "constant" || (expr.kind === "array" && expr.items.every(isFixed));
  for (const { using } of codeOf(context, table).policies)
    visitExprs(using ?? [], (expr) => {
      const args = expr.kind === "call" ? expr.args : expr.kind === "array-test" ? expr.test.args : [];
      for (const arg of args.some(isFixed) ? args : [])
        if (arg.kind === "column" && arg.source === ROW) found.push(arg.index);
    });
  return found.filter((index) => {
    const { name, type } = columnOf(table, index);
    return familyOf(context.catalog, type) === "number" && name !== "id" && !parseName(name).isKey;
  });
}

const LONG_CHAIN: OpaqueConstruct = { what: "a copy that is passed on many times", location: null, routine: null };

/** Opaque code may store what it holds in any row of each table that it writes. */
function storedCopies(context: EncodingContext, copies: readonly Copy[]): StoredCopy[] {
  return copies.flatMap(({ into, ...copy }): StoredCopy[] => {
    if (copy.guard === FALSE) return [];
    if (into) return [{ ...copy, into }];
    const written = [...(copy.effects?.writes ?? [])].filter(([, { insert, update }]) => insert || update.size > 0);
    return written.flatMap(([oid]) => {
      const table = relationOf(context.catalog, oid);
      if (table.view || table.partitionBound !== null || table === context.taintSource?.table) return [];
      context.tablesWithCopies.add(oid);
      const any = anyRow(context, table);
      const row = makeRow(
        newRowId(context, table),
        FALSE,
        lazyTuple(any.width, (index) => tainted(context, any.get(index), TRUE)),
      );
      return [{ ...copy, into: { table, row }, isDetached: true }];
    });
  });
}

/** The steps that the context's user can take and that name a table, apart from those that the intent trusts. */
function stepsOn({ routes, schema }: Analysis, context: EncodingContext, table: Relation): EntryPoint[] {
  return routes.naming(table).filter((entry) => {
    const object = trustableOf(entry);
    if (!entry.roles.includes(context.caller) || entry.effects.anything || entry.effects.setsSession) return false;
    if (!object || !schema.trusted.has(object.oid)) return true;
    context.trustedUsed.add(object.oid);
    return false;
  });
}

/** The views, functions and triggers that may show more of a table than a SELECT on it does. */
function readersOf(analysis: Analysis, context: EncodingContext, table: Relation): EntryPoint[] {
  return stepsOn(analysis, context, table).filter((entry) => {
    if (!entry.effects.reads.has(table.oid)) return false;
    if (entry.kind === "statement" && analysis.schema.effects.mayQuoteRows(entry.effects)) return true;
    if (entry.kind === "statement" && entry.command !== "select") {
      const { triggers, rules } = codeOf(context, entry.relation);
      // RETURNING gives what an INSTEAD OF trigger or a rule makes up.
      const makesRows = rules.length > 0 || (entry.relation.view !== null && triggers.length > 0);
      return makesRows || triggers.some(({ body }) => raisesValues(body));
    }
    const isRead = entry.kind === "call" || (entry.kind === "statement" && entry.relation.view);
    return isRead && gapIsElevated(entry.effects, table, callerScope(context));
  });
}

/** The writes that may update a table's rows, or copy them elsewhere. */
function relaysOf(analysis: Analysis, context: EncodingContext, table: Relation): EntryPoint[] {
  if (isBroadcastTable(table)) return [];
  const copying = analysis.routes.copying(table);
  return stepsOn(analysis, context, table).filter((entry) => {
    const writes = entry.effects.writes.get(table.oid);
    // An insert alone meets no stored row.
    const meetsRows = entry.effects.reads.has(table.oid) || writes?.delete;
    return Boolean(writes?.update.size) || (meetsRows && copying.includes(entry));
  });
}

/** Holds when a write taints another row or column, or changes a column that may decide who reads the row. */
function movesOn(analysis: Analysis, context: EncodingContext, { into, old }: Copy): Term {
  if (!into || !old) return TRUE;
  const { terms } = context;
  const { table, row } = into;
  const deciding = decidingColumns(analysis, context, table);
  return terms.or(
    ...valuesOf(row).map((value, index) =>
      terms.or(
        terms.and(taintOf(context, value), terms.not(taintOf(context, old.get(index)))),
        deciding.has(index) || deciding.has(WHOLE_ROW) ? terms.not(same(context, value, old.get(index))) : FALSE,
      ),
    ),
  );
}

/** The columns that a table's policies use, and those that any view or function names. */
function decidingColumns(analysis: Analysis, context: EncodingContext, table: Relation): ReadonlySet<number> {
  return memoized(analysis, `deciding columns ${table.oid}`, () => {
    const { program } = context.schema;
    const found = new Set(
      codeOf(context, table).policies.flatMap(({ using }) => (using ? [...columnsUsed(using, ROW)] : [])),
    );
    const views = [...program.relations.values()].flatMap(({ view }) => view ?? []);
    for (const code of [...views, ...[...program.bodies.values()].map(({ statements }) => statements)]) {
      const sources: SourceId[] = [];
      walkIr(code, {
        from: (from) => from.kind === "relation" && from.relation === table.oid && sources.push(from.source),
      });
      for (const source of sources) for (const column of columnsUsed(code, source)) found.add(column);
    }
    return found;
  });
}
