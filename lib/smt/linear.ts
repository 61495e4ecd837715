/**
 * Decides a conjunction of linear constraints by Fourier-Motzkin elimination, with the tightening that integers allow.
 * `unsat` is always right. `sat` may give an integer variable a fraction, where only a finer argument would refute it.
 */

import { must } from "../core/unreachable";

/** The sum of each variable times its coefficient, plus `constant`, stands in `relation` to zero. */
export interface LinearConstraint<V, R> {
  readonly coefficients: ReadonlyMap<V, bigint>;
  readonly constant: bigint;
  readonly relation: "=" | "<>" | "<" | "<=";
  /** What the constraint follows from. */
  readonly reasons: readonly R[];
}

/** A numerator and a positive denominator, in lowest terms. */
export type Fraction = readonly [bigint, bigint];

export type LinearAnswer<V, R> =
  | { readonly kind: "sat"; readonly values: Map<V, Fraction> }
  | { readonly kind: "unsat"; readonly reasons: readonly R[] }
  | { readonly kind: "unknown" };

/** Elimination can square the number of constraints at each step. */
const MAX_DERIVED = 3000;
/** Variables get different values near this one where they can, as those read best in a witness. */
const USUAL_VALUE = 10n;

export function solveLinear<V, R>(
  constraints: readonly LinearConstraint<V, R>[],
  isInteger: (variable: V) => boolean,
): LinearAnswer<V, R> {
  return new Elimination<V, R>(isInteger).splitting(constraints);
}

class Elimination<V, R> {
  private derived = 0;

  constructor(private readonly isInteger: (variable: V) => boolean) {}

  /** A disequality is split into `<` and `>` only once a solution breaks it. */
  splitting(all: readonly LinearConstraint<V, R>[]): LinearAnswer<V, R> {
    const answer = this.eliminating(all.filter(({ relation }) => relation !== "<>"));
    if (answer.kind !== "sat") return answer;
    const { values } = answer;
    const differences = all.filter(({ relation }) => relation === "<>");
    for (const variable of differences.flatMap(({ coefficients }) => [...coefficients.keys()]))
      if (!values.has(variable)) values.set(variable, valueWithin([], values, variable));
    const broken = differences.find((one) => sumOf(one, values)[0] === 0n);
    if (!broken) return answer;
    const reasons: R[] = [];
    for (const sign of [1n, -1n]) {
      const side = { ...combined(sign, broken, 0n, broken), relation: "<" as const };
      const branch = this.splitting(all.map((one) => (one === broken ? side : one)));
      if (branch.kind !== "unsat") return branch;
      reasons.push(...branch.reasons);
    }
    return { kind: "unsat", reasons: [...new Set(reasons)] };
  }

  private eliminating(given: readonly LinearConstraint<V, R>[]): LinearAnswer<V, R> {
    const tight = given.map((one) => this.tightened(one));
    const broken = tight.find((one) => one.coefficients.size === 0 && !holdsOf(one));
    if (broken) return { kind: "unsat", reasons: broken.reasons };
    const open = tight.filter(({ coefficients }) => coefficients.size > 0);
    if (open.length === 0) return { kind: "sat", values: new Map() };

    const variable = this.nextVariable(open);
    const of = (one: LinearConstraint<V, R>): bigint => one.coefficients.get(variable) ?? 0n;
    const own = open.filter((one) => of(one) !== 0n);
    const equation = own.find(({ relation }) => relation === "=");
    const pairs = equation
      ? own.filter((one) => one !== equation).map((one) => [one, equation] as const)
      : own.flatMap((upper) =>
          own.filter((lower) => of(upper) > 0n && of(lower) < 0n).map((lower) => [upper, lower] as const),
        );
    this.derived += pairs.length + 1;
    if (this.derived > MAX_DERIVED) return { kind: "unknown" };
    // The first of a pair may be an inequality, so its factor is positive. The second's is negative only for an equation.
    const without = pairs.map(([a, b]) => combined(abs(of(b)), a, of(b) < 0n ? of(a) : -of(a), b));
    const answer = this.eliminating([...open.filter((one) => of(one) === 0n), ...without]);
    if (answer.kind !== "sat") return answer;
    const { values } = answer;
    for (const other of own.flatMap(({ coefficients }) => [...coefficients.keys()]))
      if (other !== variable && !values.has(other)) values.set(other, valueWithin([], values, other));
    values.set(variable, valueWithin(own, values, variable));
    return answer;
  }

  /** Equations go first. Integers go last among both kinds, so that they can be tightened and get their values first. */
  private nextVariable(open: readonly LinearConstraint<V, R>[]): V {
    const inEquations = open.flatMap(({ relation, coefficients }) => (relation === "=" ? [...coefficients] : []));
    const solvable =
      inEquations.find(([variable]) => !this.isInteger(variable)) ??
      inEquations.find(([, coefficient]) => abs(coefficient) === 1n) ??
      inEquations[0];
    if (solvable) return solvable[0];
    const uses = new Map<V, number>();
    for (const { coefficients } of open)
      for (const variable of coefficients.keys()) uses.set(variable, (uses.get(variable) ?? 0) + 1);
    const rank = (variable: V): number => Number(this.isInteger(variable));
    return must([...uses].sort((a, b) => rank(a[0]) - rank(b[0]) || a[1] - b[1])[0])[0];
  }

