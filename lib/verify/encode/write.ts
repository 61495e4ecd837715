import { must } from "../../core/unreachable";
import { hasPrivilege, permittedColumns } from "../../schema/catalog/privileges";
import type { Relation } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { runReferentialActions } from "./cascade";
import { keysClash } from "./constraints";
import { doubtOf } from "./gaps";
import { hasEffects, hoist } from "./hoist";
import { type Attempt, attemptRow } from "./new-row";
import { pick } from "./pick";
import { clausesFor, passesPolicies } from "./policies";
import { codeOf, inSpotlight, isElevated, storesOf, withinBound } from "./read";
import {
  chooseOutcome,
  chooseProposal,
  NOTHING_WRITTEN,
  type Proposal,
  type WriteOutcome,
  type WriteRequest,
} from "./request";
import { accountForMove } from "./row-movement";
import { chooseRow, project, type Row } from "./rows";
import { type Effect, type Place, Run } from "./run";
import { type Change, changed, rowsIn, scrambled } from "./state";
import { fireStatementTriggers, rowTriggerReach, runAfterRowTriggers } from "./triggers";
import { type Some, taintOf, valuesOf } from "./value";
import { writeThroughView } from "./view-write";
import type { World } from "./world";

/** One row that a write reaches. */
export interface Candidate {
  readonly old: Row | null;
  readonly proposal: Proposal;
}

/** A write as it bears on one of the tables that hold its relation's rows. */
export interface TableWrite {
  readonly request: WriteRequest;
  readonly store: Relation;
  readonly place: Place;
  /** Whether the write reaches other rows than the one that we look at, and whether it reaches a given row. */
  readonly isMany: Term;
  readonly reaches: (old: Row) => Term;
}

const MAX_WRITE_DEPTH = 6;

/** INSERT, UPDATE and DELETE, with privileges, policies, triggers, constraints and referential actions. */
export function performWrite(run: Run, request: WriteRequest, place: Place): WriteOutcome {
  const { world } = run;
  const { terms, catalog, schema } = world;
  const { relation, command } = request;
  const { scope } = place;
  world.touched.add(relation.oid);
  if (place.guard === FALSE) return NOTHING_WRITTEN;
  if (!request.follows && !scope.seesAll && !hasPrivilege(catalog, scope.role, relation, command))
    return { ...NOTHING_WRITTEN, raises: TRUE };

  const hasRule = relation.rules.some((rule) => rule.command === command);
  if (hasRule || scope.triggerDepth > MAX_WRITE_DEPTH) {
    const doubt = doubtOf(
      { what: hasRule ? `a rule on ${relation.name}` : "triggers that fire one another", location: relation.location },
      scope,
    );
    // A rule acts as the table's owner.
    run.addUnread({
      guard: place.guard,
      reach: schema.reach.ofWrite(relation.oid, command),
      doubt,
      scope: { ...scope, role: relation.owner },
    });
    if (!hasRule || relation.kind === "view")
      return { ...NOTHING_WRITTEN, isMany: world.unlikely("unread write", doubt) };
  }
  if (relation.kind === "view") return writeThroughView(run, request, place);

  accountForCalls(run, request, place);
  const before = fireStatementTriggers(run, request, "before", place);
  const inner = { ...place, guard: terms.and(place.guard, terms.not(before)) };
  const stores = storesOf(world, relation, request.only || (command === "insert" && relation.kind !== "partitioned"));
  const written = stores
    .map((store) => writeTable(run, request, store, inner))
    .reduce((a, b) => chooseOutcome(world, a, b), NOTHING_WRITTEN);
  const after = fireStatementTriggers(run, request, "after", {
    ...inner,
    guard: terms.and(inner.guard, terms.not(written.raises)),
  });
  return { ...written, raises: terms.or(before, written.raises, after) };
}

