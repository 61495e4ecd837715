import { quoteIdent } from "../../../core/sql/quote";
import type { Oid } from "../../../schema/catalog/types";
import { compositeFields, isConcrete, RECORD_OID, TEXT_OID, type VariableRef } from "../build";
import { type DeclaredType, fieldTypes, withoutTypmod } from "../coerce";
import type { FunctionFrame, VariableBinding } from "../frame";
import { Unsupported } from "../node-tree";
import { type BodyToken, dottedName, isIdentifierToken, isOneOf, nameToken, type Tokens, tokensToSql } from "../tokens";
import type { Expr, Slot } from "../types";

/** The fields that a `record` variable has been given. */
export interface RecordShape {
  /** A composite type, or `record`. */
  readonly type: Oid;
  readonly fields: readonly { readonly name: string; readonly type: Oid }[];
}

/** A `record` takes the shape of whatever was last stored in it, so it has a slot for each shape that it is given. */
export interface RecordVariable {
  readonly kind: "record";
  readonly name: string;
  readonly layouts: Map<string, RecordLayout>;
}

/** `shape` is null for the slot that takes the values of unknown shape. */
export interface RecordLayout {
  readonly shape: RecordShape | null;
  readonly storage: VariableRef;
}

export interface Typed {
  readonly kind: "typed";
  readonly storage: VariableRef;
  readonly place: DeclaredType;
}

export type Variable =
  | RecordVariable
  | Typed
  /** A value whose type is not known. */
  | { readonly kind: "untyped"; readonly storage: VariableRef }
  /** A variable with a fixed value and no slot, such as TG_NAME. */
  | { readonly kind: "fixed"; readonly value: Expr };

/** The layout of each record at one point in the body. A record that is absent has not been assigned yet. */
export type RecordLayouts = ReadonlyMap<RecordVariable, RecordLayout>;

interface Namespace {
  readonly label: string | null;
  readonly names: Map<string, Variable>;
}

/** The variables in scope, and what is known of the records among them. */
export class Variables {
  layouts: RecordLayouts = new Map();
  /** Every layout that has been stored so far, in order. */
  readonly stores: (readonly [RecordVariable, RecordLayout])[] = [];
  /** The cursors whose queries are written in this body. */
  readonly cursors = new Set<Variable>();
  private readonly namespaces: Namespace[] = [];
  /** The names that `rename` made up. */
  private readonly hidden = new Map<string, Variable>();

  constructor(private readonly frame: FunctionFrame) {}

  within<T>(label: string | null, lower: () => T): T {
    this.namespaces.unshift({ label, names: new Map() });
    try {
      return lower();
    } finally {
      this.namespaces.shift();
    }
  }

  define<V extends Variable>(name: string, variable: V): V {
    this.namespaces[0]?.names.set(name, variable);
    return variable;
  }

  /** A variable of an unknown type is a record that never has a shape. */
  create(name: string, place: DeclaredType | null): Variable {
    if (!place || place.type === RECORD_OID) return { kind: "record", name, layouts: new Map() };
    return { kind: "typed", storage: this.frame.newVariable(name, place.type), place };
  }

  find(name: string): Variable | null {
    return this.namespaces.find(({ names }) => names.has(name))?.names.get(name) ?? this.hidden.get(name) ?? null;
  }

  isVisible(variable: Variable): boolean {
    return this.namespaces.some(({ names }) => [...names.values()].includes(variable));
  }

  isLabel(name: string): boolean {
    return this.namespaces.some(({ label }) => label === name);
  }

  /** The variable that a dotted name starts with, perhaps after a label, and the parts that are left. */
  resolve(parts: readonly string[]): { variable: Variable; rest: readonly string[] } | null {
    const [first = "", second] = parts;
    for (const { label, names } of this.namespaces) {
      const direct = names.get(first);
      if (direct && (second === undefined || this.hasFields(direct))) return { variable: direct, rest: parts.slice(1) };
      const labelled = label === first && second !== undefined ? names.get(second) : undefined;
      if (labelled) return { variable: labelled, rest: parts.slice(2) };
    }
    return null;
  }

  /** Rewrites `label.name`, which a SQL function can't say, unless it is the function's name and a visible variable. */
  unqualify(tokens: Tokens): Tokens {
    const result: BodyToken[] = [];
    for (let index = 0, token = tokens[0]; token; token = tokens[++index]) {
      const isLabel = isIdentifierToken(token) && this.isLabel(token.value);
      const parts = isLabel && !isOneOf(tokens[index - 1], ".") ? dottedName(tokens, index) : [];
      const found = parts.length > 1 ? this.resolve(parts) : null;
      const isPlain = token.value === this.frame.routine.name && found?.variable === this.find(parts[1] ?? "");
      if (!found || found.rest.length !== parts.length - 2 || isPlain) {
        result.push(token);
        continue;
      }
      result.push(this.rename(found.variable, token));
      index += 2;
    }
    return result;
  }

