/** A canonical text for code. Two fingerprints are equal only if the code is. */

import { qualifiedName } from "../../core/sql/quote";
import { loneOutput } from "../../program/ir/build";
import { type Body, type Expr, OLD, type Query, ROW } from "../../program/ir/types";
import { walkIr } from "../../program/ir/walk";
import type { Catalog, Oid, Relation } from "../../schema/catalog/types";

export interface Fingerprint {
  readonly text: string;
  readonly types: ReadonlySet<Oid>;
  /** Whether the IR holds all that affects the result. If not, the SQL text must be compared too. */
  readonly isWhole: boolean;
  readonly hasGap: boolean;
}

const QUOTED_OR_WRAPPED_CALL = /'(?:[^']|'')*'|"(?:[^"]|"")*"|\( SELECT ([\w.]+\([^()]*\)) AS \w+\)/g;

/** Postgres's own text for a clause, with `(select f())` as `f()`. */
export function plainSql(sql: string): string {
  return sql.replace(QUOTED_OR_WRAPPED_CALL, (match, call: string | undefined) => call ?? match).replace(/\n\s*/g, " ");
}

/**
 * `on` is the relation that ROW and OLD stand for. Columns are identified by name, and sources are numbered by first
 * use.
 */
export function fingerprintOf(catalog: Catalog, code: Expr | Query | Body, on: Relation | null): Fingerprint {
  const relations = new Map<number, Relation | undefined>(on ? [ROW, OLD].map((source) => [source, on]) : []);
  walkIr("statements" in code ? code.statements : code, {
    from: (from) => from.kind === "relation" && relations.set(from.source, catalog.relations.get(from.relation)),
    write: (write) => relations.set(write.source, catalog.relations.get(write.relation)),
  });
  const sources = new Map([ROW, OLD].map((source) => [source, source]));
  const types = new Set<Oid>();
  let [isWhole, hasGap] = [true, false];
  const nameOf = (oid: Oid): string | Oid => {
    const relation = catalog.relations.get(oid);
    return relation ? qualifiedName(relation) : oid;
  };

  const print = (key: string, given: unknown): unknown => {
    const value = unwrapped(catalog, given);
    if (key === "location") return undefined;
    if (key === "gap") [isWhole, hasGap] = [false, true];
    if (key === "keeps" && value !== "all" && value !== "one") isWhole = false;
    if (key === "kind" && ["aggregate", "field", "whole-row", "array-of"].includes(String(value))) isWhole = false;
    if (key === "types" && Array.isArray(value)) for (const type of value) types.add(type);
    if (key === "keys" && Array.isArray(value) && typeof value[0] === "number") return value.length;
    if (value instanceof Set) return [...value].map((oid) => (key === "reads" ? nameOf(oid) : oid)).sort();
    if (value instanceof Map) return [...value].map(([oid, kinds]) => [nameOf(oid), kinds]).sort();
    if (isColumn(value))
      return { ...value, index: relations.get(value.source)?.columns[value.index]?.name ?? value.index };
    if (typeof value !== "number") return value;
    if (key === "type") types.add(value);
    if (key === "relation") return nameOf(value);
    if (key !== "source" && key !== "excluded") return value;
    if (!sources.has(value)) sources.set(value, sources.size);
    return sources.get(value);
  };
  const text = JSON.stringify(code, print);
  return { text, types, isWhole, hasGap };
}

function isKind<K extends Expr["kind"]>(value: unknown, kind: K): value is Expr & { kind: K } {
  return typeof value === "object" && value !== null && "kind" in value && value.kind === kind;
}

function isColumn(value: unknown): value is Extract<Expr, { kind: "column" }> {
  return isKind(value, "column");
}

/**
 * Treats `(select f())` as `f()`. The subquery only changes how often the call runs, which matters only for volatile
 * built-ins.
 */
function unwrapped(catalog: Catalog, value: unknown): unknown {
  const call = isKind(value, "scalar") ? loneOutput(value.query) : null;
  const routine = call?.kind === "call" ? catalog.routines.get(call.routine) : undefined;
  const isSteady = routine && !routine.returnsSet && (routine.origin !== "system" || routine.volatility !== "volatile");
  return isSteady ? call : value;
}
