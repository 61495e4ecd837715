import { must } from "../../core/unreachable";
import { BOOL, FALSE, TRUE } from "../../smt/factory";
import { Solver } from "../../smt/solver";
import type { Model, Term } from "../../smt/types";
import {
  type Attachment,
  type EncodingContext,
  type Quantifier,
  SOFT_KINDS,
  type SoftKind,
  type SymbolicTable,
} from "./context";
import { type Grounding, Justification } from "./justification";
import { arithmeticLemma } from "./linear-arithmetic";

/** Budgets count work and not time, so that a verdict doesn't depend on the machine. */
const MAX_ROUNDS = 1500;
const MAX_ROWS = 120;
const MAX_TERMS = 60_000;
const SOLVER_STEPS = 20_000_000;
const SOLVER_STEPS_PER_TERM = 30;
/** Past this many rows of one table, a new row is first tried as one of the others. That closes cycles. */
const ROWS_BEFORE_REUSE = 3;

export type SearchResult =
  | { readonly kind: "candidate"; readonly justification: Justification; readonly relaxed: ReadonlySet<SoftKind> }
  /** With `isProof`, no soft constraint had a part in it. */
  | { readonly kind: "none"; readonly isProof: boolean }
  | { readonly kind: "budget" };

interface SoftConstraint {
  readonly kind: SoftKind;
  /** The position of its kind in `SOFT_KINDS`. */
  readonly rank: number;
  readonly guard: Term;
}

/**
 * Decides a formula with quantifiers over rows. Each round solves what is known so far, then adds the witnesses,
 * instances and constraints that the model relies on. All of these follow from the formula, so UNSAT in any round
 * holds for databases of any size. Running out of rounds proves nothing.
 */
export class Search implements Grounding {
  /** Every assertion except the soft constraints: the text of a proof. */
  readonly assertions: Term[] = [];
  readonly seen = new Set<Term>();
  private readonly solver: Solver;
  private readonly roots: Term[] = [];
  private readonly built = new Map<Attachment, Term>();
  private readonly softConstraints = new Map<Attachment, SoftConstraint>();
  /** Each with the guards of the constraints that it clashed with. */
  private readonly relaxedConstraints = new Map<SoftConstraint, readonly Term[]>();
  private readonly expansions = new Map<Term, Term>();
  private readonly instances = new Map<Term, Map<Term, Term>>();
  private readonly rowConstraints = new Map<Term, Term>();
  private readonly rowsOfTable = new Map<SymbolicTable, Term[]>();
  private pending: (() => void)[] = [];
  /** The kinds of soft constraint that the present search assumes. */
  private assumed: readonly SoftKind[] = [];
  /** Set once the search has asked for a replayable model. From then on, postponed atoms are defined too. */
  private seeksReplay = false;
  private rounds = 0;

  constructor(
    readonly context: EncodingContext,
    formula: Term,
  ) {
    this.solver = new Solver(context.terms, { steps: SOLVER_STEPS * context.budgetShare });
    this.require(formula);
    this.require(context.root);
  }

  private require(formula: Term): void {
    this.roots.push(formula);
    this.assert(formula);
  }

  /** Adds a valid lemma. The justification of a model ignores it. */
  learn(lemma: Term): void {
    this.assert(lemma);
  }

  /** Adds a formula that attacks must satisfy from now on. It has no part in a proof. */
  steer(formula: Term): void {
    this.context.preferGlobally("steer", () => this.context.withoutWitness(formula));
    this.assertAttachments(TRUE);
  }

  /** Decides the formula with no soft constraint, so `none` is a proof. */
  decide(): SearchResult {
    this.assumed = [];
    return this.run([]);
  }

  /**
   * Finds a model that relaxes the fewest soft constraints of the `preferred` kinds. `none` only means that no model
   * satisfies `required`.
   */
  findAttack(required: readonly SoftKind[] = [], preferred: readonly SoftKind[] = SOFT_KINDS): SearchResult {
    this.assumed = [...required, ...preferred];
    this.seeksReplay ||= required.includes("steer") || required.includes("replayable");
    this.context.newlyAttached.push(...[...this.seen].filter((term) => this.context.attachments.has(term)));
    this.assertAttachments(TRUE);
    return this.run(required);
  }

