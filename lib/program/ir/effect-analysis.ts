import { must } from "../../core/unreachable";
import type { Catalog, Oid, Relation, Trigger } from "../../schema/catalog/types";
import { isBuiltin } from "./build";
import { directEffectsOf, domainEffects, isEmptySummary, NOTHING, SummaryBuilder } from "./effect-summary";
import {
  type Body,
  type EffectSummary,
  type Expr,
  type Program,
  type RelationCode,
  ROW,
  type WriteKinds,
} from "./types";
import {
  assignedSlots,
  columnsUsed,
  type IrNode,
  raisedValues,
  variablesUsed,
  visitStatements,
  WHOLE_ROW,
} from "./walk";

type WriteCommand = "insert" | "update" | "delete";

/**
 * One access to a relation or routine. `column` is -1 except for an update. `policies` means evaluating the relation's
 * policies.
 */
interface Event {
  readonly kind: WriteCommand | "truncate" | "read" | "call" | "policies";
  readonly oid: Oid;
  readonly column: number;
}

/** A node of the effect graph: an event, and the effects that it directly causes. */
interface EffectNode {
  readonly event: Event;
  /** `summary` leaves out the foreign keys' actions, which are among the `steps`. */
  follows?: { readonly summary: EffectSummary; readonly steps: readonly EffectNode[] };
}

/**
 * Closes effect summaries over all that Postgres then runs: views, functions, triggers, rules, constraints and
 * policies. It ignores roles and privileges.
 */
export class EffectAnalysis {
  private readonly steps = new Map<string, EffectNode>();
  private readonly closures = new WeakMap<EffectSummary, EffectSummary>();
  private readonly codeEffects = new WeakMap<EffectSummary, EffectSummary>();
  private readonly roots = new Map<string, EffectSummary>();
  private readonly quoting = new Set<Oid>();
  private readonly referrers = new Map<Oid, Set<Relation>>();

  constructor(
    private readonly catalog: Catalog,
    private readonly program: Program,
    /** Whether one of the app's settings says who the caller is. */
    private readonly identifies: (setting: string) => boolean = () => true,
  ) {
    for (const [oid, { statements }] of program.bodies) {
      const filled = assignedSlots(statements);
      const isStored = (value: Expr): boolean =>
        !isEmptySummary(directEffectsOf(catalog, value)) || [...variablesUsed(value)].some((slot) => filled.has(slot));
      if (raisedValues(statements).some(isStored)) this.quoting.add(oid);
    }
    for (const relation of catalog.relations.values()) {
      for (const { target } of relation.foreignKeys) {
        this.referrers.set(target, (this.referrers.get(target) ?? new Set<Relation>()).add(relation));
      }
    }
  }

  of(node: IrNode): EffectSummary {
    return this.ofSummary(directEffectsOf(this.catalog, node));
  }

  /** The effects of calling a routine, which is itself among the calls. */
  ofRoutine(oid: Oid): EffectSummary {
    return this.ofRoot(`call ${oid}`, (root) => {
      root.call(this.catalog, oid);
      if (isBuiltin(this.catalog.routines.get(oid), "set_config")) root.set(null);
    });
  }

  /** The effects of a routine that a caller invokes directly. */
  ofCall(routine: Oid): EffectSummary {
    return this.ofRoot(`entry ${routine}`, (root) => root.calls.add(routine));
  }

  ofRead(relation: Oid): EffectSummary {
    return this.ofRoot(`read ${relation}`, (root) => root.reads.add(relation));
  }

  /** The effects of a write, including the write itself. An update sets every column unless `columns` is given. */
  ofWrite(relation: Oid, command: WriteCommand, columns?: readonly number[]): EffectSummary {
    return this.ofRoot(`${command} ${relation} ${columns}`, (root) =>
      root.write(relation, kindsOf(command, columns ?? this.relation(relation).columns.keys())),
    );
  }

