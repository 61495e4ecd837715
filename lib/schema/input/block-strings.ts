/**
 * The strings that a PL/pgSQL body could compute, from its tokens alone. It serves bodies that Postgres did not compile.
 * The order of statements is ignored: a variable may hold any value that is assigned to it anywhere.
 */
import { getOrCreate } from "../../core/collections";
import { quoteIdent } from "../../core/sql/quote";
import { formatParts, hasHole, NAME_HOLE, VALUE_HOLE } from "../../core/sql/templates";
import { isIdentifier, isSymbol, isWord, type Token } from "../../core/sql/tokens";

type Tokens = readonly Token[];
/** Templates. Null if the text could be anything. */
type Strings = readonly string[] | null;

type Source =
  | { readonly kind: "value" | "element" | "row"; readonly tokens: Tokens }
  | { readonly kind: "given"; readonly text: string | null };

/** Every parameter of a function, with its argument where that is a constant. */
export type Arguments = ReadonlyMap<string, string | null>;

const MAX_STRINGS = 400;
const STARTS_STATEMENT = ["declare", "begin", "then", "else", "loop"];
/** The columns of Postgres's own catalogs and views that hold the name of an object. */
const NAME_COLUMN = /^(\w+_?name|\w+_schema)$/;

export class BlockStrings {
  private readonly sources = new Map<string, Source[]>();
  private readonly evaluating = new Set<string>();

  constructor(tokens: Tokens, parameters: Arguments | null) {
    for (const [name, text] of parameters ?? []) this.add(name, { kind: "given", text });
    // Any variable of a function with an unknown signature may be a parameter, so none is followed.
    if (parameters) for (const chunk of split(tokens, (token) => isSymbol(token, ";"))) this.noteAssignments(chunk);
  }

  of(expression: Tokens): Strings {
    const operands = split(expression, (token) => isSymbol(token, "|")).filter((operand) => operand.length > 0);
    return operands.length === 0 ? null : concatenated(operands.map((operand) => this.operand(uncast(operand))));
  }

  private add(name: string, source: Source): void {
    getOrCreate(this.sources, name, () => []).push(source);
  }

  private noteAssignments(chunk: Tokens): void {
    const forget = (tokens: Tokens): void => {
      for (const { value } of tokens.filter(isIdentifier)) this.add(value, { kind: "given", text: null });
    };
    for (const [at, token] of chunk.entries()) {
      const rest = chunk.slice(at + 1);
      if (isWord(token, "into") && !isWord(chunk[at - 1], "insert", "merge")) forget(until(rest, "from", "using"));
      if (isWord(token, "alias")) forget(chunk);
      if (at > 0 && !isWord(chunk[at - 1], ...STARTS_STATEMENT) && !isSymbol(chunk[at - 1], ">")) continue;
      if (isWord(token, "get", "call")) forget(rest);
      else if (isWord(token, "for", "foreach")) {
        const [name] = rest;
        if (!isIdentifier(name) || !isWord(rest[1], "in")) forget(until(rest, "in"));
        else if (isWord(token, "for")) this.add(name.value, { kind: "row", tokens: until(rest.slice(2), "loop") });
        else this.add(name.value, { kind: "element", tokens: until(rest.slice(3), "loop") });
      } else if (isIdentifier(token) && !isWord(token, ...STARTS_STATEMENT)) {
        // An assignment or a declaration. Other statements only add sources to names that are no variables.
        const sign = rest.findIndex((next) => isSymbol(next, "=") || isWord(next, "default"));
        if (sign < 0) continue;
        if (isSymbol(rest[0], ".") || isSymbol(rest[0], "[")) forget([token, ...rest.slice(0, sign)]);
        else this.add(token.value, { kind: "value", tokens: rest.slice(sign + 1) });
      }
    }
  }

