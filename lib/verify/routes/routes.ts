import { getOrCreate } from "../../core/collections";
import type { Command } from "../../core/types";
import { must } from "../../core/unreachable";
import { isUnbounded } from "../../program/ir/effect-summary";
import type { Body, EffectSummary, RelationCode, WriteKinds } from "../../program/ir/types";
import { assignedSlots, blocksOf, variablesUsed, visitStatements } from "../../program/ir/walk";
import { descendants, relationOf, rootOf } from "../../schema/catalog/lookup";
import type { Oid, Relation, Trigger } from "../../schema/catalog/types";
import type { AnalyzedSchema } from "../encode/context";
import { hasEffects } from "../encode/hoist";
import { checksQuoteRow, mayFailOnValues, mayPassOnValues, passesOnArguments, raisesValues } from "../encode/row-calls";
import { writesOf } from "../encode/state";
import { allEntryPoints, type EntryPoint, isDirect } from "./entry-points";

type TriggerCode = RelationCode["triggers"][number];

const ANY_TABLE: Oid = -1;

export function mayAffect(effects: EffectSummary, table: Relation, command: Command): boolean {
  if (isUnbounded(effects)) return true;
  if (command === "select") return effects.reads.has(table.oid) || effects.writes.has(table.oid);
  const writes = writesOf(effects, table);
  return writes !== undefined && (command === "update" ? writes.update.size > 0 : writes[command]);
}

/** Whether writes of these kinds may fire a trigger. A row that moves between partitions is deleted and inserted. */
export function firesOn(relation: Relation, { perRow, commands }: Trigger, kinds: WriteKinds): boolean {
  if (relation.partitionBound !== null || relation.kind === "partitioned" || (!perRow && kinds.truncate)) return true;
  return commands.some((command) =>
    command === "update" ? kinds.update.size > 0 : command !== "select" && kinds[command],
  );
}

/** Finds the entry points that could reach a table. It uses effect summaries alone, so it over-approximates. */
export class Routes {
  readonly entries: readonly EntryPoint[];
  private readonly numbers: ReadonlyMap<EntryPoint, number>;
  /** The effects of each relation's attached code other than triggers: rules, and policies or defaults that write. */
  private readonly attached = new Map<Oid, EffectSummary[]>();
  private readonly quoting = new Map<Oid, boolean>();
  private readonly writingTests = new Map<Oid, boolean>();

  /** Indexes into `entries` by table, which keep lookups from being quadratic in the number of tables. */
  private readonly positions = { naming: new Map<Oid, number[]>(), writing: new Map<Oid, number[]>() };

  constructor(
    private readonly schema: AnalyzedSchema,
    callers: readonly string[],
  ) {
    this.entries = allEntryPoints(schema, callers);
    this.numbers = new Map(this.entries.map((entry, position) => [entry, position]));
    const { catalog, program, effects } = schema;
    for (const [position, entry] of this.entries.entries()) {
      const { reads, writes } = entry.effects;
      const writing = isUnbounded(entry.effects) ? [ANY_TABLE] : [...writes.keys()];
      const own = entry.kind === "call" ? [] : [entry.relation.oid, rootOf(catalog, entry.relation).oid];
      const note = (index: Map<Oid, number[]>, oids: readonly Oid[]): void => {
        for (const oid of new Set(oids)) getOrCreate(index, oid, () => []).push(position);
      };
      note(this.positions.writing, writing);
      note(this.positions.naming, [...writing, ...reads, ...own]);
    }
    for (const [oid, code] of program.relations) {
      const exprs = [
        ...code.policies.flatMap((policy) => [policy.using, policy.withCheck]),
        ...code.defaults,
        ...code.checks,
      ];
      this.attached.set(oid, [
        ...code.rules.map((rule) => effects.ofSummary(rule.summary)),
        ...exprs.flatMap((expr) => (expr ? [effects.of(expr)] : [])).filter(hasEffects),
        // A default's value is stored, so the caller can read back what the default read.
        ...code.defaults
          .flatMap((expr) => (expr ? [effects.of(expr)] : []))
          .filter((summary) => summary.reads.size > 0),
      ]);
    }
  }

