import { describe, expect, test } from "vitest";
import { checkModel, Random, subterms } from "../../test/support/formulas";
import { BOOL, FALSE, Terms, TRUE } from "./factory";
import { Solver } from "./solver";

function setUp(options?) {
  const t = new Terms();
  const sort = t.sort("s");
  const solver = new Solver(t, options);
  const [x, y, z] = ["x", "y", "z"].map((name) => t.variable(name, sort));
  const [p, q, r] = ["p", "q", "r"].map((name) => t.variable(name, BOOL));
  const f = (arg) => t.apply("f", [arg], sort);
  const number = (rank) => t.constant(sort, `${rank}`, rank);
  const atMost = (a, b) => t.not(t.lt(b, a));
  const model = (...assumptions) => {
    const answer = solver.solve(assumptions);
    expect(answer.kind).toBe("sat");
    return answer.model;
  };
  return { t, sort, solver, x, y, z, p, q, r, f, number, atMost, model };
}

function pigeonhole(holes, options?) {
  const { t, sort, solver, number } = setUp(options);
  const pigeons = Array.from({ length: holes + 1 }, () => t.fresh("pigeon", sort));
  pigeons.forEach((pigeon, i) => {
    solver.assert(t.or(...Array.from({ length: holes }, (_, hole) => t.eq(pigeon, number(hole)))));
    for (const other of pigeons.slice(0, i)) solver.assert(t.not(t.eq(pigeon, other)));
  });
  return solver;
}

describe("contradictions", () => {
  test.each([
    ["congruence", ({ t, x, f }) => [t.eq(f(f(f(x))), x), t.eq(f(f(x)), x), t.not(t.eq(f(x), x))]],
    ["two constants", ({ t, x, y, number }) => [t.eq(x, number(1)), t.eq(y, number(2)), t.eq(x, y)]],
    ["a predicate", ({ t, x, y }) => [t.apply("P", [x], BOOL), t.not(t.apply("P", [y], BOOL)), t.eq(x, y)]],
    ["a cycle through equal terms", ({ t, x, y, z, f }) => [t.lt(f(x), z), t.lt(z, f(y)), t.eq(x, y)]],
    ["ranks", ({ t, x, number }) => [t.lt(x, number(-Infinity)), t.lt(number(Infinity), x)]],
    [
      "totality with congruence",
      ({ t, x, y, z, f, atMost }) => [atMost(x, y), atMost(y, z), atMost(z, x), t.not(t.eq(f(x), f(z)))],
    ],
  ])("%s needs every one of its formulas and no other", (_, build) => {
    const context = setUp();
    const formulas = build(context);
    const answer = context.solver.solve([context.p, ...formulas, context.q]);
    expect(answer).toEqual({ kind: "unsat", core: formulas });
    for (const dropped of formulas) context.model(...formulas.filter((formula) => formula !== dropped));
  });

  test("constant assumptions", () => {
    const { solver, p } = setUp();
    expect(solver.solve([TRUE, p, FALSE])).toEqual({ kind: "unsat", core: [FALSE] });
    expect(solver.solve([TRUE]).kind).toBe("sat");
  });

  test("forty arguments that are each equal in two ways are not split into every combination", () => {
    const { t, sort, solver, x } = setUp({ steps: 1_000_000 });
    const columns = Array.from({ length: 40 }, () => [t.fresh("c", BOOL), t.fresh("a", sort), t.fresh("b", sort)]);
    const same = columns.map(([, a, b]) => t.eq(a, b));
    const [left, right] = [1, 2].map((side) => columns.map((column) => t.ite(column[0], x, column[side])));
    solver.assert(t.not(t.eq(t.apply("g", left, sort), t.apply("g", right, sort))));
    expect(solver.solve(same)).toEqual({ kind: "unsat", core: same });
    expect(solver.solve(same.slice(1)).kind).toBe("sat");
  });

  test("a chain of equalities with two ways round each link is not split into every combination", () => {
    const { t, sort, solver, x } = setUp({ steps: 1_000_000 });
    let end = x;
    for (let link = 0; link < 40; link++) {
      const [next, ...ways] = ["next", "left", "right"].map((name) => t.fresh(name, sort));
      solver.assert(t.or(...ways.map((way) => t.and(t.eq(end, way), t.eq(way, next)))));
      end = next;
    }
    expect(solver.solve([t.not(t.eq(x, end))]).kind).toBe("unsat");
    expect(solver.solve().kind).toBe("sat");
  });

  test("a long chain of weak inequalities is not split into cases", () => {
    const { t, sort, solver, atMost } = setUp({ steps: 1_000_000 });
    const chain = Array.from({ length: 60 }, () => t.fresh("link", sort));
    for (let i = 1; i < chain.length; i++) solver.assert(atMost(chain[i - 1], chain[i]));
    solver.assert(t.lt(chain.at(-1), chain[0]));
    expect(solver.solve().kind).toBe("unsat");
  });
});

