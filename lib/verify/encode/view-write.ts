import { must } from "../../core/unreachable";
import { relationOf } from "../../schema/catalog/lookup";
import { permittedColumns } from "../../schema/catalog/privileges";
import type { Relation } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { Execution, ProgramPoint } from "./execution";
import { evaluate, holds } from "./expression";
import { opaqueConstructOf } from "./gaps";
import { defaultValue } from "./new-row";
import { effectsOfWrite, opaqueWrite } from "./opaque-write";
import { pick } from "./pick";
import { queryRows } from "./query";
import { codeOf, insideView } from "./read";
import {
  type Assigned,
  chooseOutcome,
  chooseProposal,
  NOTHING_WRITTEN,
  once,
  type Proposal,
  type WriteOutcome,
  type WriteRequest,
} from "./request";
import { columnOf } from "./rows";
import type { Scope } from "./scope";
import { withRow } from "./scope";
import { havoc, type State } from "./state";
import { fire, fireStatementTriggers, type LiveTrigger, triggersOn } from "./triggers";
import { choose, chooseTuple, fieldsOf, lazyTuple, type SymbolicSet, type Tuple } from "./value";
import { performWrite } from "./write";

/** A write to a view goes to its INSTEAD OF triggers or else to the one relation below it, with the owner's rights. */
export function writeThroughView(run: Execution, request: WriteRequest, point: ProgramPoint): WriteOutcome {
  const { context } = run;
  const { terms } = context;
  const { relation: view, command } = request;
  const guarded = withPrivileges(run, request, point);
  const instead = triggersOn(context, view, command, "instead", true);
  if (instead.length === 0) return writeBelow(run, request, guarded, point);
  if (!request.viewUpsert) return writeByTriggers(run, guarded, instead, point);
  const when = (condition: Term, write: (point: ProgramPoint) => WriteOutcome): WriteOutcome => {
    const outcome = write({ ...point, guard: terms.and(point.guard, condition) });
    return { ...outcome, hit: terms.and(condition, outcome.hit), raises: terms.and(condition, outcome.raises) };
  };
  const { isSent } = request.viewUpsert;
  return chooseOutcome(
    context,
    when(terms.not(isSent), (at) => writeByTriggers(run, guarded, instead, at)),
    when(isSent, (at) => writeBelow(run, request, guarded, at)),
  );
}

function writeBelow(run: Execution, request: WriteRequest, guarded: WriteRequest, point: ProgramPoint): WriteOutcome {
  const { context } = run;
  const { terms, catalog, schema } = context;
  const { relation: view, command, viewUpsert } = request;
  if (!view.view?.writable.includes(command)) return { ...NOTHING_WRITTEN, raises: TRUE };

  const inner = insideView(view, point.scope);
  const query = must(codeOf(context, view).view);
  const from = query.kind === "select" && query.from.length === 1 ? query.from[0] : undefined;
  if (query.kind !== "select" || from?.kind !== "relation" || request.onConflict) {
    const opaque = opaqueConstructOf({ what: `a write through the view ${view.name}`, location: view.location }, inner);
    return opaqueWrite(run, request, effectsOfWrite(schema, request), opaque, { ...point, scope: inner });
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
      const assigned = withViewDefault(view, index, command === "insert", proposal.columns.get(index), point);
      const output = must(query.outputs[index]);
      if (!assigned) continue;
      if (output.kind !== "column" || output.source !== from.source) unwritable.push(assigned.named);
      else {
        // Two columns of a view may be one column below. Naming both is an error.
        const twin = columns.get(output.index);
        const value = once(() => {
          const [mine, theirs] = [assigned.value(), twin?.value()];
          return mine && theirs ? choose(context, assigned.named, mine, theirs) : mine;
        });
        columns.set(output.index, { named: terms.or(assigned.named, twin?.named ?? FALSE), value });
      }
    }
    return { proposal: { ...proposal, columns, outer: proposal }, isWritable: terms.not(terms.or(...unwritable)) };
  };

  const isReached = (old: Tuple): Term =>
    viewUpsert
      ? terms.ite(
          viewUpsert.isSent,
          terms.and(viewUpsert.ignoresFilter ? TRUE : isShown(old), below.view ? TRUE : viewUpsert.conflictsWith(old)),
          isShown(old),
        )
      : isShown(old);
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
          return terms.and(old ? isReached(old) : TRUE, translated.isWritable, test(translated.proposal));
        }, via),
      alsoChecks: (row, stored) =>
        terms.and(isChecked ? isShown(row, stored) : TRUE, request.alsoChecks?.(shown(row, stored), stored) ?? TRUE),
    },
    { ...point, scope: { ...inner, variables: point.scope.variables } },
  );
  return { ...outcome, row: outcome.row && shown(outcome.row), proposal: outcome.proposal?.outer ?? null };
}

