import { must } from "../../core/unreachable";
import { relationOf } from "../../schema/catalog/lookup";
import { permittedColumns } from "../../schema/catalog/privileges";
import type { Relation } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { evaluate, holds } from "./expression";
import { doubtOf } from "./gaps";
import { defaultValue } from "./new-row";
import { pick } from "./pick";
import { rowsOf } from "./query";
import { codeOf, insideView } from "./read";
import {
  type Assigned,
  chooseProposal,
  NOTHING_WRITTEN,
  once,
  type Proposal,
  type WriteOutcome,
  type WriteRequest,
} from "./request";
import { columnOf } from "./rows";
import type { Place, Run } from "./run";
import { withRow } from "./scope";
import { type State, scrambled } from "./state";
import { fire, fireStatementTriggers, type LiveTrigger, triggersOn } from "./triggers";
import { choose, chooseTuple, fieldsOf, lazyTuple, type Some, type Tuple } from "./value";
import { performWrite } from "./write";

/** A write to a view goes to its INSTEAD OF triggers or else to the one relation below it, with the owner's rights. */
export function writeThroughView(run: Run, request: WriteRequest, place: Place): WriteOutcome {
  const { world } = run;
  const { terms, catalog, schema } = world;
  const { relation: view, command } = request;
  const guarded = withPrivileges(run, request, place);
  const instead = triggersOn(world, view, command, "instead", true);
  if (instead.length > 0) return writeByTriggers(run, guarded, instead, place);
  if (!view.view?.writable.includes(command)) return { ...NOTHING_WRITTEN, raises: TRUE };

  const inner = insideView(view, place.scope);
  const query = must(codeOf(world, view).view);
  const from = query.kind === "select" && query.from.length === 1 ? query.from[0] : undefined;
  if (query.kind !== "select" || from?.kind !== "relation" || request.onConflict) {
    const doubt = doubtOf({ what: `a write through the view ${view.name}`, location: view.location }, inner);
    run.addUnread({ guard: place.guard, reach: schema.reach.ofWrite(view.oid, command), doubt, scope: inner });
    return { ...NOTHING_WRITTEN, isMany: world.unlikely("unread write", doubt) };
  }
  const below = relationOf(catalog, from.relation);
  const shown = (row: Tuple, current: State = inner.current): Tuple =>
    lazyTuple(query.outputs.length, (index) =>
      evaluate(must(query.outputs[index]), withRow({ ...inner, current }, from.source, row)),
    );
  const isShown = (row: Tuple, current: State = inner.current): Term =>
    holds(query.where, withRow({ ...inner, current }, from.source, row));
  const translate = (proposal: Proposal): { proposal: Proposal; isWritable: Term } => {
    const columns = new Map<number, Assigned>();
    const unwritable: Term[] = [];
    for (const index of view.columns.keys()) {
      const assigned = withViewDefault(view, index, command === "insert", proposal.columns.get(index), place);
      const output = must(query.outputs[index]);
      if (!assigned) continue;
      if (output.kind !== "column" || output.source !== from.source) unwritable.push(assigned.named);
      else {
        // Two columns of a view may be one column below. Naming both is an error.
        const twin = columns.get(output.index);
        const value = once(() => {
          const [mine, theirs] = [assigned.value(), twin?.value()];
          return mine && theirs ? choose(world, assigned.named, mine, theirs) : mine;
        });
        columns.set(output.index, { named: terms.or(assigned.named, twin?.named ?? FALSE), value });
      }
    }
    return { proposal: { ...proposal, columns, outer: proposal }, isWritable: terms.not(terms.or(...unwritable)) };
  };

  const isChecked = view.view.checkOption !== "none" || request.cascadesCheck === true;
  const outcome = performWrite(
    run,
    {
      ...request,
      relation: below,
      only: from.only,
      cascadesCheck: request.cascadesCheck || view.view.checkOption === "cascaded",
      proposals: (old, id) => (test, via) =>
        guarded.proposals(old && shown(old), id)((proposal) => {
          const translated = translate(proposal);
          return terms.and(old ? isShown(old) : TRUE, translated.isWritable, test(translated.proposal));
        }, via),
      alsoChecks: (row, stored) =>
        terms.and(isChecked ? isShown(row, stored) : TRUE, request.alsoChecks?.(shown(row, stored), stored) ?? TRUE),
    },
    { ...place, scope: { ...inner, variables: place.scope.variables } },
  );
  return { ...outcome, row: outcome.row && shown(outcome.row), proposal: outcome.proposal?.outer ?? null };
}

