/** The dependency graph of a step. Each node says whether its object is syntactically the same in both schemas. */

import { TRIGGERS_KEEP_ROLE_SINCE } from "../../core/postgres-version";
import { qualifiedName } from "../../core/sql/quote";
import type { Command } from "../../core/types";
import { must, unreachable } from "../../core/unreachable";
import { directEffectsOf, domainEffects } from "../../program/ir/effect-summary";
import type { Body, EffectSummary, Expr, Query, RelationCode } from "../../program/ir/types";
import { descendants, referrersOf, relationOf, routineOf, tableName } from "../../schema/catalog/lookup";
import {
  canExecute,
  canUseSchema,
  hasPrivilege,
  permittedColumns,
  policiesFor,
  rlsApplies,
} from "../../schema/catalog/privileges";
import type { Oid, Relation, Routine } from "../../schema/catalog/types";
import type { AnalyzedSchema } from "../encode/context";
import type { WriteCommand } from "../encode/execution";
import { sessionRefreshers } from "../encode/materialized";
import type { ClauseKind } from "../encode/policies";
import { clauseKinds } from "../encode/policies";
import type { LiveTrigger } from "../encode/triggers";
import type { EntryPoint } from "../routes/entry-points";
import { fingerprintOf, plainSql } from "./fingerprint";
import { firingOn } from "./firing";
import type { SchemaPair } from "./pair";
import { type RowFilter, rowFiltersIn } from "./row-filters";

/** `user` is `current_user`, and `role` is the role whose privileges and policies apply. They differ inside a view. */
export interface ActingRole {
  readonly user: string;
  readonly role: string;
  /** Within a foreign key's action: the user whose statement it follows from. */
  readonly outer?: string;
}

/** The policies that judge one row for one command. */
export interface Guard extends ActingRole {
  readonly relation: Relation;
  readonly command: Command;
  readonly kind: ClauseKind;
  /** Set where only the rows that pass one of these are looked at. */
  readonly filters?: readonly RowFilter[];
}

export interface DependencyNode {
  /** The node's own dependencies, or null if the node itself differs between the schemas. */
  readonly parts: () => readonly DependencyNode[] | null;
  readonly guard?: Guard;
  /** The command on a table whose rights, policies or triggers the node stands for. */
  readonly access?: TableAccess;
}

export type TableAccess = Pick<Guard, "relation" | "command">;

type Parts = readonly DependencyNode[] | null;
type Code = Expr | Query | Body;

const WRITES: readonly WriteCommand[] = ["insert", "update", "delete"];
const DIFFERENT: DependencyNode = { parts: () => null };

export const actingAs = (role: string): ActingRole => ({ user: role, role });

/** A unique key as text, since the catalog has only its tree. */
export function uniqueKeyText({ catalog, program }: AnalyzedSchema, relation: Relation, index: number): string {
  const { nullsDistinct, deferrable, plainEquality } = must(relation.uniqueKeys[index]);
  const { parts, predicate } = must(program.relations.get(relation.oid)?.uniqueKeys[index]);
  const texts = [predicate, ...parts].map((expr) => expr && fingerprintOf(catalog, expr, relation).text);
  return JSON.stringify([nullsDistinct, deferrable, plainEquality, texts]);
}

/** Builds the graph lazily. Its methods take the subject's relations and routines. */
export class Dependencies {
  private readonly known = new Map<string, DependencyNode>();
  private readonly own: AnalyzedSchema;
  private readonly theirs: AnalyzedSchema;

  constructor(private readonly pair: SchemaPair) {
    [this.own, this.theirs] = [pair.subject.schema, pair.other.schema];
  }

  ofEntry(entry: EntryPoint, role: string): DependencyNode {
    const actor = actingAs(role);
    switch (entry.kind) {
      case "call":
        return this.call(entry.routine, role);
      case "statement":
        return entry.command === "select"
          ? { parts: () => [this.layout(entry.relation), this.read(entry.relation, actor)] }
          : this.write(entry.relation, entry.command, actor);
      case "account":
        return this.effects(entry.relation, entry.command, actingAs("postgres"));
      case "download":
        return { parts: () => (this.hasSameBuckets() ? [] : null) };
      default:
        return unreachable(entry);
    }
  }

