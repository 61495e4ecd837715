/** Rewrite rules. Their actions have the rights of the relation's owner, and the session of the statement. */

import { must } from "../../core/unreachable";
import { OLD, ROW } from "../../program/ir/types";
import { columnsUsed } from "../../program/ir/walk";
import { rootOf } from "../../schema/catalog/lookup";
import type { Relation } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext } from "./context";
import type { Execution, ProgramPoint } from "./execution";
import { holds } from "./expression";
import { opaqueConstructOf } from "./gaps";
import { hoist } from "./hoist";
import { opaqueWrite } from "./opaque-write";
import { pick } from "./pick";
import { passesPolicies } from "./policies";
import { queryRows } from "./query";
import { codeOf, insideView, storesOf, withinBound, withTaint } from "./read";
import type { Proposal, WriteOutcome, WriteRequest } from "./request";
import { chooseOutcome, chooseProposal, NOTHING_WRITTEN, runWriteStatement } from "./request";
import { columnOf, makeRow, projectRow } from "./rows";
import type { Scope } from "./scope";
import { havoc, rowsIn } from "./state";
import type { SymbolicSet, Tuple } from "./value";
import { chooseTuple, lazyTuple, nullOf } from "./value";
import { proposedRow, withPrivileges } from "./view-write";
import { writeRelation } from "./write";

/** One row of the original statement, for which the rules fire. */
interface RuleRow {
  readonly old: Tuple | null;
  /** Null for an insert, and on a view. */
  readonly id: Term | null;
  readonly proposal: Proposal;
}

/** How often a relation's rules are expanded inside one another before they count as recursive. */
const MAX_RULE_DEPTH = 2;

/** Tracks the actions for one row, which the solver chooses. The actions for other rows are havocked. */
export function writeWithRules(run: Execution, given: WriteRequest, point: ProgramPoint): WriteOutcome {
  const { context } = run;
  const { terms, schema } = context;
  const { relation, command } = given;
  const request = given.follows || point.scope.seesAll ? given : withPrivileges(run, given, point);
  const rules = relation.rules.flatMap((rule, index) =>
    rule.command === command ? [{ instead: rule.instead, ...must(codeOf(context, relation).rules[index]) }] : [],
  );
  const scopeFor = (old: Tuple | null, row: Tuple): Scope => ({
    ...point.scope,
    role: relation.owner,
    rows: new Map([[ROW, row], ...(old ? [[OLD, old] as const] : [])]),
    results: undefined,
    expanding: [...point.scope.expanding, relation.oid],
  });

  const writeOriginal = (): WriteOutcome => {
    const replacing = rules.filter(({ instead }) => instead);
    if (replacing.some(({ condition }) => !condition)) return NOTHING_WRITTEN;
    const isReplaced = (old: Tuple | null, proposal: Proposal): Term =>
      terms.or(
        ...replacing.map(({ condition }) =>
          holds(condition, scopeFor(old, proposedRow(relation, old, proposal, point.scope))),
        ),
      );
    const proposals: WriteRequest["proposals"] = (old, id) => (test, via) =>
      request.proposals(old, id)((proposal) => terms.and(terms.not(isReplaced(old, proposal)), test(proposal)), via);
    return writeRelation(run, { ...request, proposals }, point);
  };

  // An insert comes before its rules' actions, and an update or delete after them.
  const effectsAtStart = run.rowEffects.length;
  const inserted = command === "insert" ? writeOriginal() : null;
  const picked = pick(context, ruleRows(request, point.scope), (condition, a, b) => ({
    old: a.old && b.old && chooseTuple(context, condition, a.old, b.old),
    id: a.id && b.id && a.id.sort === b.id.sort ? terms.ite(condition, a.id, b.id) : null,
    proposal: chooseProposal(context, condition, a.proposal, b.proposal),
  }));
  const { old, id, proposal } = picked?.member ?? noRow(request, point.scope);
  const found = picked?.found ?? FALSE;
  const isMany = request.isSingleRow ? FALSE : terms.and(found, context.freeAtom("many rows"));
  // The original and the actions each track a row. Where it is the same one, NEW is that row.
  const [origin, insertedOrigin] = [proposal.origin, inserted?.proposal?.origin];
  const isInsertedRow = origin && insertedOrigin?.sort === origin.sort ? terms.eq(origin, insertedOrigin) : TRUE;
  if (isInsertedRow !== TRUE) context.preferGlobally("replayable", () => isInsertedRow);
  const rowId = id ?? run.rowEffects.slice(effectsAtStart).find(({ named }) => named === relation)?.new?.id;
  const proposed = proposedRow(relation, old, proposal, point.scope);
  const scope = scopeFor(old, rowId ? asWritten(context, relation, rowId, proposed, isInsertedRow) : proposed);
  const isRecursive = point.scope.expanding.filter((oid) => oid === relation.oid).length > MAX_RULE_DEPTH;

  let replaced: WriteOutcome = { ...NOTHING_WRITTEN, isMany, proposal };
  let raises = inserted?.raises ?? FALSE;
  for (const rule of rules) {
    const effects = schema.effects.ofSummary(rule.summary);
    const havocOtherRows = (): void => {
      run.state = havoc(context, run.state, terms.and(point.guard, isMany), effects);
    };
    if (!rule.actions || isRecursive) {
      const outcome = opaqueWrite(run, request, effects, opaqueConstructOf(rule, scope), { ...point, scope });
      if (rule.instead) replaced = { ...outcome, proposal };
      continue;
    }
    havocOtherRows();
    for (const action of rule.actions) {
      // An action that names neither OLD nor NEW is not joined with the relation, and runs even if no row matches.
      const namesRow = [action, rule.condition].some(
        (code) => code && [OLD, ROW].some((row) => columnsUsed(code, row).size > 0),
      );
      const fires = terms.and(namesRow || command === "insert" ? found : TRUE, holds(rule.condition, scope));
      const guard = terms.and(point.guard, fires, terms.not(raises));
      const here = { ...point, guard, scope: { ...scope, snapshot: run.state, current: run.state } };
      const hoisted = hoist(run, action, here);
      const outcome = runWriteStatement(run, action, { ...here, scope: hoisted.scope });
      raises = terms.or(raises, terms.and(fires, terms.or(hoisted.raises, outcome.raises)));
      if (rule.instead && !rule.condition) {
        const row = action.returning.length > 0 ? (outcome.returned?.member ?? null) : replaced.row;
        replaced = { ...replaced, hit: terms.or(replaced.hit, terms.and(fires, outcome.hit)), row };
      }
    }
    havocOtherRows();
  }

  const effectsBefore = run.rowEffects.length;
  const original = inserted ?? writeOriginal();
  // A replay sends one statement, so the original and the actions should track the same row.
  const tracked = run.rowEffects.slice(effectsBefore).find(({ named }) => named === relation)?.old?.id;
  const isSameRow = id && tracked?.sort === id.sort ? terms.eq(id, tracked) : TRUE;
  if (isSameRow !== TRUE) context.preferGlobally("replayable", () => isSameRow);
  // The server's write is taken to change one row, so for it the rule's row must be the tracked row.
  if (context.changesOneRow && point.scope.expanding.length === 0)
    raises = terms.or(raises, terms.and(found, original.hit, terms.not(isSameRow)));
  return { ...chooseOutcome(context, original, replaced), raises: terms.or(raises, original.raises) };
}

