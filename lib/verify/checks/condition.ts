import { must } from "../../core/unreachable";
import { isBookkeeping } from "../../schema/catalog/lookup";
import type { Oid, Relation } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { EncodingContext } from "../encode/context";
import type { RowEffect } from "../encode/execution";
import { defaultValue } from "../encode/new-row";
import { columnIndex, columnOf, type SymbolicRow } from "../encode/rows";
import { callerScope } from "../encode/scope";
import { hasToken, namesAttacker } from "../encode/session";
import { familyOf } from "../encode/types";
import { constant, lazyTuple, same, type Tuple, type Value } from "../encode/value";
import { isDirect } from "../routes/entry-points";
import { installReadabilityTest, type SymbolicStep } from "../routes/step";
import type { VerificationCondition } from "../solve";
import { guessArguments, guessDynamicSqlArguments } from "./argument-heuristics";
import { budgetOf } from "./budget";
import { keepAlive } from "./heartbeat";
import { memoized } from "./memo";
import { castsSucceed } from "./rule";
import type { Chain } from "./setup";
import type { Analysis, Cell } from "./types";
import { type Alternative, changesRow } from "./violations";

/** A formula that is satisfiable if some steps break a cell's rule. UNSAT means that they can't. */
export interface CellCondition extends VerificationCondition {
  readonly cell: Cell;
  /** The steps that come before `action`. */
  readonly setup: readonly SymbolicStep[];
  /** For an escalation: the one of them that gains the access. */
  readonly gaining: SymbolicStep | null;
  /** The gaining step with other input, which must gain nothing. Set where the caller's input has to be the cause. */
  readonly contrast?: () => SymbolicStep;
  /** What is known of the gain beforehand. */
  readonly chain?: Chain;
  /** Set where it asks the opposite: whether a step that the rule permits is refused. */
  readonly isLockout?: boolean;
  readonly action: SymbolicStep;
  readonly alternatives: readonly Alternative[];
}

export function newContext(analysis: Analysis, role: string, watched: Iterable<Relation>): EncodingContext {
  keepAlive(analysis);
  const context = new EncodingContext(analysis.schema, role, budgetOf(analysis).share);
  for (const table of watched) context.watched.add(table);
  context.postponedAtoms = new Set();
  installReadabilityTest(context);
  context.selectRuleOf = ({ oid }) => analysis.intent.tables.get(oid)?.rules.select.expr;
  context.ruledViews = memoized(analysis, "ruled views", () => ruledViews(analysis));
  return context;
}

function ruledViews({ schema, intent }: Analysis): Set<Oid> {
  const declared = [...intent.tables.values()].flatMap(({ rules, visible, protections }) => [
    ...Object.values(rules).filter(({ source }) => source === "declared"),
    ...visible.map(({ to }) => to),
    ...protections.flatMap(({ unless }) => unless ?? []),
  ]);
  const read = declared.flatMap(({ expr }) => [...schema.effects.of(expr).reads]);
  return new Set(read.filter((oid) => schema.catalog.relations.get(oid)?.kind === "materialized"));
}

