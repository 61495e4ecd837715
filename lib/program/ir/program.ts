import { qualifiedName } from "../../core/sql/quote";
import type { Location } from "../../core/types";
import { must } from "../../core/unreachable";
import type { Catalog, Column, NodeTree, Oid, Relation, Routine, Trigger } from "../../schema/catalog/types";
import type { Database } from "../../schema/connection";
import { lowerBody, opaqueBody, type TriggerSite } from "./body";
import { BOOL_OID, constantExpr } from "./build";
import { callGraphRoots } from "./call-graph-roots";
import { coerce, opaqueExpr, withoutTypmod } from "./coerce";
import { Compiler } from "./compiler";
import { contextFor, type LoweringContext, type LoweringScope, newScope } from "./context";
import { EffectAnalysis } from "./effect-analysis";
import { directEffectsOf, treeEffects } from "./effect-summary";
import { lowerExpr } from "./expression";
import { gapOfTree } from "./gaps";
import { type PgNode, reasonOf } from "./node-tree";
import { pathDependentRoutines } from "./path-dependence";
import { COMMAND, lowerQuery } from "./query";
import { relationSource } from "./references";
import { DEFAULT_SEARCH_PATH } from "./search-path";
import { isSpentSetup } from "./spent-setup";
import { InterferenceAnalysis } from "./split/interference";
import type { Write } from "./types";
import { type Body, type Expr, OLD, type Program, type RelationCode, ROW, type SourceId } from "./types";
import { effectsUnderAnyPath } from "./unlowered-effects";
import { lowerWrite } from "./write";

const TRIGGER_TYPES: readonly Oid[] = [2279, 3838];
const PATH_DEPENDENT = "a name whose meaning depends on the caller's search path";

/** Lowers all of a schema's code. If `intent` is given, even empty, unreachable functions are left out. */
export async function lowerProgram(db: Database, catalog: Catalog, intent?: string): Promise<Program> {
  const context = await contextFor(db, catalog);
  const trees = storedTrees(catalog);
  await context.constants.learn(db, [...trees, ...context.ruleConditions.values()].map(context.read));
  const compiler = new Compiler(db, context);
  let uses = [...usesOf(context)];
  const bodies = new Map<string, Body>();
  const lower = async (chosen: typeof uses): Promise<void> => {
    const jobs = chosen.map(
      ([key, use]) =>
        () =>
          bodies.set(key, lowerBody(compiler, use.routine, use.site)),
    );
    await compiler.settle(jobs);
  };
  const relations = [...catalog.relations.values()];
  const bounds = await compiler.settle(relations.map((relation) => () => lowerBound(compiler, relation)));
  const isStart = intent === undefined ? null : callGraphRoots(context, trees, intent);
  const called = new Set(bounds.flatMap((bound) => (bound ? [...directEffectsOf(catalog, bound).calls] : [])));
  for (;;) {
    const fresh = uses.filter(
      ([key, { routine, site }]) =>
        !bodies.has(key) && (site || called.has(routine.oid) || (isStart?.(routine) ?? true)),
    );
    if (fresh.length === 0) break;
    await lower(fresh);
    for (const [key] of fresh)
      for (const oid of directEffectsOf(catalog, must(bodies.get(key)).statements).calls) called.add(oid);
  }
  uses = uses.filter(([key]) => bodies.has(key));
  for (const [key, { routine, site }] of uses) {
    const body = must(bodies.get(key));
    if (!site && (await isSpentSetup(db, catalog, routine, body, bodies.values())))
      bodies.set(key, { ...body, statements: [{ kind: "raise" }] });
  }

  const assemble = (misread: ReadonlySet<Oid>): Program => {
    const byKey = new Map(
      uses.map(([key, { routine, site }]) => [
        key,
        misread.has(routine.oid)
          ? opaqueBody(routine, site, PATH_DEPENDENT, effectsUnderAnyPath(catalog, routine, must(bodies.get(key))))
          : must(bodies.get(key)),
      ]),
    );
    return {
      relations: new Map(
        relations.map((one, index) => [one.oid, lowerRelation(context, one, byKey, bounds[index] ?? null)]),
      ),
      bodies: new Map(uses.flatMap(([key, { routine, site }]) => (site ? [] : [[routine.oid, must(byKey.get(key))]]))),
      domainChecks: lowerDomainChecks(context),
    };
  };
  const optimistic = assemble(new Set());
  const { misresolved: misread, hidden } = pathDependentRoutines(
    catalog,
    optimistic,
    new EffectAnalysis(catalog, optimistic),
  );
  const program = misread.size === 0 ? optimistic : assemble(misread);
  const effects = new EffectAnalysis(catalog, program);
  const unsplittable = compiler.splits.filter(
    ({ routine, isSound }) => !isSound(new InterferenceAnalysis(catalog, program, effects, routine)),
  );
  if (unsplittable.length + hidden.size === 0) return program;
  for (const { node } of unsplittable) compiler.facts.unsplittable.add(node);
  for (const [oid, overloads] of hidden) compiler.facts.hidden.set(oid, overloads);
  const stale = new Set([...hidden.keys(), ...unsplittable.map(({ routine }) => routine.oid)]);
  await lower(uses.filter(([, { routine }]) => stale.has(routine.oid)));
  return assemble(misread);
}