  /** The union over a variable's sources. A variable that is built from itself could be anything. */
  private variable(name: string, read: (source: Source) => Strings): Strings {
    const sources = this.sources.get(name);
    if (!sources || this.evaluating.has(name)) return null;
    this.evaluating.add(name);
    const strings = union(sources.map(read));
    this.evaluating.delete(name);
    return strings;
  }

  private operand(tokens: Tokens): Strings {
    const [first, second, third] = tokens;
    if (isObjectIdentifier(tokens)) return [NAME_HOLE];
    if (first?.kind === "string" && tokens.length === 1) return hasHole(first.value) ? null : [first.value];
    const group = enclosed(tokens, "(");
    if (group) return this.of(group);
    if (!isIdentifier(first)) return null;
    if (tokens.length === 1) return this.variable(first.value, (source) => this.scalar(source));
    if (enclosed(tokens.slice(1), "[")) return this.elements([first]);
    if (tokens.length === 3 && isSymbol(second, ".") && isIdentifier(third))
      return this.variable(first.value, (source) =>
        source.kind === "row" ? this.column(source.tokens, third.value) : null,
      );
    const args = enclosed(tokens.slice(1), "(");
    return args && this.call(first.value, commaList(args));
  }

  private scalar(source: Source): Strings {
    if (source.kind === "given") return source.text === null ? null : [source.text];
    if (source.kind === "row") return this.column(source.tokens, null);
    return source.kind === "value" ? this.of(source.tokens) : this.elements(source.tokens);
  }

  private elements(array: Tokens): Strings {
    const tokens = uncast(array);
    const [first] = tokens;
    const items = isWord(first, "array") ? enclosed(tokens.slice(1), "[") : null;
    if (items) return union(commaList(items).map((item) => this.of(item)));
    if (tokens.length !== 1 || !isIdentifier(first)) return null;
    return this.variable(first.value, (source) => (source.kind === "value" ? this.elements(source.tokens) : null));
  }

  private call(name: string, args: readonly Tokens[]): Strings {
    const [first = [], ...rest] = args;
    if (name === "quote_ident") return this.identifier(first);
    if (name === "quote_literal" || name === "quote_nullable") return [VALUE_HOLE];
    if (name === "concat") return concatenated(args.map((arg) => this.of(arg)));
    if (name !== "format" || rest.some(([word]) => isWord(word, "variadic"))) return null;
    const filled = (pattern: string): Strings => {
      const parts = hasHole(pattern) ? null : formatParts(pattern);
      const strings = parts?.map(({ style, text, argument }) => {
        if (style === null || style === "L") return [style ? VALUE_HOLE : text];
        return style === "I" ? this.identifier(rest[argument] ?? []) : this.of(rest[argument] ?? []);
      });
      return strings ? concatenated(strings) : null;
    };
    return union(this.of(first)?.map(filled) ?? [null]);
  }

  private identifier(expression: Tokens): readonly string[] {
    const names = this.of(expression);
    return !names || names.some(hasHole) ? [NAME_HOLE] : names.map(quoteIdent);
  }

  /** The values of a query's named column, or of its first. */
  private column(query: Tokens, name: string | null): Strings {
    const select = enclosed(query, "(") ?? query;
    if (!isWord(select[0], "select") || select.some((token) => isWord(token, "union"))) return null;
    const list = until(select.slice(isWord(select[1], "distinct") ? 2 : 1), "from");
    const from = select.slice(until(select, "from").length + 1);
    const item = commaList(list).find((tokens) => name === null || tokens.at(-1)?.value === name);
    const expression = item && until(item, "as");
    if (!expression) return null;
    const array = isWord(expression[0], "unnest") ? enclosed(expression.slice(1), "(") : null;
    if (array) return this.elements(array);
    if (isObjectIdentifier(expression)) return [NAME_HOLE];
    const isReference = expression.length === 1 || (expression.length === 3 && isSymbol(expression[1], "."));
    if (!isReference || !NAME_COLUMN.test(expression.at(-1)?.value ?? "") || !readsCatalogOnly(from)) return null;
    return this.pinned(expression, from) ?? [NAME_HOLE];
  }