/** Policies, defaults and checks may call functions that write. */
function accountForCalls(run: Run, { relation, command }: WriteRequest, place: Place): void {
  const { world } = run;
  const code = codeOf(world, relation);
  const clauses = (["using", "check"] as const).flatMap((kind) =>
    [command, "select" as const].flatMap((which) => clausesFor(relation, which, kind, place.scope) ?? []),
  );
  const exprs = [
    ...clauses.map((clause) => clause.expr),
    ...(command === "delete" ? [] : [...code.checks, ...code.defaults]),
  ];
  for (const expr of new Set(exprs)) {
    // Wrapped in a subquery, no call in it is taken to be made just once.
    if (expr && hasEffects(world.schema.reach.of(expr)))
      hoist(run, { kind: "values", types: [expr.type], rows: [[expr]] }, place);
  }
}

function candidatesOf(
  world: World,
  request: WriteRequest,
  store: Relation,
  place: Place,
): { all: Some<Candidate>; of: (old: Row) => Some<Proposal> } {
  const { terms } = world;
  const { relation, command } = request;
  const scope = { ...place.scope, current: world.midStatement ?? place.scope.current };
  const of =
    (stored: Row): Some<Proposal> =>
    (test, via) => {
      const old = project(inSpotlight(world, store, stored), store, relation);
      const isReachable = request.follows
        ? TRUE
        : terms.and(
            passesPolicies(relation, command, "using", old, scope),
            request.readsTarget ? passesPolicies(relation, "select", "using", old, scope) : TRUE,
          );
      if (isReachable === FALSE) return FALSE;
      return terms.and(request.proposals(old, stored.id)(test, via), withinBound(relation, old, scope), isReachable);
    };
  if (command === "insert")
    return { all: (test, via) => request.proposals(null, null)((proposal) => test({ old: null, proposal }), via), of };
  return {
    all: (test, via) =>
      rowsIn(world, scope.snapshot, store)((old) => of(old)((proposal) => test({ old, proposal }), via), via),
    of,
  };
}