/** A statement that names a column which it may not write fails, so it proposes nothing. */
export function withPrivileges({ context }: Execution, request: WriteRequest, { scope }: ProgramPoint): WriteRequest {
  if (request.command === "delete") return request;
  const { terms, catalog } = context;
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
  { scope }: ProgramPoint,
): Assigned | undefined {
  if (!columnOf(view, index).default || (!assigned && !isInsert)) return assigned;
  const fallback = once(() => defaultValue(view, index, scope));
  const named = assigned?.named ?? FALSE;
  return {
    named: isInsert ? TRUE : named,
    value: once(() => choose(scope.context, named, assigned?.value() ?? fallback(), fallback())),
  };
}

function writeByTriggers(
  run: Execution,
  request: WriteRequest,
  triggers: readonly LiveTrigger[],
  point: ProgramPoint,
): WriteOutcome {
  const { context } = run;
  const { terms, schema } = context;
  const { relation: view, command } = request;
  const rows = queryRows(must(codeOf(context, view).view), insideView(view, point.scope));
  const rowSort = terms.sort(`row of ${view.oid}`);
  const candidates: SymbolicSet<{ old: Tuple | null; proposal: Proposal }> = (test, via) =>
    command === "insert"
      ? request.proposals(null, null)((proposal) => test({ old: null, proposal }), via)
      : rows(
          (old) => request.proposals(old, terms.fresh("view row", rowSort))((proposal) => test({ old, proposal }), via),
          via,
        );
  let raises = fireStatementTriggers(run, request, "before", point);
  const picked = pick(context, candidates, (condition, a, b) => ({
    old: a.old && b.old && chooseTuple(context, condition, a.old, b.old),
    proposal: chooseProposal(context, condition, a.proposal, b.proposal),
  }));
  if (!picked)
    return { ...NOTHING_WRITTEN, raises: terms.or(raises, fireStatementTriggers(run, request, "after", point)) };

  const { old, proposal } = picked.member;
  const isMany = request.isSingleRow ? FALSE : terms.and(picked.found, context.freeAtom("many rows"));
  const havocOtherRows = (): void => {
    for (const { body } of triggers)
      run.state = havoc(context, run.state, terms.and(point.guard, isMany), schema.effects.of(body.statements));
  };
  const proposed = proposedRow(view, old, proposal, point.scope);
  let row = command === "delete" ? null : proposed;
  let hit = picked.found;
  havocOtherRows();
  for (const live of triggers) {
    const result = fire(
      run,
      live,
      { command, old, row, fires: TRUE },
      { ...point, guard: terms.and(point.guard, hit, terms.not(raises)) },
    );
    raises = terms.or(raises, terms.and(hit, result.raises));
    hit = terms.and(hit, terms.not(result.value.isNull));
    row &&= fieldsOf(
      context,
      result.value,
      view.columns.map((column) => column.type),
    );
  }
  havocOtherRows();
  return {
    hit,
    isMany,
    raises: terms.or(raises, fireStatementTriggers(run, request, "after", point)),
    row: row ?? old,
    proposal,
  };
}

/** NEW for an INSTEAD OF trigger or a rule: the values that the statement gives, or else the old ones or the defaults. */
export function proposedRow(relation: Relation, old: Tuple | null, { columns }: Proposal, scope: Scope): Tuple {
  return lazyTuple(relation.columns.length, (index) => {
    const assigned = columns.get(index);
    const fallback = once(() => defaultValue(relation, index, scope));
    const otherwise = old?.get(index) ?? fallback();
    return assigned ? choose(scope.context, assigned.named, assigned.value() ?? fallback(), otherwise) : otherwise;
  });
}
