/** Checks the routes of one cell against its inferred rule, and finds each independent cause on them. */

import { must } from "../../core/unreachable";
import { constantCondition } from "../../program/intent/compile";
import type { Condition } from "../../program/intent/types";
import { permittedColumns, rlsApplies } from "../../schema/catalog/privileges";
import { FALSE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { objectOf } from "../checks/cache/dependencies";
import type { CellVerifier } from "../checks/cell-verifier";
import type { CellCondition } from "../checks/condition";
import { isUnderOldTenant } from "../checks/old-tenant";
import type { Variant } from "../checks/one-step";
import { oneStep, seesItsOwnWrites } from "../checks/one-step";
import type { AttackPath } from "../checks/proof";
import { permits } from "../checks/rule";
import type { Chain } from "../checks/setup";
import { NO_SETUP } from "../checks/setup";
import type { Analysis, Cell } from "../checks/types";
import type { Alternative } from "../checks/violations";
import { passesClause } from "../encode/policies";
import { columnOf, projectRow } from "../encode/rows";
import { callerScope } from "../encode/scope";
import { familyOf } from "../encode/types";
import type { EntryPoint } from "../routes/entry-points";
import { isDirect } from "../routes/entry-points";
import { checkSat } from "../solve";
import { admissionOf, isOpenToStrangers } from "./admission";
import type { Allowance } from "./allowances";
import { isPublicData, showing, widened } from "./allowances";
import type { Disjunct } from "./disjuncts";
import { disjunctsOf } from "./disjuncts";
import { checkMoves } from "./moves";
import { ask } from "./probe";
import type { AttackGoal, Reached } from "./pursue";
import { assume, attempt, narrowed, onlyIf, probeOf, pursue, queryOf, subjectOfEntry } from "./pursue";
import { report } from "./report";
import { withoutOrdinaryEffects } from "./routine-effects";
import { exposedColumns, identifierColumns, sensitiveColumns, substantiveColumns } from "./sensitivity";
import { NEW_PROFILE, NO_OWN_ROWS, stranger } from "./stranger";
import type { AssumedKind } from "./types";

export function withoutProtections(cell: Cell): Cell {
  return { ...cell, intent: { ...cell.intent, protections: [] } };
}

/** One step that reaches a row which the rule denies, or adds one under a tenant that was there before. */
export function stepGoal(
  analysis: Analysis,
  cell: Cell,
  entry: EntryPoint,
  role: string,
  variant: Variant = {},
): AttackGoal {
  const encode = (setup: Chain): CellCondition =>
    oneStep(analysis, withoutProtections(cell), entry, role, { ...variant, setup });
  const path: AttackPath = { kind: variant.midStatement ? "many-rows" : "step", entry };
  return narrowed(
    { name: path.kind, path, steps: [entry], role, encode },
    "others' rows",
    (alternative, { context }) => {
      if (alternative.violation.kind === "row") return alternative;
      if (cell.command !== "insert") return null;
      return entry.kind === "call"
        ? onlyIf(context, alternative, isUnderOldTenant(context, cell, must(alternative.effect?.new)))
        : alternative;
    },
  );
}

function passes(
  { context, action, cell }: CellCondition,
  { target, effect }: Alternative,
  { policy, expr }: Disjunct,
): Term {
  const { entry } = action;
  const row = target ?? effect?.new;
  if (!row || entry.kind !== "statement" || (effect && effect.cause !== "statement")) return FALSE;
  return passesClause(
    entry.relation,
    { policy, expr },
    projectRow(row, cell.table, entry.relation),
    callerScope(context, action.before),
  );
}

export function admittedBy(goal: AttackGoal, disjunct: Disjunct): AttackGoal {
  const { policy, sql } = disjunct;
  return narrowed(goal, `by ${policy.name} ${sql}`, (alternative, condition) => {
    const admits = passes(condition, alternative, disjunct);
    return { ...onlyIf(condition.context, alternative, admits), admittedBy: { policy, sql, passes: admits } };
  });
}

/** The goal for the rows that none of the disjuncts admits. */
function butFor(goal: AttackGoal, disjuncts: readonly Disjunct[]): AttackGoal {
  if (disjuncts.length === 0) return goal;
  return narrowed(goal, `but for ${disjuncts.map(({ sql }) => sql).join(" | ")}`, (alternative, condition) => {
    const { terms } = condition.context;
    return onlyIf(
      condition.context,
      alternative,
      terms.not(terms.or(...disjuncts.map((each) => passes(condition, alternative, each)))),
    );
  });
}

/** For a read: the attack, with the columns that it gave away. */
export function withExposure({ schema }: Analysis, { counterexample, approach }: Reached): Reached {
  if (counterexample.cell.command !== "select") return { counterexample, approach };
  return { counterexample: { ...counterexample, columns: exposedColumns(schema, counterexample) }, approach };
}

export class RouteCheck {
  /** What a visitor was found to reach. That a signed-in user reaches it too is the same cause. */
  private readonly openToVisitors = new Set<Disjunct | EntryPoint>();
  /** The rows that each role was found to select directly, so that a view which shows no more is no further question. */
  private readonly selectable: { role: string; condition: Condition }[] = [];

  constructor(
    private readonly verifier: CellVerifier,
    private standing: readonly Allowance[],
  ) {}

  async run(entry: EntryPoint, role: string): Promise<void> {
    const { verifier } = this;
    const { analysis } = verifier;
    const { table, command } = verifier.cell;
    const isDirectRoute = entry.kind === "statement" && isDirect(analysis.schema, entry, table, command);
    if (!isDirectRoute && verifier.skipsKnownCause(entry, role)) return;
    if (!isDirectRoute || this.standing.length > 0) {
      const goal = this.goalFor(entry, role);
      const outcome = verifier.prove(queryOf(goal, { chain: NO_SETUP, own: NO_OWN_ROWS }));
      if (outcome) {
        verifier.record(goal, outcome);
        if (outcome.kind === "proved") await this.checkRest(entry, role, isDirectRoute);
        return;
      }
      await this.adoptAllowances(entry, role);
    }
    if (isDirectRoute) await this.checkStatement(entry, role);
    else if (this.openToVisitors.has(entry)) return;
    else if (command === "select") await this.checkIndirectRead(entry, role);
    else await this.follow(await this.withoutEffects(this.goalFor(entry, role)), entry);
    await this.checkRest(entry, role, isDirectRoute);
  }

  private goalFor(entry: EntryPoint, role: string, variant?: Variant): AttackGoal {
    return stepGoal(this.verifier.analysis, this.verifier.cell, entry, role, variant);
  }

  private async checkRest(entry: EntryPoint, role: string, isDirectRoute: boolean): Promise<void> {
    const { verifier } = this;
    if (verifier.cell.command === "update") await checkMoves(verifier, entry, role);
    if (verifier.isPastProof || !isDirectRoute || !seesItsOwnWrites(verifier.analysis, entry, role)) return;
    verifier.assumptions.push({ kind: "policies-row-by-row" });
    await this.follow(this.goalFor(entry, role, { midStatement: true }));
  }

  /** Widens the rule by the standing allowances that this route makes use of. */
  private async adoptAllowances(entry: EntryPoint, role: string): Promise<void> {
    const { verifier } = this;
    for (const allowance of this.standing) {
      if (allowance.through && allowance.through.view.oid !== objectOf(entry)) continue;
      const goal = narrowed(this.goalFor(entry, role), allowance.condition.sql, (alternative, { context }) =>
        onlyIf(
          context,
          alternative,
          permits(context, allowance.condition, must(alternative.target ?? alternative.effect?.new)),
        ),
      );
      if (ask(verifier.analysis, probeOf(verifier, goal), stranger(NEW_PROFILE)) !== "satisfiable") continue;
      await assume(verifier, allowance.access, goal);
      verifier.cell = widened(verifier.analysis.schema.catalog, verifier.cell, allowance);
      this.standing = this.standing.filter((other) => other !== allowance);
    }
  }

  private async checkStatement(entry: Extract<EntryPoint, { kind: "statement" }>, role: string): Promise<void> {
    const { verifier } = this;
    const { analysis, cell } = verifier;
    const { catalog } = analysis.schema;
    const { relation } = entry;
    const { branches } = cell.intent.rules[cell.command];
    const goal = await this.withoutEffects(this.goalFor(entry, role));
    const all = entry.command === cell.command ? disjunctsOf(analysis, relation, cell.command, role) : [];
    const beyond = all.flatMap((disjunct) => {
      const admission = relation === cell.table ? admissionOf(analysis, relation, disjunct, role) : null;
      if (admission?.kind === "owner" || branches.some(({ sql }) => sql === disjunct.sql || sql === "true")) return [];
      return [
        {
          disjunct,
          isOpen: admission?.kind === "open",
          privileges:
            admission?.kind === "doubtful" && admission.privileges.length > 0 ? admission.privileges : undefined,
        },
      ];
    });
    const columnsOf = (caller: string): string =>
      permittedColumns(catalog, caller, relation, cell.command === "delete" ? "select" : cell.command).join();
    const isAsVisitor = (way: Disjunct | EntryPoint): boolean =>
      this.openToVisitors.has(way) && columnsOf(role) === columnsOf("anon");
    // Disjuncts that need an escalation are checked only on the rows that no open disjunct already admits.
    const reached: Disjunct[] = [];
    for (const { disjunct, isOpen, privileges } of beyond.toSorted((a, b) => Number(b.isOpen) - Number(a.isOpen))) {
      // That a catalogue's other rows are open to whoever makes themselves an admin adds nothing to that problem.
      const isCatalogue =
        cell.command === "select" &&
        !cell.intent.ownership?.plain &&
        isPublicData(analysis, relation) &&
        sensitiveColumns(catalog, relation).length === 0;
      if (
        isCatalogue &&
        privileges?.some(({ chains }) => chains.length > 0) &&
        isOpenToStrangers(analysis, relation, "select")
      ) {
        await assume(verifier, { kind: "public-data", subject: "true" }, admittedBy(goal, disjunct));
        verifier.cell = widened(catalog, verifier.cell, {
          access: { kind: "public-data", subject: "true" },
          condition: disjunct,
        });
        continue;
      }
      const way = { ...admittedBy(isOpen ? goal : butFor(goal, reached), disjunct), privileges };
      const isReached = isAsVisitor(disjunct) || (await this.follow(way, disjunct)).some(isByStranger);
      if (!isReached) continue;
      this.selectable.push({ role, condition: disjunct });
      if (isOpen) reached.push(disjunct);
    }
    if (beyond.length === 0 && isAsVisitor(entry)) return;
    const rest = butFor(
      goal,
      beyond.map(({ disjunct }) => disjunct),
    );
    const found = await this.follow(rest, entry);
    if (found.some(isByStranger) && !rlsApplies(catalog, role, relation))
      this.selectable.push({ role, condition: constantCondition(true) });
  }

  /** Finds what a view or a function shows, and then whether it can be made to show something worse. */
  private async checkIndirectRead(entry: EntryPoint, role: string): Promise<void> {
    const { verifier } = this;
    const { analysis } = verifier;
    const { catalog } = analysis.schema;
    const { table } = verifier.cell;
    const all = [...table.columns.keys()];
    const sensitive = sensitiveColumns(catalog, table);
    const asked = this.selectable.filter((each) => each.role === role || each.role === "anon");
    const cell = asked.reduce(
      (wider, { condition }) =>
        showing(
          wider,
          all.filter((index) => !sensitive.includes(index)),
          condition,
        ),
      verifier.cell,
    );
    const goalOn = (hidden: readonly number[]): AttackGoal => {
      const goal = stepGoal(
        analysis,
        showing(
          cell,
          all.filter((index) => !hidden.includes(index)),
        ),
        entry,
        role,
      );
      return {
        ...goal,
        name: `${goal.name}, hiding ${hidden.join()} but for ${asked.map(({ condition }) => condition.sql).join(" | ")}`,
      };
    };
    const identifiers = entry.kind === "download" ? [] : identifierColumns(catalog, table);
    const goal = goalOn(all.filter((index) => !identifiers.includes(index)));
    const before = verifier.assumed.length + verifier.undecided.length;
    const found = await pursue(verifier, goal);
    if (
      found.length === 0 &&
      before === verifier.assumed.length + verifier.undecided.length &&
      identifiers.length > 0
    ) {
      const ids = goalOn(identifiers);
      const outcome = verifier.prove(queryOf(ids, { chain: NO_SETUP, own: NO_OWN_ROWS }));
      if (outcome?.kind !== "proved")
        await assume(verifier, { kind: "id-helper", subject: subjectOfEntry(entry) }, ids);
    }
    // One key of a JSON document, such as a name in user_metadata, isn't the whole of it.
    const scalars = sensitive.filter((index) => familyOf(catalog, columnOf(table, index).type) !== "json");
    for (const first of found) {
      let reached = withExposure(analysis, first);
      for (const tier of entry.kind === "download"
        ? []
        : [scalars, substantiveColumns(catalog, table).filter((index) => !sensitive.includes(index))]) {
        if (tier.some((index) => reached.counterexample.columns.includes(index))) break;
        const isStrict = !first.counterexample.relaxed.has("no-secret");
        const approach = {
          ...first.approach,
          required: [...first.approach.required, ...(isStrict ? ["no-secret" as const] : [])],
        };
        const outcome = tier.length > 0 ? await attempt(verifier, goalOn(tier), approach) : null;
        if (outcome?.kind === "open") verifier.record(goal, outcome);
        if (outcome?.kind !== "violated") continue;
        const shown = exposedColumns(analysis.schema, outcome.counterexample);
        // A value that is only computed from a column doesn't show in the answer, but the model says which it is.
        const used = outcome.counterexample.needs.columns.filter(
          (each) => each.table === table && tier.includes(each.index),
        );
        const columns = shown.some((index) => tier.includes(index))
          ? shown
          : [...shown, ...used.map(({ index }) => index)];
        reached = { counterexample: { ...outcome.counterexample, columns }, approach };
        break;
      }
      this.note(goal, reached, entry);
    }
  }

  /** The goal without the ordinary writes of functions and triggers, which are noted as assumed. */
  private async withoutEffects(goal: AttackGoal): Promise<AttackGoal> {
    const { verifier } = this;
    const [entry] = goal.steps;
    const hasCode =
      entry?.kind !== "statement" ||
      entry.relation !== verifier.cell.table ||
      entry.command !== verifier.cell.command ||
      entry.relation.triggers.length > 0;
    if (!entry || verifier.cell.command === "select" || !hasCode) return goal;
    const kinds = new Set<AssumedKind>();
    checkSat(() => {
      const condition = goal.encode(NO_SETUP);
      for (const alternative of condition.alternatives) {
        const { kind } = withoutOrdinaryEffects(alternative, condition);
        if (kind) kinds.add(kind);
      }
      return { ...condition, formula: FALSE };
    });
    for (const kind of kinds) {
      const only = narrowed(goal, kind, (alternative, condition) =>
        withoutOrdinaryEffects(alternative, condition).kind === kind ? alternative : null,
      );
      await assume(verifier, { kind, subject: subjectOfEntry(entry) }, only);
    }
    return narrowed(
      goal,
      "but for ordinary effects",
      (alternative, condition) => withoutOrdinaryEffects(alternative, condition).rest,
    );
  }

  private async follow(goal: AttackGoal, way?: Disjunct | EntryPoint): Promise<Reached[]> {
    const found = await pursue(this.verifier, goal);
    for (const reached of found) this.note(goal, withExposure(this.verifier.analysis, reached), way);
    return found;
  }

  private note(goal: AttackGoal, reached: Reached, way?: Disjunct | EntryPoint): void {
    report(this.verifier, goal, reached);
    if (way && goal.role === "anon" && isByStranger(reached)) this.openToVisitors.add(way);
  }
}

function isByStranger({ approach, counterexample }: Reached): boolean {
  return approach.chain.steps.length === 0 && !approach.tie && !counterexample.relaxed.has("no-secret");
}
