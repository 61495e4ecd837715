import type { Witness } from "../../core/types";
import { must } from "../../core/unreachable";
import { relationOf } from "../../schema/catalog/lookup";
import type { Relation } from "../../schema/catalog/types";
import type { SoftKind } from "../encode/context";
import { areKeptFresh } from "../encode/materialized";
import { asksSessionUser, hasToken } from "../encode/session";
import type { Concretizer } from "../replay/concretizer";
import { type ReplayFailure, scriptFailure } from "../replay/failure";
import { judgeBlock } from "../replay/judge";
import { pinnedIds } from "../replay/pinned-ids";
import {
  COLUMNS_NOTICE,
  REFUSAL_NOTICE,
  RESULT_NOTICE,
  refreshes,
  scriptBody,
  scriptBodyAsApi,
  wholeScript,
} from "../replay/script";
import { orderedSeed, type SeedRow, seedSql, withoutDefaults } from "../replay/seed";
import { replaySessionOf, resetsAfter } from "../replay/session";
import type { AttackStep } from "../replay/steps";
import { writeStep } from "../replay/steps";
import { refreshAfter } from "../replay/token-refresh";
import { witnessOf } from "../replay/witness";
import { isDirect } from "../routes/entry-points";
import type { SymbolicStep } from "../routes/step";
import type { Confirmation } from "../solve";
import {
  admittingPolicy,
  chosenClaimsIn,
  conditionOf,
  escalationOf,
  isBeyondRest,
  needsOf,
  runsUnfilteredWrite,
  storesInput,
} from "./blame";
import type { CellCondition } from "./condition";
import { extractRows } from "./extract";
import { changedColumns, replayGoalOf } from "./replay-goal";
import { flowOf, sentBy } from "./revealing-steps";
import type { Analysis, Cell, Counterexample } from "./types";

/** One way to stage a model. */
interface Attempt {
  readonly cleared: readonly Relation[];
  readonly mayFilter: boolean;
  readonly rows: readonly SeedRow[];
  readonly isDerived: boolean;
  readonly isAllVisible?: boolean;
  readonly bodyOf: typeof scriptBody;
}

function hasUnlistedColumn({ table, command, intent: { visible } }: Cell): boolean {
  const listed = new Set(visible.flatMap(({ columns }) => columns));
  return command === "select" && listed.size > 0 && listed.size < table.columns.length;
}

