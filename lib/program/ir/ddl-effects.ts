/** The effects of DDL, whether a function runs it or it failed to load. One tracer bounds both. */

import { hasHole, mayName } from "../../core/sql/templates";
import { isWord, type Token, tokenize } from "../../core/sql/tokens";
import { findRelation } from "../../schema/catalog/lookup";
import type { Catalog, Oid, Relation, Trigger } from "../../schema/catalog/types";
import { Footprint } from "../../schema/database/failures/footprint";
import { NameIndex } from "../../schema/database/failures/names";
import { FootprintTracer } from "../../schema/database/failures/trace";
import type { FailureScope } from "../../schema/database/failures/types";
import { classify } from "../../schema/input/classify";
import { ANYTHING, NOTHING, SummaryBuilder } from "./effect-summary";
import type { Lookup } from "./lexical-effects";
import type { Tokens } from "./tokens";
import { tokensToSql } from "./tokens";
import type { EffectSummary } from "./types";

const indexes = new WeakMap<Catalog, NameIndex>();
const ON_ONE_TABLE = ["table", "view", "materialized view", "policy", "trigger"];

/** The direct effects of a footprint. */
export function footprintEffects(catalog: Catalog, scope: FailureScope): EffectSummary {
  if (typeof scope === "string") return scope === "nothing" ? NOTHING : ANYTHING;
  const found = new SummaryBuilder();
  for (const oid of scope.relations) found.reads.add(oid);
  for (const relation of catalog.relations.values()) if (scope.written.has(relation.oid)) found.writeAll(relation);
  for (const oid of scope.routines) if (catalog.routines.get(oid)?.origin === "app") found.calls.add(oid);
  for (const oid of [...scope.altered, ...scope.changed]) found.alters.add(oid);
  return found;
}

/** The effects of a utility command in a function's body. `named` has the reads and calls of the names in it. */
export function ddlEffects({ catalog, schemas }: Lookup, body: Tokens, named: EffectSummary): EffectSummary {
  const tokens = tokenize(tokensToSql(body));
  const { verb, object, name, rest } = classify(tokens);
  const isGrant = verb === "grant" || verb === "revoke";
  const found = new SummaryBuilder().add({ ...named, reads: new Set() });
  if (!isGrant && !ON_ONE_TABLE.includes(object ?? "")) return found.add(named).set(null);

  const index = indexes.get(catalog) ?? new NameIndex(catalog, []);
  indexes.set(catalog, index);
  const createsRelation = verb === "create" && object !== "policy" && object !== "trigger";
  if (createsRelation && object === "table" && name && !hasHole(name.name)) {
    const schema = name.schema ?? schemas.find((first) => catalog.schemas.has(first)) ?? "";
    const isTemporary = tokens.slice(1, 3).some((token) => isWord(token, "temp", "temporary"));
    // The statement is skipped or fails, since the table exists.
    if (!isTemporary && findRelation(catalog, schema, name.name)) return NOTHING;
  }
  const switched = object === "table" && name ? switchedTriggers(index.relations(name, 0), tokens.slice(rest)) : null;
  if (switched) {
    for (const { routine } of switched) found.alters.add(routine);
    return found;
  }
  const footprint = new Footprint(index, 0);
  new FootprintTracer(footprint).statement(tokens);
  // A new relation may shadow one of the same name in another schema.
  if (createsRelation && name) footprint.relation({ schema: null, name: name.name });
  const scope = footprint.scope();
  if (scope === "everything" || (isGrant && scope !== "nothing" && scope.changed.size > 0))
    return found.add(named).set(null);
  // The footprint lists the routines that name a missing table as changed. Their statements on it are opaque already.
  if (scope !== "nothing") found.add(footprintEffects(catalog, { ...scope, changed: new Set() }));
  // With a grant option, even a role that doesn't own a table can pass it on.
  if (isGrant) for (const oid of found.alters) found.write(oid, { truncate: true });
  found.writesUnlisted ||= createsRelation;
  return found;
}

/**
 * The triggers that the clauses of an ALTER TABLE may turn off, if they do nothing else. Only a proof that runs a
 * trigger's function rests on that. ALL includes the triggers of foreign keys, and so is not such a clause.
 */
function switchedTriggers(
  tables: readonly Relation[],
  [action, keyword, name, more]: readonly Token[],
): Trigger[] | null {
  if (!isWord(action, "enable", "disable") || !isWord(keyword, "trigger") || !name || isWord(name, "all") || more)
    return null;
  const named = tables
    .flatMap(({ triggers }) => triggers)
    .filter((trigger) => isWord(name, "user") || mayName(name.value, trigger.name));
  if (isWord(action, "disable")) return named;
  return named.every(({ mode }) => mode === "origin") ? [] : null;
}

/** The tables behind one of a summary's `alters`: the table itself, or those with a trigger that runs the routine. */
export function alteredTables({ relations }: Catalog, oid: Oid): Relation[] {
  const table = relations.get(oid);
  return table
    ? [table]
    : [...relations.values()].filter(({ triggers }) => triggers.some(({ routine }) => routine === oid));
}
