import type { Command } from "../../core/types";
import type { Rule } from "../../program/intent/types";
import { BOOL_OID, constantExpr } from "../../program/ir/build";
import { tableName } from "../../schema/catalog/lookup";
import { permittedColumns } from "../../schema/catalog/privileges";
import type { Relation } from "../../schema/catalog/types";
import { mayHold } from "../../verify/checks/rule";
import type { Analysis, Cell } from "../../verify/checks/types";
import { SchemaComparison } from "../../verify/compare/comparison";
import type { Confirmed } from "../../verify/compare/example";
import type { ComparedRoute } from "../../verify/compare/excess";
import { SchemaPair } from "../../verify/compare/pair";
import { ALL_ACCESS } from "../../verify/compare/required-access";
import type { Side } from "../../verify/compare/side";
import type { Change, DiffAnswer, Harm } from "../../verify/compare/types";
import { clauseKinds, passesPolicies } from "../../verify/encode/policies";
import { anyRow, columnOf } from "../../verify/encode/rows";
import { callerScope } from "../../verify/encode/scope";
import { entryKey, isDirect } from "../../verify/routes/entry-points";
import { describeEntry } from "../findings/paths";
import type { HarmFilter } from "./harm";
import { type Undecided, undecidedOn } from "./unknown";
import { describeChangeWitness, describeRefusal, harmTitle, titleOf } from "./words";

/** More examples than this say little more about one cell. */
const MAX_EXAMPLES = 4;

const ANYONE: Rule = {
  expr: constantExpr(BOOL_OID, "t"),
  sql: "true",
  onPair: false,
  text: "public",
  source: "inferred",
  branches: [],
  location: null,
};

export interface Excesses {
  readonly answer: DiffAnswer;
  readonly changes: readonly Change[];
  readonly open: Undecided | null;
}

/** Finds what one schema allows and the other doesn't. */
export class Direction {
  private readonly comparison: SchemaComparison;
  private readonly pair: SchemaPair;
  /** The routes that are proved to give nothing new. */
  private readonly covered = new Set<string>();

  constructor(
    private readonly direction: Change["direction"],
    subject: Side,
    other: Side,
  ) {
    this.pair = new SchemaPair(subject, other);
    this.comparison = new SchemaComparison(this.pair, ALL_ACCESS, direction);
  }

  /** `table` is the subject's, if it has one. With `isNamedOnly`, code that may do anything at all is left out. */
  async excessesIn(table: Relation | undefined, command: Command, isNamedOnly: boolean): Promise<Excesses> {
    const changes: Change[] = [];
    let open: Undecided | null = null;
    for (const route of table ? this.comparison.routesTo(this.cellOf(table, command)) : []) {
      const { entry, cell } = route;
      const isNamed = namesTable(route);
      if (changes.length >= MAX_EXAMPLES || (!isNamed && (isNamedOnly || open || changes.length > 0))) continue;
      // Triggers and cascades mostly repeat what a plainer example has shown.
      const isSideEffect =
        entry.kind === "statement" &&
        !entry.relation.view &&
        !isDirect(this.pair.subject.schema, entry, cell.table, command);
      if (isSideEffect && changes.length > 0) continue;
      const decision = await this.comparison.ask(route);
      if (decision.kind === "exceeds") changes.push(this.changeOf(route, decision.example));
      else if (decision.kind === "open") open ??= undecidedOn(entry, decision.cause);
      else this.covered.add(keyOf(route));
    }
    const unseen =
      table && !open && changes.length === 0 && (await this.comparison.unseenStepIn(this.cellOf(table, command)));
    if (unseen) open = undecidedOn(unseen.entry, unseen.cause);
    return changes.length > 0
      ? { answer: "yes", changes, open: null }
      : { answer: open ? "unknown" : "no", changes, open };
  }

