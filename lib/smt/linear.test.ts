import fc from "fast-check";
import { expect, test } from "vitest";
import { solveLinear } from "./linear";

const NAMES = ["x", "y", "z"];
const small = (limit) => fc.bigInt({ min: -limit, max: limit });
const systems = fc
  .array(fc.tuple(fc.tuple(small(3n), small(3n), small(3n)), small(6n), fc.constantFrom("=", "<>", "<", "<=")), {
    maxLength: 6,
  })
  .map((rows) =>
    rows.map(([factors, constant, relation], index) => ({
      coefficients: new Map(
        NAMES.map((name, at) => [name, factors[at]] as const).filter(([, factor]) => factor !== 0n),
      ),
      constant,
      relation,
      reasons: [index],
    })),
  );

function holds({ coefficients, constant, relation }, valueFor) {
  let [n, d] = [constant, 1n];
  for (const [name, factor] of coefficients) {
    const [vn, vd] = valueFor(name);
    [n, d] = [n * vd + factor * vn * d, d * vd];
  }
  return { "=": n === 0n, "<>": n !== 0n, "<": n < 0n, "<=": n <= 0n }[relation];
}

const RANGE = [-4n, -3n, -2n, -1n, 0n, 1n, 2n, 3n, 4n];
const POINTS = RANGE.flatMap((x) => RANGE.flatMap((y) => RANGE.map((z) => ({ x, y, z }))));

test("a solution meets every constraint, and the reasons of a refutation have no solution", () => {
  const kinds = new Set();
  fc.assert(
    fc.property(systems, fc.subarray(NAMES), (system, integers) => {
      const answer = solveLinear(system, (name) => integers.includes(name));
      kinds.add(answer.kind);
      if (answer.kind === "sat") return system.every((one) => holds(one, (name) => answer.values.get(name)));
      const core = answer.kind === "unsat" ? answer.reasons.map((index) => system[index]) : [];
      const valueAt = (point) => (name) => [point[name], integers.includes(name) ? 1n : 2n];
      return !POINTS.some((point) => core.every((one) => holds(one, valueAt(point))));
    }),
    { numRuns: 1000, seed: 1 },
  );
  expect([...kinds].sort()).toEqual(["sat", "unsat"]);
});

test("nothing lies between two neighbouring integers", () => {
  const below = (factor: bigint, constant: bigint) => ({
    coefficients: new Map([
      ["x", factor],
      ["y", -factor],
    ]),
    constant,
    relation: "<" as const,
    reasons: [],
  });
  const between = [below(-1n, 0n), below(1n, -1n)];
  expect(solveLinear(between, () => true).kind).toBe("unsat");
  expect(solveLinear(between, (name) => name === "y").kind).toBe("sat");
});