  ofSummary(summary: EffectSummary): EffectSummary {
    const cached = this.closures.get(summary);
    if (cached) return cached;
    const found = new SummaryBuilder().add(summary);
    const byCode = new SummaryBuilder().addWrites(summary);
    // A set visits what is added while it is being iterated.
    const reached = new Set(this.stepsOf(summary));
    const policyNodes = new Set<EffectNode>();
    const quoting: Oid[] = [];
    for (const step of reached) {
      const follows = this.follow(step);
      record(found, step.event, follows.summary);
      byCode.addWrites(follows.summary);
      for (const next of follows.steps) (next.event.kind === "policies" ? policyNodes : reached).add(next);
    }
    // A policy's reads only filter rows, so they are left out unless an error quotes them. Its writes and settings persist.
    for (const step of policyNodes) {
      if (reached.has(step)) continue;
      const follows = this.follow(step);
      if (step.event.kind === "call" && this.quoting.has(step.event.oid)) quoting.push(step.event.oid);
      const isSilent = step.event.kind === "read" || step.event.kind === "call";
      record(found, isSilent ? null : step.event, follows.summary);
      byCode.addWrites(follows.summary);
      for (const next of follows.steps) policyNodes.add(next);
    }
    found.setsSession ||= [...found.settings].some(this.identifies);
    this.closures.set(summary, found);
    for (const oid of quoting) for (const each of [found, byCode]) each.add(this.ofRoutine(oid));
    this.codeEffects.set(found, { ...found, writes: byCode.writes });
    return found;
  }

  /** Leaves out of a closed summary the writes that only foreign keys' actions make. Those of the triggers that they fire stay. */
  withoutCascades(closed: EffectSummary): EffectSummary {
    return this.codeEffects.get(closed) ?? closed;
  }

  /** Whether code with these effects calls a routine that may put a stored value in an error. */
  mayQuoteRows({ calls }: EffectSummary): boolean {
    return this.quoting.size > 0 && [...calls].some((oid) => this.quoting.has(oid));
  }

  private ofRoot(key: string, fill: (root: SummaryBuilder) => void): EffectSummary {
    if (!this.roots.has(key)) {
      const root = new SummaryBuilder();
      fill(root);
      this.roots.set(key, root);
    }
    return this.ofSummary(must(this.roots.get(key)));
  }

  private step(kind: Event["kind"], oid: Oid, column = -1): EffectNode {
    const key = `${kind} ${oid} ${column}`;
    const step = this.steps.get(key) ?? { event: { kind, oid, column } };
    this.steps.set(key, step);
    return step;
  }

  private stepsOf({ reads, calls, writes }: EffectSummary): EffectNode[] {
    const steps = [...reads].map((oid) => this.step("read", oid));
    for (const oid of calls) steps.push(this.step("call", oid));
    for (const [oid, kinds] of writes) {
      for (const kind of ["insert", "delete", "truncate"] as const) if (kinds[kind]) steps.push(this.step(kind, oid));
      for (const column of kinds.update) steps.push(this.step("update", oid, column));
    }
    return steps;
  }

  private follow(step: EffectNode): NonNullable<EffectNode["follows"]> {
    if (step.follows) return step.follows;
    const { kind, oid, column } = step.event;
    const summary = new SummaryBuilder();
    if (kind === "call") this.afterCall(summary, oid);
    else if (kind === "read") this.afterRead(summary, this.relation(oid));
    else if (kind === "policies") this.afterPolicies(summary, oid);
    else if (kind === "truncate") this.afterTruncate(summary, this.relation(oid));
    else this.afterWrite(summary, this.relation(oid), kind, column);
    const policyNodes = kind === "call" || kind === "policies" ? [] : [this.step("policies", oid)];
    const cascades = kind === "update" || kind === "delete" ? this.referentialActions(oid, kind, column) : NOTHING;
    step.follows = { summary, steps: [...this.stepsOf(summary), ...this.stepsOf(cascades), ...policyNodes] };
    return step.follows;
  }

