/** Our solver against Z3, on the queries that the test cases produce. */
import { nodeAssets } from "../cli/assets";
import { createEngine } from "../lib/engine/engine";
import type { Terms } from "../lib/smt/factory";
import { smtLibScript, toSmtLib } from "../lib/smt/smtlib";
import { Solver } from "../lib/smt/solver";
import type { Term } from "../lib/smt/types";
import { readCases, requestForCase } from "../test/support/cases";
import { listenToSolver } from "../test/support/solver-calls";
import { z3Answers } from "../test/support/z3";
import { best, type Measure, milliseconds, seconds } from "./measure";

const TARGET = 5;

/** Both solvers start afresh on each query. Z3's time includes parsing the query as SMT-LIB. */
export async function solverAgainstZ3(): Promise<Measure[]> {
  const engine = await createEngine(await nodeAssets());
  const queries = new Map<string, { terms: Terms; formulas: readonly Term[] }>();
  for (const app of readCases("basics")) {
    const request = await requestForCase(app);
    const { calls } = await listenToSolver(() => engine.check(request));
    for (const call of calls.filter(({ answer }) => answer !== "unknown")) queries.set(toSmtLib(call.formulas), call);
  }
  await engine.close();

  const solveAll = (): string[] =>
    [...queries.values()].map(({ terms, formulas }) => {
      const solver = new Solver(terms);
      for (const formula of formulas) solver.assert(formula);
      return solver.solve().kind;
    });
  const ours = await best(3, () => milliseconds(solveAll));
  const script = smtLibScript([...queries.keys()]);
  await z3Answers(smtLibScript([...queries.keys()].slice(0, 200)));
  let answers: string[] = [];
  const theirs = await milliseconds(async () => {
    answers = await z3Answers(script);
  });
  if (answers.join() !== solveAll().join()) throw new Error("Z3 and our solver disagree.");
  return [
    {
      name: "our solver against Z3",
      result: `${(theirs / ours).toFixed(1)}× faster`,
      target: `at least ${TARGET}× faster`,
      holds: theirs / ours >= TARGET,
      detail: `${seconds(ours)} and ${seconds(theirs)} for ${queries.size} questions`,
    },
  ];
}
