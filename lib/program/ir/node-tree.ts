import type { NodeTree } from "../../schema/catalog/types";

/** Thrown for a node that can't be lowered exactly. The nearest enclosing node that can be opaque catches it. */
export class Unsupported extends Error {}

/** The message of an `Unsupported`, which is a noun phrase. Any other error is a bug, and is rethrown. */
export function reasonOf(error: unknown): string {
  if (error instanceof Unsupported) return error.message;
  throw error;
}

export type PgValue = PgNode | string | Uint8Array | null | readonly PgValue[];

/** One node of a `pg_node_tree`. Asking for a field that it lacks is `Unsupported`, never a default. */
export class PgNode {
  constructor(
    readonly tag: string,
    readonly fields: Readonly<Record<string, PgValue>>,
  ) {}

  has(name: string): boolean {
    return (this.fields[name] ?? null) !== null;
  }

  text(name: string): string {
    const value = this.field(name);
    return typeof value === "string" ? value : this.misread();
  }

  number(name: string): number {
    return Number(this.text(name));
  }

  flag(name: string): boolean {
    return this.text(name) === "true";
  }

  bytes(name: string): Uint8Array {
    const value = this.field(name);
    return value instanceof Uint8Array ? value : this.misread();
  }

  child(name: string): PgNode {
    return this.optional(name) ?? this.misread();
  }

  optional(name: string): PgNode | null {
    const value = this.field(name);
    return value === null || value instanceof PgNode ? value : this.misread();
  }

  values(name: string): readonly PgValue[] {
    const value = this.field(name) ?? [];
    return Array.isArray(value) ? value : this.misread();
  }

  children(name: string): PgNode[] {
    return this.values(name).map((value) => (value instanceof PgNode ? value : this.misread()));
  }

  /** A list of integers or oids, or a bitmap set, each of which starts with a letter for its kind. */
  numbers(name: string): number[] {
    return this.values(name).slice(1).map(Number);
  }

  strings(name: string): string[] {
    return this.values(name).map((value) => (typeof value === "string" ? value.slice(1, -1) : this.misread()));
  }

  private field(name: string): PgValue {
    const value = this.fields[name];
    return value === undefined ? this.misread() : value;
  }

  private misread(): never {
    throw new Unsupported(`an unfamiliar ${this.tag} node`);
  }
}

export function readTree(tree: NodeTree): PgValue {
  const tokens: readonly string[] = tree.match(/[(){}]|(?:[^ \n\t(){}\\]|\\[\s\S])+/g) ?? [];
  let at = 0;
  const next = (): string => {
    const token = tokens[at++];
    if (token === undefined) throw new Error("Internal error: a node tree ends early");
    return token;
  };

  function value(): PgValue {
    const token = next();
    if (token === "{") return node();
    if (token === "<>") return null;
    if (token !== "(") return token.includes("\\") ? token.replace(/\\([\s\S])/g, "$1") : token;
    const items: PgValue[] = [];
    while (tokens[at] !== ")") items.push(value());
    at++;
    return items;
  }

  function node(): PgNode {
    const tag = next();
    const fields: Record<string, PgValue> = {};
    for (let name = next(); name !== "}"; name = next()) {
      fields[name.slice(1)] = name === ":constvalue" && tokens[at] !== "<>" ? datum() : value();
    }
    return new PgNode(tag, fields);
  }

  function datum(): Uint8Array {
    const end = tokens.indexOf("]", at);
    const bytes = Uint8Array.from(tokens.slice(at + 2, end), Number);
    at = end + 1;
    return bytes;
  }

  return value();
}

/** The outermost nodes, however deep in lists. */
export function nodesIn(value: PgValue): PgNode[] {
  if (value instanceof PgNode) return [value];
  return Array.isArray(value) ? value.flatMap(nodesIn) : [];
}

/** Visits parents first. Returning false skips a node's children. */
export function visitNodes(value: PgValue, visit: (node: PgNode) => unknown): void {
  if (value instanceof PgNode) {
    if (visit(value) !== false) for (const name in value.fields) visitNodes(value.fields[name] ?? null, visit);
  } else if (Array.isArray(value)) {
    for (const item of value) visitNodes(item, visit);
  }
}

export function nth<T>(items: readonly T[], position: number): T {
  const item = items[position];
  if (item === undefined) throw new Unsupported("an unfamiliar reference");
  return item;
}
