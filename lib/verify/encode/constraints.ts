import { must } from "../../core/unreachable";
import { DOMAIN_VALUE, type Expr, ROW } from "../../program/ir/types";
import { columnsUsed, visitExprs, WHOLE_ROW } from "../../program/ir/walk";
import { DEFAULT_COLLATION, descendants, relationOf, rootOf } from "../../schema/catalog/lookup";
import type { ForeignKey, Oid, Relation } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { equalityKey } from "./compare";
import type { EncodingContext } from "./context";
import { evaluate, holds, truth } from "./expression";
import { codeOf, withinBound } from "./read";
import { columnIndex, columnOf, projectRow, type SymbolicRow, storedTable } from "./rows";
import { callerScope, type Scope, withRow } from "./scope";
import { constant, same, type Tuple, truthOf, type Value } from "./value";

export function constraintScope(context: EncodingContext, row: Tuple): Scope {
  return withRow({ ...callerScope(context), seesAll: true }, ROW, row);
}

/**
 * Whether an expression's value never changes. A constraint that reads the clock, the session or a table held when its
 * row was written, but need not hold now.
 */
export function isImmutableExpr(context: EncodingContext, expr: Expr): boolean {
  let timeless = true;
  visitExprs(expr, (part) => {
    const call =
      part.kind === "call"
        ? part
        : part.kind === "array-test"
          ? part.test
          : part.kind === "distinct" || part.kind === "nullif"
            ? part.equals
            : null;
    const routine = call && context.catalog.routines.get(call.routine);
    if (part.kind === "keyword" || part.kind === "opaque") timeless = false;
    // The app may have replaced its own function since.
    if (routine && (routine.origin !== "system" || routine.volatility !== "immutable")) timeless = false;
  });
  return timeless;
}

function hintNull(context: EncodingContext, value: Value): void {
  if (value.isNull.kind === "apply") context.phaseHints.add(value.isNull);
}

type CheckFilter = (check: { isTimeless: boolean; validated: boolean; ofDomain: boolean }) => boolean;

/** The CHECK constraints of a row and of its domains that `keep` accepts. A constraint passes on NULL. */
export function checkTerms(context: EncodingContext, relation: Relation, row: Tuple, keep: CheckFilter): Term[] {
  const { terms, catalog, schema } = context;
  const scope = constraintScope(context, row);
  const passes = (expr: Expr, within: Scope): Term => terms.not(truth(expr, within).isFalse);
  const result = relation.checks.flatMap((check, index) => {
    const expr = must(codeOf(context, relation).checks[index]);
    return check.enforced &&
      keep({ isTimeless: isImmutableExpr(context, expr), validated: check.validated, ofDomain: false })
      ? [passes(expr, scope)]
      : [];
  });
  for (const [index, column] of relation.columns.entries()) {
    for (
      let type: Oid = column.type, shape = catalog.types.get(type)?.shape;
      shape?.kind === "domain";
      type = shape.base, shape = catalog.types.get(type)?.shape
    ) {
      const variables: Value[] = [];
      variables[DOMAIN_VALUE] = row.get(index);
      // A NULL can get into a NOT NULL domain through an outer join, so NOT NULL is never a fact.
      if (shape.notNull && keep({ isTimeless: false, validated: true, ofDomain: true }))
        result.push(terms.not(row.get(index).isNull));
      for (const [position, expr] of (schema.program.domainChecks.get(type) ?? []).entries()) {
        // A check that is not immutable is a soft constraint. It may refuse by raising an error, which NULL stands for.
        const validated = shape.checks[position]?.validated === true;
        if (keep({ isTimeless: isImmutableExpr(context, expr), validated, ofDomain: true }))
          result.push(
            terms.or(
              row.get(index).isNull,
              (isImmutableExpr(context, expr) ? passes : holds)(expr, { ...scope, variables }),
            ),
          );
      }
    }
  }
  return result;
}

/** Whether some leaf partition takes the row, with that partition's own checks. */
function hasPartition(context: EncodingContext, root: Relation, row: Tuple): Term {
  if (root.kind !== "partitioned") return TRUE;
  const { terms } = context;
  const leaves = descendants(context.catalog, root).filter((relation) => relation.kind !== "partitioned");
  return terms.or(
    ...leaves.map((leaf) => withinBound(leaf, projectRow(row, root, leaf), constraintScope(context, row))),
  );
}

/** The values of a unique key in a row, and whether the index holds the row under a key that can clash. */
function uniqueKeyOf(
  context: EncodingContext,
  relation: Relation,
  index: number,
  row: Tuple,
): { binds: Term; keys: Term[]; nulls: Term[] } {
  const { terms } = context;
  const key = must(relation.uniqueKeys[index]);
  const { parts, predicate } = must(codeOf(context, relation).uniqueKeys[index]);
  const scope = constraintScope(context, row);
  const values = parts.map((part) => evaluate(part, scope));
  const keys = values.map((value, position) => {
    const column = key.columns[position];
    return equalityKey(context, value, {
      type: value.type,
      collation: typeof column === "number" ? columnOf(relation, column).collation : DEFAULT_COLLATION,
    });
  });
  const nulls = values.map((value) => value.isNull);
  return {
    binds: terms.and(key.nullsDistinct ? terms.not(terms.or(...nulls)) : TRUE, holds(predicate, scope)),
    keys,
    nulls,
  };
}

export function keysClash(context: EncodingContext, relation: Relation, index: number, a: Tuple, b: Tuple): Term {
  const { terms } = context;
  const [left, right] = [uniqueKeyOf(context, relation, index, a), uniqueKeyOf(context, relation, index, b)];
  const parts = left.keys.map((key, position) => {
    const [isNull, otherIsNull] = [must(left.nulls[position]), must(right.nulls[position])];
    return terms.ite(
      terms.or(isNull, otherIsNull),
      terms.and(isNull, otherIsNull),
      terms.eq(key, must(right.keys[position])),
    );
  });
  return terms.and(...parts, left.binds, right.binds);
}

