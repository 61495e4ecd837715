/** A write to one stored table: the row that is tracked, the change of state, and the triggers and cascades that follow. */

import { must } from "../../core/unreachable";
import { permittedColumns } from "../../schema/catalog/privileges";
import type { Relation } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { runReferentialActions } from "./cascade";
import { keysClash } from "./constraints";
import type { EncodingContext } from "./context";
import { Execution, type ProgramPoint, type RowEffect } from "./execution";
import { mayHaveGainedAccess } from "./gained-access";
import { opaqueConstructOf } from "./gaps";
import { hasEffects } from "./hoist";
import { attemptRow, type RowAttempt, sharesPrimaryKey } from "./new-row";
import { pick } from "./pick";
import { clausesFor, passesPolicies } from "./policies";
import { isElevated, isTrusted, withinBound, withTaint } from "./read";
import {
  chooseOutcome,
  chooseProposal,
  NOTHING_WRITTEN,
  once,
  type Proposal,
  type WriteOutcome,
  type WriteRequest,
} from "./request";
import { accountForMove } from "./row-movement";
import { chooseRow, columnOf, makeRow, projectRow, type SymbolicRow } from "./rows";
import { havoc, rowsIn, type StateChange, withChange } from "./state";
import { columnsSetByTriggers, rowTriggerEffects, runAfterRowTriggers } from "./triggers";
import { lazyTuple, type SymbolicSet, same, taintOf, valuesOf } from "./value";

import { performWrite } from "./write";

/** One row that a write affects, with the values that the statement proposes for it. */
export interface Candidate {
  readonly old: SymbolicRow | null;
  readonly proposal: Proposal;
}

/** The part of a write that goes to one of the tables that store its relation's rows. */
export interface TableWrite {
  readonly request: WriteRequest;
  readonly store: Relation;
  readonly point: ProgramPoint;
  /** Whether the write affects rows besides the tracked one, and whether it affects a given row. */
  readonly isMany: Term;
  readonly reaches: (old: SymbolicRow) => Term;
}

function candidatesOf(
  context: EncodingContext,
  request: WriteRequest,
  store: Relation,
  point: ProgramPoint,
): { all: SymbolicSet<Candidate>; of: (old: SymbolicRow, isUntracked?: boolean) => SymbolicSet<Proposal> } {
  const { terms } = context;
  const { relation, command } = request;
  const scope = { ...point.scope, current: context.midStatement ?? point.scope.current };
  const commands = request.follows ? [] : request.readsTarget ? [command, "select" as const] : [command];
  const readsTables = commands.some((which) =>
    clausesFor(relation, which, "using", scope)?.some(({ expr }) => context.schema.effects.of(expr).reads.size > 0),
  );
  const of =
    (stored: SymbolicRow, isUntracked = false): SymbolicSet<Proposal> =>
    (test, via) => {
      const old = projectRow(withTaint(context, store, stored), store, relation);
      const passes = once(() =>
        terms.and(...commands.map((which) => passesPolicies(relation, which, "using", old, scope))),
      );
      // Each later read of the table would repeat these policies, though few models have the write affect other rows.
      const isReachable = isUntracked && readsTables ? context.lazyPart("reaches another row", passes) : passes();
      if (isUntracked && readsTables) context.derive(isReachable, () => [passes()]);
      if (isReachable === FALSE) return FALSE;
      return terms.and(request.proposals(old, stored.id)(test, via), withinBound(relation, old, scope), isReachable);
    };
  if (command === "insert")
    return { all: (test, via) => request.proposals(null, null)((proposal) => test({ old: null, proposal }), via), of };
  return {
    all: (test, via) =>
      rowsIn(context, scope.snapshot, store)((old) => of(old)((proposal) => test({ old, proposal }), via), via),
    of,
  };
}