/** A statement that names a column which it may not write fails, so it proposes nothing. */
function withPrivileges({ world }: Run, request: WriteRequest, { scope }: Place): WriteRequest {
  if (request.command === "delete") return request;
  const { terms, catalog } = world;
  const permitted = permittedColumns(catalog, scope.role, request.relation, request.command);
  const isPermitted = (proposal: Proposal): Term =>
    terms.not(
      terms.or(...[...proposal.columns].filter(([index]) => !permitted.includes(index)).map(([, { named }]) => named)),
    );
  return {
    ...request,
    proposals: (old, id) => (test, via) =>
      request.proposals(old, id)((proposal) => terms.and(isPermitted(proposal), test(proposal)), via),
  };
}

/** A view's own default goes before the table's. */
function withViewDefault(
  view: Relation,
  index: number,
  isInsert: boolean,
  assigned: Assigned | undefined,
  { scope }: Place,
): Assigned | undefined {
  if (!columnOf(view, index).default || (!assigned && !isInsert)) return assigned;
  const fallback = once(() => defaultValue(view, index, scope));
  const named = assigned?.named ?? FALSE;
  return {
    named: isInsert ? TRUE : named,
    value: once(() => choose(scope.world, named, assigned?.value() ?? fallback(), fallback())),
  };
}

function writeByTriggers(
  run: Run,
  request: WriteRequest,
  triggers: readonly LiveTrigger[],
  place: Place,
): WriteOutcome {
  const { world } = run;
  const { terms, schema } = world;
  const { relation: view, command } = request;
  const rows = rowsOf(must(codeOf(world, view).view), insideView(view, place.scope));
  const rowSort = terms.sort(`row of ${view.oid}`);
  const candidates: Some<{ old: Tuple | null; proposal: Proposal }> = (test, via) =>
    command === "insert"
      ? request.proposals(null, null)((proposal) => test({ old: null, proposal }), via)
      : rows(
          (old) => request.proposals(old, terms.fresh("view row", rowSort))((proposal) => test({ old, proposal }), via),
          via,
        );
  let raises = fireStatementTriggers(run, request, "before", place);
  const picked = pick(world, candidates, (condition, a, b) => ({
    old: a.old && b.old && chooseTuple(world, condition, a.old, b.old),
    proposal: chooseProposal(world, condition, a.proposal, b.proposal),
  }));
  if (!picked)
    return { ...NOTHING_WRITTEN, raises: terms.or(raises, fireStatementTriggers(run, request, "after", place)) };

  const { old, proposal } = picked.member;
  const isMany = request.isSingleRow ? FALSE : terms.and(picked.found, world.unlikely("many rows"));
  const forgetOthers = (): void => {
    for (const { body } of triggers)
      run.state = scrambled(world, run.state, terms.and(place.guard, isMany), schema.reach.of(body.statements));
  };
  const proposed = lazyTuple(view.columns.length, (index) => {
    const assigned = proposal.columns.get(index);
    const fallback = once(() => defaultValue(view, index, place.scope));
    const otherwise = old?.get(index) ?? fallback();
    return assigned ? choose(world, assigned.named, assigned.value() ?? fallback(), otherwise) : otherwise;
  });
  let row = command === "delete" ? null : proposed;
  let hit = picked.found;
  forgetOthers();
  for (const live of triggers) {
    const result = fire(
      run,
      live,
      { command, old, row, fires: TRUE },
      { ...place, guard: terms.and(place.guard, hit, terms.not(raises)) },
    );
    raises = terms.or(raises, terms.and(hit, result.raises));
    hit = terms.and(hit, terms.not(result.value.isNull));
    row &&= fieldsOf(
      world,
      result.value,
      view.columns.map((column) => column.type),
    );
  }
  forgetOthers();
  return {
    hit,
    isMany,
    raises: terms.or(raises, fireStatementTriggers(run, request, "after", place)),
    row: row ?? old,
    proposal,
  };
}