  /** The objects that a piece of the subject's code refers to. */
  namedBy(code: Code, on: Relation | null, actor: ActingRole): DependencyNode {
    const { catalog } = this.own;
    const { types, hasGap } = fingerprintOf(catalog, code, on);
    const summary = directEffectsOf(catalog, "statements" in code ? code.statements : code);
    // Opaque code may contain `*`, so it depends on the whole layout of each table that it reads.
    const whole = hasGap ? [...summary.reads].map((oid) => this.layout(relationOf(catalog, oid))) : [];
    const hasChangedType = [...types].some((type) => this.pair.isChanged(type));
    const mentioned = (): DependencyNode[] => this.mentioned(summary, actor, rowFiltersIn(this.own, code));
    return { parts: () => (hasChangedType ? null : [...whole, ...mentioned()]) };
  }

  /** All that a write does once privileges and policies have let it through, and the twin's `passed` triggers have. */
  effects(
    relation: Relation,
    command: WriteCommand,
    actor: ActingRole,
    passed: readonly string[] = [],
  ): DependencyNode {
    return this.onTwin(`effects ${command} ${passed}`, relation, actor, () => {
      const { catalog } = this.own;
      const outline = (one: Relation, schema: AnalyzedSchema): unknown =>
        ["rule", "constraint"].map((kind) => this.spelled(one, schema, kind));
      if (!this.agree(relation, outline)) return null;
      const { rules, view } = this.codeOf(this.own, relation);
      const below = view ? [...directEffectsOf(catalog, view).reads].map((oid) => relationOf(catalog, oid)) : [];
      // A row that moves between partitions is deleted and inserted.
      const commands = command === "update" && relation.partitionBound !== null ? WRITES : [command];
      return [
        this.family(relation),
        ...commands.map((each) => this.triggers(relation, each, actor, passed)),
        ...(command === "delete" ? [] : [this.storing(relation, actor)]),
        ...(command === "insert" ? [] : [this.referrers(relation, command, actor.outer ?? actor.user)]),
        ...rules.flatMap((rule) => this.mentioned(rule.summary, { ...actor, role: relation.owner })),
        ...descendants(catalog, relation).map((child) => this.effects(child, command, actor)),
        ...(view ? [this.view(relation, actor)] : []),
        ...below.map((base) => this.write(base, command, insideOf(relation, actor))),
      ];
    });
  }

  private part(key: string, parts: () => Parts, about: Omit<DependencyNode, "parts"> = {}): DependencyNode {
    if (!this.known.has(key)) {
      let made: Parts | undefined;
      const once = (): Parts => {
        if (made === undefined) made = parts();
        return made;
      };
      this.known.set(key, { parts: once, ...about });
    }
    return must(this.known.get(key));
  }

  private onTwin(
    kind: string,
    relation: Relation,
    actor: ActingRole | null,
    parts: (twin: Relation) => Parts,
    about?: Omit<DependencyNode, "parts">,
  ): DependencyNode {
    const twin = this.pair.twinOf(relation);
    const key = JSON.stringify([kind, relation.oid, actor?.user, actor?.role, actor?.outer]);
    return twin ? this.part(key, () => parts(twin), about) : DIFFERENT;
  }

  /** Whether `describe` gives the same value for a relation and its twin. */
  private agree(relation: Relation, describe: (relation: Relation, schema: AnalyzedSchema) => unknown): boolean {
    const twin = must(this.pair.twinOf(relation));
    return JSON.stringify(describe(relation, this.own)) === JSON.stringify(describe(twin, this.theirs));
  }

  private spelled(relation: Relation, schema: AnalyzedSchema, kind: string): readonly string[] {
    return this.pair.sides[schema === this.own ? "subject" : "other"].definitions(relation, kind);
  }

  private codeOf({ program }: AnalyzedSchema, relation: Relation): RelationCode {
    return must(program.relations.get(relation.oid));
  }

  /**
   * Compares two pieces of code. If their fingerprints are equal, the objects that they refer to must be the same too.
   */
  private code(
    own: Code | null | undefined,
    theirs: Code | null | undefined,
    on: Relation | null,
    actor: ActingRole,
  ): DependencyNode {
    if (!own || !theirs) return { parts: () => (own || theirs ? null : []) };
    const twin = on && must(this.pair.twinOf(on));
    const isEqual =
      fingerprintOf(this.own.catalog, own, on).text === fingerprintOf(this.theirs.catalog, theirs, twin).text;
    return isEqual ? this.namedBy(own, on, actor) : DIFFERENT;
  }

