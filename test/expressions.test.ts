import fc from "fast-check";
import { beforeAll, describe, expect, test } from "vitest";
import { EVERYTHING, EXACT, filledTemplate, type Grammar, templatesOf, valueOfType } from "./expressions/grammar";
import { BINDINGS, describeOutcomes, Oracle, type SampleRow } from "./expressions/oracle";
import { literal, SAMPLE_COLUMNS, type TypeName } from "./expressions/samples";
import { sampleSize } from "./support/sweep";

/** For a longer hunt: `EXPRESSION_SEED=7 EXPRESSION_SCALE=10 npx vitest run test/expressions`. */
const SEED = Number(process.env.EXPRESSION_SEED ?? 1);
const SCALE = Number(process.env.EXPRESSION_SCALE ?? 1);
const TIMEOUT = 300_000 * SCALE;

const rows = fc.array(fc.tuple(...SAMPLE_COLUMNS.map(({ type }) => valueOfType(type))), { minLength: 5, maxLength: 5 });

let oracle: Oracle;
beforeAll(async () => {
  oracle = await Oracle.start();
});

/** An expression of another type is compared with its own value on the first row, which few wrong encodings allow. */
async function conditionFrom(type: TypeName, sql: string, sample: SampleRow[]) {
  if (type === "bool") return sql;
  const [first] = await oracle.observe(sql, sample.slice(0, 1));
  return `(${sql}) is not distinct from ${literal(type, first?.answer ?? null)}`;
}

/** Gives Postgres's answers, one for each row on which the expression didn't fail. */
async function compare(grammar: Grammar, type: TypeName, expression: string, sample: SampleRow[]) {
  const sql = await conditionFrom(type, expression, sample);
  const condition = await oracle.compile(sql);
  const observations = await oracle.observe(sql, sample);
  const story = describeOutcomes(sql, observations);
  for (const binding of BINDINGS) {
    expect(await oracle.allows(condition, observations, binding), `Unsound on ${binding}: ${story}\n`).toBe(true);
    if (grammar === EXACT)
      expect(oracle.forces(condition, observations, binding), `Inexact on ${binding}: ${story}\n`).toBe(true);
  }
  return observations.map(({ answer }) => answer);
}

async function compareMany(grammar: Grammar, depth: number, numRuns: number) {
  const expressions = fc
    .oneof(...grammar.groups.map((group) => fc.constantFrom(...templatesOf({ ...grammar, groups: [group] }))))
    .chain(({ type, template }) => filledTemplate(grammar, template, depth).map((sql) => ({ type, sql })));
  const answers: (string | null)[] = [];
  await fc.assert(
    fc.asyncProperty(expressions, fc.noShrink(rows), async ({ type, sql }, sample) => {
      answers.push(...(await compare(grammar, type, sql, sample)));
    }),
    { seed: SEED, numRuns: numRuns * SCALE, unbiased: true, includeErrorInReport: true },
  );
  // Expressions that nearly always fail, or are nearly always NULL, would show little.
  for (const answer of ["t", "f", null]) {
    expect(answers.filter((other) => other === answer).length).toBeGreaterThan((numRuns * SCALE) / 5);
  }
}

/** Tries every template, where a random draw would miss some, and lists all that fail. */
async function compareEach(grammar: Grammar, numRuns: number) {
  const failures = new Map<string, string>();
  for (const [index, { type, template }] of templatesOf(grammar).entries()) {
    const inputs = fc.tuple(filledTemplate(grammar, template, 0), rows);
    const options = { seed: SEED * 10_000 + index, numRuns: numRuns * SCALE, unbiased: true };
    for (const [sql, sample] of fc.sample(inputs, options)) {
      await compare(grammar, type, sql, sample).catch((error: Error) => failures.set(template, error.message));
    }
  }
  expect(failures.size, [...failures.values()].join("\n")).toBe(0);
}

describe("Postgres's answer is always possible", { timeout: TIMEOUT }, () => {
  test("for each construct", () => compareEach(EVERYTHING, 1));
  test("for nested expressions", () => compareMany(EVERYTHING, 2, sampleSize(500)));
});

describe("in the exact fragment, Postgres's answer is the only one", { timeout: TIMEOUT }, () => {
  test("for each construct", () => compareEach(EXACT, 1));
  test("for nested expressions", () => compareMany(EXACT, 2, sampleSize(320)));
});
