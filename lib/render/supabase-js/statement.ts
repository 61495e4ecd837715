/** Reads the few forms of SQL that a witness's steps are written in. */
import { isIdentifier, isSymbol, isWord, type Token, tokenize } from "../../core/sql/tokens";

/** Its message says why the API can't do what the attack does. */
export class Unsendable extends Error {}

export interface Name {
  readonly schema: string;
  readonly name: string;
}

export interface Literal {
  readonly kind: "string" | "number" | "boolean" | "null";
  readonly text: string;
  /** The type that it is cast to, without its schema. */
  readonly type: string | null;
}

export type Values = ReadonlyMap<string, Literal>;

/** `returning` has the columns that a write gives back, or is null for all of them. */
export type Statement = { readonly target: Name; readonly returning?: readonly string[] | null } & (
  | { readonly kind: "select"; readonly columns: readonly string[] | null; readonly filter: Values }
  | { readonly kind: "insert"; readonly rows: readonly Values[]; readonly conflict: Conflict | null }
  | { readonly kind: "update"; readonly values: Values; readonly filter: Values }
  | { readonly kind: "delete"; readonly filter: Values }
  | { readonly kind: "call"; readonly args: Values }
);

export interface Conflict {
  readonly columns: readonly string[];
  readonly updates: boolean;
}

const FREE_SQL = "The attack needs SQL of its own, and the REST API takes only plain values and filters.";
const CLAUSE_WORDS = ["and", "where", "from", "on", "returning"];

export function readStatement(sql: string): Statement {
  return new Reader(tokenize(sql)).statement();
}

class Reader {
  private at = 0;

  constructor(private readonly tokens: readonly Token[]) {}

  statement(): Statement {
    const statement = this.command();
    const returning = this.accept("returning") ? this.columns() : undefined;
    this.accept(";");
    return this.at === this.tokens.length ? { ...statement, returning } : this.fail();
  }

  private columns(): string[] | null {
    return this.accept("*") ? null : this.list(",", () => this.identifier());
  }

  private command(): Statement {
    if (this.accept("call")) this.fail("The attack calls a procedure, and the REST API serves only functions.");
    if (this.accept("select")) return this.select();
    if (this.accept("insert", "into")) return this.insert();
    if (this.accept("delete", "from")) return { kind: "delete", target: this.name(), filter: this.filter() };
    this.expect("update");
    const target = this.name();
    this.expect("set");
    return { kind: "update", target, values: new Map(this.list(",", () => this.pair())), filter: this.filter() };
  }

  private select(): Statement {
    const isCall = [1, 3].some((ahead) => isSymbol(this.tokens[this.at + ahead], "(")) && !this.sees("*");
    if (isCall) return this.call(this.name());
    const columns = this.columns();
    this.expect("from");
    const target = this.name();
    return this.sees("(") ? this.call(target) : { kind: "select", target, columns, filter: this.filter() };
  }

  private call(target: Name): Statement {
    if (this.accept("(", ")")) return { kind: "call", target, args: new Map() };
    const args = this.bracketed((): [string, Literal] => {
      this.accept("variadic");
      if (!isIdentifier(this.tokens[this.at]) || !isSymbol(this.tokens[this.at + 1], "="))
        this.fail("The attack passes a function's arguments by position, and the REST API needs their names.");
      const name = this.identifier();
      this.expect("=", ">");
      return [name, this.literal()];
    });
    return { kind: "call", target, args: new Map(args) };
  }

  private insert(): Statement {
    const target = this.name();
    if (this.accept("default", "values"))
      return { kind: "insert", target, rows: [new Map()], conflict: this.conflict([]) };
    const columns = this.bracketed(() => this.identifier());
    if (this.accept("overriding"))
      this.fail("The attack sets an identity column with OVERRIDING SYSTEM VALUE, which the REST API can't send.");
    this.expect("values");
    const rows = this.list(",", () => {
      const values = this.bracketed(() => (this.accept("default") ? null : this.literal()));
      return new Map(
        values.flatMap((value, index) => (value ? [[columns[index] ?? this.fail(), value] as const] : [])),
      );
    });
    return { kind: "insert", target, rows, conflict: this.conflict(columns) };
  }

  /** An upsert through the API sets each column that it sends to the value that it sends. */
  private conflict(sent: readonly string[]): Conflict | null {
    if (!this.accept("on", "conflict")) return null;
    const columns = this.sees("(") ? this.bracketed(() => this.identifier()) : [];
    if (this.accept("do", "nothing")) return { columns, updates: false };
    this.expect("do", "update", "set");
    const set = this.list(",", () => {
      const column = this.identifier();
      this.expect("=", "excluded", ".");
      return this.identifier() === column ? column : this.fail();
    });
    return sent.every((column) => set.includes(column) || columns.includes(column))
      ? { columns, updates: true }
      : this.fail();
  }

  private filter(): Values {
    if (!this.accept("where")) return new Map();
    const tests = this.list("and", () => this.pair());
    // `= null` matches no row, which no filter of the API says.
    return tests.some(([, { kind }]) => kind === "null") ? this.fail() : new Map(tests);
  }

  private pair(): [string, Literal] {
    const column = this.identifier();
    this.expect("=");
    return [column, this.literal()];
  }

  private literal(): Literal {
    const value = this.uncast();
    if (!this.accept(":", ":")) return value;
    let { name: type } = this.name();
    // The rest of a type such as `timestamp with time zone` or `text[]`.
    while (this.tokens[this.at]?.kind === "word" && !isWord(this.tokens[this.at], ...CLAUSE_WORDS))
      type += ` ${this.identifier()}`;
    if (this.accept("[", "]")) type += "[]";
    return { ...value, type };
  }

  private uncast(): Literal {
    if (this.accept("(")) {
      const value = this.literal();
      this.expect(")");
      return value;
    }
    const sign = this.accept("-") ? "-" : "";
    const token = this.tokens[this.at++] ?? this.fail();
    const text = sign + token.value;
    if (token.kind === "symbol" && /^\d/.test(token.value)) return { kind: "number", text, type: null };
    if (sign) this.fail();
    if (token.kind === "string") return { kind: "string", text, type: null };
    if (isWord(token, "null")) return { kind: "null", text, type: null };
    return isWord(token, "true", "false") ? { kind: "boolean", text, type: null } : this.fail();
  }

  private name(): Name {
    const first = this.identifier();
    return this.accept(".") ? { schema: first, name: this.identifier() } : { schema: "public", name: first };
  }

  private identifier(): string {
    const token = this.tokens[this.at++];
    return isIdentifier(token) ? token.value : this.fail();
  }

  private bracketed<T>(item: () => T): T[] {
    this.expect("(");
    const items = this.list(",", item);
    this.expect(")");
    return items;
  }

  private list<T>(separator: string, item: () => T): T[] {
    const items = [item()];
    while (this.accept(separator)) items.push(item());
    return items;
  }

  private sees(...words: readonly string[]): boolean {
    return words.every((word, ahead) => {
      const token = this.tokens[this.at + ahead];
      return isWord(token, word) || isSymbol(token, word);
    });
  }

  private accept(...words: readonly string[]): boolean {
    const isThere = this.sees(...words);
    if (isThere) this.at += words.length;
    return isThere;
  }

  private expect(...words: readonly string[]): void {
    if (!this.accept(...words)) this.fail();
  }

  private fail(reason = FREE_SQL): never {
    throw new Unsendable(reason);
  }
}
