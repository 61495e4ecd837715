import { getOrCreate, groupBy } from "../../core/collections";
import { must } from "../../core/unreachable";
import type { Catalog, Column, ForeignKey, Oid, Relation, Routine, TypeInfo } from "./types";

export const DEFAULT_COLLATION: Oid = 100;

export function relationOf(catalog: Catalog, oid: Oid): Relation {
  return must(catalog.relations.get(oid), "a relation");
}

export function routineOf(catalog: Catalog, oid: Oid): Routine {
  return must(catalog.routines.get(oid), "a routine");
}

export function typeOf(catalog: Catalog, oid: Oid): TypeInfo {
  return must(catalog.types.get(oid), "a type");
}

/** The type below any number of domains. */
export function baseType(catalog: Catalog, oid: Oid): TypeInfo {
  return typeOf(catalog, baseOid(catalog, oid));
}

/** The oid of `baseType`. A type that is missing from the catalog is its own base. */
export function baseOid(catalog: Catalog, oid: Oid): Oid {
  const shape = catalog.types.get(oid)?.shape;
  return shape?.kind === "domain" ? baseOid(catalog, shape.base) : oid;
}

const relationsByName = new WeakMap<Catalog["relations"], Map<string, Relation[]>>();

export function findRelation({ relations }: Catalog, schema: string, name: string): Relation | undefined {
  const named = relationsByName.get(relations) ?? groupBy([...relations.values()], (relation) => relation.name);
  relationsByName.set(relations, named);
  return named.get(name)?.find((relation) => relation.schema === schema);
}

const ownRoutines = new WeakMap<Catalog["routines"], readonly Routine[]>();

/** The routines that the app defines or redefines. Postgres's own number thousands, so the list is kept. */
export function appRoutines({ routines }: Pick<Catalog, "routines">): readonly Routine[] {
  return getOrCreate(ownRoutines, routines, () => [...routines.values()].filter(({ origin }) => origin === "app"));
}

/** A partition's root. Any other relation, an inheritance child included, is its own. */
export function rootOf(catalog: Catalog, relation: Relation): Relation {
  const [parent] = relation.parents;
  return relation.partitionBound === null || parent === undefined
    ? relation
    : rootOf(catalog, relationOf(catalog, parent));
}

/** A relation's strict descendants by partitioning or inheritance, each once, parents first. */
export function descendants(catalog: Catalog, relation: Relation): Relation[] {
  const found = new Set(relation.children);
  for (const oid of found) for (const child of relationOf(catalog, oid).children) found.add(child);
  return [...found].map((oid) => relationOf(catalog, oid));
}

/** `schema.name`, unquoted, as reports give it. */
export function tableName({ schema, name }: Pick<Relation, "schema" | "name">): string {
  return `${schema}.${name}`;
}

const BOOKKEEPING: Readonly<Record<string, RegExp>> = {
  "storage.objects": /^(version|user_metadata|updated_at|last_accessed_at|archived_at|is_delete_marker|is_versioned)$/,
  "auth.users": /^(instance_id$|(email|phone)_change)|_token$/,
};

/** Whether the column differs between the platform's releases. A reproduction that omits it runs on more servers. */
export function isBookkeeping(relation: Relation, { name }: Column): boolean {
  return relation.origin === "platform" && (BOOKKEEPING[tableName(relation)]?.test(name) ?? false);
}

/** Whether it is the table of Supabase Storage's files. */
export function isFiles({ schema, name }: Pick<Relation, "schema" | "name">): boolean {
  return schema === "storage" && name === "objects";
}

interface Referrer {
  readonly child: Relation;
  readonly key: ForeignKey;
}

const referrers = new WeakMap<Catalog, Map<Relation, Referrer[]>>();

/** The foreign keys that refer to a table's rows. */
export function referrersOf(catalog: Catalog, table: Relation): readonly Referrer[] {
  const byTarget = getOrCreate(referrers, catalog, () =>
    groupBy(
      [...catalog.relations.values()].flatMap((child) =>
        child.foreignKeys.filter(({ enforced }) => enforced).map((key) => ({ child, key })),
      ),
      ({ key }) => rootOf(catalog, relationOf(catalog, key.target)),
    ),
  );
  return byTarget.get(rootOf(catalog, table)) ?? [];
}

/** The text of every view, policy and function of the app. */
export function appSqlOf({ relations, routines }: Catalog): string[] {
  return [
    ...[...relations.values()].flatMap(({ policies, view }) => [
      view?.sql,
      ...policies.flatMap(({ using, withCheck }) => [using?.sql, withCheck?.sql]),
    ]),
    ...appRoutines({ routines }).map(({ source }) => source?.definition),
  ].filter((sql) => sql !== undefined);
}