  /** A number that tells an entry point from all others. */
  positionOf(entry: EntryPoint): number {
    return this.numbers.get(entry) ?? -1;
  }

  /**
   * The entry points that may reach a table's rows, other than by a foreign key's action alone. Direct ones come first.
   */
  to(table: Relation, command: Command): EntryPoint[] {
    const rank = (entry: EntryPoint): number => {
      if (isDirect(this.schema, entry, table, command))
        return entry.kind === "statement" && entry.relation === table ? 0 : 1;
      return isUnbounded(entry.effects) ? 3 : 2;
    };
    return this.candidatesFor([table.oid])
      .filter((entry) => this.leadsTo(entry, table, command))
      .sort((a, b) => rank(a) - rank(b));
  }

  /** The entry points that may write any of these tables. */
  writing(tables: ReadonlySet<Oid>): EntryPoint[] {
    const writers = this.candidatesFor(tables, "writing").filter(
      ({ effects }) => isUnbounded(effects) || [...tables].some((oid) => effects.writes.has(oid)),
    );
    const rank = (entry: EntryPoint): number =>
      isUnbounded(entry.effects) ? 2 : entry.kind === "statement" && tables.has(entry.relation.oid) ? 0 : 1;
    return writers.sort((a, b) => rank(a) - rank(b));
  }

  /**
   * The entry points that name one of these tables or its partitions, or whose effects are unbounded, in their original
   * order.
   */
  private candidatesFor(tables: Iterable<Oid>, kind: keyof Routes["positions"] = "naming"): EntryPoint[] {
    const found = new Set([...tables, ANY_TABLE].flatMap((oid) => this.positions[kind].get(oid) ?? []));
    return [...found].sort((a, b) => a - b).map((position) => must(this.entries[position]));
  }

  private leadsTo(entry: EntryPoint, table: Relation, command: Command): boolean {
    if (isDirect(this.schema, entry, table, command)) return true;
    if (entry.kind === "download") return command === "select" && entry.relation === table;
    const byCode = (effects: EffectSummary): boolean =>
      mayAffect(this.schema.effects.withoutCascades(effects), table, command);
    const changes = entry.effects.writes.get(table.oid);
    // A foreign key's action shows the rows that it changes to the table's triggers and constraints.
    const showsChangedRows =
      command === "select" &&
      changes !== undefined &&
      (((changes.delete || changes.update.size > 0) &&
        (this.passesOnRows(table, changes) || this.failsOnRows(table, changes))) ||
        (changes.update.size > 0 && checksQuoteRow(this.schema, table)));
    if (entry.kind === "call" || (entry.kind === "statement" && entry.relation.view))
      return byCode(entry.effects) || showsChangedRows;
    const mayReach = mayAffect(entry.effects, table, command);
    // A statement on an inheritance parent reaches the children's rows.
    const isOnAncestor = entry.command === command && command !== "insert" && entry.relation.children.length > 0;
    if (
      isOnAncestor &&
      mayReach &&
      rootOf(this.schema.catalog, entry.relation).kind !== "partitioned" &&
      table.parents.length > 0
    )
      return true;
    if (command === "select" && mayReach && this.quotesRows(entry.relation)) return true;
    if (entry.command === "select") return hasEffects(entry.effects) && mayReach;
    if (showsChangedRows) return true;
    const involved = new Set([entry.relation.oid, ...entry.effects.writes.keys()]);
    // Code that changes the session changes what the rest of the statement may reach.
    const reaches = (effects: EffectSummary): boolean => effects.setsSession || byCode(effects);
    const triggerReaches = ([oid, kinds]: [Oid, WriteKinds]): boolean =>
      this.triggersOf(oid, kinds).some(({ body }) => reaches(this.schema.effects.of(body.statements)));
    return (
      mayReach &&
      ([...involved].some((oid) => this.attached.get(oid)?.some(reaches)) ||
        [...entry.effects.writes].some(triggerReaches))
    );
  }