/** Asks whether any of the alternatives can happen, and says what kind of attack would show it best. */
export function cellCondition(
  context: EncodingContext,
  cell: Cell,
  earlier: Pick<CellCondition, "setup" | "gaining" | "chain"> | null,
  action: SymbolicStep,
  given: Term,
  all: readonly Alternative[],
): CellCondition {
  const { terms } = context;
  const alternatives = all.filter(({ when }) => when !== FALSE);
  const errors = alternatives.filter(({ isError }) => isError).map(({ when }) => when);
  const formula = terms.and(
    terms.or(...alternatives.map(({ when }) => when)),
    given,
    terms.or(action.succeeds, ...errors),
  );
  const preferOfEach = (
    kind: Parameters<EncodingContext["preferGlobally"]>[0],
    build: (alternative: Alternative) => Term,
  ): void => {
    context.preferGlobally(kind, () =>
      terms.and(...alternatives.map((alternative) => terms.implies(alternative.when, build(alternative)))),
    );
  };
  // A rule that raises an error confirms nothing.
  preferOfEach("replayable", ({ effect, target }) =>
    terms.and(
      ...[target, effect?.new].map((row) => (row ? castsSucceed(context, cell.intent.rules[cell.command], row) : TRUE)),
    ),
  );
  const owners = cell.intent.ownership?.columns ?? [];
  const hasOwner = (row: Tuple): Term => terms.or(...owners.map((index) => terms.not(row.get(index).isNull)));
  const reached = ({ violation, effect, target }: Alternative): Tuple | null =>
    violation.kind === "stored" ? (effect?.new ?? null) : target;
  if (owners.length > 0)
    preferOfEach("victim", (alternative) => {
      const row = reached(alternative);
      return row ? hasOwner(row) : TRUE;
    });
  if (hasToken(context) && !earlier?.gaining) {
    const signable = [...cell.table.columns.keys()].filter(
      (index) => !isBookkeeping(cell.table, columnOf(cell.table, index)),
    );
    // A row that says who wrote it is no forgery.
    preferOfEach("unsigned", ({ violation, effect }) =>
      violation.kind === "stored" && effect?.new
        ? terms.not(terms.or(...signable.map((index) => namesAttacker(context, must(effect.new).get(index)))))
        : TRUE,
    );
  }
  if (cell.intent.ownership?.identity === "uid" && hasToken(context)) {
    const isOwn = (row: Tuple): Term => terms.or(...owners.map((index) => namesAttacker(context, row.get(index))));
    preferOfEach("tidy", ({ violation, target }) =>
      violation.kind === "row" && target ? terms.not(isOwn(target)) : TRUE,
    );
  }
  // An update that changes only what a trigger stamps on the row shows little.
  preferOfEach("tidy", ({ effect, target }) =>
    target && effect?.cause === "statement" && cell.command === "update"
      ? changesAsSent(context, cell.table, target, effect)
      : TRUE,
  );
  // A witness is clearer if the protected column starts at its default, as in `user` to `admin`.
  preferOfEach("tidy", ({ violation, target }) =>
    violation.kind === "protected" && target ? holdsDefault(context, cell.table, target, violation.column) : TRUE,
  );
  if (cell.table.schema === "storage" && cell.table.name === "objects") {
    const isFile = (row: Tuple): Term =>
      terms.and(...["bucket_id", "name"].map((name) => terms.not(row.get(columnIndex(cell.table, name)).isNull)));
    preferOfEach("victim", ({ effect, target }) =>
      terms.and(...[effect?.new, target].map((row) => (row ? isFile(row) : TRUE))),
    );
    preferOfEach("filtered", ({ effect, target }) => isInKnownBucket(context, cell.table, must(target ?? effect?.new)));
  }
  // Taking a row shows more than handing one over, or than setting one column.
  context.preferGlobally("tidy", () =>
    terms.or(
      ...alternatives
        .filter(({ violation }) => violation.kind === "row" || cell.command === "insert")
        .map(({ when }) => when),
    ),
  );

  const target = alternatives.find((alternative) => alternative.target)?.target;
  if (
    target &&
    cell.command === "select" &&
    action.entry.kind !== "download" &&
    (errors.length > 0 || !isDirect(context.schema, action.entry, cell.table, "select"))
  )
    preferNonNull(context, cell.table, target);
  guessDynamicSqlArguments(context, action, cell);
  if (target && action.run.opaqueCalls.length + [...context.opaqueTerms.values()].length > 0)
    guessArguments(context, action, cell, target);
  return { context, cell, formula, setup: [], gaining: null, ...earlier, action, alternatives };
}

function changesAsSent(context: EncodingContext, table: Relation, old: Tuple, { proposed, new: row }: RowEffect): Term {
  if (!proposed || !row || table.triggers.length === 0) return TRUE;
  const kept = (index: number): Value => (proposed.get(index).term === row.get(index).term ? row : old).get(index);
  return changesRow(context, table, old, lazyTuple(old.width, kept));
}

/** Whether a column still has its default, where that is a constant. */
export function holdsDefault(context: EncodingContext, table: Relation, row: Tuple, column: number): Term {
  const fallback = defaultValue(table, column, callerScope(context));
  const isConstant = ["constant", "true", "false"].includes(fallback.term.kind) && fallback.isNull === FALSE;
  return isConstant ? same(context, fallback, row.get(column)) : TRUE;
}

/** A NULL that leaks shows nothing. */
export function preferNonNull(context: EncodingContext, table: Relation, target: SymbolicRow): void {
  for (const [index, column] of table.columns.entries()) {
    const isKey = table.foreignKeys.some((key) => key.columns.includes(index));
    if (column.notNull || isKey || !["text", "number", "json", "uuid"].includes(familyOf(context.catalog, column.type)))
      continue;
    if (!isBookkeeping(table, column))
      context.preferGlobally("tidy", () => context.terms.not(target.get(index).isNull));
  }
}

/** An example is more convincing in a bucket that the app has. */
function isInKnownBucket(context: EncodingContext, objects: Relation, file: Tuple): Term {
  const id = file.get(columnIndex(objects, "bucket_id"));
  const { buckets } = context.catalog;
  return buckets.length === 0
    ? TRUE
    : context.terms.or(...buckets.map((bucket) => same(context, id, constant(context, id.type, bucket.id))));
}