/** The bodies to lower: each callable routine, and each trigger function once per table that it is compiled for. */
function usesOf(context: LoweringContext): Map<string, { routine: Routine; site: TriggerSite | null }> {
  const { catalog } = context;
  const uses = new Map<string, { routine: Routine; site: TriggerSite | null }>();
  for (const routine of catalog.routines.values()) {
    if (isCallable(routine)) uses.set(String(routine.oid), { routine, site: null });
  }
  for (const relation of catalog.relations.values()) {
    for (const trigger of relation.triggers) {
      const routine = must(catalog.routines.get(trigger.routine), "a trigger's function");
      uses.set(triggerKey(context, relation, trigger), { routine, site: { relation, trigger } });
    }
  }
  return uses;
}

function lowerDomainChecks(context: LoweringContext): Map<Oid, Expr[]> {
  const checks = new Map<Oid, Expr[]>();
  for (const { oid, shape } of context.catalog.types.values()) {
    if (shape.kind !== "domain") continue;
    checks.set(
      oid,
      shape.checks.map(({ tree }) => lowerStored(newScope(context, null), tree)),
    );
  }
  return checks;
}

const isCallable = ({ origin, returnType }: Routine): boolean =>
  origin !== "system" && !TRIGGER_TYPES.includes(returnType);

/** Triggers on one table share a lowered body, unless the function reads a variable that tells them apart. */
function triggerKey({ catalog, transitionTables }: LoweringContext, relation: Relation, trigger: Trigger): string {
  const text = catalog.routines.get(trigger.routine)?.source?.text;
  const isShared =
    !transitionTables.has(trigger.oid) &&
    text !== undefined &&
    !/tg_(name|when|level|nargs|argv|table_|rel)/i.test(text);
  return `${trigger.routine} on ${relation.oid} ${isShared ? "" : trigger.oid}`;
}

function storedTrees(catalog: Catalog): NodeTree[] {
  const ofRelation = (relation: Relation): (NodeTree | null | undefined)[] => [
    ...relation.policies.flatMap((policy) => [policy.using?.tree, policy.withCheck?.tree]),
    ...relation.checks.map((check) => check.tree),
    ...relation.columns.map((column) => column.default?.tree),
    ...relation.uniqueKeys.flatMap((key) => [key.expressions, key.predicate]),
    ...relation.triggers.map((trigger) => trigger.when),
    ...relation.rules.map((rule) => rule.action),
    relation.view?.query,
  ];
  return [
    ...[...catalog.relations.values()].flatMap(ofRelation),
    ...[...catalog.routines.values()].filter(isCallable).map((routine) => routine.source?.tree),
    ...[...catalog.types.values()].flatMap(({ shape }) =>
      shape.kind === "domain" ? [shape.default, ...shape.checks.map((check) => check.tree)] : [],
    ),
  ].filter((tree) => typeof tree === "string");
}

/** The scope of a stored expression, whose range table entries are the given rows of the relation. */
export function rowScope(scope: LoweringScope, relation: Relation, rows: readonly SourceId[] = [ROW]): LoweringScope {
  const sources = new Map(rows.map((row, index) => [index + 1, relationSource(row, relation)]));
  return { ...scope, level: { parent: null, query: null, sources } };
}