  private mentioned(
    { reads, writes, calls, alters, anything, setsSession }: EffectSummary,
    actor: ActingRole,
    filters?: ReadonlyMap<Oid, readonly RowFilter[]>,
  ): DependencyNode[] {
    const { catalog } = this.own;
    const written = [...writes].flatMap(([oid, kinds]) =>
      WRITES.filter((command) => (command === "update" ? kinds.update.size > 0 : kinds[command])).map((command) =>
        this.write(relationOf(catalog, oid), command, actor),
      ),
    );
    return [
      ...[...reads].map((oid) => this.read(relationOf(catalog, oid), actor, filters?.get(oid))),
      ...written,
      ...[...calls].map((oid) => this.call(routineOf(catalog, oid), actor.user)),
      ...(anything || setsSession || alters.size > 0 ? [this.everything(actor.user)] : []),
    ];
  }

  private everything(role: string): DependencyNode {
    return this.part(`everything ${role}`, () => {
      const [own, theirs] = [this.own.catalog, this.theirs.catalog];
      if (own.relations.size !== theirs.relations.size || own.routines.size !== theirs.routines.size) return null;
      const actor = actingAs(role);
      const relations = [...own.relations.values()].filter(({ origin }) => origin !== "system");
      // Such code may change its role, and so fire the triggers that are for other users.
      const firesAlike = (relation: Relation): boolean =>
        this.pair.twinOf(relation) !== undefined &&
        WRITES.every((command) =>
          this.agree(relation, (one, schema) => this.outlineOf(firingOn(schema, one, command, null), schema)),
        );
      if (!relations.every(firesAlike)) return null;
      return [
        ...relations.flatMap((relation) => [
          this.layout(relation),
          this.read(relation, actor),
          ...WRITES.map((command) => this.write(relation, command, actor)),
        ]),
        ...[...this.own.program.bodies.keys()].map((oid) => this.call(routineOf(own, oid), role)),
      ];
    });
  }

  call(routine: Routine, user: string): DependencyNode {
    return this.part(JSON.stringify(["call", routine.oid, user]), () => {
      const twin = this.theirs.catalog.routines.get(routine.oid);
      const rights = ({ catalog }: AnalyzedSchema, one: Routine): string =>
        [canExecute(catalog, user, one), canUseSchema(catalog, user, one.schema)].join();
      if (!twin || rights(this.own, routine) !== rights(this.theirs, twin)) return null;
      if (!canExecute(this.own.catalog, user, routine)) return [];
      const [body, itsBody] = [this.own, this.theirs].map(({ program }) => program.bodies.get(routine.oid));
      return this.routine(routine.oid, body, itsBody, null, user);
    });
  }

  private routine(
    oid: Oid,
    body: Body | undefined,
    itsBody: Body | undefined,
    on: Relation | null,
    user: string,
  ): Parts {
    const [routine, twin] = [routineOf(this.own.catalog, oid), this.theirs.catalog.routines.get(oid)];
    const outline = (one: Routine | undefined): string =>
      JSON.stringify(
        one && [one.origin, one.language, one.source?.definition, one.securityDefiner && one.owner, one.settings],
      );
    if (outline(routine) !== outline(twin) || this.pair.isChanged(routine.returnType)) return null;
    return [this.code(body, itsBody, on, actingAs(routine.securityDefiner ? routine.owner : user))];
  }

  private layout(relation: Relation): DependencyNode {
    return this.onTwin("layout", relation, null, () => {
      const isAlike = this.agree(relation, ({ columns }) => columns.map(({ name, typeSql }) => [name, typeSql]));
      const isShared = relation.columns.every((_, index) => this.pair.twinColumn(relation, index) >= 0);
      return isAlike && isShared && !relation.columns.some(({ type }) => this.pair.isChanged(type)) ? [] : null;
    });
  }

  private family(relation: Relation): DependencyNode {
    return this.onTwin("family", relation, null, () => {
      const members = (one: Relation, { catalog }: AnalyzedSchema): unknown =>
        [one, ...descendants(catalog, one)].map((member) => [qualifiedName(member), member.partitionBound]).sort();
      return this.agree(relation, members) ? [] : null;
    });
  }

