/**
 * Sums, differences and constant multiples. The solver takes them for uninterpreted functions, and each model is then
 * checked against their meaning. An overflow ends the statement, so a result may be taken to be the true one.
 */

import { getOrCreate, groupBy } from "../../core/collections";
import { must } from "../../core/unreachable";
import { FALSE } from "../../smt/factory";
import { type Fraction, type LinearAnswer, type LinearConstraint, solveLinear } from "../../smt/linear";
import type { Term } from "../../smt/types";
import type { EncodingContext } from "./context";
import type { Justification } from "./justification";
import { familyOf, isInteger } from "./types";
import { constant, knownText, nullWhen, tainted, type Value } from "./value";

interface Operation {
  readonly operator: "+" | "-" | "*";
  /** A `numeric` may be NaN or infinite, so arithmetic on it only guides an attack. */
  readonly isOnIntegers: boolean;
}

type Constraint = LinearConstraint<Term, Term>;

const OPERATIONS = "arithmetic";
const DECIMAL = /^(-?\d+)(?:\.(\d+))?$/;
const MAX_SCALE = 6;

/** Gives `result`, an uninterpreted call of an operator, its meaning. Integer constants are folded. */
export function withArithmetic(
  context: EncodingContext,
  operator: string | null,
  args: readonly Value[],
  result: Value,
): Value {
  const { catalog } = context;
  const types = [result, ...args].map(({ type }) => type);
  const isNumeric = types.every((type) => familyOf(catalog, type) === "number");
  if (!isNumeric || result.term.args.length === 0 || (operator !== "+" && operator !== "-" && operator !== "*"))
    return result;
  const isOnIntegers = types.every((type) => isInteger(catalog, type));
  const known = args.map((arg) => fractionOf(knownText(arg) ?? "")?.[0]);
  const [a, b] = known.length === 1 ? [0n, ...known] : known;
  if (isOnIntegers && a !== undefined && b !== undefined) {
    const folded = constant(context, result.type, String({ "+": a + b, "-": a - b, "*": a * b }[operator]));
    return tainted(context, nullWhen(context, result.isNull, folded), result.taint);
  }
  context.cached(OPERATIONS, () => new Map<Term, Operation>()).set(result.term, { operator, isOnIntegers });
  return result;
}

/** The terms that are integers besides stored and sent ones, whose types say so. */
export function integerTerms(context: EncodingContext): Set<Term> {
  return context.cached("integers", () => new Set());
}

/**
 * A formula that is false in this model, because the model breaks arithmetic. Null if none is found. With
 * `usesNumerics` the formula holds only of finite numbers, and otherwise in every database.
 */
export function arithmeticLemma(justification: Justification, usesNumerics: boolean): Term | null {
  const { terms } = justification.context;
  const answer = solveArithmetic(justification, usesNumerics);
  const lemma = answer?.kind === "unsat" ? terms.not(terms.and(...answer.reasons)) : FALSE;
  return lemma === FALSE ? null : lemma;
}

const solutions = new WeakMap<Justification, ReturnType<typeof solveArithmetic>>();

/** A number for a class of the model, which together with those for the others meets the model's arithmetic. */
export function arithmeticValue(justification: Justification, value: Term): string | null {
  if (!solutions.has(justification)) solutions.set(justification, solveArithmetic(justification, true));
  const answer = solutions.get(justification);
  const solved = answer?.kind === "sat" ? answer.values.get(value) : undefined;
  return solved ? decimalOf(solved) : null;
}

