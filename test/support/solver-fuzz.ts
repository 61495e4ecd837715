import { Terms } from "../../lib/smt/factory";
import { toSmtLib } from "../../lib/smt/smtlib";
import { Solver } from "../../lib/smt/solver";
import type { Model, Term } from "../../lib/smt/types";
import { checkModel, FEATURES, Formulas, Random, subterms } from "./formulas";

export interface FuzzQuestion {
  readonly seed: number;
  readonly answer: string;
  /** For an `unsat` answer this holds only the core of the assumptions, so that another solver checks the core too. */
  readonly block: string;
  readonly assumptionCount: number;
  readonly coreSize: number;
}

/** Adds random assertions to one solver in rounds, and checks every model. `size` scales the terms and the clauses. */
export function askRandomQuestions(seed: number, size: number): FuzzQuestion[] {
  const random = new Random(seed);
  const terms = new Terms();
  const features = FEATURES.filter(() => random.below(3) > 0);
  const formulas = new Formulas(terms, random, features, size);
  const solver = new Solver(terms);
  const assertions: Term[] = [];
  const questions: FuzzQuestion[] = [];
  const models: { model: Model; required: Term[] }[] = [];

  for (let round = 0; round < 8; round++) {
    formulas.grow();
    for (const assertion of random.list(1 + random.below(size * size), () => formulas.assertion())) {
      assertions.push(assertion);
      solver.assert(assertion);
    }
    if (random.below(3) === 0) solver.prefer(formulas.formula(1), random.below(2) === 0);
    const assumptions = random.list(random.below(2) * random.below(8), () => formulas.formula(random.below(2)));
    const answer = solver.solve(assumptions);
    const used = answer.kind === "unsat" ? answer.core : assumptions;
    if (used.some((term) => !assumptions.includes(term))) throw new Error(`Seed ${seed}: a core has a stranger`);
    if (answer.kind === "sat") models.push({ model: answer.model, required: [...assertions, ...assumptions] });
    questions.push({
      seed,
      answer: answer.kind,
      block: toSmtLib([...assertions, ...used], `seed ${seed}, round ${round}`),
      assumptionCount: assumptions.length,
      coreSize: answer.kind === "unsat" ? used.length : 0,
    });
    if (answer.kind === "unsat" && used.length === 0) break;
  }

  // Checked last, and on the later rounds' terms too: a model must outlive the solver's state and extend to new terms.
  for (const { model, required } of models) {
    if (!required.every((term) => model.holds(term))) throw new Error(`Seed ${seed}: the model breaks an assertion`);
    if (![...subterms(required)].every((term) => model.knows(term))) throw new Error(`Seed ${seed}: a term is unknown`);
    try {
      checkModel(model, subterms([...required, ...assertions]));
    } catch (cause) {
      throw new Error(`Seed ${seed}: the model is inconsistent`, { cause });
    }
  }
  return questions;
}
