/**
 * A small subset of SQL conditions, for the truth table: enough to show what NULL does. Precedence follows Postgres.
 */
import { isSymbol, isWord, type Token, tokenize } from "../../core/sql/tokens";
import { must } from "../../core/unreachable";

/** A person's name stands for their id. */
export type Datum = boolean | string | null;
export type Bindings = Readonly<Record<string, Datum>>;
type Type = "boolean" | "id" | "null";

export interface TruthCondition {
  /** The `VARIABLES` that the condition mentions, in that order. */
  readonly variables: readonly string[];
  readonly evaluate: (bindings: Bindings) => boolean | null;
}

interface Operand {
  readonly type: Type;
  readonly evaluate: (bindings: Bindings) => Datum;
}

export const VARIABLES: Readonly<Record<string, Type>> = {
  user_id: "id",
  "auth.uid()": "id",
  is_shared: "boolean",
  a: "boolean",
  b: "boolean",
};

const CONSTANTS: Readonly<Record<string, boolean | null>> = { true: true, false: false, null: null };
export const MAX_CONDITION_LENGTH = 200;

export class ConditionError extends Error {}

/** Throws a `ConditionError` that says what is wrong. */
export function parseCondition(text: string): TruthCondition {
  if (text.length > MAX_CONDITION_LENGTH) throw new ConditionError("That is too long for this table.");
  const parser = new Parser(text);
  const evaluate = truthOf(parser.whole());
  return { variables: Object.keys(VARIABLES).filter((name) => parser.mentioned.has(name)), evaluate };
}

/** Every way of giving the variables a value. */
export function casesOf(variables: readonly string[]): Bindings[] {
  return variables.reduce<Bindings[]>(
    (cases, name) => {
      const values = VARIABLES[name] === "id" ? ["alice", "bob", null] : [true, false, null];
      return cases.flatMap((bindings) => values.map((value) => ({ ...bindings, [name]: value })));
    },
    [{}],
  );
}

/** Whether a policy, a CHECK constraint and an IF each accept this truth value. */
export function effectsOf(truth: boolean | null): Readonly<Record<"policy" | "check" | "if", boolean>> {
  return { policy: truth === true, check: truth !== false, if: truth === true };
}

function truthOf({ type, evaluate }: Operand): TruthCondition["evaluate"] {
  if (type === "id") throw new ConditionError("An id is neither TRUE nor FALSE. Compare it with something.");
  return (bindings) => {
    const value = evaluate(bindings);
    return value === null ? null : value === true;
  };
}

function comparison(left: Operand, right: Operand, compare: (a: Datum, b: Datum) => boolean | null): Operand {
  if (left.type !== "null" && right.type !== "null" && left.type !== right.type)
    throw new ConditionError("An id can't be compared with a condition.");
  return { type: "boolean", evaluate: (bindings) => compare(left.evaluate(bindings), right.evaluate(bindings)) };
}

/** One TRUE decides an OR, and one FALSE decides an AND. Otherwise any NULL makes the result NULL. */
function junction(operands: readonly Operand[], decisive: boolean): Operand {
  if (operands.length === 1) return must(operands[0]);
  const parts = operands.map(truthOf);
  return {
    type: "boolean",
    evaluate(bindings): Datum {
      const truths = parts.map((part) => part(bindings));
      if (truths.includes(decisive)) return decisive;
      return truths.includes(null) ? null : !decisive;
    },
  };
}

function constant(value: boolean | null): Operand {
  return { type: value === null ? "null" : "boolean", evaluate: () => value };
}

class Parser {
  readonly mentioned = new Set<string>();
  private readonly tokens: readonly Token[];
  private at = 0;

  constructor(private readonly text: string) {
    this.tokens = tokenize(text);
  }

  whole(): Operand {
    const operand = this.disjunction();
    if (this.at < this.tokens.length) throw this.unexpected("`and`, `or` or the end");
    return operand;
  }

  private disjunction(): Operand {
    const operands = [this.conjunction()];
    while (this.take("or")) operands.push(this.conjunction());
    return junction(operands, true);
  }

  private conjunction(): Operand {
    const operands = [this.negation()];
    while (this.take("and")) operands.push(this.negation());
    return junction(operands, false);
  }

  private negation(): Operand {
    if (!this.take("not")) return this.test();
    const truth = truthOf(this.negation());
    return comparison({ type: "boolean", evaluate: truth }, constant(false), (a, b) => (a === null ? null : a === b));
  }

  private test(): Operand {
    const left = this.equality();
    if (!this.take("is")) return left;
    const isNegated = this.take("not");
    const isDistinct = this.take("distinct", "from");
    const right = isDistinct ? this.equality() : this.literal();
    if (!right) throw this.unexpected("`null`, `true`, `false` or `distinct from`");
    return comparison(left, right, (a, b) => (a === b) === (isDistinct === isNegated));
  }

  private equality(): Operand {
    const left = this.atom();
    const isUnequal = this.take("<", ">") || this.take("!", "=");
    if (!isUnequal && !this.take("=")) return left;
    return comparison(left, this.atom(), (a, b) => (a === null || b === null ? null : (a === b) !== isUnequal));
  }

  private atom(): Operand {
    if (this.take("(")) {
      const inner = this.disjunction();
      if (!this.take(")")) throw this.unexpected("`)`");
      return inner;
    }
    for (const [name, type] of Object.entries(VARIABLES)) {
      if (!this.take(...tokenize(name).map(({ value }) => value))) continue;
      this.mentioned.add(name);
      return { type, evaluate: (bindings) => bindings[name] ?? null };
    }
    const literal = this.literal();
    if (literal) return literal;
    throw this.unexpected(
      `one of ${Object.keys(VARIABLES)
        .map((name) => `\`${name}\``)
        .join(", ")}`,
    );
  }

  private literal(): Operand | null {
    const found = Object.entries(CONSTANTS).find(([word]) => this.take(word));
    return found ? constant(found[1]) : null;
  }

  private take(...values: readonly string[]): boolean {
    const isNext = values.every((value, index) => {
      const token = this.tokens[this.at + index];
      return isWord(token, value) || isSymbol(token, value);
    });
    if (isNext) this.at += values.length;
    return isNext;
  }

  private unexpected(wanted: string): ConditionError {
    const token = this.tokens[this.at];
    const place = token ? `at “${this.text.slice(token.start, token.end)}”` : "at the end";
    return new ConditionError(`This table expects ${wanted} ${place}.`);
  }
}