/** Null if the model relies on no arithmetic. */
function solveArithmetic(justification: Justification, usesNumerics: boolean): LinearAnswer<Term, Term> | null {
  const { context, model } = justification;
  const { terms } = context;
  const operations = [...(context.peek<Map<Term, Operation>>(OPERATIONS) ?? [])].filter(
    ([term, { isOnIntegers }]) => justification.terms.has(term) && (isOnIntegers || usesNumerics),
  );
  const sort = operations[0]?.[0].sort;
  if (!sort) return null;
  const classOf = (term: Term): Term => model.representative(term);
  const relied = [...justification.terms];
  const members = groupBy(
    relied.filter((term) => term.sort === sort),
    classOf,
  );
  const comparisons = new Map<Term, Term[]>();
  for (const atom of relied) {
    if (atom.args[0]?.sort !== sort || !(atom.kind === "lt" || (atom.kind === "eq" && !model.holds(atom)))) continue;
    for (const side of atom.args) getOrCreate(comparisons, classOf(side), () => []).push(atom);
  }

  // Only the numbers that are compared with an operand or a result matter. A constant links no others to them.
  const used = new Set(operations.flatMap(([term]) => [term, ...term.args]));
  const atoms = new Set<Term>();
  for (const term of used) {
    const own = classOf(term);
    if (numberOf(own)) continue;
    for (const member of members.get(own) ?? []) used.add(member);
    for (const atom of comparisons.get(own) ?? []) {
      atoms.add(atom);
      for (const side of atom.args) used.add(side);
    }
  }
  const constraints = [
    ...operations.flatMap(([term, operation]) => definitionOf(justification, term, operation) ?? []),
    ...[...used]
      .filter((term) => term !== classOf(term))
      .map((term) => difference(term, classOf(term), "=", terms.eq(term, classOf(term)))),
    ...[...atoms].map((atom) => {
      const [a, b] = [must(atom.args[0]), must(atom.args[1])];
      if (atom.kind === "eq") return difference(a, b, "<>", terms.not(atom));
      return model.holds(atom) ? difference(a, b, "<", atom) : difference(b, a, "<=", terms.not(atom));
    }),
  ];
  return solveLinear(constraints, (term) => isIntegerTerm(context, term));
}

function isIntegerTerm(context: EncodingContext, term: Term): boolean {
  const meaning = context.meaningOf(term);
  const type =
    meaning?.kind === "column"
      ? meaning.relation.columns[meaning.index]?.type
      : meaning?.kind === "input"
        ? meaning.type
        : undefined;
  return type === undefined ? integerTerms(context).has(term) : isInteger(context.catalog, type);
}

/** Null for a product of two unknowns. */
function definitionOf({ context, model }: Justification, term: Term, { operator }: Operation): Constraint | null {
  const [last, first] = [must(term.args.at(-1)), term.args.at(-2)];
  if (operator !== "*") {
    const sign = operator === "+" ? 1n : -1n;
    return linear([[term, -1n], [last, sign], ...(first ? [[first, 1n] as const] : [])], "=", []);
  }
  const [factor, other] = numberOf(model.representative(last)) ? [last, must(first)] : [must(first), last];
  const known = model.representative(factor);
  const [numerator, denominator] = numberOf(known) ?? [];
  if (numerator === undefined || denominator === undefined) return null;
  const parts = [[term, -denominator] as const, [other, numerator] as const];
  return linear(parts, "=", [context.terms.eq(factor, known)]);
}

function difference(a: Term, b: Term, relation: Constraint["relation"], reason: Term): Constraint {
  return linear([[a, 1n] as const, [b, -1n] as const], relation, [reason]);
}

/** A constraint on a sum of multiples of terms, scaled so that its decimal constants are whole. */
function linear(
  parts: readonly (readonly [Term, bigint])[],
  relation: Constraint["relation"],
  reasons: readonly Term[],
): Constraint {
  const scale = parts.reduce((product, [term]) => product * (numberOf(term)?.[1] ?? 1n), 1n);
  const sums = new Map<Term, bigint>();
  let sum = 0n;
  for (const [term, factor] of parts) {
    const known = numberOf(term);
    if (known) sum += (factor * known[0] * scale) / known[1];
    else sums.set(term, (sums.get(term) ?? 0n) + factor * scale);
  }
  return { coefficients: new Map([...sums].filter(([, factor]) => factor !== 0n)), constant: sum, relation, reasons };
}

function numberOf(term: Term): Fraction | null {
  return term.kind === "constant" ? fractionOf(term.text) : null;
}

function fractionOf(text: string): Fraction | null {
  const [, whole, decimals = ""] = DECIMAL.exec(text) ?? [];
  return whole === undefined ? null : [BigInt(whole + decimals), 10n ** BigInt(decimals.length)];
}

function decimalOf([numerator, denominator]: Fraction): string {
  return denominator === 1n
    ? String(numerator)
    : String(Number((Number(numerator) / Number(denominator)).toFixed(MAX_SCALE)));
}
