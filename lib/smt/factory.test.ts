import { expect, test } from "vitest";
import { Random } from "../../test/support/formulas";
import { BOOL, FALSE, Terms, TRUE } from "./factory";

function setUp() {
  const t = new Terms();
  const sort = t.sort("s");
  const [x, y, z] = ["x", "y", "z"].map((name) => t.variable(name, sort));
  const [p, q, r] = ["p", "q", "r"].map((name) => t.variable(name, BOOL));
  const [one, two] = [1, 2].map((rank) => t.constant(sort, `${rank}`, rank));
  return { t, sort, x, y, z, p, q, r, one, two };
}

test("interns by structure, except for fresh variables", () => {
  const { t, sort, x, y, p, q } = setUp();
  expect(t.sort("s")).toBe(sort);
  expect(t.variable("x", sort)).toBe(x);
  expect(t.variable("x", t.sort("other"))).not.toBe(x);
  expect(t.apply("f", [x, y], sort)).toBe(t.apply("f", [x, y], sort));
  expect(t.apply("f", [x, y], sort)).not.toBe(t.apply("f", [y, x], sort));
  expect(t.apply("f", [x], BOOL).symbol).not.toBe(t.apply("f", [x], sort).symbol);
  expect(t.eq(x, y)).toBe(t.eq(y, x));
  expect(t.and(p, q)).toBe(t.and(p, q));
  const fresh = t.fresh("v", sort);
  expect(t.fresh("v", sort).symbol.name).not.toBe(fresh.symbol.name);
  expect(t.variable(fresh.symbol.name, sort)).not.toBe(fresh);
});

test("simplifies as it builds", () => {
  const { t, sort, x, y, z, p, q, r, one, two } = setUp();
  expect(t.not(t.not(p))).toBe(p);
  expect(t.and()).toBe(TRUE);
  expect(t.and(p, q, t.not(p))).toBe(FALSE);
  expect(t.or(r, FALSE, p, r, t.or(p, q)).args).toEqual([r, p, t.or(p, q)]);
  expect(t.eq(one, two)).toBe(FALSE);
  expect(t.lt(x, x)).toBe(FALSE);
  expect(t.lt(two, t.constant(sort, "infinity", Infinity))).toBe(TRUE);
  expect(t.lt(one, t.constant(sort, "1.0", 1)).kind).toBe("lt");
  expect(t.ite(t.not(p), x, y)).toBe(t.ite(p, y, x));
  expect(t.ite(p, t.ite(p, x, y), z)).toBe(t.ite(p, x, z));
  expect(t.eq(t.ite(p, one, t.ite(q, two, one)), two)).toBe(t.and(t.not(p), q));
  expect(t.lt(one, t.ite(p, two, one))).toBe(p);
});

test("refuses ill-sorted terms and contradictory ranks", () => {
  const { t, sort, x, p } = setUp();
  const stranger = t.variable("x", t.sort("other"));
  expect(() => t.eq(x, stranger)).toThrow("expected a term of sort s, got other");
  expect(() => t.lt(x, stranger)).toThrow("sort");
  expect(() => t.ite(TRUE, x, stranger)).toThrow("sort");
  expect(() => t.and(FALSE, x)).toThrow("sort");
  expect(() => t.lt(p, p)).toThrow("no order");
  expect(() => t.apply("f", [p], sort)).toThrow("Bool argument");
  expect(() => t.constant(sort, "1", 5)).toThrow("two ranks");
  expect(() => t.constant(sort, "nan", Number.NaN)).toThrow("not a number");
});

/** The value of a built term, given the values of its leaves by name. */
function evaluate(term, context) {
  const args = term.args.map((arg) => evaluate(arg, context));
  return {
    true: () => true,
    false: () => false,
    not: () => !args[0],
    and: () => args.every(Boolean),
    or: () => args.some(Boolean),
    eq: () => args[0] === args[1],
    lt: () => args[0] < args[1],
    ite: () => (args[0] ? args[1] : args[2]),
    apply: () => context[term.symbol.name],
    constant: () => context[term.text],
  }[term.kind]();
}

test("simplification keeps the value that the unsimplified formula has under every assignment", () => {
  // "1.0" shares its rank with "1", and "free" has none, so each may lie on either side.
  const choices = { p: [false, true], q: [false, true], x: [0, 1, 2], "1.0": [0.9, 1.1], free: [0.5, 3] };
  let worlds = [{ 1: 1, 2: 2 }];
  for (const [name, values] of Object.entries(choices)) {
    worlds = worlds.flatMap((context) => values.map((value) => ({ ...context, [name]: value })));
  }
  for (let seed = 0; seed < 3000; seed++) {
    const { t, sort, x, p, q, one, two } = setUp();
    const random = new Random(seed);
    const leaves = [x, one, two, t.constant(sort, "1.0", 1), t.constant(sort, "free")];
    const leaf = (term) => ({ term, meaning: (context) => evaluate(term, context) });
    const node = (operator, meaning, ...args) => ({
      term: t[operator](...args.map(({ term }) => term)),
      meaning: (context) => meaning(...args.map((arg) => arg.meaning(context))),
    });
    const choose = (condition, a, b) => (condition ? a : b);
    const value = (depth) =>
      depth <= 0
        ? leaf(random.pick(leaves))
        : node("ite", choose, formula(random.below(depth)), value(depth - 1), value(random.below(depth)));
    const formula = (depth) => {
      if (depth <= 0) return leaf(random.pick([p, q, p, q, t.not(p), TRUE, FALSE]));
      const operand = () => formula(random.below(depth));
      const side = () => value(random.below(depth));
      return random.pick([
        () => node("not", (a) => !a, operand()),
        () => node("and", (...all) => all.every(Boolean), ...random.list(random.below(4), operand)),
        () => node("or", (...all) => all.some(Boolean), ...random.list(random.below(4), operand)),
        () => node("implies", (a, b) => !a || b, operand(), operand()),
        () => node(random.pick(["iff", "eq"]), (a, b) => a === b, operand(), operand()),
        () => node("ite", choose, operand(), operand(), operand()),
        () => node("eq", (a, b) => a === b, side(), side()),
        () => node("lt", (a, b) => a < b, side(), side()),
      ])();
    };
    const { term, meaning } = formula(4);
    const wrong = worlds.find((context) => evaluate(term, context) !== meaning(context));
    expect(wrong, `seed ${seed}`).toBeUndefined();
  }
});