/** Whether a row refers to a parent by a foreign key. It refers to none if a part of the key is NULL. */
export function references(context: EncodingContext, key: ForeignKey, child: Tuple, parent: Tuple): Term {
  const { terms } = context;
  const target = relationOf(context.catalog, key.target);
  const parts = key.columns.map((column, position) => {
    const index = must(key.targetColumns[position]);
    const [own, theirs] = [child.get(column), parent.get(index)];
    const ordering = { type: theirs.type, collation: columnOf(target, index).collation };
    const equal =
      own.term.sort === theirs.term.sort
        ? terms.eq(equalityKey(context, own, ordering), equalityKey(context, theirs, ordering))
        : terms.fresh("same key", TRUE.sort);
    return terms.and(terms.not(own.isNull), terms.not(theirs.isNull), equal);
  });
  return terms.and(...parts);
}

export function hasNullKey(context: EncodingContext, key: ForeignKey, row: Tuple): Term {
  return context.terms.or(...key.columns.map((column) => row.get(column).isNull));
}

function hasStoredParent(context: EncodingContext, relation: Relation, key: ForeignKey, row: SymbolicRow): Term {
  const { terms, catalog } = context;
  const target = relationOf(catalog, key.target);
  const store = rootOf(catalog, target);
  const table = storedTable(context, store);
  const id = terms.apply(`parent by ${relation.oid} ${key.name}`, [row.id], context.rowSort(table));
  for (const column of key.columns) hintNull(context, row.get(column));
  return terms.or(
    hasNullKey(context, key, row),
    terms.and(context.present(table, id), references(context, key, row, projectRow(table.at(id), store, target))),
  );
}

/**
 * The validated constraints, which every stored row satisfies. Other checks that Postgres makes when the replay seeds
 * the row are soft constraints.
 */
export function storedRowConstraints(context: EncodingContext, relation: Relation, row: SymbolicRow): Term {
  const { terms } = context;
  if (relation.kind === "foreign" || relation.kind === "materialized") return TRUE;
  const isPresent = context.present(storedTable(context, relation), row.id);
  const unique = relation.uniqueKeys.map((key, index) => {
    const { binds, keys, nulls } = uniqueKeyOf(context, relation, index, row);
    for (const column of key.columns) if (column !== null) hintNull(context, row.get(column));
    // A key that determines its row is unique, without comparing every pair of rows.
    const parts = keys.map((term, position) =>
      terms.ite(key.nullsDistinct ? FALSE : must(nulls[position]), terms.variable("null key", term.sort), term),
    );
    const marks = key.nullsDistinct
      ? []
      : nulls.map((isNull) =>
          terms.ite(
            isNull,
            terms.constant(terms.sort("boolean"), "true"),
            terms.constant(terms.sort("boolean"), "false"),
          ),
        );
    const determinesRow = terms.implies(
      binds,
      terms.eq(terms.apply(`row by ${key.oid}`, [...parts, ...marks], row.id.sort), row.id),
    );
    if (key.plainEquality) return determinesRow;
    context.prefer(isPresent, "replayable", () => determinesRow, `unique ${key.oid}`);
    return TRUE;
  });
  const parents = relation.foreignKeys
    .filter((key) => key.validated && key.enforced)
    .map((key) => hasStoredParent(context, relation, key, row));
  // NULL passes a check, and spares the replay the search for a value that does.
  for (const check of codeOf(context, relation).checks)
    for (const column of columnsUsed(check, ROW)) if (column !== WHOLE_ROW) hintNull(context, row.get(column));
  context.prefer(
    isPresent,
    "replayable",
    () => terms.and(...checkTerms(context, relation, row, (check) => check.validated && !check.isTimeless)),
    "seedable",
  );
  return terms.and(
    ...unique,
    ...parents,
    isAsLoaded(context, relation, row),
    hasPartition(context, relation, row),
    ...checkTerms(context, relation, row, (check) => check.validated && check.isTimeless),
  );
}

/** Buckets are as the SQL leaves them, and one that it never creates is private. */
function isAsLoaded(context: EncodingContext, relation: Relation, row: Tuple): Term {
  const [id, flag] = [columnIndex(relation, "id"), columnIndex(relation, "public")];
  if (relation.schema !== "storage" || relation.name !== "buckets" || id < 0 || flag < 0) return TRUE;
  return context.terms.iff(truthOf(context, row.get(flag)).isTrue, isPublicBucket(context, row.get(id)));
}

export function isPublicBucket(context: EncodingContext, id: Value): Term {
  const open = context.catalog.buckets.filter((bucket) => bucket.isPublic);
  return context.terms.or(...open.map((bucket) => same(context, id, constant(context, id.type, bucket.id))));
}

/** The single-row constraints on a row that is being stored. NOT VALID checks apply to new rows too. */
export function newRowChecks(context: EncodingContext, store: Relation, row: Tuple): Term {
  const { terms } = context;
  if (store.kind === "foreign") return TRUE;
  const notNull = store.columns.map((column, index) => (column.notNull ? terms.not(row.get(index).isNull) : TRUE));
  const binds: CheckFilter = (check) => check.isTimeless && (check.validated || !check.ofDomain);
  const passesTheRest = context.preferring("replayable", () =>
    terms.and(...checkTerms(context, store, row, (check) => !binds(check))),
  );
  return terms.and(
    ...notNull,
    hasPartition(context, store, row),
    ...checkTerms(context, store, row, binds),
    passesTheRest,
  );
}