  private run(required: readonly SoftKind[]): SearchResult {
    for (;;) {
      // Small queries take many rounds too, so these limits shrink with the square root of the budget.
      const share = Math.sqrt(this.context.budgetShare);
      const isSpent =
        ++this.rounds > MAX_ROUNDS * share || this.rowConstraints.size > MAX_ROWS || this.seen.size > MAX_TERMS * share;
      if (isSpent) return { kind: "budget" };
      const held = [...this.softConstraints.values()].filter((soft) => this.isHeld(soft));
      held.sort((a, b) => a.rank - b.rank);
      const before = this.solver.steps;
      const answer = this.solver.solve(held.map((soft) => soft.guard));
      this.context.searchWork += Math.ceil((this.solver.steps - before + this.seen.size) / SOLVER_STEPS_PER_TERM);
      if (answer.kind === "unknown") return { kind: "budget" };
      if (answer.kind === "unsat") {
        const weakest = held.findLast((soft) => answer.core.includes(soft.guard) && !required.includes(soft.kind));
        if (!weakest) return { kind: "none", isProof: answer.core.length === 0 };
        // A constraint that was relaxed only to satisfy this one is restored.
        for (const [soft, core] of this.relaxedConstraints)
          if (soft.rank > weakest.rank && core.includes(weakest.guard)) this.relaxedConstraints.delete(soft);
        this.relaxedConstraints.set(weakest, answer.core);
        continue;
      }
      this.pending = [];
      const justification = new Justification(this.context, answer.model, this, this.roots);
      if (this.pending.length === 0 && !this.refutesArithmetic(justification, required.includes("steer"))) {
        const relaxed = new Set([...this.relaxedConstraints.keys()].map((soft) => soft.kind));
        // An attack that needs one particular user is not open to a stranger.
        if (relaxed.has("anyone")) relaxed.add("stranger");
        return { kind: "candidate", justification, relaxed };
      }
      for (const add of this.pending) add();
    }
  }

  private isHeld(soft: SoftConstraint): boolean {
    return this.assumed.includes(soft.kind) && !this.relaxedConstraints.has(soft);
  }

  /** Whether the model breaks arithmetic, in which case the solver has now been told so. */
  private refutesArithmetic(justification: Justification, maySteer: boolean): boolean {
    const lemma = arithmeticLemma(justification, false);
    if (lemma) this.learn(lemma);
    const guide = !lemma && maySteer ? arithmeticLemma(justification, true) : null;
    if (guide) this.steer(guide);
    return lemma !== null || guide !== null;
  }

  attachedTo(term: Term, onlyKey?: string): Term[] {
    const formulas: Term[] = [];
    for (const [key, attachment] of this.context.attachments.get(term) ?? []) {
      if (onlyKey !== undefined && key !== onlyKey) continue;
      const soft = this.softConstraints.get(attachment);
      const formula = this.built.get(attachment);
      if (formula && (!soft || this.isHeld(soft))) formulas.push(formula);
    }
    return formulas;
  }

  definitionOf(atom: Term, build: () => Term): Term | null {
    if (!this.seeksReplay && this.context.postponedAtoms?.has(atom)) return null;
    const known = this.expansions.get(atom);
    if (!known) this.pending.push(() => this.define(atom, build) === FALSE && this.defineAlike(atom));
    return known ?? null;
  }

  /** Null if the atom has been defined before. */
  private define(atom: Term, build: () => Term): Term | null {
    if (this.expansions.has(atom)) return null;
    const formula = build();
    this.expansions.set(atom, formula);
    this.assert(this.context.terms.iff(atom, formula));
    return formula;
  }