/** Builds the attack that a model describes, and has Postgres run and judge it. */
export async function confirm(
  analysis: Analysis,
  question: CellCondition,
  values: Concretizer,
  relaxed: ReadonlySet<SoftKind>,
  /** Whether the model relies on no opaque construct. */
  isExact = false,
): Promise<Confirmation<Counterexample>> {
  const { context, cell, gaining, action } = question;
  const { justification } = values;
  const { catalog } = context;
  const { alternative, seed, target, aimOf } = await extractRows(question, values);
  const caller = await replaySessionOf(values);

  const fresh = [...context.ruledViews].filter(() => justification.holds(areKeptFresh(context)));
  const refreshViews = refreshes(fresh.sort((a, b) => a - b).map((oid) => relationOf(catalog, oid)));
  const setupStep = async (step: SymbolicStep): Promise<AttackStep> => ({
    ...(await sentBy(values, step, await writeStep(values, step, aimOf(step), true))),
    resets: resetsAfter(context, step.entry, caller),
    refreshViews,
    refresh: refreshAfter(values, step.entry, caller),
  });

  const involved = [...context.touched].flatMap((oid) => catalog.relations.get(oid) ?? []);
  const isFilled = (table: Relation): boolean => table.hasRows && table.origin === "app" && !table.view;
  const filled = [...new Set([...seed.map(({ table }) => table), ...involved])].filter(isFilled);
  let failure: ReplayFailure | undefined;
  const hasPeers = new Set(seed.map(({ table }) => table)).size < seed.length;
  const isIndirectRead =
    cell.command === "select" && !question.isLockout && !isDirect(context.schema, action.entry, cell.table, "select");
  const plain: Attempt = { cleared: [], mayFilter: true, rows: seed, isDerived: false, bodyOf: scriptBody };
  const distinct =
    isIndirectRead && isExact && target?.table.origin === "app" ? await withoutDefaults(values, target) : null;
  const alone = seed.filter((row) => row === target || row.table !== target?.table);
  const attempts = [
    plain,
    // The schema's own rows may be in the way, and a filter brings in the select policies.
    ...(filled.length > 0 ? [{ ...plain, cleared: filled }] : []),
    ...(action.sent.kind === "change" ? [{ ...plain, cleared: filled, mayFilter: false }] : []),
    // Where code takes the first of several rows, that is most often the first that was stored.
    ...(hasPeers ? [{ ...plain, cleared: filled, rows: seed.toReversed() }] : []),
    // Code often falls back on a column's default, as `coalesce(balance, 0)` does, which hides that the row was read.
    ...(distinct ? [{ ...plain, cleared: filled, rows: seed.map((row) => (row === target ? distinct : row)) }] : []),
    ...(isIndirectRead && isExact ? [{ ...plain, cleared: filled, isDerived: true }] : []),
    // A test for a matching row may have found another, and then the result is the same without the target.
    ...(isIndirectRead && context.taintSource?.isDeclared && alone.length < seed.length
      ? [false, isExact].map((isDerived) => ({ ...plain, cleared: filled, rows: alone, isDerived }))
      : []),
    // A leak of a column that no `visible` lists doesn't depend on their conditions, so defaults may make those TRUE.
    ...(hasUnlistedColumn(cell) ? [{ ...plain, cleared: filled, isAllVisible: true }] : []),
    // Code that lets the owner's own login through may make the rule TRUE in any other replay.
    ...(asksSessionUser(context) && hasToken(context) ? [{ ...plain, cleared: filled, bodyOf: scriptBodyAsApi }] : []),
  ];
  for (const { cleared, mayFilter, rows, isDerived, isAllVisible, bodyOf } of attempts) {
    const setup: AttackStep[] = [];
    for (const step of question.setup) setup.push(await setupStep(step));
    const staging = [
      ...seedSql(catalog, rows, cleared),
      ...(await pinnedIds(values, question.setup, action)),
      ...refreshViews,
    ];
    const claim = await replayGoalOf(question, alternative, values, {
      caller,
      setup,
      target,
      isDerived,
      isAllVisible,
      step: () => writeStep(values, action, aimOf(action), mayFilter),
    });
    const body = bodyOf(staging, caller, judgeBlock(claim));
    const outcome = await analysis.db.trial(body);
    const result = outcome.ok ? outcome.notices.findLast((notice) => notice.startsWith(RESULT_NOTICE)) : undefined;
    if (result === undefined) {
      failure ??= outcome.ok ? { kind: "no-answer" } : scriptFailure(outcome.error);
      continue;
    }
    if (question.contrast) {
      const other = await setupStep(question.contrast());
      const script = bodyOf(
        staging,
        caller,
        judgeBlock({
          ...claim,
          setup: setup.with(
            setup.findLastIndex(({ entry }) => entry === other.entry),
            other,
          ),
        }),
      );
      if ((await analysis.db.trial(script)).ok) return { kind: "rejected", failure: { kind: "input-irrelevant" } };
    }
    if (question.chain?.forges === "trust") {
      const script = bodyOf(staging, caller, judgeBlock({ ...claim, setup: setup.slice(1) }));
      if ((await analysis.db.trial(script)).ok) return { kind: "rejected", failure: { kind: "input-irrelevant" } };
    }
    const refusal = outcome.ok
      ? outcome.notices.find((notice) => notice.startsWith(REFUSAL_NOTICE))?.slice(REFUSAL_NOTICE.length)
      : undefined;
    const witness = (precondition: string | null): Promise<Witness> =>
      witnessOf(
        values,
        claim,
        orderedSeed(catalog, rows),
        distinct && rows.includes(distinct) ? distinct : target,
        result.slice(RESULT_NOTICE.length),
        precondition,
        refusal ?? null,
      );
    const admitting = question.isLockout ? null : admittingPolicy(action, alternative, question, justification);
    const precondition = gaining ? null : conditionOf(question, alternative, admitting?.passes, justification);
    const steps = [...setup, ...claim.steps];
    const { effect } = alternative;
    const counterexample: Counterexample = {
      cell,
      role: context.caller,
      violation: alternative.violation,
      entry: action.entry,
      setup: question.setup.map(({ entry }) => entry),
      escalation: gaining && escalationOf(analysis, question, gaining, setup, justification),
      cause: effect?.cause ?? (alternative.copiedTo && action.entry.kind !== "call" ? "trigger" : "statement"),
      routine:
        effect?.scope.expanding.findLast((oid) => catalog.routines.has(oid)) ??
        (action.entry.kind === "call" ? action.entry.routine.oid : null),
      policy: admitting?.policy ?? null,
      flow: cell.command === "select" ? flowOf(values, action, alternative) : null,
      leakedColumns: leakedColumns(outcome.ok ? outcome.notices : []) ?? alternative.columnsIn?.(justification) ?? [],
      clause: alternative.admittedBy?.sql ?? null,
      columns:
        alternative.violation.kind === "protected"
          ? [alternative.violation.column]
          : changedColumns(values, alternative),
      storesInput: storesInput(context, alternative),
      needs: needsOf(question, justification),
      relaxed,
      chosenClaims: admitting ? chosenClaimsIn(justification.of(admitting.passes)) : [],
      isBeyondRest:
        context.schema.platform === "supabase" &&
        (steps.some((step) => isBeyondRest(context.schema, step)) ||
          [...question.setup, action].some((step) => runsUnfilteredWrite(step, justification))),
      witness: await witness(precondition),
      reproduction: wholeScript(body),
    };
    return { kind: "confirmed", counterexample: counterexample };
  }
  return { kind: "rejected", failure: must(failure) };
}

/** The columns whose very values the replay found. Null if it found only derived values, or didn't look. */
function leakedColumns(notices: readonly string[]): string[] | null {
  const notice = notices.findLast((text) => text.startsWith(COLUMNS_NOTICE));
  const names = (JSON.parse(notice?.slice(COLUMNS_NOTICE.length) ?? "[]") as (string | null)[]).flatMap(
    (name) => name ?? [],
  );
  return names.length > 0 ? names : null;
}