  /** On integers `2x < 3` is `x <= 1`, and `2x = 3` is false. */
  private tightened(constraint: LinearConstraint<V, R>): LinearConstraint<V, R> {
    const { coefficients, relation } = constraint;
    if (coefficients.size === 0 || ![...coefficients.keys()].every(this.isInteger)) return constraint;
    const divisor = [...coefficients.values()].reduce(gcd, 0n);
    const constant = constraint.constant + (relation === "<" ? 1n : 0n);
    if (relation === "=" && constant % divisor !== 0n) return { ...constraint, coefficients: new Map() };
    return {
      ...constraint,
      coefficients: new Map([...coefficients].map(([variable, factor]) => [variable, factor / divisor])),
      constant: -floor([-constant, divisor]),
      relation: relation === "<" ? "<=" : relation,
    };
  }
}

function holdsOf({ constant, relation }: LinearConstraint<unknown, unknown>): boolean {
  return relation === "=" ? constant === 0n : relation === "<" ? constant < 0n : constant <= 0n;
}

/** `p` times `a`, plus `q` times `b`. */
function combined<V, R>(
  p: bigint,
  a: LinearConstraint<V, R>,
  q: bigint,
  b: LinearConstraint<V, R>,
): LinearConstraint<V, R> {
  const variables = new Set([...a.coefficients.keys(), ...b.coefficients.keys()]);
  const sums = [...variables].map(
    (variable) =>
      [variable, p * (a.coefficients.get(variable) ?? 0n) + q * (b.coefficients.get(variable) ?? 0n)] as const,
  );
  const relations = [a.relation, b.relation];
  return {
    coefficients: new Map(sums.filter(([, sum]) => sum !== 0n)),
    constant: p * a.constant + q * b.constant,
    relation: relations.includes("<") ? "<" : relations.includes("<=") ? "<=" : "=",
    reasons: [...new Set([...a.reasons, ...b.reasons])],
  };
}

/** The left side of a constraint. A variable with no value counts as zero. */
function sumOf<V>({ coefficients, constant }: LinearConstraint<V, unknown>, values: Map<V, Fraction>): Fraction {
  return [...coefficients].reduce<Fraction>(
    ([n, d], [variable, factor]) => {
      const [vn, vd] = values.get(variable) ?? [0n, 1n];
      return fraction(n * vd + factor * vn * d, d * vd);
    },
    [constant, 1n],
  );
}

/** A value that meets the constraints, whose other variables all have values. */
function valueWithin<V>(own: readonly LinearConstraint<V, unknown>[], values: Map<V, Fraction>, variable: V): Fraction {
  const bounds = own.map((one) => {
    const [[n, d], factor] = [sumOf(one, values), must(one.coefficients.get(variable))];
    return { at: fraction(-n, d * factor), isUpper: factor > 0n, relation: one.relation };
  });
  const fixed = bounds.find(({ relation }) => relation === "=");
  if (fixed) return fixed.at;
  bounds.sort((a, b) => Number(a.at[0] * b.at[1] - b.at[0] * a.at[1]));
  const [lowers, uppers] = [bounds.filter(({ isUpper }) => !isUpper), bounds.filter(({ isUpper }) => isUpper)];
  const least = lowers.map(({ at, relation }) => floor(at) + (relation === "<" || at[1] > 1n ? 1n : 0n));
  const most = uppers.map(({ at, relation }) => floor(at) - (relation === "<" && at[1] === 1n ? 1n : 0n));
  const fits = (value: bigint): boolean => least.every((end) => end <= value) && most.every((end) => value <= end);
  // Where the usual value doesn't fit, the nearest bound on the side that it fails is the one that does.
  const start = [USUAL_VALUE, ...(least.some((end) => end > USUAL_VALUE) ? least : most)].find(fits);
  if (start === undefined) {
    const [[ln, ld], [un, ud]] = [must(lowers.at(-1)).at, must(uppers[0]).at];
    return fraction(ln * ud + un * ld, 2n * ld * ud);
  }
  const taken = new Set([...values.values()].map(String));
  const near = Array.from({ length: values.size + 1 }, (_, step) => [start + BigInt(step), start - BigInt(step)]);
  return [near.flat().find((value) => fits(value) && !taken.has(`${value},1`)) ?? start, 1n];
}

function fraction(numerator: bigint, denominator: bigint): Fraction {
  const divisor = gcd(numerator, denominator) * (denominator < 0n ? -1n : 1n);
  return [numerator / divisor, denominator / divisor];
}

function floor([numerator, denominator]: Fraction): bigint {
  return numerator / denominator - (numerator % denominator < 0n ? 1n : 0n);
}

function gcd(a: bigint, b: bigint): bigint {
  return b === 0n ? abs(a) : gcd(b, a % b);
}

function abs(value: bigint): bigint {
  return value < 0n ? -value : value;
}