  /** The first example of the worst kind of harm that is gained in a cell. */
  async harmIn(
    table: Relation,
    command: Command,
    filters: readonly HarmFilter[],
    isNamedOnly: boolean,
  ): Promise<Harm | "no" | "unknown"> {
    const routes = this.comparison
      .routesTo(this.cellOf(table, command))
      .filter((route) => !this.covered.has(keyOf(route)));
    let isOpen = false;
    for (const filter of filters) {
      for (const route of routes) {
        if (!namesTable(route) && (isNamedOnly || isOpen)) continue;
        const decision = await this.comparison.ask(route, filter);
        isOpen ||= decision.kind === "open";
        if (decision.kind !== "exceeds") continue;
        const { direction: _, reproduction, ...change } = this.changeOf(route, decision.example);
        const title = harmTitle(route, filter, change.column);
        return { ...change, kind: filter.kind, title, reproduction: reproduction.allowed };
      }
    }
    return isOpen ? "unknown" : "no";
  }

  /** Examples by the caller's own statement on the table, which is the subject's. */
  async directExcessesIn(table: Relation, command: Command): Promise<Change[]> {
    const changes: Change[] = [];
    for (const route of this.comparison.routesTo(this.cellOf(table, command))) {
      if (!isDirect(this.pair.subject.schema, route.entry, table, command)) continue;
      const decision = await this.comparison.ask(route);
      if (decision.kind === "exceeds") changes.push(this.changeOf(route, decision.example));
    }
    return changes;
  }

  /** A cell whose rules permit everything. It keeps the table's ownership only to make the examples easier to read. */
  cellOf(table: Relation, command: Command): Cell {
    const ownership = this.pair.subject.intent.tables.get(table.oid)?.ownership ?? null;
    const rules = { select: ANYONE, insert: ANYONE, update: ANYONE, delete: ANYONE };
    return { table, command, intent: { table: table.oid, ownership, rules, protections: [], visible: [] } };
  }

  private changeOf(
    route: ComparedRoute,
    { column, policy, needsNewRows, witness, refusal, reproduction }: Confirmed,
  ): Change {
    const { direction } = this;
    const { cell, entry, role } = route;
    const isPartial = this.isPartlyOpen(route);
    const ungranted = isPartial && refusal.kind === "error" ? this.ungranted(route) : [];
    return {
      direction,
      table: tableName(cell.table),
      command: cell.command,
      role,
      route: describeEntry(entry),
      column,
      title: titleOf({ ...route, direction, column, needsNewRows, isPartial, ungranted }),
      policy: policy?.name ?? null,
      location: policy?.location ?? (entry.kind === "call" ? entry.routine : entry.relation).location,
      witness: describeChangeWitness(witness, route, column),
      refusal: describeRefusal(refusal),
      reproduction,
    };
  }

  /** The columns that the role's own statement may name in the subject, and not in the other schema. */
  private ungranted({ cell: { table, command }, entry, role }: ComparedRoute): string[] {
    const { subject, other } = this.pair;
    const twin = this.pair.twinOf(table);
    if (!twin || command === "delete" || !isDirect(subject.schema, entry, table, command)) return [];
    const granted = ({ schema }: Analysis, relation: Relation): string[] =>
      permittedColumns(schema.catalog, role, relation, command).map((index) => columnOf(relation, index).name);
    const kept = granted(other, twin);
    return granted(subject, table).filter((name) => !kept.includes(name));
  }

  /** Whether the role's own statement reaches some row in the other schema. */
  private isPartlyOpen({ cell: { table, command }, role }: ComparedRoute): boolean {
    const { schema, routes } = this.pair.other;
    const twin = this.pair.twinOf(table);
    if (!twin || !routes.entries.some((entry) => isDirect(schema, entry, twin, command) && entry.roles.includes(role)))
      return false;
    return mayHold(schema, role, (context) =>
      context.terms.and(
        ...clauseKinds(command).map((kind) =>
          passesPolicies(twin, command, kind, anyRow(context, twin), callerScope(context)),
        ),
      ),
    );
  }
}

function namesTable({ entry: { effects }, cell: { table } }: ComparedRoute): boolean {
  return effects.reads.has(table.oid) || effects.writes.has(table.oid);
}

function keyOf({ cell, entry, role }: ComparedRoute): string {
  const object = entry.kind === "call" ? entry.routine : entry.relation;
  return JSON.stringify([cell.table.oid, cell.command, entryKey(entry), object.oid, role]);
}