  /**
   * Defines the other atoms of this name, up to the first that isn't FALSE. Otherwise each would cost a solver round.
   */
  private defineAlike(atom: Term): void {
    const { deferredAtoms } = this.context;
    const { name } = must(deferredAtoms.get(atom));
    for (const [other, deferred] of deferredAtoms)
      if (deferred.name === name && this.seen.has(other) && (this.define(other, deferred.build) ?? FALSE) !== FALSE)
        return;
  }

  witnessFor(atom: Term, { table, body }: Quantifier): Term | null {
    const { terms } = this.context;
    const build = (): Term => {
      const id = terms.fresh(`witness ${table.name}`, this.context.rowSort(table));
      return terms.and(this.context.present(table, id), body(id));
    };
    return this.lookUp(this.expansions, atom, build, (formula) => terms.implies(atom, formula));
  }

  instanceOf(atom: Term, { table, body }: Quantifier, id: Term, model: Model): Term | null {
    const { terms } = this.context;
    const known = this.instances.get(atom) ?? new Map<Term, Term>();
    this.instances.set(atom, known);
    const row = model.representative(id);
    for (const [other, formula] of known) if (model.representative(other) === row) return formula;
    const lemma = (formula: Term): Term => terms.implies(terms.and(this.context.present(table, id), formula), atom);
    return this.lookUp(known, id, () => body(id), lemma);
  }

  constraintsOf(table: SymbolicTable, id: Term): Term | null {
    const { terms } = this.context;
    const build = (): Term => {
      const earlier = this.rowsOfTable.get(table) ?? [];
      if (earlier.length >= ROWS_BEFORE_REUSE) for (const other of earlier) this.hintPhase(terms.eq(id, other));
      this.rowsOfTable.set(table, [...earlier, id]);
      return table.constraints?.(id) ?? TRUE;
    };
    return this.lookUp(this.rowConstraints, id, build, (formula) =>
      terms.implies(this.context.present(table, id), formula),
    );
  }

  /** The formula for `key` if the solver has it. Otherwise null, and it is added before the next round. */
  private lookUp(known: Map<Term, Term>, key: Term, build: () => Term, lemma: (formula: Term) => Term): Term | null {
    const formula = known.get(key);
    if (formula) return formula;
    this.pending.push(() => {
      if (known.has(key)) return;
      known.set(key, build());
      this.assert(lemma(must(known.get(key))));
    });
    return null;
  }

  private hintPhase(formula: Term): void {
    if (formula.args.length > 0 || formula.kind === "apply") this.solver.prefer(formula, true);
  }

  private assert(formula: Term): void {
    if (formula !== TRUE) {
      this.assertions.push(formula);
      this.solver.assert(formula);
    }
    this.assertAttachments(formula);
  }

  /** Asserts what is attached to the new terms of a formula, and to the new terms of that. */
  private assertAttachments(formula: Term): void {
    const { attachments, newlyAttached, phaseHints, terms } = this.context;
    const stack = [formula];
    for (;;) {
      const term = stack.pop();
      if (term) {
        if (this.seen.has(term)) continue;
        this.seen.add(term);
        stack.push(...term.args);
        if (phaseHints.has(term)) this.hintPhase(term);
        this.context.onTerm?.(term);
        if (attachments.has(term)) newlyAttached.push(term);
        continue;
      }
      const owner = newlyAttached.pop();
      if (!owner) return;
      if (!this.seen.has(owner)) continue;
      for (const attachment of attachments.get(owner)?.values() ?? []) {
        if (this.built.has(attachment) || (attachment.softKind && !this.assumed.includes(attachment.softKind)))
          continue;
        const built = attachment.build();
        this.built.set(attachment, built);
        if (built === TRUE) continue;
        stack.push(built);
        if (attachment.softKind) {
          const guard = terms.fresh(`soft ${attachment.softKind}`, BOOL);
          const kind = attachment.softKind;
          this.softConstraints.set(attachment, { kind, rank: SOFT_KINDS.indexOf(kind), guard });
          this.solver.assert(terms.implies(guard, built));
        } else {
          this.assertions.push(built);
          this.solver.assert(built);
        }
      }
    }
  }
}