/** Lowers a whole stored expression. `type` is used if the tree's own type can't be read. */
export function lowerRoot(scope: LoweringScope, node: PgNode, type: Oid = BOOL_OID): Expr {
  try {
    return lowerExpr(scope, node);
  } catch (error) {
    return { kind: "opaque", type, gap: gapOfTree(scope, node, reasonOf(error)) };
  }
}

function lowerStored(scope: LoweringScope, tree: NodeTree, type: Oid = BOOL_OID): Expr {
  return lowerRoot(scope, must(scope.context.read(tree)[0]), type);
}

function lowerRelation(
  context: LoweringContext,
  relation: Relation,
  bodies: ReadonlyMap<string, Body>,
  partitionBound: Expr | null,
): RelationCode {
  const { catalog } = context;
  const onRow = (location: Location | null = relation.location, rows?: SourceId[]): LoweringScope =>
    rowScope(newScope(context, location), relation, rows);
  const condition = (scope: LoweringScope, tree: NodeTree | null | undefined): Expr | null =>
    tree ? lowerStored(scope, tree) : null;
  const view = relation.view && must(context.read(relation.view.query)[0]);
  return {
    policies: relation.policies.map(({ using, withCheck, location }) => ({
      using: condition(onRow(location), using?.tree),
      withCheck: condition(onRow(location), withCheck?.tree),
    })),
    checks: relation.checks.map(({ tree }) => lowerStored(onRow(), tree)),
    defaults: relation.columns.map((column) => lowerDefault(onRow(), column)),
    uniqueKeys: relation.uniqueKeys.map((key) => {
      const expressions = key.expressions ? [...context.read(key.expressions)] : [];
      const parts = key.columns.map((index): Expr => {
        if (index === null) return lowerRoot(onRow(), must(expressions.shift()));
        return { kind: "column", type: must(relation.columns[index]).type, source: ROW, index };
      });
      return { parts, predicate: condition(onRow(), key.predicate) };
    }),
    triggers: relation.triggers.map((trigger) => ({
      when: condition(onRow(trigger.location, [OLD, ROW]), trigger.when),
      body: must(bodies.get(triggerKey(context, relation, trigger))),
    })),
    rules: relation.rules.map(({ name, action }) => {
      const tree = context.ruleConditions.get(`${relation.oid} ${name}`) ?? "<>";
      return {
        what: `the rule ${name}`,
        location: relation.location,
        summary: treeEffects(catalog, [action, tree].map(context.read)),
        inputs: [],
        condition: tree === "<>" ? null : condition(onRow(relation.location, [OLD, ROW]), tree),
        actions: lowerActions(newScope(context, relation.location, { ruleOn: relation }), action),
      };
    }),
    partitionBound,
    view: view && lowerQuery(newScope(context, relation.location), view),
  };
}

/** The writes of a rewrite rule. NOTHING and NOTIFY make none. Null if an action is a SELECT, or is not modelled. */
function lowerActions(scope: LoweringScope, tree: NodeTree): Write[] | null {
  try {
    const actions = scope.context.read(tree).filter((node) => node.number("commandType") <= COMMAND.merge);
    if (actions.some((node) => node.number("commandType") === COMMAND.select)) return null;
    return actions.map((node) => lowerWrite(scope, node));
  } catch (error) {
    reasonOf(error);
    return null;
  }
}

function lowerDefault(scope: LoweringScope, column: Column): Expr | null {
  const shape = scope.context.catalog.types.get(column.type)?.shape;
  const tree = column.default?.tree ?? (shape?.kind === "domain" ? shape.default : null);
  return tree ? coerce(scope, lowerStored(scope, tree, column.type), withoutTypmod(column.type)) : null;
}

function lowerBound(compiler: Compiler, relation: Relation): Expr | null {
  if (relation.partitionBound === null) return null;
  if (relation.partitionBound === "true") return constantExpr(BOOL_OID, "t");
  const sql = `select from ${qualifiedName(relation)} where ${relation.partitionBound}`;
  const compiled = compiler.statement({ sql, searchPath: DEFAULT_SEARCH_PATH, name: null, names: new Map() });
  const scope = rowScope(newScope(compiler.context, relation.location), relation);
  if (compiled.ok) return lowerRoot(scope, compiled.query.child("jointree").child("quals"));
  return opaqueExpr(scope, BOOL_OID, "a partition bound", [{ kind: "whole-row", type: relation.rowType, source: ROW }]);
}
