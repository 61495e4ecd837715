import { must } from "../../core/unreachable";
import { rootOf } from "../../schema/catalog/lookup";
import type { Policy, Relation } from "../../schema/catalog/types";
import type { Term } from "../../smt/types";
import type { AnalyzedSchema, EncodingContext } from "../encode/context";
import type { RowEffect } from "../encode/execution";
import type { Justification } from "../encode/justification";
import { hasOrigin } from "../encode/origins";
import { clausesFor, passesClause } from "../encode/policies";
import { projectRow } from "../encode/rows";
import { callerScope } from "../encode/scope";
import type { Tuple } from "../encode/value";
import { preconditionOf, termSql } from "../replay/precondition";
import type { AttackStep } from "../replay/steps";
import { isDirect } from "../routes/entry-points";
import type { SymbolicStep } from "../routes/step";
import type { CellCondition } from "./condition";
import { tablesDeciding } from "./escalation";
import { reliedRows, rowsNamingCaller } from "./model-rows";
import { permits } from "./rule";
import type { Analysis, Counterexample } from "./types";
import type { Alternative } from "./violations";

/** The precondition of an attack, as SQL. It leaves out that the row is someone else's. */
export function conditionOf(
  { context, cell }: CellCondition,
  { violation, effect, target }: Alternative,
  passes: Term | undefined,
  justification: Justification,
): string | null {
  const rule = cell.intent.rules[cell.command];
  const row = violation.kind === "stored" ? effect?.new : violation.kind === "row" && !rule.onPair ? target : null;
  const branches = rule.branches.filter(({ sql }) => sql !== cell.intent.ownership?.owner.sql);
  const denials =
    row && passes && passes.kind !== "true" ? branches.map((branch) => permits(context, branch, row)) : [];
  const admits = passes ?? effect?.branch;
  return admits ? preconditionOf(justification, admits, denials, target?.id ?? null) : null;
}

/** The permissive policy that lets a direct statement through, and its formula. */
export function admittingPolicy(
  action: SymbolicStep,
  alternative: Alternative,
  { context, cell }: CellCondition,
  justification: Justification,
): { policy: Policy; passes: Term } | null {
  const { entry } = action;
  if (alternative.admittedBy) return alternative.admittedBy;
  if (
    entry.kind !== "statement" ||
    !isDirect(context.schema, entry, cell.table, cell.command) ||
    alternative.effect?.cause === "trigger"
  )
    return null;
  const isOnNewRow = alternative.violation.kind !== "row";
  const row = isOnNewRow ? alternative.effect?.new : (alternative.effect?.old ?? alternative.target);
  return row
    ? passingPolicy(
        action,
        entry.relation,
        cell.command,
        isOnNewRow,
        projectRow(row, cell.table, entry.relation),
        justification,
      )
    : null;
}

function passingPolicy(
  action: SymbolicStep,
  relation: Relation,
  command: CellCondition["cell"]["command"],
  isOnNewRow: boolean,
  row: Tuple,
  justification: Justification,
): { policy: Policy; passes: Term } | null {
  const { context } = justification;
  const scope = callerScope(context, action.before);
  const clauses = (clausesFor(relation, command, isOnNewRow ? "check" : "using", scope) ?? []).filter(
    ({ policy }) => policy.permissive,
  );
  // The model has values only for the terms of the verification condition, so those are reused.
  const used = context.clauseTerms.filter(
    ({ clause, isTopLevel }) => isTopLevel && clauses.some(({ expr }) => expr === clause.expr),
  );
  const anew = clauses.map((clause) => ({ clause, passes: passesClause(relation, clause, row, scope) }));
  const isRelied = ({ passes }: { passes: Term }): boolean =>
    (passes.kind === "true" || justification.terms.has(passes)) && justification.holds(passes);
  const found =
    anew.find(isRelied) ??
    used.find(isRelied) ??
    [...anew, ...used].find(({ passes }) => justification.holds(passes)) ??
    (anew.length === 1 ? anew[0] : undefined);
  return found ? { policy: found.clause.policy, passes: found.passes } : null;
}

