/** The constraints that only the other schema has. Access to a row that violates one counts as new access. */

import { must } from "../../core/unreachable";
import { type Expr, ROW } from "../../program/ir/types";
import { columnsUsed } from "../../program/ir/walk";
import { descendants, referrersOf, relationOf, rootOf } from "../../schema/catalog/lookup";
import type { Column, ForeignKey, Relation } from "../../schema/catalog/types";
import { FALSE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { memoized } from "../checks/memo";
import { constraintScope, hasNullKey, isImmutableExpr, keysClash, references } from "../encode/constraints";
import { EncodingContext } from "../encode/context";
import type { RowEffect } from "../encode/execution";
import { truth } from "../encode/expression";
import { codeOf, withinBound } from "../encode/read";
import { columnOf, projectRow, type SymbolicRow, storedTable } from "../encode/rows";
import { familyOf, TYPE } from "../encode/types";
import { uninterpreted } from "../encode/uninterpreted";
import { constant, same, type Value } from "../encode/value";
import { uniqueKeyText } from "./dependencies";
import type { SchemaPair } from "./pair";

/** One such constraint. `holds` takes the other schema's context, and a row in that schema's columns. */
interface ExtraConstraint {
  /** Whether every stored row satisfies the constraint. */
  readonly bindsStored: boolean;
  /** Whether writes must satisfy the constraint although the encoding of writes omits it. */
  readonly isLeftOut: boolean;
  readonly holds: (context: EncodingContext, row: SymbolicRow) => Term;
}

const VARHDRSZ = 4;
const NUMBERS_BY_RANGE: readonly number[] = [TYPE.int2, TYPE.int4, TYPE.int8, TYPE.numeric];

/** The extra constraints on the twin of the subject's `table`. */
export function extraConstraintsOn(pair: SchemaPair, table: Relation): readonly ExtraConstraint[] {
  return memoized(pair.subject, `limits ${table.oid}`, () => {
    const twin = pair.twinOf(table);
    if (!twin || twin.view) return [];
    return [columnLimits, checkLimits, uniqueLimits, parentLimits, partitionLimits, unknownLimits].flatMap((limits) =>
      limits(pair, table, twin),
    );
  });
}

export function hasExtraStoredConstraints(pair: SchemaPair, table: Relation): boolean {
  return extraConstraintsOn(pair, table).some(({ bindsStored }) => bindsStored);
}

/** Whether the other schema could hold this stored row of the subject. */
export function isAdmitted(pair: SchemaPair, other: EncodingContext, table: Relation, id: Term): Term {
  const twin = pair.twinOf(table);
  if (!twin) return FALSE;
  const limits = extraConstraintsOn(pair, table).filter(({ bindsStored }) => bindsStored);
  return other.terms.and(...limits.map(({ holds }) => holds(other, storedTable(other, twin).at(id))));
}

/** The constraints that Postgres enforces on one write in the other schema, and that the encoding of writes omits. */
export function meetsOmittedConstraints(
  pair: SchemaPair,
  other: EncodingContext,
  { table, old, new: row, cause }: RowEffect,
): Term {
  const { terms, catalog } = other;
  const own = pair.twinOf(table);
  // The encoding of a foreign key's action omits them all.
  const isOmitted = ({ isLeftOut }: ExtraConstraint): boolean => isLeftOut || cause === "cascade";
  const limits = own && row ? extraConstraintsOn(pair, own).filter(isOmitted) : [];
  const blocks = ({ key }: { key: ForeignKey }): boolean => (row ? key.onUpdate : key.onDelete) === "none";
  const textOf = ({ child, key }: { child: Relation; key: ForeignKey }): string =>
    `${child.schema} ${child.name} ${key.definition.replace(/ ON (UPDATE|DELETE) .*/s, "")}`;
  const shared = own ? referrersOf(pair.subject.schema.catalog, own).filter(blocks).map(textOf) : [];
  const blockers = old ? referrersOf(catalog, table).filter((one) => blocks(one) && !shared.includes(textOf(one))) : [];
  const leavesNoOrphan = blockers.map(({ child, key }) => {
    const target = relationOf(catalog, key.target);
    const [before, after] = [projectRow(must(old), table, target), row && projectRow(row, table, target)];
    const store = rootOf(catalog, child);
    return terms.or(
      after ? terms.and(...key.targetColumns.map((index) => same(other, before.get(index), after.get(index)))) : FALSE,
      terms.not(
        other.exists(storedTable(other, store), (one) => references(other, key, projectRow(one, store, child), before)),
      ),
    );
  });
  return terms.and(...limits.map(({ holds }) => holds(other, must(row))), ...leavesNoOrphan);
}

function unknowable(what: string, table: Relation): ExtraConstraint {
  const opaque = { what, location: table.location, routine: null };
  return { bindsStored: true, isLeftOut: true, holds: (context) => context.terms.not(context.undecidable(opaque)) };
}

function columnLimits(pair: SchemaPair, table: Relation, twin: Relation): ExtraConstraint[] {
  return twin.columns.flatMap((column, index) => {
    const own = table.columns[pair.twinColumn(twin, index)];
    if (!own) return [];
    const isNotNull: ExtraConstraint = {
      bindsStored: true,
      isLeftOut: false,
      holds: (context, row) => context.terms.not(row.get(index).isNull),
    };
    return [...(column.notNull && !own.notNull ? [isNotNull] : []), ...typeLimits(pair, own, twin, index)];
  });
}

function typeLimits(pair: SchemaPair, own: Column, twin: Relation, index: number): ExtraConstraint[] {
  const column = columnOf(twin, index);
  if (column.typeSql === own.typeSql && !pair.isChanged(column.type)) return [];
  const onValue = (fits: (context: EncodingContext, value: Value) => Term): ExtraConstraint => ({
    bindsStored: true,
    isLeftOut: true,
    holds: (context, row) => context.terms.or(row.get(index).isNull, fits(context, row.get(index))),
  });
  const { catalog } = pair.subject.schema;
  const [shape, ownShape] = [pair.declaredTypes.get(column.type)?.shape, catalog.types.get(own.type)?.shape];
  if (shape?.kind === "enum" && ownShape?.kind === "enum") {
    const lacked = ownShape.labels.filter((label) => !shape.labels.includes(label));
    const isLacked = (context: EncodingContext, value: Value): Term =>
      context.terms.or(...lacked.map((label) => same(context, value, constant(context, column.type, label))));
    return lacked.length > 0 ? [onValue((context, value) => context.terms.not(isLacked(context, value)))] : [];
  }
  const isText = familyOf(catalog, column.type) === "text" && shape?.kind === "base" && column.type !== TYPE.name;
  if (isText && column.typmod < 0) return [];
  if (column.type === TYPE.varchar) {
    const isShorter = own.type === TYPE.varchar && own.typmod > 0 && own.typmod <= column.typmod;
    return isShorter ? [] : [onValue((context, value) => isNoLongerThan(context, value, column.typmod - VARHDRSZ))];
  }
  const [range, ownRange] = [NUMBERS_BY_RANGE.indexOf(column.type), NUMBERS_BY_RANGE.indexOf(own.type)];
  if (column.typmod < 0 && (column.type === own.type ? !pair.isChanged(own.type) : ownRange >= 0 && ownRange <= range))
    return [];
  return [unknowable(`the type of ${twin.name}.${column.name}, which differs between the schemas`, twin)];
}

function isNoLongerThan(context: EncodingContext, text: Value, most: number): Term {
  const render = ([sql]: readonly string[]): string => `char_length(${sql})`;
  const length = uninterpreted(context, { name: "length", render, type: TYPE.int4, nulls: "total", immutable: true }, [
    text,
  ]);
  return context.terms.not(context.terms.lt(constant(context, TYPE.int4, String(most)).term, length.term));
}

/** A constraint on a column that the subject lacks says nothing of the subject's rows. */
function isOnShared(pair: SchemaPair, twin: Relation, exprs: readonly (Expr | null)[]): boolean {
  const used = exprs.flatMap((expr) => (expr ? [...columnsUsed(expr, ROW)] : []));
  return used.every((index) => index < 0 || pair.twinColumn(twin, index) >= 0);
}

function checkLimits(pair: SchemaPair, table: Relation, twin: Relation): ExtraConstraint[] {
  const { schema } = pair.other;
  const reader = new EncodingContext(schema, "");
  const bare = (definition: string): string => definition.replace(/ NOT VALID$/, "");
  return twin.checks.flatMap((check, index) => {
    const expr = must(codeOf(reader, twin).checks[index]);
    const own = table.checks.find((one) => one.enforced && bare(one.definition) === bare(check.definition));
    const isExact = isImmutableExpr(reader, expr);
    const bindsStored = isExact && check.validated && !own?.validated && isOnShared(pair, twin, [expr]);
    const isLeftOut = !isExact && (!own || [...schema.effects.of(expr).calls].some((oid) => pair.isRedefined(oid)));
    const holds: ExtraConstraint["holds"] = (context, row) =>
      context.terms.not(truth(expr, constraintScope(context, row)).isFalse);
    return check.enforced && (bindsStored || isLeftOut) ? [{ bindsStored, isLeftOut, holds }] : [];
  });
}

function uniqueLimits(pair: SchemaPair, table: Relation, twin: Relation): ExtraConstraint[] {
  const { schema } = pair.other;
  const own = table.uniqueKeys.map((_, index) => uniqueKeyText(pair.subject.schema, table, index));
  return twin.uniqueKeys.flatMap((key, index): ExtraConstraint[] => {
    const { parts, predicate } = must(schema.program.relations.get(twin.oid)?.uniqueKeys[index]);
    if (own.includes(uniqueKeyText(schema, twin, index)) || !isOnShared(pair, twin, [...parts, predicate])) return [];
    if (!key.plainEquality) return [unknowable(`the unique key ${key.name}`, twin)];
    const holds: ExtraConstraint["holds"] = (context, row) =>
      context.terms.not(
        context.exists(storedTable(context, twin), (one) =>
          context.terms.and(
            context.terms.not(context.terms.eq(one.id, row.id)),
            keysClash(context, twin, index, row, one),
          ),
        ),
      );
    return [{ bindsStored: true, isLeftOut: key.deferrable, holds }];
  });
}

function parentLimits(pair: SchemaPair, table: Relation, twin: Relation): ExtraConstraint[] {
  const { catalog } = pair.other.schema;
  const bare = ({ definition }: ForeignKey): string =>
    definition.replace(/ (ON UPDATE|ON DELETE|DEFERRABLE|NOT VALID)\b.*/s, "");
  return twin.foreignKeys.flatMap((key): ExtraConstraint[] => {
    const own = table.foreignKeys.find((one) => one.enforced && bare(one) === bare(key));
    const isShared = key.columns.every((index) => pair.twinColumn(twin, index) >= 0);
    const [bindsStored, isLeftOut] = [key.validated && !own?.validated, key.deferrable && !own];
    if (!key.enforced || !isShared || !(bindsStored || isLeftOut)) return [];
    const target = relationOf(catalog, key.target);
    const store = rootOf(catalog, target);
    const holds: ExtraConstraint["holds"] = (context, row) =>
      context.terms.or(
        hasNullKey(context, key, row),
        context.exists(storedTable(context, store), (one) =>
          references(context, key, row, projectRow(one, store, target)),
        ),
      );
    return [{ bindsStored, isLeftOut, holds }];
  });
}

function partitionLimits({ subject, other }: SchemaPair, table: Relation, twin: Relation): ExtraConstraint[] {
  if (twin.kind !== "partitioned") return [];
  const isLeaf = ({ kind }: Relation): boolean => kind !== "partitioned";
  const leaves = descendants(other.schema.catalog, twin).filter(isLeaf);
  const own = descendants(subject.schema.catalog, table).filter(isLeaf);
  const isTaken = ({ partitionBound }: Relation): boolean =>
    leaves.some((one) => one.partitionBound === partitionBound);
  if (table.kind === "partitioned" && own.every(isTaken)) return [];
  const holds: ExtraConstraint["holds"] = (context, row) =>
    context.terms.or(
      ...leaves.map((leaf) => withinBound(leaf, projectRow(row, twin, leaf), constraintScope(context, row))),
    );
  return [{ bindsStored: true, isLeftOut: false, holds }];
}

function unknownLimits({ sides, subject, other }: SchemaPair, table: Relation, twin: Relation): ExtraConstraint[] {
  // A partition's own constraints bind the rows of its root.
  const ofPartitions = (root: Relation, { schema }: SchemaPair["subject"]): string[] =>
    (root.kind === "partitioned" ? descendants(schema.catalog, root) : []).flatMap((part) =>
      [
        ...part.checks.filter(({ name }) => !root.checks.some((one) => one.name === name)).map((one) => one.definition),
        ...part.uniqueKeys
          .slice(root.uniqueKeys.length)
          .map((_, at) => uniqueKeyText(schema, part, root.uniqueKeys.length + at)),
      ].map((text) => `${text} on ${part.name}`),
    );
  const own = [...sides.subject.definitions(table, "constraint"), ...ofPartitions(table, subject)];
  const lacks = [...sides.other.definitions(twin, "constraint"), ...ofPartitions(twin, other)].some(
    (one) => !own.includes(one),
  );
  return lacks ? [unknowable(`a constraint on ${twin.name} that only one schema has`, twin)] : [];
}