  /** The values to which a conjunct of the WHERE clause limits a column. */
  private pinned(column: Tokens, from: Tokens): Strings {
    const where = until(from.slice(until(from, "where").length + 1), "order", "group", "limit");
    if (until(where, "or", "between", "case").length < where.length) return null;
    for (const conjunct of split(where, (token) => isWord(token, "and"))) {
      if (!column.every(({ value }, at) => conjunct[at]?.value === value)) continue;
      const [operator, ...operand] = conjunct.slice(column.length);
      const list = isWord(operator, "in") ? enclosed(operand, "(") : null;
      if (list) return union(commaList(list).map((item) => this.of(item)));
      if (!isSymbol(operator, "=")) continue;
      const array = isWord(operand[0], "any") ? enclosed(operand.slice(1), "(") : null;
      return array ? this.elements(array) : this.of(operand);
    }
    return null;
  }
}

/** Whether every relation in a FROM clause is one of Postgres's own. */
function readsCatalogOnly(from: Tokens): boolean {
  const relations = split(until(from, "where", "order"), (token) => isSymbol(token, ",") || isWord(token, "join"));
  return relations.every(([first]) => isIdentifier(first) && /^(pg_|information_schema$)/.test(first.value));
}

/** A value of such a type prints as the quoted name of an object. */
function isObjectIdentifier(tokens: Tokens): boolean {
  const isCast = isSymbol(tokens.at(-2), ":") && isWord(tokens.at(-1), "regclass", "regproc", "regprocedure");
  return isCast && split(tokens, (token) => isSymbol(token, "|")).length === 1;
}

/** Drops the casts to a string type, which keep the text. */
function uncast(tokens: Tokens): Tokens {
  const type = isSymbol(tokens.at(-1), "]") && isSymbol(tokens.at(-2), "[") ? tokens.slice(0, -2) : tokens;
  const isCast = isWord(type.at(-1), "text", "varchar", "name") && isSymbol(type.at(-2), ":");
  return isCast ? uncast(type.slice(0, -3)) : tokens;
}

function depthChange(token: Token): number {
  return token.kind !== "symbol" ? 0 : Number("([".includes(token.value)) - Number(")]".includes(token.value));
}

/** Splits at the separators that are outside all brackets. */
function split(tokens: Tokens, isSeparator: (token: Token) => boolean): Token[][] {
  const parts: Token[][] = [[]];
  let depth = 0;
  for (const token of tokens) {
    depth += depthChange(token);
    if (depth === 0 && isSeparator(token)) parts.push([]);
    else parts.at(-1)?.push(token);
  }
  return parts;
}

export const commaList = (tokens: Tokens): Token[][] => split(tokens, (token) => isSymbol(token, ","));

/** The tokens before the first of these words that is outside all brackets. */
export const until = (tokens: Tokens, ...words: string[]): Token[] =>
  split(tokens, (token) => isWord(token, ...words))[0] ?? [];

/** What lies within the bracket that opens at the first token. Null if none does. */
export function bracketed(tokens: Tokens, open: string): Tokens | null {
  if (!isSymbol(tokens[0], open)) return null;
  let depth = 0;
  const close = tokens.findIndex((token) => {
    depth += depthChange(token);
    return depth === 0;
  });
  return close < 0 ? null : tokens.slice(1, close);
}

/** The same, where that bracket closes at the last token. */
function enclosed(tokens: Tokens, open: string): Tokens | null {
  const inner = bracketed(tokens, open);
  return inner?.length === tokens.length - 2 ? inner : null;
}

function union(choices: readonly Strings[]): Strings {
  const all = new Set(choices.flat());
  return all.has(null) || all.size > MAX_STRINGS ? null : [...all].filter((text) => text !== null);
}

function concatenated(parts: readonly Strings[]): Strings {
  return parts.reduce<Strings>(
    (heads, tails) => heads && tails && union(heads.map((head) => tails.map((tail) => head + tail))),
    [""],
  );
}
