import { compositeFields, constantExpr, RECORD_OID, TEXT_OID } from "../build";
import { coerce, coerceEach, coerceQuery, type DeclaredType, fieldTypes, opaqueExpr, withoutTypmod } from "../coerce";
import type { LoweringScope } from "../context";
import type { FunctionFrame, Lowered } from "../frame";
import { type PgNode, Unsupported } from "../node-tree";
import { outputEntries, outputTypes } from "../query";
import { dottedName, isIdentifierToken, isOneOf, type Tokens } from "../tokens";
import type { AssignTarget, Expr, Into, Query, Slot, Statement } from "../types";
import type { RecordShape, RecordVariable, Variables } from "./variables";

/** Where a value is stored. */
export type Destination =
  | { readonly kind: "place"; readonly target: AssignTarget; readonly place: DeclaredType }
  | { readonly kind: "record"; readonly variable: RecordVariable }
  /** A part of a variable that an `AssignTarget` can't name. Assigning to it havocs all of `whole`. */
  | { readonly kind: "part"; readonly whole: AssignTarget; readonly value: Expr };

/** How a row is stored: its outputs are coerced to `places` and assigned `into` variables, and then `after` runs. */
interface Plan {
  readonly into: Into;
  readonly places: readonly DeclaredType[] | null;
  readonly after: readonly Statement[];
}

/** Stores values and rows in variables, with the conversions that PL/pgSQL applies as it runs. */
export class AssignmentLowering {
  constructor(
    private readonly frame: FunctionFrame,
    private readonly variables: Variables,
  ) {}

  destination(tokens: Tokens): Destination {
    const parts = dottedName(tokens, 0);
    const found = this.variables.resolve(parts);
    const { variable, rest = [] } = found ?? {};
    if (variable?.kind !== "typed" && variable?.kind !== "record") {
      throw new Unsupported("an assignment to an unknown variable");
    }
    const isSubscripted = tokens.length > 2 * parts.length - 1;
    if (variable.kind === "record" && rest.length === 0 && !isSubscripted) return { kind: "record", variable };
    const layout = variable.kind === "record" ? this.variables.layouts.get(variable) : null;
    if (variable.kind === "record" && !layout?.shape) this.variables.store(variable, null);
    const storage = variable.kind === "typed" ? variable.storage : this.variables.layouts.get(variable)?.storage;
    if (!storage) throw new Unsupported("an assignment to an unknown variable");
    const whole = { slot: storage.slot, field: null };
    if (variable.kind === "typed" && rest.length === 0 && !isSubscripted) {
      return { kind: "place", target: whole, place: variable.place };
    }
    const fields = layout?.shape?.fields ?? compositeFields(this.frame.catalog, storage.type) ?? [];
    const index = fields.findIndex(({ name }) => name === rest[0]);
    const type = fields[index]?.type;
    if (type === undefined) {
      // Assigning a field that the row lacks fails, and leaves its other fields as they are.
      const isMissing = variable.kind === "typed" && rest.length > 0 && fields.length > 0;
      const changed = isMissing ? this.frame.newVariable("missing field", TEXT_OID) : storage;
      return { kind: "part", whole: { slot: changed.slot, field: null }, value: changed };
    }
    const target = { slot: storage.slot, field: index };
    const { context } = this.frame.compiler;
    // A record's field may have a length limit from its query, which we don't track.
    const place =
      fieldTypes(context, storage.type)?.[index] ?? (context.casts.has(`${type} ${type}`) ? null : withoutTypmod(type));
    if (place && rest.length === 1 && !isSubscripted) return { kind: "place", target, place };
    return { kind: "part", whole: target, value: { kind: "field", type, record: storage, index } };
  }

  /** `indexes` are the subscripts of the destination, if it has any. */
  assign(scope: LoweringScope, destination: Destination, value: Expr, indexes: readonly Expr[] = []): Statement {
    if (destination.kind === "place") {
      return { kind: "assign", target: destination.target, value: coerce(scope, value, destination.place) };
    }
    if (destination.kind === "part") {
      const inputs = [destination.value, value, ...indexes];
      const changed = opaqueExpr(scope, destination.value.type, "an assignment to part of a value", inputs);
      return { kind: "assign", target: destination.whole, value: changed };
    }
    const kept = this.variables.layouts.get(destination.variable);
    // The fields of ROW() have no names, so each later use fails. Other paths keep the shape that they gave the record.
    if (
      value.kind === "row" &&
      value.type === RECORD_OID &&
      kept?.shape &&
      this.isReadOnlyByName(destination.variable)
    ) {
      const { slot, type } = kept.storage;
      return {
        kind: "assign",
        target: { slot, field: null },
        value: opaqueExpr(scope, type, "a field of a ROW()", [value]),
      };
    }
    const isNull = value.kind === "constant" && value.text === null;
    const shape = isNull
      ? (this.variables.layouts.get(destination.variable)?.shape ?? null)
      : this.variables.shapeOf(value);
    const target = { slot: this.variables.store(destination.variable, shape), field: null };
    return { kind: "assign", target, value: coerce(scope, value, withoutTypmod(shape?.type ?? RECORD_OID)) };
  }