/** Follows one row of the solver's choosing in full. The others change the state, but their triggers are forgotten. */
function writeTable(run: Run, request: WriteRequest, store: Relation, place: Place): WriteOutcome {
  const { world } = run;
  const { terms } = world;
  const { relation, command } = request;
  const candidates = candidatesOf(world, request, store, place);
  const picked = pick(world, candidates.all, (condition, a, b) => ({
    old: a.old && b.old && chooseRow(world, condition, a.old, b.old),
    proposal: chooseProposal(world, condition, a.proposal, b.proposal),
  }));
  if (!picked) return NOTHING_WRITTEN;
  const { old, proposal } = picked.member;
  const isOther = (candidate: Candidate): Term => {
    const [mine, theirs] = old ? [old.id, candidate.old?.id] : [proposal.origin, candidate.proposal.origin];
    return mine && theirs ? terms.not(terms.eq(mine, theirs)) : TRUE;
  };
  const isMany = request.isSingleRow
    ? FALSE
    : manyRows(world, picked.found, () => (old || proposal.origin ? candidates.all(isOther, world.exists) : TRUE));
  const write: TableWrite = {
    request,
    store,
    place,
    isMany,
    reaches: (row) => candidates.of(row)(() => TRUE, world.exists),
  };
  const guard = terms.and(place.guard, picked.found);
  const forgetOthersTriggers = (timing: "before" | "after"): void => {
    for (const reach of rowTriggerReach(world, write, timing).filter(hasEffects)) {
      const others = terms.and(guard, hasUnfollowedRows(write));
      if (reach.setsSession)
        run.addUnread({
          guard: others,
          reach,
          doubt: doubtOf({ what: "a trigger that changes a setting", location: null }, place.scope),
          scope: place.scope,
        });
      run.state = scrambled(world, run.state, others, reach);
    }
  };

  forgetOthersTriggers("before");
  const stateBefore = run.state;
  const attempt = attemptRow(run, write, picked.member, guard);
  const lacksPrivilege =
    request.follows || place.scope.seesAll ? FALSE : namesForbiddenColumn(world, request, proposal, place);
  const raises = terms.and(picked.found, terms.or(lacksPrivilege, attempt.raises));
  const hit = terms.and(picked.found, attempt.isStored);
  const succeeds = terms.and(guard, terms.not(raises));

  const name = world.uniqueName("other row");
  const attemptOther = (candidate: Candidate): Attempt => {
    const make = (): Attempt => attemptRow(new Run(world, stateBefore), write, candidate, TRUE, false);
    // Each look at one row must find the same row.
    return candidate.proposal.origin ? world.cached(`${name} ${candidate.proposal.origin.id}`, make) : make();
  };
  const change = changeOf(world, write, succeeds, picked.member, attempt, candidates, isOther, attemptOther);
  run.state = changed(run.state, { ...change, within: place.scope.expanding });
  const effect: Effect = {
    guard: terms.and(succeeds, attempt.isStored),
    command,
    table: store,
    named: relation,
    old,
    new: attempt.row,
    proposed: attempt.proposed,
    defaults: attempt.defaults,
    cause: request.follows ? "cascade" : place.scope.triggerDepth > 0 ? "trigger" : "statement",
    follows: request.follows ?? null,
    isElevated: request.follows !== undefined || isElevated(relation, place.scope),
    branch: place.branch,
    scope: place.scope,
  };
  run.effects.push(effect);
  noteCopy(run, effect);

  const moves = accountForMove(run, write, effect);
  const conflict = upsert(run, write, attempt, terms.and(succeeds, attempt.conflicts));
  const cascadeRaises = runReferentialActions(run, write, effect, succeeds);
  forgetOthersTriggers("after");
  const afterRaises = runAfterRowTriggers(
    run,
    write,
    picked.member,
    attempt.row,
    terms.and(effect.guard, terms.not(moves)),
  );
  forgetOthersTriggers("after");
  const returned = attempt.row ?? inSpotlight(world, store, must(old));
  const outcome = {
    hit,
    isMany,
    raises: terms.or(raises, terms.and(hit, terms.or(cascadeRaises, terms.and(terms.not(moves), afterRaises)))),
    row: project(returned, store, relation),
    proposal,
  };
  return chooseOutcome(world, outcome, {
    ...conflict,
    hit: terms.and(picked.found, attempt.conflicts, conflict.hit),
    raises: terms.and(picked.found, attempt.conflicts, conflict.raises),
  });
}

/** Holds where the triggers and cascades of other rows must be taken to have done anything that they could. */
export function hasUnfollowedRows({ place: { scope }, isMany }: TableWrite): Term {
  const { world } = scope;
  if (!world.rowsAreSteps || scope.expanding.length > 0) return isMany;
  world.assumptions.set(world.root, "triggers-row-by-row");
  return FALSE;
}

/** An atom that may hold only where there is another row. Where a proof needs that, it is worked out. */
function manyRows(world: World, found: Term, hasOther: () => Term): Term {
  const atom = world.deferred("many rows", () => {
    const other = hasOther();
    return world.terms.and(found, other === TRUE ? world.terms.fresh("more rows", TRUE.sort) : other);
  });
  world.hope(atom, "replayable", () => world.terms.not(atom));
  return atom;
}

function namesForbiddenColumn(
  world: World,
  { relation, command }: WriteRequest,
  proposal: Proposal,
  { scope }: Place,
): Term {
  if (command === "delete") return FALSE;
  const permitted = permittedColumns(world.catalog, scope.role, relation, command);
  return world.terms.or(
    ...[...proposal.columns].filter(([index]) => !permitted.includes(index)).map(([, { named }]) => named),
  );
}