/** Taints NEW where the taint source includes the values that are being written to it. */
function asWritten(context: EncodingContext, relation: Relation, id: Term, row: Tuple, when: Term): Tuple {
  const store = rootOf(context.catalog, relation);
  const source = context.taintSource;
  if (!source?.includesWrites || source.table !== store || source.id.sort !== id.sort) return row;
  const stored = makeRow(id, FALSE, projectRow(row, relation, store));
  return projectRow(withTaint(context, store, stored, when), store, relation);
}

/** The actions read OLD as a SELECT would, so the policies for the original command don't apply to it. */
function ruleRows({ relation, command, only, proposals }: WriteRequest, scope: Scope): SymbolicSet<RuleRow> {
  const { context } = scope;
  const { terms } = context;
  if (command === "insert")
    return (test, via) => proposals(null, null)((proposal) => test({ old: null, id: null, proposal }), via);
  if (relation.view) {
    const rows = queryRows(must(codeOf(context, relation).view), insideView(relation, scope));
    const id = (): Term => terms.fresh("view row", terms.sort(`row of ${relation.oid}`));
    return (test, via) =>
      rows((old) => proposals(old, id())((proposal) => test({ old, id: null, proposal }), via), via);
  }
  return (test, via) =>
    terms.or(
      ...storesOf(context, relation, only).map((store) =>
        rowsIn(
          context,
          scope.snapshot,
          store,
        )((stored) => {
          const old = projectRow(withTaint(context, store, stored), store, relation);
          return terms.and(
            proposals(old, stored.id)((proposal) => test({ old, id: stored.id, proposal }), via),
            withinBound(relation, old, scope),
            passesPolicies(relation, "select", "using", old, scope),
          );
        }, via),
      ),
    );
}

/** Stands in for the row where the statement can have none. */
function noRow({ relation }: WriteRequest, { context }: Scope): RuleRow {
  const old = lazyTuple(relation.columns.length, (index) => nullOf(context, columnOf(relation, index).type));
  return { old, id: null, proposal: { columns: new Map(), sources: new Map(), origin: null } };
}
