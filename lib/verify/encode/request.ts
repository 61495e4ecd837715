import { must } from "../../core/unreachable";
import { writesOneRow } from "../../program/ir/single-row";
import type { Assignment, Expr, SourceId, Write } from "../../program/ir/types";
import { columnsUsed, visitExprs } from "../../program/ir/walk";
import { relationOf } from "../../schema/catalog/lookup";
import type { Oid, Relation } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext } from "./context";
import type { Execution, ProgramPoint, RowEffect, WriteCommand } from "./execution";
import { evaluate, holds } from "./expression";
import { bindAll, bindSingle } from "./from";
import { opaqueConstructOf } from "./gaps";
import { withMatchTaint, withReturnedMatches } from "./joins";
import type { Picked } from "./pick";
import { type Scope, withRow } from "./scope";
import { havoc, type State } from "./state";
import { familyOf } from "./types";
import {
  anyValue,
  choose,
  chooseTuple,
  lazyTuple,
  nullOf,
  type SymbolicSet,
  type Tuple,
  tainted,
  taintOf,
  type Value,
} from "./value";
import { performWrite } from "./write";

/** A statement's assignment to one column. */
export interface Assigned {
  /** Whether the statement names the column. */
  readonly named: Term;
  /** Null for DEFAULT. */
  readonly value: () => Value | null;
}

/** What a statement proposes for one row. */
export interface Proposal {
  readonly columns: ReadonlyMap<number, Assigned>;
  /** The rows of its FROM clause, which RETURNING may name. */
  readonly sources: ReadonlyMap<number, Tuple>;
  /** Tells the rows of one insert apart, where that is possible. */
  readonly origin: Term | null;
  /** This proposal in the columns of the view that it came through. */
  readonly outer?: Proposal;
}

/** A write, from a function's body or from the caller, in the columns of the relation that it names. */
export interface WriteRequest {
  readonly relation: Relation;
  readonly command: WriteCommand;
  readonly only: boolean;
  readonly readsTarget: boolean;
  /** For an insert, all its rows. Otherwise the proposal for an old row, or none if the row doesn't match. */
  readonly proposals: (old: Tuple | null, id: Term | null) => SymbolicSet<Proposal>;
  readonly isSingleRow: boolean;
  readonly onConflict: {
    readonly keys: readonly Oid[] | null;
    readonly update: ((existing: Tuple, excluded: Tuple) => SymbolicSet<Proposal>) | null;
    /** The columns that the update sets. */
    readonly sets?: readonly number[];
  } | null;
  /** A view's CHECK OPTION. Unlike a policy, it is judged once the row is stored, which volatile functions see. */
  readonly alsoChecks?: (row: Tuple, stored: State) => Term;
  readonly cascadesCheck?: boolean;
  readonly viewUpsert?: ViewUpsert;
  /** Set for a foreign key's action, which no privilege or policy binds. */
  readonly follows?: RowEffect;
  /** The statement of a function or trigger that this write comes from. */
  readonly statement?: Write;
}

/** An update of a view that may be the conflict action of an upsert. */
export interface ViewUpsert {
  readonly isSent: Term;
  /** Whether the server lets it reach rows that a view's WHERE hides. */
  readonly ignoresFilter: boolean;
  /** Whether the inserted row can have the key of this row of the table below the views. */
  readonly conflictsWith: (old: Tuple) => Term;
}

export interface WriteOutcome {
  /** Whether the tracked row is written. If `isMany` is false, that is whether any row is. */
  readonly hit: Term;
  readonly isMany: Term;
  readonly raises: Term;
  /** The tracked row as RETURNING sees it, and its proposal. */
  readonly row: Tuple | null;
  readonly proposal: Proposal | null;
}

export const NOTHING_WRITTEN: WriteOutcome = { hit: FALSE, isMany: FALSE, raises: FALSE, row: null, proposal: null };

export function chooseProposal(context: EncodingContext, condition: Term, a: Proposal, b: Proposal): Proposal {
  const { terms } = context;
  const columns = [...a.columns].map(([index, assigned]): [number, Assigned] => {
    const other = b.columns.get(index) ?? assigned;
    const value = (): Value | null => {
      const [mine, theirs] = [assigned.value(), other.value()];
      return mine && theirs ? choose(context, condition, mine, theirs) : null;
    };
    return [index, { named: terms.ite(condition, assigned.named, other.named), value: once(value) }];
  });
  const sources = [...a.sources].map(
    ([source, row]) => [source, chooseTuple(context, condition, row, b.sources.get(source) ?? row)] as const,
  );
  const origin = a.origin && b.origin ? terms.ite(condition, a.origin, b.origin) : null;
  const outer = a.outer && b.outer && chooseProposal(context, condition, a.outer, b.outer);
  return { columns: new Map(columns), sources: new Map(sources), origin, outer };
}

export function chooseOutcome(context: EncodingContext, a: WriteOutcome, b: WriteOutcome): WriteOutcome {
  const { terms } = context;
  return {
    hit: terms.or(a.hit, b.hit),
    isMany: terms.or(a.isMany, b.isMany, terms.and(a.hit, b.hit)),
    raises: terms.or(a.raises, b.raises),
    row: a.row && b.row ? chooseTuple(context, a.hit, a.row, b.row) : (a.row ?? b.row),
    proposal: a.proposal ?? b.proposal,
  };
}

export function once<T>(make: () => T): () => T {
  let made: { value: T } | undefined;
  return () => {
    made ??= { value: make() };
    return made.value;
  };
}

