import { getOrCreate } from "../../../core/collections";
import { hasHole, mayName } from "../../../core/sql/templates";
import { isWord, type Token, tokenize } from "../../../core/sql/tokens";
import type { Command } from "../../../core/types";
import { appRoutines, descendants, typeOf } from "../../catalog/lookup";
import type { Oid, Relation, Routine } from "../../catalog/types";
import { mentionedNames, possibleStatements } from "../../input/blocks";
import { classify, type WrittenName } from "../../input/classify";
import type { NameIndex } from "./names";
import type { FailureScope } from "./types";

/** How far a statement could have changed access to a relation. Each level includes those before it. */
export type AccessLevel = "read" | "written" | "altered";

const WRITES = ["insert", "update", "delete", "merge", "truncate", "copy"];
const DEFINES = ["create", "alter", "drop", "grant", "revoke"];

/** Collects the objects that one failed statement could have affected. */
export class Footprint {
  private isEverything = false;
  private readonly relations = new Set<Oid>();
  private readonly written = new Set<Oid>();
  private readonly altered = new Set<Oid>();
  private readonly changed = new Set<Oid>();
  private readonly routines = new Set<Oid>();
  private readonly followed = new Set<Oid>();

  constructor(
    readonly index: NameIndex,
    readonly at: number,
  ) {}

  everything(): void {
    this.isEverything = true;
  }

  /** Adds the relation, with its partitions and children, or a view's base relations. */
  relation(name: WrittenName | null, level: AccessLevel = "altered"): void {
    if (name) for (const relation of this.index.relations(name, this.at)) this.addRelation(relation, level);
  }

  /** Adds the routines of this name, and the objects that their bodies name. */
  routine(name: WrittenName | null): void {
    for (const routine of name ? this.index.routines(name, this.at) : []) {
      this.changed.add(routine.oid);
      this.addRoutine(routine);
    }
  }

  /**
   * Adds every object that these names may refer to. Postgres's and the platform's routines are left out, because
   * naming one only calls it.
   */
  mentions(names: readonly WrittenName[], level: AccessLevel = "altered"): void {
    for (const name of names) {
      this.relation(name, level);
      for (const routine of this.index.routines(name, this.at)) {
        if (routine.origin !== "app") continue;
        if (level === "altered") this.changed.add(routine.oid);
        this.addRoutine(routine);
      }
    }
  }

  /**
   * Adds code that the statement would have let callers run. Unless the code has DDL, it reads what it names and writes
   * only its DML targets.
   */
  code(tokens: readonly Token[]): void {
    this.addNames(namesInCode(tokens));
  }

  /**
   * Adds the routines whose bodies use this name. Postgres records no dependency for a body, which resolves names at
   * run time.
   */
  usersOf(name: WrittenName | null): void {
    for (const routine of appRoutines(this.index.catalog)) {
      const names = this.index.namesInBody(routine);
      if (names.some((other) => name && mayName(name.name, other.name))) this.changed.add(routine.oid);
    }
  }

  /** Adds the relations with a column of this type, or with a default that names it, as defaults name sequences. */
  holdersOf(name: WrittenName | null): void {
    if (!name) return;
    const { catalog } = this.index;
    const types = new Set(this.index.types(name, this.at).map((type) => type.oid));
    const contains = (oid: Oid): boolean => {
      const { shape } = typeOf(catalog, oid);
      if (types.has(oid)) return true;
      if (shape.kind === "composite") return shape.fields.some((field) => contains(field.type));
      return shape.kind === "array" ? contains(shape.element) : shape.kind === "domain" && contains(shape.base);
    };
    for (const relation of catalog.relations.values()) {
      const isHolder = relation.columns.some(
        (column) =>
          contains(column.type) ||
          mentionedNames(tokenize(column.default?.sql ?? "")).some((other) => mayName(name.name, other.name)),
      );
      if (isHolder) this.addRelation(relation, "altered");
    }
    this.usersOf(name);
  }