export function escalationOf(
  analysis: Analysis,
  { context, cell, chain, setup }: CellCondition,
  first: SymbolicStep,
  sent: readonly AttackStep[],
  justification: Justification,
): Counterexample["escalation"] {
  const deciding = chain?.gainedIn ?? tablesDeciding(analysis, cell);
  const position = setup.indexOf(first);
  const effect: RowEffect | undefined = first.run.rowEffects.find(
    ({ table, guard }) => deciding.has(table.oid) && justification.holds(guard),
  );
  const { entry } = first;
  const isOwn =
    effect &&
    entry.kind === "statement" &&
    !entry.relation.view &&
    rootOf(context.catalog, entry.relation) === effect.table &&
    effect.cause === "statement";
  const row = effect && (effect.new ?? effect.old);
  const admitting =
    isOwn && row
      ? passingPolicy(
          first,
          entry.relation,
          effect.command,
          effect.new !== null,
          projectRow(row, effect.table, entry.relation),
          justification,
        )
      : null;
  return {
    entry,
    table: effect?.table ?? null,
    policy: admitting?.policy ?? null,
    position,
    columns: must(sent[position]).columns,
    privilege: chain?.privilege ?? null,
    needsNoInput: chain?.needsNoInput,
  };
}

/** The outermost parts of `user_metadata` and of the headers that a formula relies on having. */
export function chosenClaimsIn(justification: Justification): string[] {
  const { context } = justification;
  const isChosenRoot = (term: Term): boolean => context.callerChosen.has(term);
  const reads = [...justification.terms].filter((term) => {
    const meaning = context.meaningOf(term);
    if (meaning?.kind === "session") return isChosenRoot(term) && term.sort.name === "text";
    return (
      meaning?.kind === "computed" &&
      meaning.view === "json-has" &&
      context.find(must(term.args[0]), isChosenRoot) !== undefined
    );
  });
  return [
    ...new Set(
      reads.flatMap(
        (term) =>
          termSql(justification, term, null)
            ?.replace(/ is not null$/, "")
            .replace(/[()]/g, "")
            .replace("auth.jwt", "auth.jwt()") ?? [],
      ),
    ),
  ];
}

export function isBeyondRest({ exposed }: AnalyzedSchema, { entry, action }: AttackStep): boolean {
  if (entry.kind !== "statement") return false;
  const { relation } = entry;
  const isServed = exposed.has(relation.schema) || relation.origin === "platform";
  const isUnfiltered = (action?.kind === "update" || action?.kind === "delete") && action.where.length === 0;
  const overridesIdentity = action?.kind === "insert" && action.overrides_identity === true;
  return isUnfiltered || !isServed || relation.partitionBound !== null || overridesIdentity;
}

/** Whether a write stores a value that the caller sent, in a column that counts. */
export function storesInput(context: EncodingContext, { effect, significant }: Alternative): boolean {
  const row = effect?.new;
  if (!row) return false;
  return (significant ?? [...effect.table.columns.keys()]).some((index) =>
    hasOrigin(context, row.get(index).term, "input"),
  );
}

/** What an attack needs of the caller's own rows, which their sign-up may rule out. */
export function needsOf({ context, formula }: CellCondition, justification: Justification): Counterexample["needs"] {
  const relied = justification.of(formula);
  const missing = [...relied.terms].flatMap((term) => {
    const relation = context.quantifiers.get(term)?.table.relation;
    return relation && !relied.holds(term) ? [relation] : [];
  });
  const own = rowsNamingCaller(justification).map(({ relation }) => relation);
  const columns = reliedRows(relied).flatMap(({ relation, values }) =>
    values.map(({ column }) => ({ table: relation, index: column })),
  );
  return { ownRows: [...new Set(own)], missingRows: [...new Set(missing)], columns };
}

/** The REST API's connection loads safeupdate, which also checks the statements of functions. Storage's doesn't. */
export function runsUnfilteredWrite({ entry, run }: SymbolicStep, justification: Justification): boolean {
  const isRest = entry.kind === "call" || (entry.kind === "statement" && entry.relation.origin !== "platform");
  return isRest && run.unfilteredWrites.some((guard) => justification.holds(guard));
}