  hasSameRights(relation: Relation, command: Command, { user, role }: ActingRole): boolean {
    const twin = must(this.pair.twinOf(relation));
    const isInBoth = (name: string | undefined): boolean =>
      [relation, twin].every(({ columns }) => columns.some((column) => column.name === name));
    return this.agree(relation, (one, { catalog }) => [
      canUseSchema(catalog, user, one.schema),
      hasPrivilege(catalog, role, one, command),
      (command === "delete" ? [] : permittedColumns(catalog, role, one, command))
        .map((index) => one.columns[index]?.name)
        .filter(isInBoth)
        .sort(),
    ]);
  }

  private hasSameBuckets(): boolean {
    const open = ({ catalog }: AnalyzedSchema): string =>
      JSON.stringify(catalog.buckets.flatMap(({ id, isPublic }) => (isPublic ? [id] : [])).sort());
    return open(this.own) === open(this.theirs);
  }

  private read(relation: Relation, actor: ActingRole, filters?: readonly RowFilter[]): DependencyNode {
    const parts = (twin: Relation): Parts => {
      const holdsOtherValues = relation.columns.some(
        ({ name }, index) => this.pair.twinColumn(relation, index) < 0 && twin.columns.some((one) => one.name === name),
      );
      if (holdsOtherValues || !this.hasSameRights(relation, "select", actor)) return null;
      if (tableName(relation) === "storage.buckets" && !this.hasSameBuckets()) return null;
      if (!hasPrivilege(this.own.catalog, actor.role, relation, "select")) return [];
      return relation.view
        ? [this.view(relation, actor)]
        : [this.family(relation), this.guard({ ...actor, relation, command: "select", kind: "using", filters })];
    };
    const access = { relation, command: "select" } as const;
    return this.onTwin(`read ${filterKey(filters)}`, relation, actor, parts, { access });
  }

  private view(relation: Relation, actor: ActingRole): DependencyNode {
    return this.onTwin("view", relation, actor, (twin) => {
      const outline = (one: Relation, schema: AnalyzedSchema): unknown => [
        { ...one.view, query: null },
        one.view?.securityInvoker || one.owner,
        one.kind === "materialized" && sessionRefreshers({ schema }, one).length > 0,
      ];
      if (!this.agree(relation, outline)) return null;
      const [query, itsQuery] = [this.codeOf(this.own, relation).view, this.codeOf(this.theirs, twin).view];
      return [this.code(query, itsQuery, null, insideOf(relation, actor))];
    });
  }

  private guard(guard: Guard): DependencyNode {
    const { relation, command, kind, role } = guard;
    const clausesOf = (one: Relation, schema: AnalyzedSchema): { text: string; expr: Expr }[] =>
      (rlsApplies(schema.catalog, role, one) ? policiesFor(schema.catalog, role, one, command) : [])
        .flatMap(({ policy, index }) => {
          const field = kind === "check" && policy.withCheck ? "withCheck" : "using";
          const [clause, expr] = [policy[field], this.codeOf(schema, one).policies[index]?.[field]];
          return clause && expr ? [{ text: `${policy.permissive} ${plainSql(clause.sql)}`, expr }] : [];
        })
        .sort((a, b) => Number(a.text > b.text) - Number(a.text < b.text));
    const parts = (twin: Relation): Parts => {
      const outline = (one: Relation, schema: AnalyzedSchema): unknown => [
        rlsApplies(schema.catalog, role, one),
        clausesOf(one, schema).map(({ text }) => text),
      ];
      if (!this.agree(relation, outline)) return null;
      const theirs = clausesOf(twin, this.theirs);
      return clausesOf(relation, this.own).map(({ expr }, at) => this.code(expr, theirs[at]?.expr, relation, guard));
    };
    const key = `guard ${command} ${kind} ${filterKey(guard.filters)}`;
    return this.onTwin(key, relation, guard, parts, { guard, access: guard });
  }

  private write(relation: Relation, command: WriteCommand, actor: ActingRole): DependencyNode {
    const parts = (): Parts => {
      if (!this.hasSameRights(relation, command, actor)) return null;
      if (!hasPrivilege(this.own.catalog, actor.role, relation, command)) return [];
      const guards = relation.view
        ? []
        : clauseKinds(command).map((kind) => this.guard({ ...actor, relation, command, kind }));
      return [...guards, this.effects(relation, command, actor)];
    };
    return this.onTwin(`write ${command}`, relation, actor, parts, { access: { relation, command } });
  }

