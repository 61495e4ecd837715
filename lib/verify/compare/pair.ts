import { qualifiedName } from "../../core/sql/quote";
import { baseOid, rootOf } from "../../schema/catalog/lookup";
import type { Catalog, Oid, Relation, TypeInfo } from "../../schema/catalog/types";
import type { Analysis } from "../checks/types";
import { columnIndex, columnOf } from "../encode/rows";
import { familyOf } from "../encode/types";
import type { EntryPoint } from "../routes/entry-points";
import { Routes } from "../routes/routes";
import { renumbered, withRanksOf } from "./renumber";
import type { Side } from "./side";

/** Families whose types are all one sort to the solver. */
const ONE_SORT: ReadonlySet<string> = new Set(["bool", "text", "number", "uuid", "json"]);

/**
 * Two schemas in one oid numbering. An object's twin is the object of the same name in the opposite schema. Every query
 * on a pair asks whether `other` allows all that `subject` does, so a diff takes two pairs.
 */
export class SchemaPair {
  readonly subject: Analysis;
  readonly other: Analysis;
  /** The types as the other schema declares them. In `other`'s catalog, enums also have the subject's labels. */
  readonly declaredTypes: ReadonlyMap<Oid, TypeInfo>;
  private readonly twins = new Map<Relation, Relation>();
  private readonly otherEntries: ReadonlyMap<string, EntryPoint>;

  readonly sides: Readonly<Record<"subject" | "other", Side>>;

  constructor(subject: Side, other: Side) {
    this.sides = { subject, other };
    const own = { ...subject.analysis.schema, trusted: new Set<Oid>() };
    const moved = renumbered(
      { schema: other.analysis.schema, collations: other.collations },
      { schema: own, collations: subject.collations },
    );
    const schema = withRanksOf(own, moved);
    // A replay has to make values of the types that only the other schema has.
    const types = new Map([...schema.catalog.types, ...own.catalog.types]);
    const routes = new Routes(schema, other.analysis.intent.callers.roles);
    this.subject = { ...subject.analysis, schema: { ...own, catalog: { ...own.catalog, types } }, memo: new Map() };
    this.other = { ...other.analysis, schema, routes, memo: new Map() };
    this.declaredTypes = moved.catalog.types;
    this.otherEntries = new Map(routes.entries.map((entry) => [keyOf(entry), entry]));

    const byName = new Map([...schema.catalog.relations.values()].map((one) => [qualifiedName(one), one]));
    for (const relation of own.catalog.relations.values()) {
      const twin = byName.get(qualifiedName(relation));
      if (twin && roleOf(own.catalog, relation) === roleOf(schema.catalog, twin))
        this.twins.set(relation, twin).set(twin, relation);
    }
  }

  /** The relation of the same name and kind in the opposite schema. */
  twinOf(relation: Relation): Relation | undefined {
    return this.twins.get(relation);
  }

  /** The same step in the other schema, if the role can take it there. */
  twinEntry(entry: EntryPoint, role: string): EntryPoint | undefined {
    const twin = this.otherEntries.get(keyOf(entry));
    return twin?.roles.includes(role) ? twin : undefined;
  }

  /** The position in the twin of a column that holds the same values there, or -1. */
  twinColumn(relation: Relation, index: number): number {
    const twin = this.twinOf(relation);
    const column = columnOf(relation, index);
    const position = twin ? columnIndex(twin, column.name) : -1;
    const namesake = twin?.columns[position];
    if (!namesake || !this.isOneSort(column.type, namesake.type)) return -1;
    const [expression, itsExpression] = [column, namesake].map((one) => one.generated && one.default?.sql);
    return expression === itsExpression ? position : -1;
  }

  /** Whether a type of this name has other values, or other fields, in the two schemas. */
  isChanged(type: Oid): boolean {
    const [own, theirs] = [this.subject.schema.catalog.types.get(type)?.shape, this.declaredTypes.get(type)?.shape];
    if (!own || !theirs) return own !== theirs;
    if (outline(own) !== outline(theirs)) return true;
    if (own.kind === "composite") return own.fields.some((field) => this.isChanged(field.type));
    return own.kind === "array" ? this.isChanged(own.element) : own.kind === "domain" && this.isChanged(own.base);
  }

  isRedefined(routine: Oid): boolean {
    const [own, theirs] = [this.subject, this.other].map(({ schema }) => schema.catalog.routines.get(routine));
    return !own || !theirs || own.source?.definition !== theirs.source?.definition;
  }

  /** Whether the encoding misorders this enum for the other schema, by ranking the subject's labels first. */
  isReordered(type: Oid): boolean {
    const [ranked, declared] = [this.other.schema.catalog.types.get(type)?.shape, this.declaredTypes.get(type)?.shape];
    if (ranked?.kind !== "enum" || declared?.kind !== "enum") return false;
    return ranked.labels.filter((label) => declared.labels.includes(label)).some((l, at) => l !== declared.labels[at]);
  }

  private isOneSort(a: Oid, b: Oid): boolean {
    const { catalog } = this.subject.schema;
    const family = familyOf(catalog, a);
    if (family !== familyOf(catalog, b) || (family === "record" && this.isChanged(a))) return false;
    return ONE_SORT.has(family) || baseOid(catalog, a) === baseOid(catalog, b);
  }
}

function roleOf(catalog: Catalog, relation: Relation): string {
  if (relation.view) return relation.kind;
  return relation.partitionBound === null ? "table" : `partition of ${qualifiedName(rootOf(catalog, relation))}`;
}

function keyOf(entry: EntryPoint): string {
  if (entry.kind === "call") return `call ${entry.routine.oid}`;
  return `${entry.kind} ${"command" in entry ? entry.command : ""} ${qualifiedName(entry.relation)}`;
}

function outline(shape: TypeInfo["shape"]): string {
  return JSON.stringify(shape, (key, value: unknown) =>
    ["tree", "default", "number"].includes(key) ? undefined : value,
  );
}