function changeOf(
  world: World,
  { request, store, isMany }: TableWrite,
  guard: Term,
  chosen: Candidate,
  attempt: Attempt,
  candidates: ReturnType<typeof candidatesOf>,
  isOther: (candidate: Candidate) => Term,
  attemptOther: (candidate: Candidate) => Attempt,
): Change {
  const { terms } = world;
  // Had another row raised, there would be no state to speak of.
  const isStored = (other: Attempt): Term => terms.and(other.isStored, terms.not(other.raises));
  if (request.command === "insert") {
    const others: Some<Row> = (test, via) =>
      candidates.all((candidate) => {
        const other = attemptOther(candidate);
        return terms.and(isOther(candidate), isStored(other), test(must(other.row)));
      }, via);
    const rows: Some<Row> = (test, via) =>
      terms.or(
        terms.and(attempt.isStored, test(must(attempt.row))),
        isMany === FALSE
          ? FALSE
          : terms.and(
              isMany,
              via === world.exists ? world.deferred("other rows", () => others(test, via)) : others(test, via),
            ),
      );
    return { kind: "insert", guard, table: store, rows };
  }
  const fates = new Map<Row, { when: Term; row: Row }>();
  const fate = (old: Row): { when: Term; row: Row } => {
    const isChosen = terms.eq(old.id, must(chosen.old).id);
    const proposal =
      isChosen === TRUE || isMany === FALSE
        ? null
        : pick(world, candidates.of(old), (condition, a, b) => chooseProposal(world, condition, a, b));
    const other = proposal && attemptOther({ old, proposal: proposal.member });
    const otherIsWritten = proposal && other ? terms.and(isMany, proposal.found, isStored(other)) : FALSE;
    const row = chooseRow(world, other ? isChosen : TRUE, attempt.row ?? old, other?.row ?? old);
    return { when: terms.ite(isChosen, attempt.isStored, otherIsWritten), row };
  };
  const apply = (old: Row): { when: Term; row: Row } => {
    const known = fates.get(old) ?? fate(old);
    fates.set(old, known);
    return known;
  };
  return request.command === "update"
    ? { kind: "update", guard, table: store, apply }
    : { kind: "delete", guard, table: store, when: (old) => apply(old).when };
}

/** ON CONFLICT DO UPDATE is an update of the row that holds the key. */
function upsert(run: Run, { request, store, place, isMany }: TableWrite, attempt: Attempt, guard: Term): WriteOutcome {
  const { world } = run;
  const { terms } = world;
  const update = request.onConflict?.update;
  if (!update || !attempt.row) return NOTHING_WRITTEN;
  const { relation } = request;
  const excluded = attempt.row;
  const others = world.schema.reach.ofWrite(relation.oid, "update", request.onConflict?.sets);
  run.state = scrambled(world, run.state, terms.and(place.guard, isMany), others);
  const proposals =
    (existing: Parameters<WriteRequest["proposals"]>[0]): Some<Proposal> =>
    (test, via) => {
      const stored = project(must(existing), relation, store);
      const clashes = terms.or(...attempt.arbiters.map((index) => keysClash(world, store, index, excluded, stored)));
      return terms.and(clashes, update(must(existing), project(excluded, store, relation))(test, via));
    };
  const scope = { ...place.scope, snapshot: run.state, current: run.state };
  const asUpdate: WriteRequest = {
    ...request,
    command: "update",
    only: relation.kind !== "partitioned",
    readsTarget: true,
    proposals,
    isSingleRow: true,
    onConflict: null,
  };
  return performWrite(run, asUpdate, { ...place, scope, guard });
}

function noteCopy(run: Run, { guard, table, old, new: row }: Effect): void {
  const { world } = run;
  const { terms, spotlight } = world;
  if (!spotlight || !row) return;
  const carries = taintOf(world, ...valuesOf(row));
  if (carries === FALSE) return;
  const isSameRow = old && table === spotlight.table ? terms.eq(old.id, spotlight.id) : FALSE;
  run.copies.push({ guard: terms.and(guard, terms.not(isSameRow), carries), into: { table, row } });
}