  private afterCall(found: SummaryBuilder, oid: Oid): void {
    const body = this.program.bodies.get(oid);
    const routine = this.catalog.routines.get(oid);
    if (body) this.addCode(found, [body.statements]);
    else if (routine?.origin === "app") found.set(null);
  }

  private afterRead(found: SummaryBuilder, relation: Relation): void {
    this.addCode(found, [this.code(relation.oid).view]);
    for (const relative of this.family(relation)) found.reads.add(relative.oid);
  }

  private afterPolicies(found: SummaryBuilder, oid: Oid): void {
    for (const policy of this.code(oid).policies) this.addCode(found, [policy.using, policy.withCheck]);
  }

  private afterTruncate(found: SummaryBuilder, relation: Relation): void {
    for (const relative of this.family(relation)) found.write(relative.oid, { truncate: true });
    // The catalog names no event for TRUNCATE triggers, so any statement trigger may be one.
    relation.triggers.forEach((trigger, index) => {
      if (!trigger.perRow && fires(trigger)) this.addTrigger(found, relation, index);
    });
  }

  private afterWrite(found: SummaryBuilder, relation: Relation, command: WriteCommand, column: number): void {
    const code = this.code(relation.oid);
    const name = relation.columns[column]?.name;
    for (const relative of this.family(relation)) {
      const same = relative.columns.flatMap((candidate, index) => (candidate.name === name ? [index] : []));
      found.write(relative.oid, kindsOf(command, same));
    }
    relation.triggers.forEach((trigger, index) => {
      if (!fires(trigger) || !this.commandsSeenBy(relation, command, name).some((c) => trigger.commands.includes(c))) {
        return;
      }
      const isNamed = command !== "update" || trigger.updateOf.length === 0 || trigger.updateOf.includes(column);
      if (!isNamed && !this.mayMove(relation, name)) return;
      const body = this.addTrigger(found, relation, index);
      if (command === "update" && trigger.timing === "before" && trigger.perRow) {
        found.write(relation.oid, { update: fieldsChangedBy(body, relation) });
      }
    });
    relation.rules.forEach((rule, index) => {
      if (rule.command === command) found.add(must(code.rules[index]).summary);
    });
    if (code.view) this.writeThrough(found, directEffectsOf(this.catalog, code.view), command);
    if (command === "delete") return;

    const keys = code.uniqueKeys.flatMap((key) => [...key.parts, key.predicate]);
    this.addCode(found, [...code.checks, ...keys]);
    relation.columns.forEach(({ generated, type }, index) => {
      const value = code.defaults[index] ?? null;
      const isDerived = command === "update" && generated && uses(value, column);
      if (isDerived) found.write(relation.oid, { update: new Set([index]) });
      if (command === "update" && index !== column) return;
      this.addCode(found, [value]);
      found.add(domainEffects(this.catalog, type));
    });
  }

  /** A row that moves between partitions is deleted from one and inserted in the other. */
  private commandsSeenBy(relation: Relation, command: WriteCommand, column: string | undefined): WriteCommand[] {
    return command === "update" && this.mayMove(relation, column) ? ["update", "insert", "delete"] : [command];
  }

  private mayMove(relation: Relation, column: string | undefined): boolean {
    const index = relation.columns.findIndex(({ name }) => name === column);
    return uses(this.code(relation.oid).partitionBound, index);
  }

  private writeThrough(found: SummaryBuilder, view: EffectSummary, command: WriteCommand): void {
    found.add(view);
    for (const oid of view.reads) found.write(oid, kindsOf(command, this.relation(oid).columns.keys()));
  }

  private referentialActions(target: Oid, command: WriteCommand, column: number): EffectSummary {
    const found = new SummaryBuilder();
    for (const child of this.referrers.get(target) ?? []) {
      for (const key of child.foreignKeys) {
        if (key.target !== target || (command === "update" && !key.targetColumns.includes(column))) continue;
        const action = command === "update" ? key.onUpdate : key.onDelete;
        if (action === "none") continue;
        const columns = command === "delete" && key.deleteSets.length > 0 ? key.deleteSets : key.columns;
        if (action === "set-null" && refusesNull(child, columns)) continue;
        found.write(child.oid, kindsOf(action === "cascade" ? command : "update", columns));
      }
    }
    return found;
  }