  intoFromQuery(
    scope: LoweringScope,
    targets: readonly Tokens[],
    query: Query,
    node: PgNode | null,
  ): Omit<Plan, "places"> & { query: Query } {
    const { into, places, after } = this.into(scope, targets, query.types.length, node);
    return { into, after, query: places ? coerceQuery(scope, query, places) : query };
  }

  /** A statement with an INTO clause. */
  statements(scope: LoweringScope, step: Lowered, targets: readonly Tokens[], strict: boolean): Statement[] {
    if (step.kind === "opaque") {
      return [{ kind: "opaque", gap: step.gap, assigns: this.slots(scope, targets, step.node), returns: false }];
    }
    if (step.kind === "query") {
      const { into, query, after } = this.intoFromQuery(scope, targets, step.query, step.node);
      return [{ kind: "select", query, into, strict }, ...after];
    }
    const { returning } = step.write;
    const { into, places, after } = this.into(scope, targets, returning.length, step.node);
    if (places && places.length < returning.length) throw new Unsupported("a RETURNING list that is too long");
    const write = { ...step.write, returning: places ? coerceEach(scope, returning, places) : returning };
    return [{ kind: "write", write, into, strict, emits: false, location: scope.location }, ...after];
  }

  /** The slots that an opaque statement's INTO clause assigns. */
  slots(scope: LoweringScope, targets: readonly Tokens[], node: PgNode | null): Slot[] {
    return targets.map((tokens) => {
      const destination = this.destination(tokens);
      if (destination.kind === "record") return this.variables.store(destination.variable, shapeOfOutputs(scope, node));
      return destination.kind === "place" ? destination.target.slot : destination.whole.slot;
    });
  }

  /** Whether the body only declares the record, assigns it and reads its fields by their names. */
  private isReadOnlyByName({ name }: RecordVariable): boolean {
    const { body } = this.frame;
    return body.every((token, at) => {
      if (!isIdentifierToken(token) || token.value !== name) return true;
      const [previous, next, field] = [body[at - 1], body[at + 1], body[at + 2]];
      if (isOneOf(next, ".")) return isIdentifierToken(field) && !/^f\d+$/.test(field.value);
      return isOneOf(next, ":=", "record") || isOneOf(previous, "into");
    });
  }

  private into(scope: LoweringScope, targets: readonly Tokens[], width: number, node: PgNode | null): Plan {
    const destinations = targets.map((tokens) => this.destination(tokens));
    const after: Statement[] = [];
    const result = (into: Into, places: readonly DeclaredType[] | null): Plan => ({ into, places, after });
    const only = destinations.length === 1 ? destinations[0] : undefined;
    if (only?.kind === "record") {
      return result({ kind: "record", slot: this.variables.store(only.variable, shapeOfOutputs(scope, node)) }, null);
    }
    const fields = only?.kind === "place" && only.target.field === null && fieldTypes(scope.context, only.place.type);
    if (fields) return result({ kind: "record", slot: only.target.slot }, fields);

    const types = node ? outputTypes(scope, node) : [];
    const each = Array.from({ length: Math.max(width, destinations.length) }, (_, index) => {
      const destination = destinations[index];
      if (destination?.kind === "place") return destination;
      const spare = this.frame.newVariable("value", types[index] ?? RECORD_OID);
      if (destination)
        after.push(this.assign(scope, destination, index < width ? spare : constantExpr(spare.type, null)));
      return { target: { slot: spare.slot, field: null }, place: withoutTypmod(spare.type) };
    });
    return result(
      { kind: "each", targets: each.map(({ target }) => target) },
      each.map(({ place }) => place),
    );
  }
}

function shapeOfOutputs(scope: LoweringScope, node: PgNode | null): RecordShape | null {
  if (!node) return null;
  const types = outputTypes(scope, node);
  const fields = outputEntries(node).map((entry, index) => ({
    name: entry.has("resname") ? entry.text("resname") : "?column?",
    type: types[index] ?? RECORD_OID,
  }));
  return { type: RECORD_OID, fields };
}