  /** Defaults and constraints. */
  private storing(relation: Relation, actor: ActingRole): DependencyNode {
    return this.onTwin("storing", relation, actor, (twin) => {
      const outline = (one: Relation, schema: AnalyzedSchema): unknown => [
        one.columns.map((column) => [column.notNull, column.identity, column.default?.sql, column.collation]),
        one.checks.map(({ definition, enforced }) => [definition, enforced]),
        one.foreignKeys.map(({ definition, enforced }) => `${enforced} ${definition}`).sort(),
        one.uniqueKeys.map((_, index) => uniqueKeyText(schema, one, index)).sort(),
      ];
      if (!this.agree(relation, outline)) return null;
      const exprsOf = ({ defaults, checks }: RelationCode): (Expr | null)[] => [...defaults, ...checks];
      const [own, theirs] = [this.codeOf(this.own, relation), exprsOf(this.codeOf(this.theirs, twin))];
      const inKeys = own.uniqueKeys.flatMap(({ parts, predicate }) => (predicate ? [...parts, predicate] : parts));
      return [
        this.layout(relation),
        ...exprsOf(own).map((expr, index) => this.code(expr, theirs[index], relation, actor)),
        ...inKeys.map((expr) => this.namedBy(expr, relation, actor)),
        ...relation.columns.flatMap(({ type }) => this.mentioned(domainEffects(this.own.catalog, type), actor)),
      ];
    });
  }

  private outlineOf(firing: readonly LiveTrigger[], schema: AnalyzedSchema): unknown {
    return firing.map(({ on, trigger }) => [trigger.routine, this.spelled(on, schema, `trigger ${trigger.name}`)]);
  }

  private triggers(
    relation: Relation,
    command: WriteCommand,
    actor: ActingRole,
    passed: readonly string[],
  ): DependencyNode {
    const firing = (one: Relation, schema: AnalyzedSchema): LiveTrigger[] =>
      firingOn(schema, one, command, actor.user).filter(({ trigger }) => !passed.includes(trigger.name));
    // Older servers run a queued trigger as whoever is acting by the time that it fires.
    const { outer } = actor;
    const laterUsers = outer && this.own.server.majors.some((major) => major < TRIGGERS_KEEP_ROLE_SINCE) ? [outer] : [];
    const parts = (twin: Relation): Parts => {
      if (!this.agree(relation, (one, schema) => this.outlineOf(firing(one, schema), schema))) return null;
      const theirs = firing(twin, this.theirs);
      return firing(relation, this.own).flatMap(({ trigger, when, body }, at) => [
        this.code(when, theirs[at]?.when, relation, actor),
        ...[actor.user, ...(trigger.timing === "after" ? laterUsers : [])].flatMap(
          (user) => this.routine(trigger.routine, body, theirs[at]?.body, relation, user) ?? [DIFFERENT],
        ),
      ]);
    };
    return this.onTwin(`triggers ${command} ${passed}`, relation, actor, parts, { access: { relation, command } });
  }

  private referrers(relation: Relation, command: "update" | "delete", outer: string): DependencyNode {
    return this.onTwin(`referrers ${command} ${outer}`, relation, null, () => {
      const outline = (one: Relation, { catalog }: AnalyzedSchema): unknown =>
        referrersOf(catalog, one)
          .map(({ child, key }) => `${qualifiedName(child)} ${key.definition}`)
          .sort();
      if (!this.agree(relation, outline)) return null;
      return referrersOf(this.own.catalog, relation).flatMap(({ child, key }) => {
        const action = command === "update" ? key.onUpdate : key.onDelete;
        return action === "none"
          ? []
          : [this.effects(child, action === "cascade" ? command : "update", { ...actingAs(child.owner), outer })];
      });
    });
  }
}

/** Sources are unique in a program, so they identify a query's filter. */
function filterKey(filters: readonly RowFilter[] = []): string {
  return filters.map(({ source }) => source).join();
}

function insideOf(view: Relation, { user }: ActingRole): ActingRole {
  if (view.kind === "materialized") return actingAs(view.owner);
  return { user, role: view.view?.securityInvoker ? user : view.owner };
}