  /** A name for the variable that no column has. */
  rename(variable: Variable, place: BodyToken): BodyToken {
    const name = [...this.hidden].find(([, other]) => other === variable)?.[0] ?? `variable ${this.hidden.size}`;
    this.hidden.set(name, variable);
    return nameToken(name, place);
  }

  readonly bind = (name: string): VariableBinding | null => {
    const variable = this.find(name);
    if (!variable) return null;
    if (variable.kind === "untyped") return { usable: null, inputs: [variable.storage] };
    if (variable.kind !== "record")
      return this.frame.bindingOf(variable.kind === "typed" ? variable.storage : variable.value);
    const layout = this.layouts.get(variable);
    if (!layout?.shape) return { usable: null, inputs: [...variable.layouts.values()].map(({ storage }) => storage) };
    if (layout.shape.type !== RECORD_OID) return this.frame.bindingOf(layout.storage);
    const typeSql = this.frame.compiler.recordType(this.columnsOf(layout.shape));
    return { usable: { typeSql, value: layout.storage }, inputs: [layout.storage] };
  };

  /** Records that the variable now has this shape, and returns the slot for that shape. */
  store(variable: RecordVariable, shape: RecordShape | null): Slot {
    const layout = this.layoutFor(variable, shape);
    this.layouts = new Map(this.layouts).set(variable, layout);
    this.stores.push([variable, layout]);
    return layout.storage.slot;
  }

  /** Joins layouts where control flow merges. A record with different layouts gets the unknown shape. */
  merge(base: RecordLayouts, others: Iterable<readonly [RecordVariable, RecordLayout]>): RecordLayouts {
    const merged = new Map(base);
    for (const [variable, layout] of others) {
      merged.set(variable, (merged.get(variable) ?? layout) === layout ? layout : this.layoutFor(variable, null));
    }
    return merged;
  }

  /** The shape of a value that is a row. */
  shapeOf(value: Expr): RecordShape | null {
    const fields = compositeFields(this.frame.catalog, value.type);
    if (fields) return { type: value.type, fields };
    const layouts = [...this.layouts.values()];
    return layouts.find(({ storage }) => value.kind === "variable" && storage.slot === value.slot)?.shape ?? null;
  }

  /** The type in a declaration. Null if there is no such type. */
  declaredType(tokens: Tokens): DeclaredType | null {
    const { catalog, compiler, searchPath } = this.frame;
    if (tokens.some((token) => isOneOf(token, "collate"))) throw new Unsupported("a variable with a collation");
    const percent = tokens.findIndex((token) => isOneOf(token, "%"));
    if (percent < 0) return compiler.type(searchPath, tokensToSql(tokens), false);
    const place = isOneOf(tokens[percent + 1], "rowtype")
      ? compiler.type(searchPath, tokensToSql(tokens.slice(0, percent)), true)
      : this.copiedType(dottedName(tokens, 0));
    if (!place || tokens.length === percent + 2) return place;
    const array = compiler.type(searchPath, `${catalog.types.get(place.type)?.sql}[]`, false);
    return array && { type: array.type, typmod: place.typmod };
  }

  private copiedType(parts: readonly string[]): DeclaredType | null {
    const { catalog, compiler, searchPath } = this.frame;
    const found = this.resolve(parts);
    if (found?.rest.length === 0) {
      const { variable } = found;
      return variable.kind === "typed"
        ? variable.place
        : variable.kind === "fixed"
          ? withoutTypmod(variable.value.type)
          : null;
    }
    const row = compiler.type(searchPath, parts.slice(0, -1).map(quoteIdent).join("."), true);
    const index = row && compositeFields(catalog, row.type)?.findIndex(({ name }) => name === parts.at(-1));
    return (row && fieldTypes(compiler.context, row.type)?.[index ?? -1]) ?? null;
  }

  private hasFields(variable: Variable): boolean {
    return (
      variable.kind === "record" ||
      (variable.kind === "typed" && !!compositeFields(this.frame.catalog, variable.place.type))
    );
  }

  private layoutFor(variable: RecordVariable, shape: RecordShape | null): RecordLayout {
    const key = shape ? JSON.stringify([shape.type, shape.fields.map(({ name, type }) => [name, type])]) : "";
    const known = variable.layouts.get(key);
    if (known) return known;
    const storage = this.frame.newVariable(variable.name, shape?.type ?? RECORD_OID);
    if (shape)
      this.frame.recordFields.set(
        storage.slot,
        shape.fields.map(({ type }) => type),
      );
    variable.layouts.set(key, { shape, storage });
    return this.layoutFor(variable, shape);
  }

  /** A field that can't be declared as it is keeps its position, under a name that nothing refers to. */
  private columnsOf({ fields }: RecordShape): string {
    const { catalog } = this.frame;
    const columns = fields.map(({ name, type }, index) => {
      const isUsable = isConcrete(catalog, type) && fields.findIndex((other) => other.name === name) === index;
      const sql = catalog.types.get(isConcrete(catalog, type) ? type : TEXT_OID)?.sql;
      return `${quoteIdent(isUsable ? name : `field ${index}`)} ${sql}`;
    });
    return columns.join(", ");
  }
}