  /** A relation's triggers, or those that some kinds of write may fire. */
  private triggersOf(oid: Oid, kinds?: WriteKinds): TriggerCode[] {
    const relation = relationOf(this.schema.catalog, oid);
    return must(this.schema.program.relations.get(oid)).triggers.filter(
      (_, index) => !kinds || firesOn(relation, must(relation.triggers[index]), kinds),
    );
  }

  /** Whether a table's policies, constraints, defaults or WHEN clauses call code that may put a stored value in an error. */
  private quotesRows({ oid, columns }: Relation): boolean {
    const { program, effects } = this.schema;
    return getOrCreate(this.quoting, oid, () => {
      const { policies, checks, defaults, triggers } = must(program.relations.get(oid));
      return [
        ...policies.flatMap(({ using, withCheck }) => [using, withCheck]),
        ...triggers.map(({ when }) => when),
        ...columns.flatMap(({ type }) => program.domainChecks.get(type) ?? []),
        ...checks,
        ...defaults,
      ].some((expr) => expr && effects.mayQuoteRows(effects.of(expr)));
    });
  }

  /** The steps that read or write a table, or that may do anything. */
  naming(table: Relation): EntryPoint[] {
    return this.candidatesFor([table.oid]);
  }

  /** The steps that may copy a table's rows, be they stored already or written by the step. */
  copying(table: Relation): EntryPoint[] {
    return this.candidatesFor([table.oid]).filter((entry) => {
      const { writes, writesUnlisted, storesElsewhere, settings } = entry.effects;
      // Code that may do anything is a route to the table's own rows.
      if (
        isUnbounded(entry.effects) ||
        (writes.size + settings.size === 0 && !writesUnlisted && !storesElsewhere) ||
        entry.kind === "download"
      )
        return false;
      const own = writes.get(table.oid);
      return this.leadsTo(entry, table, "select") || (own !== undefined && this.passesOnRows(table, own));
    });
  }

  /** Whether the code that is attached to a table may put a value of OLD or NEW in another row, column or error. */
  passesOnRows(table: Relation, kinds?: WriteKinds): boolean {
    const { catalog, effects } = this.schema;
    const passesOn = ({ when, body }: TriggerCode): boolean =>
      raisesValues(body) ||
      movesFields(body) ||
      mayPassOnValues(this.schema, effects.of(body.statements)) ||
      (when !== null && passesOnArguments(this.schema, when));
    return [table, ...descendants(catalog, table)].some(
      (each) => each.rules.length > 0 || this.triggersOf(each.oid, kinds).some(passesOn) || this.testsWrite(each),
    );
  }

  /** Whether a table's policies or constraints call code that writes, and so may store a value of the row that they test. */
  private testsWrite({ oid, columns }: Relation): boolean {
    const { program, effects } = this.schema;
    return getOrCreate(this.writingTests, oid, () => {
      const { policies, checks } = must(program.relations.get(oid));
      return [
        ...policies.flatMap(({ using, withCheck }) => [using, withCheck]),
        ...columns.flatMap(({ type }) => program.domainChecks.get(type) ?? []),
        ...checks,
      ].some((expr) => expr && hasEffects(effects.of(expr)));
    });
  }

  /** Whether a table's triggers may fail with an error in which Postgres quotes a value of OLD or NEW. */
  private failsOnRows(table: Relation, kinds: WriteKinds): boolean {
    return [table, ...descendants(this.schema.catalog, table)].some(({ oid }) =>
      this.triggersOf(oid, kinds).some(({ body }) => mayFailOnValues(this.schema, body)),
    );
  }
}

/** Whether a trigger function sets a field of NEW from a variable, such as another field. */
function movesFields({ statements, special }: Body): boolean {
  let found = false;
  visitStatements(statements, (statement) => {
    const isOwnStatement = blocksOf(statement).length === 0;
    found ||=
      isOwnStatement && assignedSlots([statement]).has(special.new ?? -1) && variablesUsed([statement]).size > 0;
  });
  return found;
}
