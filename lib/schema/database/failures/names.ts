import { quoteLiteral } from "../../../core/sql/quote";
import { hasHole, mayName } from "../../../core/sql/templates";
import { isWord, type Token, tokenize } from "../../../core/sql/tokens";
import { FIRST_USER_OID } from "../../catalog/query";
import type { Catalog, Oid, Relation, Routine, TypeInfo } from "../../catalog/types";
import type { Database } from "../../connection";
import { mentionedNames, statementsOfBody } from "../../input/blocks";
import { classify, nameAt, type WrittenName } from "../../input/classify";
import type { SourceStatement } from "../../input/statements";
import type { AppliedStep } from "../applied-step";
import type { NamedObject } from "./types";

/**
 * Resolves a statement's names right after it fails, under the migration's current role and search path. It changes
 * neither.
 */
export async function lookUpNames(db: Database, statement: SourceStatement): Promise<NamedObject[]> {
  const names = new Set(mentionedNames(statement.tokens).map(({ name }) => name.replaceAll("\0", "")));
  const outcome = await db.trial(`
    select pg_catalog.set_config('hedgerow.path', pg_catalog.current_schemas(false)::pg_catalog.text, true);
    set local search_path = pg_catalog, pg_temp;
    select kind, found.oid, nspname, name, nspname = any (current_setting('hedgerow.path')::name[]) as visible
    from (
      select 'relation', oid, relnamespace, relname from pg_class
      union all select 'routine', oid, pronamespace, proname from pg_proc
      union all select 'type', oid, typnamespace, typname from pg_type
    ) found (kind, oid, schema, name) join pg_namespace n on n.oid = schema
    where found.oid >= ${FIRST_USER_OID} and name = any (array[${[...names].map(quoteLiteral)}]::name[])`);
  return (outcome.ok ? outcome.rows : []).map((row) => ({
    kind: row.kind as NamedObject["kind"],
    oid: Number(row.oid),
    schema: row.nspname ?? "",
    name: row.name ?? "",
    visible: row.visible === "t",
  }));
}

interface Item {
  readonly oid: Oid;
  readonly schema: string;
  readonly name: string;
  readonly origin?: string;
}

/**
 * Resolves a name in a failed statement to objects of the final catalog. An ambiguous name resolves to every candidate.
 */
export class NameIndex {
  private readonly byName = {
    relation: new Map<string, Item[]>(),
    routine: new Map<string, Item[]>(),
    type: new Map<string, Item[]>(),
  };
  private readonly renames: { at: number; from: string; to: string }[] = [];
  private readonly bodies = new Map<Oid, readonly WrittenName[]>();

  constructor(
    readonly catalog: Catalog,
    /** Empty for a statement in a function's body, whose unqualified names may resolve in any schema. */
    readonly applied: readonly AppliedStep[],
  ) {
    for (const kind of ["relation", "routine", "type"] as const) {
      for (const item of this.itemsOf(kind).values()) {
        this.byName[kind].set(item.name, [...(this.byName[kind].get(item.name) ?? []), item]);
      }
    }
    applied.forEach(({ step, error }, at) => {
      if (error || !/\b(rename\s+to|set\s+schema)\b/i.test(step.statement.text)) return;
      const { tokens } = step.statement;
      const inner = step.head.verb === "do" ? tokens.flatMap((token) => statementsOfBody(token.value) ?? []) : [tokens];
      for (const statement of inner) this.noteRename(statement, at);
    });
  }

  /** `at` is the position of the failed statement among the applied ones. */
  relations(name: WrittenName, at: number): Relation[] {
    return this.resolve("relation", name, at).flatMap((oid) => this.catalog.relations.get(oid) ?? []);
  }

  routines(name: WrittenName, at: number): Routine[] {
    return this.resolve("routine", name, at).flatMap((oid) => this.catalog.routines.get(oid) ?? []);
  }

  types(name: WrittenName, at: number): TypeInfo[] {
    return this.resolve("type", name, at).flatMap((oid) => this.catalog.types.get(oid) ?? []);
  }

  /** Whether any routine has this name, Postgres's own included. */
  isRoutine({ schema, name }: WrittenName): boolean {
    return (this.byName.routine.get(name) ?? []).some((routine) => schema === null || routine.schema === schema);
  }

  namesInBody(routine: Routine): readonly WrittenName[] {
    const names = this.bodies.get(routine.oid) ?? mentionedNames(tokenize(routine.source?.definition ?? ""));
    this.bodies.set(routine.oid, names);
    return names;
  }

  private resolve(kind: NamedObject["kind"], { schema, name }: WrittenName, at: number): Oid[] {
    const then = (this.applied[at]?.named ?? []).filter(
      (found) =>
        found.kind === kind && found.name === name && (schema === null ? found.visible : found.schema === schema),
    );
    const aliases = new Set<string>();
    for (const { at: when, from, to } of this.renames)
      if (when > at && (mayName(name, from) || aliases.has(from))) aliases.add(to);
    const called = (key: string): Item[] =>
      hasHole(key)
        ? [...this.itemsOf(kind).values()].filter((item) => mayName(key, item.name))
        : (this.byName[kind].get(key) ?? []);
    const isApp = (item: Item): boolean => (item.origin ?? "app") === "app";
    // No lookup at the time of the failure says where a computed name would have resolved.
    const isAnywhere = (item: Item): boolean =>
      kind === "relation" && (this.applied.length === 0 || hasHole(name)) && item.origin !== "system";
    const now = called(name).filter((item) =>
      schema === null ? isApp(item) || isAnywhere(item) : mayName(schema, item.schema),
    );
    return [...new Set([...then, ...now, ...[...aliases].flatMap(called).filter(isApp)].map((item) => item.oid))];
  }

  private noteRename(tokens: readonly Token[], at: number): void {
    const { verb, name } = classify(tokens);
    const last = nameAt(tokens, tokens.length - 1)?.name.name;
    if (verb !== "alter" || !name || !last) return;
    if (isWord(tokens.at(-3), "rename") && isWord(tokens.at(-2), "to"))
      this.renames.push({ at, from: name.name, to: last });
    if (isWord(tokens.at(-2), "schema")) this.renames.push({ at, from: name.name, to: name.name });
  }

  private itemsOf(kind: NamedObject["kind"]): ReadonlyMap<Oid, Item> {
    return { relation: this.catalog.relations, routine: this.catalog.routines, type: this.catalog.types }[kind];
  }
}
