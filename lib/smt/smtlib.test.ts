import { expect, test } from "vitest";
import { z3Answers } from "../../test/support/z3";
import { BOOL, Terms } from "./factory";
import { smtLibScript, toSmtLib } from "./smtlib";

const AWKWARD = [
  "",
  "|",
  "\\",
  "%007c",
  "a\nb",
  "a\rb",
  "é",
  "😀",
  "\ud83d",
  "\0",
  '"',
  ";",
  "true",
  "Real",
  "t2",
  "| (exit) |",
];

test("any text can name a sort, a symbol or a constant, and different texts stay apart", async () => {
  const t = new Terms();
  const blocks = AWKWARD.flatMap((text) => {
    const sort = t.sort(text);
    const variables = AWKWARD.map((name) => t.variable(name, sort));
    const values = AWKWARD.map((name, i) => t.eq(variables[i], t.constant(sort, name)));
    const overloads = [t.apply(text, [variables[0]], BOOL), t.not(t.variable(text, BOOL))];
    return [
      toSmtLib([...values, ...overloads, t.lt(variables[0], variables[1])], `${text}\n(assert false)\r(check-sat)`),
      toSmtLib([...values, t.eq(variables[1], variables[3])], text),
    ];
  });
  const script = smtLibScript(blocks);
  expect(script).toMatch(/^[ -~\n]*$/);
  expect(await z3Answers(script)).toEqual(AWKWARD.flatMap(() => ["sat", "unsat"]));
});

test("the order is total, dense and endless, and knows only different ranks", async () => {
  const t = new Terms();
  const sort = t.sort("s");
  const [x, y] = ["x", "y"].map((name) => t.variable(name, sort));
  const [one, alsoOne, top] = [1, 1, Infinity].map((rank, i) => t.constant(sort, `c${i}`, rank));
  const questions = [
    [t.not(t.lt(x, y)), t.not(t.lt(y, x)), t.not(t.eq(x, y))],
    [t.eq(x, top), t.lt(x, alsoOne)],
    [t.lt(one, x), t.lt(x, alsoOne), t.lt(top, y)],
    [t.lt(alsoOne, one)],
    [],
  ];
  const answers = await z3Answers(smtLibScript(questions.map((assertions) => toSmtLib(assertions))));
  expect(answers).toEqual(["unsat", "unsat", "sat", "sat", "sat"]);
});

test("shared and deep terms are written once", () => {
  const t = new Terms();
  const sort = t.sort("s");
  const x = t.variable("x", sort);
  let term = x;
  for (let depth = 0; depth < 20_000; depth++) term = t.apply("f", [term, term], sort);
  expect(toSmtLib([t.eq(term, x)]).length).toBeLessThan(20_000 * 60);
});

test("the oracle reports a script that Z3 rejects", async () => {
  await expect(z3Answers("(push 1)(assert undeclared)(check-sat)")).rejects.toThrow("unknown constant");
});