  private addTrigger(found: SummaryBuilder, relation: Relation, index: number): Body {
    const { when, body } = must(this.code(relation.oid).triggers[index]);
    this.addCode(found, [when, body.statements]);
    return body;
  }

  private addCode(found: SummaryBuilder, pieces: readonly (IrNode | null)[]): void {
    for (const piece of pieces) if (piece) found.add(directEffectsOf(this.catalog, piece));
  }

  /** The relation's direct parents and children. The closure then reaches the whole inheritance tree. */
  private family(relation: Relation): Relation[] {
    return [...relation.parents, ...relation.children].flatMap((oid) => this.catalog.relations.get(oid) ?? []);
  }

  private relation(oid: Oid): Relation {
    return must(this.catalog.relations.get(oid), "a relation");
  }

  private code(oid: Oid): RelationCode {
    return must(this.program.relations.get(oid), "a relation's code");
  }
}

const fires = ({ mode }: Trigger): boolean => mode === "origin" || mode === "always";

/** Whether an update that sets these columns to NULL fails before any code sees the row. */
function refusesNull({ columns, triggers, rules, children }: Relation, indexes: readonly number[]): boolean {
  const runsFirst = ({ commands, timing, perRow }: Trigger): boolean =>
    commands.includes("update") && (timing === "before" || !perRow);
  const isPlain = rules.length + children.length === 0 && !triggers.some(runsFirst);
  return isPlain && indexes.some((index) => columns[index]?.notNull);
}

function kindsOf(command: WriteCommand, columns: Iterable<number>): Partial<WriteKinds> {
  return command === "update" ? { update: new Set(columns) } : { [command]: true };
}

function record(found: SummaryBuilder, event: Event | null, follows: EffectSummary): void {
  found.addLasting(follows);
  if (!event || event.kind === "policies") return;
  if (event.kind === "read") found.reads.add(event.oid);
  else if (event.kind === "call") found.calls.add(event.oid);
  else found.write(event.oid, event.kind === "truncate" ? { truncate: true } : kindsOf(event.kind, [event.column]));
}

function uses(expr: Expr | null, column: number): boolean {
  const used = expr ? columnsUsed(expr, ROW) : null;
  return used !== null && (used.has(column) || used.has(WHOLE_ROW));
}

/** The columns in which the row that a BEFORE trigger returns may differ from both NEW and OLD as they came. */
export function fieldsChangedBy({ statements, special }: Body, relation: Relation): Set<number> {
  const isRow = (slot: number): boolean => slot === special.new || slot === special.old;
  const isKept = (value: Expr): boolean =>
    (value.kind === "constant" && value.text === null) ||
    (value.kind === "variable" && isRow(value.slot)) ||
    (value.kind === "coalesce" && value.operands.every(isKept)) ||
    (value.kind === "case" && isKept(value.otherwise) && value.arms.every((arm) => isKept(arm.result)));
  const columns = new Set<number>();
  let changesAll = false;
  visitStatements(statements, (statement) => {
    if (statement.kind === "return") changesAll ||= statement.value !== null && !isKept(statement.value);
    if (statement.kind === "opaque") changesAll ||= statement.returns || [...assignedSlots([statement])].some(isRow);
    const into = statement.kind === "loop" ? statement.over?.into : "into" in statement ? statement.into : null;
    changesAll ||= into?.kind === "record" && isRow(into.slot);
    const targets = "target" in statement ? [statement.target] : into?.kind === "each" ? into.targets : [];
    for (const { slot, field } of targets) {
      if (!isRow(slot)) continue;
      if (field === null) changesAll = true;
      else columns.add(field);
    }
  });
  return changesAll ? new Set(relation.columns.keys()) : columns;
}