/** Tracks one row, which the solver chooses, in full. Other rows change the state, and their triggers are havocked. */
export function writeTable(run: Execution, request: WriteRequest, store: Relation, point: ProgramPoint): WriteOutcome {
  const { context } = run;
  const { terms } = context;
  const { relation, command } = request;
  const candidates = candidatesOf(context, request, store, point);
  const picked = pick(context, candidates.all, (condition, a, b) => ({
    old: a.old && b.old && chooseRow(context, condition, a.old, b.old),
    proposal: chooseProposal(context, condition, a.proposal, b.proposal),
  }));
  if (!picked) return NOTHING_WRITTEN;
  const { old, proposal } = picked.member;
  const isOther = (candidate: Candidate): Term => {
    const [mine, theirs] = old ? [old.id, candidate.old?.id] : [proposal.origin, candidate.proposal.origin];
    return mine && theirs ? terms.not(terms.eq(mine, theirs)) : TRUE;
  };
  const isMany = request.isSingleRow
    ? FALSE
    : manyRows(context, picked.found, () => (old || proposal.origin ? candidates.all(isOther, context.exists) : TRUE));
  const write: TableWrite = {
    request,
    store,
    point,
    isMany,
    reaches: (row) => candidates.of(row, true)(() => TRUE, context.exists),
  };
  const guard = terms.and(point.guard, picked.found);
  const havocOtherRowTriggers = (timing: "before" | "after"): void => {
    for (const effects of rowTriggerEffects(context, write, timing).filter(hasEffects)) {
      const others = terms.and(guard, hasUnfollowedRows(write));
      if (effects.setsSession)
        run.addOpaqueCall({
          guard: others,
          effects,
          opaque: opaqueConstructOf({ what: "a trigger that changes a setting", location: null }, point.scope),
          scope: point.scope,
        });
      run.state = havoc(context, run.state, others, effects);
    }
  };

  havocOtherRowTriggers("before");
  const stateBefore = run.state;
  const attempt = attemptRow(run, write, picked.member, guard);
  const lacksPrivilege =
    request.follows || point.scope.seesAll ? FALSE : namesForbiddenColumn(context, request, proposal, point);
  const raises = terms.and(picked.found, terms.or(lacksPrivilege, attempt.raises));
  const hit = terms.and(picked.found, attempt.isStored);
  const succeeds = terms.and(guard, terms.not(raises));

  const name = context.uniqueName("other row");
  const attemptOther = (candidate: Candidate): RowAttempt => {
    const make = (): RowAttempt => attemptRow(new Execution(context, stateBefore), write, candidate, TRUE, false);
    // Every evaluation of one proposed row must give the same result.
    return candidate.proposal.origin ? context.cached(`${name} ${candidate.proposal.origin.id}`, make) : make();
  };
  const change = changeOf(context, write, succeeds, picked.member, attempt, candidates, isOther, attemptOther);
  run.state = withChange(run.state, { ...change, within: point.scope.expanding });
  const effect: RowEffect = {
    guard: terms.and(succeeds, attempt.isStored),
    command,
    table: store,
    named: relation,
    old,
    new: attempt.row,
    proposed: attempt.proposed,
    defaults: attempt.defaults,
    cause: request.follows ? "cascade" : point.scope.triggerDepth > 0 ? "trigger" : "statement",
    follows: request.follows ?? null,
    isElevated: request.follows !== undefined || isElevated(relation, point.scope),
    usesGainedAccess: mayHaveGainedAccess(relation, point.scope),
    branch: point.branch,
    scope: point.scope,
    statement: request.statement,
  };
  run.rowEffects.push(effect);
  noteCopy(run, effect);

  const moves = accountForMove(run, write, effect);
  const conflict = upsert(run, write, attempt, terms.and(succeeds, attempt.conflicts));
  const cascadeRaises = runReferentialActions(run, write, effect, succeeds);
  havocOtherRowTriggers("after");
  const afterRaises = runAfterRowTriggers(
    run,
    write,
    picked.member,
    attempt.row,
    terms.and(effect.guard, terms.not(moves)),
  );
  havocOtherRowTriggers("after");
  const returned = attempt.row ?? withTaint(context, store, must(old));
  const outcome = {
    hit,
    isMany,
    raises: terms.or(raises, terms.and(hit, terms.or(cascadeRaises, terms.and(terms.not(moves), afterRaises)))),
    row: projectRow(returned, store, relation),
    proposal,
  };
  return chooseOutcome(context, outcome, {
    ...conflict,
    hit: terms.and(picked.found, attempt.conflicts, conflict.hit),
    raises: terms.and(picked.found, attempt.conflicts, conflict.raises),
  });
}

/** Holds where the triggers and cascades of untracked rows must be havocked. */
export function hasUnfollowedRows({ point: { scope }, isMany }: TableWrite): Term {
  const { context } = scope;
  if (!context.rowsAreSteps || scope.expanding.length > 0) return isMany;
  context.assumptions.set(context.root, "triggers-row-by-row");
  return FALSE;
}

/** An atom that implies that the write affects another row. It is defined lazily. */
function manyRows(context: EncodingContext, found: Term, hasOther: () => Term): Term {
  const atom = context.deferred("many rows", () => {
    const other = hasOther();
    return context.terms.and(found, other === TRUE ? context.terms.fresh("more rows", TRUE.sort) : other);
  });
  context.prefer(atom, "replayable", () => context.terms.not(atom));
  return atom;
}

function namesForbiddenColumn(
  context: EncodingContext,
  { relation, command }: WriteRequest,
  proposal: Proposal,
  { scope }: ProgramPoint,
): Term {
  if (command === "delete") return FALSE;
  const permitted = permittedColumns(context.catalog, scope.role, relation, command);
  return context.terms.or(
    ...[...proposal.columns].filter(([index]) => !permitted.includes(index)).map(([, { named }]) => named),
  );
}

