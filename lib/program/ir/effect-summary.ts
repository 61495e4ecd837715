import type { Catalog, Oid, Relation } from "../../schema/catalog/types";
import { isBuiltin } from "./build";
import { isAppSetting, isIdentitySetting, runsAnySql, storesElsewhere } from "./hazards";
import { PgNode, type PgValue, readTree, visitNodes } from "./node-tree";
import { isNeutralPath, schemasOn } from "./search-path";
import type { Assignment, EffectSummary, Expr, Write, WriteKinds } from "./types";
import { type IrNode, walkIr } from "./walk";

const NO_WRITE: WriteKinds = { insert: false, update: new Set(), delete: false, truncate: false };

/** A mutable effect summary. */
export class SummaryBuilder implements EffectSummary {
  readonly reads = new Set<Oid>();
  readonly writes = new Map<Oid, WriteKinds>();
  readonly calls = new Set<Oid>();
  readonly settings = new Set<string>();
  readonly alters = new Set<Oid>();
  writesUnlisted = false;
  storesElsewhere = false;
  switchesPath = false;
  anything = false;
  setsIdentity = false;
  setsSession = false;

  write(relation: Oid, kinds: Partial<WriteKinds>): this {
    const known = this.writes.get(relation) ?? NO_WRITE;
    const merged: WriteKinds = {
      insert: known.insert || kinds.insert === true,
      update: kinds.update?.size ? new Set([...known.update, ...kinds.update]) : known.update,
      delete: known.delete || kinds.delete === true || kinds.truncate === true,
      truncate: known.truncate || kinds.truncate === true,
    };
    if (merged.insert || merged.delete || merged.update.size > 0) this.writes.set(relation, merged);
    return this;
  }

  /** Any insert, update or delete. */
  writeAll({ oid, columns }: Relation): this {
    return this.write(oid, { insert: true, update: new Set(columns.keys()), delete: true });
  }

  call(catalog: Catalog, oid: Oid): this {
    const routine = catalog.routines.get(oid);
    if (!routine || runsAnySql(routine)) this.anything = true;
    if (routine && storesElsewhere(routine)) this.storesElsewhere = true;
    if (routine && routine.origin !== "system") this.calls.add(oid);
    return this;
  }

  /** A change of the named setting, or of one that is chosen at run time. */
  set(name: string | null): this {
    if (name === null || isIdentitySetting(name)) [this.setsIdentity, this.setsSession] = [true, true];
    else if (isAppSetting(name)) this.settings.add(name.toLowerCase());
    // A new search path may change the meaning of every name in the code that follows.
    if (name === null || name.toLowerCase() === "search_path") this.anything = true;
    return this;
  }

  /** A change of the search path to these schemas. */
  switchPath(catalog: Catalog, schemas: readonly string[]): this {
    if (!isNeutralPath(catalog, schemas)) return this.set("search_path");
    this.switchesPath = true;
    return this;
  }

  add(other: EffectSummary): this {
    for (const relation of other.reads) this.reads.add(relation);
    for (const routine of other.calls) this.calls.add(routine);
    return this.addWrites(other).addLasting(other);
  }

  addWrites(other: EffectSummary): this {
    for (const [relation, kinds] of other.writes) this.write(relation, kinds);
    return this;
  }

  /** Adds all but the reads, writes and calls. */
  addLasting(other: EffectSummary): this {
    for (const name of other.settings) this.settings.add(name);
    for (const oid of other.alters) this.alters.add(oid);
    this.writesUnlisted ||= other.writesUnlisted;
    this.storesElsewhere ||= other.storesElsewhere;
    this.switchesPath ||= other.switchesPath;
    this.anything ||= other.anything;
    this.setsIdentity ||= other.setsIdentity;
    this.setsSession ||= other.setsSession;
    return this;
  }
}

export const NOTHING: EffectSummary = new SummaryBuilder();
export const ANYTHING: EffectSummary = new SummaryBuilder().set(null);

export function isEmptySummary(summary: EffectSummary): boolean {
  const { reads, writes, calls, settings, alters, writesUnlisted, switchesPath, anything, setsSession } = summary;
  return (
    reads.size + writes.size + calls.size + settings.size + alters.size === 0 &&
    !writesUnlisted &&
    !switchesPath &&
    !anything &&
    !setsSession
  );
}

/**
 * Whether the code may reach tables that it doesn't name. A setting of the app's changes only what the rest of the same
 * step does, which the step's own summary bounds. A new role or token also serves the rest of an API request.
 */
export const isUnbounded = ({ anything, setsIdentity }: EffectSummary): boolean => anything || setsIdentity;

const known = new WeakMap<IrNode, EffectSummary>();

