import { quoteIdent, quoteLiteral } from "../../../core/sql/quote";
import { formatParts, hasHole, INERT_HOLE, NAME_HOLE, VALUE_HOLE } from "../../../core/sql/templates";
import type { Catalog } from "../../../schema/catalog/types";
import {
  BOOL_OID,
  INT2_OID,
  INT4_OID,
  INT8_OID,
  isBuiltin,
  NAME_OID,
  TEXT_ARRAY_OID,
  TEXT_OID,
  UUID_OID,
  VARCHAR_OID,
} from "../build";
import { Unsupported } from "../node-tree";
import type { Expr, Slot } from "../types";
import { visitExprs } from "../walk";

export const FREE_FORM = "dynamic SQL";

const TEXTUAL = [TEXT_OID, VARCHAR_OID, NAME_OID];
/** Types whose text has no quote and no space, whatever the value. */
const PLAIN = [INT2_OID, INT4_OID, INT8_OID, UUID_OID];
/** `regclass` prints a relation's name, quoted where it needs to be. */
const REGCLASS_OID = 2205;
const MAX_TEXTS = 64;

/** A string with quoted placeholders where names and values go. */
export interface SqlTemplate {
  readonly sql: string;
  /** For each hole, the value that it quotes. Null if that can't safely be evaluated a second time. */
  readonly holes: readonly (Expr | null)[];
  /** Set if any text may follow `sql`, which makes it useless but as the start of a quoted name. */
  readonly isPrefix?: boolean;
}

/** The possible values of a string, or of the elements of an array of strings. Null is SQL's NULL. */
export type SqlTemplates = readonly (SqlTemplate | null)[];
export type KnownTemplates = ReadonlyMap<Slot, SqlTemplates>;

/** Postgres cuts a name at 63 bytes, so only the start of a longer prefix binds. */
const LEADING_WORD = /^\w{0,63}/;

/** Any text that starts with `prefix`. Null if that says nothing. */
export function startingWith(prefix: string): SqlTemplates | null {
  return prefix === "" ? null : [{ sql: prefix, holes: [], isPrefix: true }];
}

const fixed = (sql: string): SqlTemplate => ({ sql, holes: [] });

export function unionOfTemplates(...choices: readonly SqlTemplates[]): SqlTemplates {
  const all = choices.flat();
  if (all.length > MAX_TEXTS * MAX_TEXTS) throw new Unsupported(FREE_FORM);
  const distinct = new Map(all.map((text) => [JSON.stringify(text), text]));
  if (distinct.size > MAX_TEXTS) throw new Unsupported(FREE_FORM);
  return [...distinct.values()];
}

function joined(parts: readonly SqlTemplates[]): SqlTemplates {
  const join = (a: SqlTemplate | null, b: SqlTemplate | null): SqlTemplate | null =>
    a && b && { sql: a.sql + b.sql, holes: [...a.holes, ...b.holes] };
  return parts.reduce(
    (heads, tails) => unionOfTemplates(...heads.map((a) => tails.map((b) => join(a, b)))),
    [fixed("")],
  );
}

/** `concat` and `%s` print nothing for NULL, so a whole clause may drop out. */
const orEmpty = (texts: SqlTemplates): SqlTemplates => texts.map((text) => text ?? fixed(""));

/** The elements of TG_ARGV, which is the one constant array that starts at 0 and quotes every element. */
function triggerArguments(text: string | null): SqlTemplates | null {
  if (text === null) return [];
  if (!/^\[0:\d+\]=\{(,?"([^"\\]|\\.)*")+\}$/s.test(text) || hasHole(text)) return null;
  return [...text.matchAll(/"((?:[^"\\]|\\.)*)"/gs)].map(([, item = ""]) => fixed(item.replace(/\\(.)/gs, "$1")));
}

/** Abstractly evaluates a string expression to the SQL templates that it may produce. */
export class TemplateEvaluator {
  constructor(
    private readonly catalog: Catalog,
    private readonly known: KnownTemplates = new Map(),
    /** Whether a variable will still have its value when the string is run. */
    private readonly lasts: (slot: Slot) => boolean = () => true,
  ) {}

  /** Throws `Unsupported` if any unquoted part of the string is unknown. */
  read(expr: Expr): SqlTemplates {
    const operand = uncast(this.catalog, expr);
    const texts = this.readString(operand);
    if (!texts && PLAIN.includes(operand.type)) return [{ sql: INERT_HOLE, holes: [null] }];
    // A cast or `||` spells a boolean out, and `format` and `concat` print its first letter.
    if (operand.type === BOOL_OID)
      return [...["true", "false", ...(operand === expr ? ["t", "f"] : [])].map(fixed), null];
    if (operand.type === REGCLASS_OID) return [{ sql: NAME_HOLE, holes: [null] }];
    if (!texts) throw new Unsupported(FREE_FORM);
    return texts;
  }

  /** Like `read`, but returns null instead of throwing. */
  attempt(expr: Expr): SqlTemplates | null {
    try {
      return this.read(expr);
    } catch (error) {
      if (error instanceof Unsupported) return null;
      throw error;
    }
  }

  /** What the elements of an array may be. */
  elements(array: Expr): SqlTemplates | null {
    if (array.kind === "variable") return this.known.get(array.slot) ?? null;
    if (array.kind === "constant") return triggerArguments(array.text);
    const items = array.kind === "array" ? array.items.map((item) => this.attempt(item)) : [null];
    return items.length <= MAX_TEXTS && items.every((item) => item !== null) ? items.flat() : null;
  }

