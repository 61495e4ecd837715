/** What some code comes to once the functions, views and policies that it runs into are inlined. */

import { getOrCreate } from "../../core/collections";
import { must } from "../../core/unreachable";
import { hasOneAnswer } from "../../program/ir/single-row";
import type { IrNode } from "../../program/ir/walk";
import { visitStatements, walkIr } from "../../program/ir/walk";
import { descendants, relationOf, rootOf, routineOf } from "../../schema/catalog/lookup";
import { canExecute, hasPrivilege, policiesFor, rlsApplies } from "../../schema/catalog/privileges";
import type { Oid, Relation, Routine } from "../../schema/catalog/types";
import { CLOCKS } from "./clock";
import type { AnalyzedSchema } from "./context";
import { hasEffects } from "./hoist";
import type { Scope } from "./scope";

export interface Expansion {
  /** The number of expressions. It is infinite for code that leads back to itself. */
  readonly size: number;
  /** Whether it changes nothing, and always gives the same result for the same arguments, data and session. */
  readonly isDeterministic: boolean;
  /** Whether it changes nothing and calls nothing volatile. It may still take the first of several rows. */
  readonly isStable: boolean;
  /** Whether no policy or missing privilege holds it back. */
  readonly isUnrestricted: boolean;
  /** The tables that it reads, those of policies included. */
  readonly tables: ReadonlySet<Oid>;
  readonly readsClock: boolean;
}

/** Who runs the code. Null stands for an intent rule, which no policy or privilege binds. */
export type Actor = Pick<Scope, "user" | "role"> | null;

const ORDERLESS_AGGREGATES: ReadonlySet<string> = new Set(["count", "min", "max", "bool_and", "bool_or", "every"]);
const UNBOUNDED: Expansion = {
  size: Number.POSITIVE_INFINITY,
  isDeterministic: false,
  isStable: false,
  isUnrestricted: false,
  tables: new Set(),
  readsClock: true,
};

const expansions = new WeakMap<AnalyzedSchema, Map<IrNode, Map<string, Expansion>>>();

export function actorIn(scope: Scope): Actor {
  return scope.seesAll ? null : scope;
}

export function expansionOfCall(schema: AnalyzedSchema, routine: Routine, caller: Actor): Expansion {
  const body = schema.program.bodies.get(routine.oid);
  const user = routine.securityDefiner ? routine.owner : caller?.user;
  return body
    ? expansionOf(
        schema,
        body.statements,
        caller && user ? { user, role: user } : null,
        routine.volatility !== "volatile",
      )
    : UNBOUNDED;
}

/** `isDeclaredStable` vouches for the parts that are not modelled. */
export function expansionOf(schema: AnalyzedSchema, code: IrNode, actor: Actor, isDeclaredStable = false): Expansion {
  const byActor = getOrCreate(
    getOrCreate(expansions, schema, () => new Map()),
    code,
    () => new Map(),
  );
  const key = actor ? `${actor.user}\0${actor.role}` : "";
  const known = byActor.get(key);
  if (known) return known;
  byActor.set(key, UNBOUNDED);
  const expansion = expand(schema, code, actor, isDeclaredStable);
  byActor.set(key, expansion);
  return expansion;
}

function expand(schema: AnalyzedSchema, code: IrNode, actor: Actor, isDeclaredStable: boolean): Expansion {
  const { catalog, program } = schema;
  const tables = new Set<Oid>();
  const isStable = !hasEffects(schema.effects.of(code));
  const found = { size: 0, isDeterministic: true, isStable, isUnrestricted: true, tables, readsClock: false };
  const add = (part: Expansion): void => {
    found.size += part.size;
    found.isDeterministic &&= part.isDeterministic;
    found.isStable &&= part.isStable;
    found.isUnrestricted &&= part.isUnrestricted;
    found.readsClock ||= part.readsClock;
    for (const oid of part.tables) tables.add(oid);
  };
  const call = (routine: Routine): void => {
    if (actor && routine.origin !== "system") found.isUnrestricted &&= canExecute(catalog, actor.user, routine);
    found.readsClock ||= CLOCKS.has(routine.name);
    if (routine.origin === "app" || (routine.origin === "platform" && routine.schema !== "auth"))
      add(expansionOfCall(schema, routine, actor));
    else found.isStable &&= routine.volatility !== "volatile" && routine.name !== "pg_trigger_depth";
  };
  const read = (relation: Relation): void => {
    const { view, policies } = must(program.relations.get(relation.oid));
    for (const { oid } of [rootOf(catalog, relation), ...descendants(catalog, relation)]) tables.add(oid);
    // A materialized view is a table or its query, depending on what is asked.
    found.isDeterministic &&= relation.kind !== "foreign" && relation.kind !== "materialized";
    const role = relation.view?.securityInvoker ? actor?.user : relation.owner;
    if (view) add(expansionOf(schema, view, actor && role ? { user: actor.user, role } : null));
    if (!actor) return;
    const isFiltered = rlsApplies(catalog, actor.role, relation);
    found.isUnrestricted &&= !isFiltered && hasPrivilege(catalog, actor.role, relation, "select");
    for (const { index } of isFiltered ? policiesFor(catalog, actor.role, relation, "select") : []) {
      const using = policies[index]?.using;
      if (using) add(expansionOf(schema, using, actor));
    }
  };
  walkIr(code, {
    expr(expr) {
      found.size++;
      if (expr.kind === "call") call(routineOf(catalog, expr.routine));
      if (expr.kind === "keyword") found.readsClock ||= /date|time/.test(expr.name);
      if (expr.kind === "array-of") found.isDeterministic = false;
      if (expr.kind !== "aggregate") return;
      const { origin, name } = routineOf(catalog, expr.routine);
      found.isDeterministic &&= origin === "system" && ORDERLESS_AGGREGATES.has(name);
    },
    query(query) {
      if (query.kind === "select" && query.keeps !== "all") found.isDeterministic &&= hasOneAnswer(catalog, query);
    },
    from: (from) => from.kind === "relation" && read(relationOf(catalog, from.relation)),
    gap() {
      found.isDeterministic = false;
      found.isStable &&= isDeclaredStable;
      found.readsClock = true;
    },
  });
  visitStatements("kind" in code ? [] : code, (statement) => {
    if (statement.kind === "loop") found.isDeterministic &&= statement.over?.isSequence === true;
    if (statement.kind === "select" && statement.into) found.isDeterministic &&= hasOneAnswer(catalog, statement.query);
  });
  return { ...found, isDeterministic: found.isDeterministic && found.isStable };
}