describe("models", () => {
  test("have no needless coincidence, and satisfy a disjunction by its first operand", () => {
    const { t, solver, x, y, z, p, q, atMost, model } = setUp();
    solver.assert(t.or(t.eq(x, y), t.and(p, t.eq(y, z)), q));
    solver.assert(atMost(x, z));
    const found = model();
    expect([t.eq(x, y), t.eq(y, z), t.eq(x, z), p, q].map((atom) => found.holds(atom))).toEqual([
      true,
      false,
      false,
      false,
      false,
    ]);
  });

  test("follow preferences in order, as far as the assertions allow", () => {
    const { t, solver, p, q, r, model } = setUp();
    solver.assert(t.not(t.and(p, q)));
    for (const formula of [q, p, r]) solver.prefer(formula, true);
    expect([p, q, r].map((atom) => model().holds(atom))).toEqual([false, true, true]);
    solver.assert(t.not(q));
    expect([p, q, r].map((atom) => model().holds(atom))).toEqual([true, false, true]);
  });

  test("stay as they were when new assertions allow it", () => {
    const { t, solver, p, q, r, model } = setUp();
    solver.assert(t.or(p, q));
    expect(model(t.not(p)).holds(q)).toBe(true);
    solver.assert(t.or(r, q));
    expect([p, q, r].map((atom) => model().holds(atom))).toEqual([false, true, false]);
  });

  test("are snapshots", () => {
    const { t, solver, x, y, z, number, model } = setUp();
    solver.assert(t.or(t.eq(x, number(1)), t.eq(x, y)));
    const before = model();
    solver.assert(t.and(t.eq(x, z), t.eq(z, number(2))));
    expect(model().representative(x)).toBe(number(2));
    expect(before.representative(x)).toBe(number(1));
    expect([before.knows(y), before.knows(z)]).toEqual([true, false]);
  });

  test("put nothing between two constants that need not be there", () => {
    const { t, solver, x, y, number, model } = setUp();
    solver.assert(t.and(t.lt(x, number(2)), t.lt(number(1), y)));
    const found = model();
    expect(found.position(x)).toBeLessThan(found.position(number(1)));
    expect(found.position(y)).toBeGreaterThan(found.position(number(2)));
  });

  test("are found for hard queries with a planted solution", () => {
    for (let seed = 0; seed < 6; seed++) {
      const { t, solver, model } = setUp();
      const random = new Random(seed);
      const atoms = random.list(200, () => t.fresh("b", BOOL));
      const planted = atoms.map((atom) => (random.below(2) === 0 ? atom : t.not(atom)));
      const literal = () => (random.below(3) === 0 ? random.pick(planted) : t.not(random.pick(planted)));
      const clauses = random.list(900, () => t.or(random.pick(planted), literal(), literal()));
      for (const clause of clauses) solver.assert(clause);
      const found = model();
      expect(clauses.every((clause) => found.holds(clause))).toBe(true);
      checkModel(found, subterms(clauses));
    }
  });
});

describe("the budget", () => {
  test("gives unknown when it runs out, and from then on", () => {
    const solver = pigeonhole(7, { steps: 5000 });
    expect([solver.solve(), solver.solve()]).toEqual([{ kind: "unknown" }, { kind: "unknown" }]);
    expect(solver.steps).toBeLessThan(6000);
  });

  test("is spent the same way every time", () => {
    const [first, second] = [pigeonhole(7), pigeonhole(7)];
    expect([first.solve().kind, second.solve().kind]).toEqual(["unsat", "unsat"]);
    expect(first.steps).toBe(second.steps);
  });

  test("is not spent twice on one contradiction", () => {
    const solver = pigeonhole(5);
    solver.solve();
    const spent = solver.steps;
    expect(solver.solve()).toEqual({ kind: "unsat", core: [] });
    expect(solver.steps).toBe(spent);
  });
});

test("deep terms don't overflow the stack", () => {
  const { t, sort, solver, x, y, p, f, model } = setUp();
  let [left, right, formula, lowest] = [x, y, p, x];
  for (let depth = 0; depth < 20_000; depth++) {
    [left, right] = [f(left), f(right)];
    formula = t.not(t.and(formula, t.fresh("b", BOOL)));
    const lower = t.fresh("lower", sort);
    solver.assert(t.lt(lower, lowest));
    lowest = lower;
  }
  expect(model().holds(t.eq(left, right))).toBe(false);
  solver.assert(t.and(formula, t.not(t.eq(left, right))));
  expect(model().holds(formula)).toBe(true);
  expect(solver.solve([t.eq(x, y)]).kind).toBe("unsat");
  expect(solver.solve([t.lt(x, lowest)]).kind).toBe("unsat");
});

test("refuses what is not a formula of its own factory", () => {
  const { solver, x } = setUp();
  expect(() => solver.assert(x)).toThrow("Expected a formula");
  expect(() => solver.assert(setUp().p)).toThrow("another factory");
});