  /** Adds what DROP … CASCADE takes with the relations that have been added: views, keys, policies, rules and columns. */
  dependents(): void {
    const { relations, routines } = this.index.catalog;
    const dropped = new Set([...this.altered].flatMap((oid) => relations.get(oid) ?? []));
    for (const { oid, schema, name } of dropped) {
      const names = (sql = ""): boolean =>
        sql.includes(name.replaceAll('"', '""')) && mentionedNames(tokenize(sql)).some((other) => other.name === name);
      // A function that has it in its signature or in a parsed body goes too, with all that depends on the function.
      for (const { source } of routines.values())
        if (source && names(source.tree ? source.definition : source.definition.replace(source.text, "")))
          this.everything();
      this.holdersOf({ schema, name });
      for (const other of relations.values()) {
        if (names(other.view?.sql)) dropped.add(other);
        const isBound =
          other.rules.length > 0 ||
          other.foreignKeys.some(({ target }) => target === oid) ||
          other.policies.some(({ using, withCheck }) => names(using?.sql) || names(withCheck?.sql));
        if (isBound || dropped.has(other)) this.addRelation(other, "altered");
      }
    }
  }

  scope(commands?: readonly Command[]): FailureScope {
    if (this.isEverything) return "everything";
    const { relations, written, altered, routines, changed } = this;
    if (relations.size + routines.size + changed.size === 0) return "nothing";
    return { relations, written, altered, routines, changed, ...(commands && { commands }) };
  }

  private addRelation(relation: Relation, level: AccessLevel): void {
    const marked = { read: this.relations, written: this.written, altered: this.altered }[level];
    if (marked.has(relation.oid)) return;
    for (const { oid } of [relation, ...descendants(this.index.catalog, relation)]) {
      this.relations.add(oid);
      if (level !== "read") this.written.add(oid);
      marked.add(oid);
    }
    if (relation.view)
      this.mentions(mentionedNames(tokenize(relation.view.sql)), level === "read" ? "read" : "written");
  }

  private addRoutine(routine: Routine): void {
    this.routines.add(routine.oid);
    if (routine.origin !== "app" || this.followed.has(routine.oid)) return;
    this.followed.add(routine.oid);
    const { source } = routine;
    const names = getOrCreate(namesByRoutine, routine, () =>
      source && isFreeForm(source.text) ? "any" : namesInCode(tokenize(source?.definition ?? "").slice(1)),
    );
    if (names === "any") this.everything();
    else this.addNames(names);
  }

  private addNames({ mentioned, written, hasDdl }: NamesInCode): void {
    this.mentions(mentioned, hasDdl ? "altered" : "read");
    for (const name of written) this.relation(name, "written");
  }
}

interface NamesInCode {
  readonly mentioned: readonly WrittenName[];
  readonly written: readonly (WrittenName | null)[];
  readonly hasDdl: boolean;
}

const namesByRoutine = new WeakMap<Routine, NamesInCode | "any">();

function namesInCode(tokens: readonly Token[]): NamesInCode {
  const all = tokens.flatMap((token) => (token.kind === "string" ? withinString(token) : [token]));
  const names = [...mentionedNames(tokens), ...mentionedNames(all)];
  return {
    mentioned: [...new Map(names.map((name) => [JSON.stringify(name), name])).values()],
    written: all.flatMap((token, at) => (isWord(token, ...WRITES) ? [classify(all.slice(at, at + 8)).name] : [])),
    hasDdl: all.some((token) => isWord(token, ...DEFINES, "truncate")),
  };
}

/** A body's tokens, with those of the SQL that it EXECUTEs. */
function withinString({ value }: Token): Token[] {
  return (possibleStatements(value, null) ?? [tokenize(value)]).flat();
}

/** Whether a body that callers may run could compute any statement, or call a function of their choosing. */
export function isFreeForm(body: string): boolean {
  const statements = possibleStatements(body, null);
  return (
    !statements || statements.some((tokens) => tokens.some(({ kind, value }) => kind !== "string" && hasHole(value)))
  );
}