function changeOf(
  context: EncodingContext,
  write: TableWrite,
  guard: Term,
  chosen: Candidate,
  attempt: RowAttempt,
  candidates: ReturnType<typeof candidatesOf>,
  isOther: (candidate: Candidate) => Term,
  attemptOther: (candidate: Candidate) => RowAttempt,
): StateChange {
  const { terms } = context;
  const { request, store, isMany } = write;
  // If another row raised, the statement would have no resulting state.
  const isStored = (other: RowAttempt): Term => terms.and(other.isStored, terms.not(other.raises));
  if (request.command === "insert") {
    const others: SymbolicSet<SymbolicRow> = (test, via) =>
      candidates.all((candidate) => {
        const other = attemptOther(candidate);
        const row = must(other.row);
        const clashes = terms.and(attempt.isStored, sharesPrimaryKey(context, write, must(attempt.row), row));
        return terms.and(isOther(candidate), isStored(other), terms.not(clashes), test(row));
      }, via);
    const rows: SymbolicSet<SymbolicRow> = (test, via) =>
      terms.or(
        terms.and(attempt.isStored, test(must(attempt.row))),
        isMany === FALSE
          ? FALSE
          : terms.and(
              isMany,
              via === context.exists ? context.deferred("other rows", () => others(test, via)) : others(test, via),
            ),
      );
    return { kind: "insert", guard, table: store, rows };
  }
  const results = new Map<SymbolicRow, { when: Term; row: SymbolicRow }>();
  const resultOf = (old: SymbolicRow): { when: Term; row: SymbolicRow } => {
    const isChosen = terms.eq(old.id, must(chosen.old).id);
    const proposal =
      isChosen === TRUE || isMany === FALSE
        ? null
        : pick(context, candidates.of(old, true), (condition, a, b) => chooseProposal(context, condition, a, b));
    const other = proposal && attemptOther({ old, proposal: proposal.member });
    const otherIsWritten = proposal && other ? terms.and(isMany, proposal.found, isStored(other)) : FALSE;
    const row = chooseRow(context, other ? isChosen : TRUE, attempt.row ?? old, other?.row ?? old);
    return { when: terms.ite(isChosen, attempt.isStored, otherIsWritten), row };
  };
  const apply = (old: SymbolicRow): { when: Term; row: SymbolicRow } => {
    const known = results.get(old) ?? resultOf(old);
    results.set(old, known);
    return known;
  };
  const byTriggers = once(() => columnsSetByTriggers(context, write));
  // A written row of the taint source has taint of its own, and a partition numbers its columns in its own way.
  const keeps = (index: number): boolean =>
    request.relation === store &&
    store.kind === "table" &&
    context.taintSource?.table !== store &&
    !(chosen.proposal.columns.has(index) || columnOf(store, index).generated || byTriggers().has(index));
  return request.command === "update"
    ? { kind: "update", guard, table: store, apply, keeps }
    : { kind: "delete", guard, table: store, when: (old) => apply(old).when };
}

/** ON CONFLICT DO UPDATE is an update of the row that holds the key. */
function upsert(
  run: Execution,
  { request, store, point, isMany }: TableWrite,
  attempt: RowAttempt,
  guard: Term,
): WriteOutcome {
  const { context } = run;
  const { terms } = context;
  const update = request.onConflict?.update;
  if (!update || !attempt.row) return NOTHING_WRITTEN;
  const { relation } = request;
  const excluded = attempt.row;
  const others = context.schema.effects.ofWrite(relation.oid, "update", request.onConflict?.sets);
  run.state = havoc(context, run.state, terms.and(point.guard, isMany), others);
  const proposals =
    (existing: Parameters<WriteRequest["proposals"]>[0]): SymbolicSet<Proposal> =>
    (test, via) => {
      const stored = projectRow(must(existing), relation, store);
      const clashes = terms.or(...attempt.arbiters.map((index) => keysClash(context, store, index, excluded, stored)));
      return terms.and(clashes, update(must(existing), projectRow(excluded, store, relation))(test, via));
    };
  const scope = { ...point.scope, snapshot: run.state, current: run.state };
  const asUpdate: WriteRequest = {
    ...request,
    command: "update",
    only: relation.kind !== "partitioned",
    readsTarget: true,
    proposals,
    isSingleRow: true,
    onConflict: null,
  };
  return performWrite(run, asUpdate, { ...point, scope, guard });
}

/** Records a write that stores a tainted value anywhere but in a hidden column of the taint source itself. */
function noteCopy(run: Execution, { guard, table, old, new: row, scope }: RowEffect): void {
  const { context } = run;
  const { terms, taintSource } = context;
  if (!taintSource || !row || isTrusted(scope)) return;
  const isSource =
    table === taintSource.table && (old || taintSource.includesWrites) ? terms.eq(row.id, taintSource.id) : FALSE;
  const copied = lazyTuple(row.width, (index) => {
    const { name, generated } = columnOf(table, index);
    const value = row.get(index);
    const taint = taintOf(context, value);
    if (taint === FALSE || isSource === FALSE) return value;
    const isNew = generated ? FALSE : old ? terms.not(same(context, old.get(index), value)) : TRUE;
    const isMoved = terms.and(isNew, terms.not(taintSource.hidden(name)));
    return { ...value, fields: undefined, taint: terms.and(taint, terms.or(terms.not(isSource), isMoved)) };
  });
  const carries = taintOf(context, ...valuesOf(copied));
  if (carries === FALSE) return;
  context.tablesWithCopies.add(table.oid);
  run.copies.push({
    guard: terms.and(guard, carries),
    into: { table, row: makeRow(row.id, row.existed, copied) },
    old,
  });
}