  /** The letters, digits and underscores that a string is sure to start with, unless it is NULL. */
  prefixOf(expr: Expr): string {
    const operand = uncast(this.catalog, expr);
    const texts = this.attempt(operand) ?? this.storedIn(operand);
    if (texts) {
      const [first = "", ...rest] = texts.flatMap((text) => (text ? (LEADING_WORD.exec(text.sql)?.[0] ?? "") : []));
      return rest.every((word) => word.startsWith(first)) ? first : "";
    }
    const isJoin = (name: string): boolean =>
      operand.kind === "call" && isBuiltin(this.catalog.routines.get(operand.routine), name);
    const [head] = operand.kind === "call" && ["textcat", "textanycat", "format"].some(isJoin) ? operand.args : [];
    return head ? this.prefixOf(head) : "";
  }

  private storedIn(expr: Expr): SqlTemplates | undefined {
    const variable = expr.kind === "field" && expr.index === 0 ? expr.record : expr;
    return variable.kind === "variable" ? this.known.get(variable.slot) : undefined;
  }

  private readString(expr: Expr): SqlTemplates | null {
    // An untyped literal that is passed to `format` keeps the type `unknown`.
    if (![...TEXTUAL, UUID_OID].includes(expr.type) && this.catalog.types.get(expr.type)?.name !== "unknown")
      return null;
    if (expr.kind === "constant")
      return hasHole(expr.text ?? "") ? null : [expr.text === null ? null : fixed(expr.text)];
    const stored = this.storedIn(expr);
    if (stored) return stored.some((text) => text?.isPrefix) ? null : stored;
    if (expr.kind === "subscript") {
      const { container, index } = expr;
      const elements = container.type === TEXT_ARRAY_OID ? this.elements(container) : null;
      const isExact = container.kind === "constant" && index.kind === "constant" && index.text !== null;
      return elements && (isExact ? [elements[Number(index.text)] ?? null] : [...elements, null]);
    }
    if (expr.kind === "coalesce") return unionOfTemplates(...expr.operands.map((operand) => this.read(operand)));
    if (expr.kind === "case")
      return unionOfTemplates(
        ...[...expr.arms.map(({ result }) => result), expr.otherwise].map((one) => this.read(one)),
      );
    if (expr.kind !== "call") return null;
    const is = (...names: string[]): boolean =>
      names.some((name) => isBuiltin(this.catalog.routines.get(expr.routine), name));
    const [first, ...rest] = expr.args;
    if (is("textcat", "textanycat", "anytextcat")) return joined(expr.args.map((arg) => this.read(arg)));
    if (is("concat")) return joined(expr.args.map((arg) => orEmpty(this.read(arg))));
    if (!first) return null;
    if (is("quote_ident")) return [...this.quoted(first, "I"), null];
    if (is("quote_literal")) return [...this.quoted(first, "L"), null];
    if (is("quote_nullable")) return this.quoted(first, "L");
    if (!is("format")) return null;
    return unionOfTemplates(...this.read(first).map((pattern) => (pattern ? this.format(pattern, rest) : [null])));
  }

  private format({ sql, holes }: SqlTemplate, args: readonly Expr[]): SqlTemplates {
    // A quoted value may have a percent sign of its own.
    if (holes.length > 0) throw new Unsupported(FREE_FORM);
    const parts = formatParts(sql)?.map(({ style, text, argument }): SqlTemplates => {
      if (style === null) return [fixed(text)];
      const arg = args[argument];
      if (!arg) throw new Unsupported(FREE_FORM);
      return style === "s" ? orEmpty(this.read(arg)) : this.quoted(arg, style);
    });
    if (!parts) throw new Unsupported(FREE_FORM);
    return joined(parts);
  }

  private quoted(expr: Expr, style: string): SqlTemplates {
    const texts = this.attempt(expr);
    const isFixed = texts?.every((text) => !text || text.holes.length === 0);
    if (style === "I") {
      if (texts && isFixed) return texts.map((text) => text && fixed(quoteIdent(text.sql)));
      const prefix = this.prefixOf(expr);
      return [{ sql: prefix ? `"${prefix}${INERT_HOLE}"` : NAME_HOLE, holes: [null] }];
    }
    const [only] = texts ?? [];
    if (only && isFixed && texts?.length === 1) return [fixed(quoteLiteral(only.sql))];
    return [{ sql: VALUE_HOLE, holes: [this.isRepeatable(expr) ? expr : null] }];
  }

  private isRepeatable(value: Expr): boolean {
    let repeats = true;
    visitExprs(value, (expr) => {
      const routine = expr.kind === "call" ? this.catalog.routines.get(expr.routine) : undefined;
      if (routine)
        repeats &&= routine.volatility === "immutable" || (routine.schema === "auth" && routine.origin === "platform");
      else if (expr.kind === "variable") repeats &&= this.lasts(expr.slot);
      else repeats &&= ["constant", "convert", "field", "coalesce"].includes(expr.kind);
    });
    return repeats;
  }
}

/** Looks through the conversions between strings that keep every character. */
export function uncast(catalog: Catalog, expr: Expr): Expr {
  if (expr.type !== TEXT_OID && expr.type !== VARCHAR_OID) return expr;
  if (expr.kind === "convert" && [...TEXTUAL, ...PLAIN, REGCLASS_OID].includes(expr.operand.type)) return expr.operand;
  const isCast = expr.kind === "call" && isBuiltin(catalog.routines.get(expr.routine), "text");
  const [operand] = isCast ? expr.args : [];
  return operand && [NAME_OID, BOOL_OID].includes(operand.type) ? operand : expr;
}