/** A total that other users' writes add to, such as a stock level, is a sum of their rows and no copy of one. */
function assignedValue(expr: Expr, column: number, target: SourceId, scope: Scope): Value {
  const { context } = scope;
  const value = evaluate(expr, scope);
  if (!context.attacker || familyOf(context.catalog, expr.type) !== "number") return value;
  let isTotal = false;
  visitExprs(expr, (part) => {
    isTotal ||= part.kind === "call" && /^[-+*/]$/.test(part.operator ?? "") && columnsUsed(part, target).has(column);
  });
  return isTotal ? { ...value, taint: FALSE } : value;
}

function proposalOf(assignments: readonly Assignment[], target: SourceId, scope: Scope): Proposal {
  const columns = assignments.map(({ column, value }): [number, Assigned] => [
    column,
    { named: TRUE, value: once(() => value && assignedValue(value, column, target, scope)) },
  ]);
  return { columns: new Map(columns), sources: scope.rows, origin: null };
}

function proposalsWhere(
  scopes: SymbolicSet<Scope>,
  where: Expr | null,
  assignments: readonly Assignment[],
  target: SourceId,
): SymbolicSet<Proposal> {
  return (test, via) =>
    scopes((bound) => {
      const matches = holds(where, bound);
      return matches === FALSE ? FALSE : bound.context.terms.and(matches, test(proposalOf(assignments, target, bound)));
    }, via);
}

function requestOf(write: Write, scope: Scope): WriteRequest {
  const { context } = scope;
  const shared = {
    relation: relationOf(context.catalog, write.relation),
    command: write.kind,
    only: write.only,
    readsTarget: write.readsTarget,
    statement: write,
  };
  if (write.kind !== "insert") {
    const assignments = write.kind === "update" ? write.assignments : [];
    const proposals = (old: Tuple | null): SymbolicSet<Proposal> => {
      const scopes = bindAll(write.from, withRow(scope, write.source, must(old)));
      const matched: SymbolicSet<Scope> = (test, via) => scopes((bound) => test(withMatchTaint(write, bound)), via);
      return proposalsWhere(matched, write.where, assignments, write.source);
    };
    return { ...shared, proposals, isSingleRow: writesOneRow(context.catalog, write), onConflict: null };
  }
  const update = write.onConflict?.update;
  const onUpdate = (existing: Tuple, excluded: Tuple): SymbolicSet<Proposal> => {
    const { excluded: source, where, assignments } = must(update);
    return proposalsWhere(
      bindAll([], withRow(withRow(scope, write.source, existing), source, excluded)),
      where,
      assignments,
      write.source,
    );
  };
  const single = bindSingle(write.from, scope);
  const scopes: SymbolicSet<Scope> = single
    ? (test) => context.terms.and(single.found, test(single.member))
    : bindAll(write.from, scope);
  return {
    ...shared,
    proposals: () => proposalsWhere(scopes, null, write.assignments, write.source),
    isSingleRow: single !== null,
    onConflict: write.onConflict && {
      keys: write.onConflict.keys,
      update: update ? onUpdate : null,
      sets: update?.assignments.map(({ column }) => column),
    },
  };
}

export interface StatementOutcome {
  readonly hit: Term;
  readonly raises: Term;
  readonly returned: Picked<Tuple> | null;
  readonly allReturned: SymbolicSet<Tuple>;
}

/** An INSERT, UPDATE or DELETE in a function's body. */
export function runWriteStatement(run: Execution, write: Write, point: ProgramPoint): StatementOutcome {
  const { context } = run;
  const { terms } = context;
  const current = seenByReturning(run, write, point);
  const outcome = performWrite(run, requestOf(write, point.scope), point);
  const { row, proposal } = outcome;
  const types = write.returning.map((expr) => expr.type);
  const rows = new Map([...point.scope.rows, ...(proposal?.sources ?? [])]);
  const scope = row && withReturnedMatches(write, withRow({ ...point.scope, current, rows }, write.source, row));
  const member = lazyTuple(types.length, (index) =>
    scope ? evaluate(must(write.returning[index]), scope) : nullOf(context, must(types[index])),
  );
  // A trigger may skip the tracked row and let another through.
  const hit = terms.or(outcome.hit, terms.and(outcome.isMany, context.freeAtom("another row is written")));
  const other = (): Tuple =>
    lazyTuple(types.length, (index) =>
      tainted(context, anyValue(context, "returned", must(types[index])), taintOf(context, member.get(index))),
    );
  return {
    hit,
    raises: outcome.raises,
    returned: { found: hit, member: chooseTuple(context, terms.or(outcome.hit, terms.not(hit)), member, other()) },
    allReturned: (test) =>
      terms.or(
        terms.and(outcome.hit, test(member)),
        terms.and(outcome.isMany, context.freeAtom("another row is returned"), test(other())),
      ),
  };
}

/** A volatile function in RETURNING sees the statement half done. */
function seenByReturning({ context }: Execution, write: Write, { scope }: ProgramPoint): State {
  const { effects } = context.schema;
  const calls = write.returning.flatMap((expr) => [...effects.of(expr).calls]);
  const mayNotice = calls.some(
    (oid) => context.catalog.routines.get(oid)?.volatility === "volatile" && effects.ofRoutine(oid).reads.size > 0,
  );
  if (!mayNotice) return scope.current;
  const opaque = opaqueConstructOf({ what: "a volatile function in RETURNING", location: null }, scope);
  return havoc(
    context,
    scope.current,
    context.freeAtom("half done", opaque),
    effects.ofWrite(write.relation, write.kind),
  );
}