/** The code's direct effects, without those of what it calls. A write reads its target only if `readsTarget` is set. */
export function directEffectsOf(catalog: Catalog, node: IrNode): EffectSummary {
  const cached = known.get(node);
  if (cached) return cached;
  const found = new SummaryBuilder();
  walkIr(node, {
    gap: (gap) => found.add(gap.summary),
    from: (from) => from.kind === "relation" && found.reads.add(from.relation),
    write: (write) => addWrite(found, write),
    expr(expr) {
      if (expr.kind === "convert") found.add(domainEffects(catalog, expr.type));
      if (expr.kind !== "call" && expr.kind !== "aggregate") return;
      found.call(catalog, expr.routine);
      if (!isBuiltin(catalog.routines.get(expr.routine), "set_config")) return;
      const [name, value] = [settingName(catalog, expr.args[0]), expr.args[1]];
      const path = name === "search_path" && value?.kind === "constant" ? value.text : null;
      if (path === null) found.set(name);
      else found.switchPath(catalog, schemasOn(path));
    },
  });
  known.set(node, found);
  return found;
}

/**
 * The setting's name. A computed name with a constant, dotted prefix is a custom setting, and the prefix stands for it.
 */
function settingName(catalog: Catalog, name: Expr | undefined): string | null {
  if (name?.kind === "constant") return name.text;
  if (name?.kind !== "call" || !isBuiltin(catalog.routines.get(name.routine), "textcat")) return null;
  const prefix = settingName(catalog, name.args[0]);
  return prefix?.includes(".") ? prefix : null;
}

function addWrite(found: SummaryBuilder, write: Write): void {
  const columns = (assignments: readonly Assignment[] = []): Set<number> =>
    new Set(assignments.map(({ column }) => column));
  if (write.readsTarget) found.reads.add(write.relation);
  if (write.kind === "delete") found.write(write.relation, { delete: true });
  else if (write.kind === "update") found.write(write.relation, { update: columns(write.assignments) });
  else found.write(write.relation, { insert: true, update: columns(write.onConflict?.update?.assignments) });
}

const domains = new WeakMap<object, EffectSummary>();

/** The effects of the domain checks that run on a value of this type. */
export function domainEffects(catalog: Catalog, type: Oid): EffectSummary {
  const shape = catalog.types.get(type)?.shape;
  if (shape?.kind === "array") return domainEffects(catalog, shape.element);
  if (shape?.kind !== "domain") return NOTHING;
  const cached = domains.get(shape);
  if (cached) return cached;
  const found = new SummaryBuilder();
  domains.set(shape, found);
  const checks = shape.checks.map((check) => readTree(check.tree));
  return found.add(domainEffects(catalog, shape.base)).add(treeEffects(catalog, checks));
}

export const PERMISSION = { insert: 1, select: 2, update: 4, delete: 8 } as const;
/** Postgres offsets column numbers in a bitmap set, to make room for the negative ones of system columns. */
const COLUMN_OFFSET = 7;
const ROUTINE_FIELDS = ["funcid", "aggfnoid", "winfnoid"];

/** The direct effects of a raw node tree. This works for node types that can't be lowered too. */
export function treeEffects(catalog: Catalog, tree: PgValue): EffectSummary {
  const found = new SummaryBuilder();
  visitNodes(tree, (node) => {
    for (const name of ROUTINE_FIELDS) if (node.has(name)) found.call(catalog, node.number(name));
    const operators = node.has("opnos") ? node.numbers("opnos") : node.has("opno") ? [node.number("opno")] : [];
    for (const operator of operators) found.call(catalog, catalog.operators.get(operator)?.routine ?? 0);
    if (node.tag === "COERCETODOMAIN") found.add(domainEffects(catalog, node.number("resulttype")));
    if (node.tag === "RTEPERMISSIONINFO") addPermissions(catalog, found, node);
    if (node.tag === "FUNCEXPR" && isBuiltin(catalog.routines.get(node.number("funcid")), "set_config")) {
      const [name] = node.values("args");
      const isConstant = name instanceof PgNode && name.tag === "CONST" && name.has("constvalue");
      found.set(isConstant ? new TextDecoder().decode(name.bytes("constvalue").subarray(4)) : null);
    }
  });
  return found;
}

function addPermissions(catalog: Catalog, found: SummaryBuilder, node: PgNode): void {
  const sampled = catalog.statistics.get(node.number("relid"));
  const isSampled = (bit: number): boolean => bit === COLUMN_OFFSET || sampled?.includes(bit - COLUMN_OFFSET) === true;
  if (sampled && node.numbers("selectedCols").some(isSampled)) found.add(statisticsReads(catalog));
  const relation = catalog.relations.get(node.number("relid"));
  if (!relation) return;
  const needs = (permission: number): boolean => (node.number("requiredPerms") & permission) !== 0;
  const updated = node.numbers("updatedCols").map((number) => number - COLUMN_OFFSET);
  if (needs(PERMISSION.select)) found.reads.add(relation.oid);
  found.write(relation.oid, {
    insert: needs(PERMISSION.insert),
    update: new Set(relation.columns.flatMap((column, index) => (updated.includes(column.number) ? [index] : []))),
    delete: needs(PERMISSION.delete),
  });
}

/** The planner's statistics hold sampled values of every table. */
export function statisticsReads(catalog: Catalog): EffectSummary {
  const found = new SummaryBuilder();
  for (const { oid, kind } of catalog.relations.values()) if (kind !== "view") found.reads.add(oid);
  return found;
}
