import { BOOL } from "../../smt/factory";
import type { Model, Term } from "../../smt/types";
import type { EncodingContext, Quantifier, SymbolicTable } from "./context";

/** The formulas that define atoms. Null means that the formula has not been asserted yet. */
export interface Grounding {
  attachedTo(term: Term, onlyKey?: string): readonly Term[];
  definitionOf(atom: Term, build: () => Term): Term | null;
  witnessFor(atom: Term, quantifier: Quantifier): Term | null;
  instanceOf(atom: Term, quantifier: Quantifier, id: Term, model: Model): Term | null;
  constraintsOf(table: SymbolicTable, id: Term): Term | null;
}

/**
 * The part of a model that some formulas rely on: one true operand of each true OR, and so on. The rows that it
 * reaches are the whole database of the attack, which is why witnesses are small.
 */
export class Justification {
  /** In the order in which they were reached. */
  readonly terms = new Set<Term>();
  /** One id for each distinct row. */
  readonly rows = new Map<SymbolicTable, Term[]>();
  private readonly denied = new Map<SymbolicTable, { readonly atom: Term; readonly quantifier: Quantifier }[]>();
  private readonly queue: Term[] = [];

  constructor(
    readonly context: EncodingContext,
    readonly model: Model,
    private readonly grounding: Grounding,
    formulas: readonly Term[],
    /** Whether to follow row constraints, facts and soft constraints too. */
    private readonly isWhole = true,
  ) {
    for (const formula of formulas) this.reach(formula);
    for (const term of this.queue) this.visit(term);
  }

  /** The part of this model that the given formulas rely on, without row constraints and facts. */
  of(...formulas: readonly Term[]): Justification {
    return new Justification(this.context, this.model, this.grounding, formulas, false);
  }

  /** The truth of a formula that the solver may never have seen. Atoms that nothing relies on count as false. */
  holds(formula: Term): boolean {
    switch (formula.kind) {
      case "true":
        return true;
      case "false":
        return false;
      case "not":
        return !formula.args.every((arg) => this.holds(arg));
      default:
        if (this.model.knows(formula)) return this.model.holds(formula);
        if (formula.kind === "and") return formula.args.every((arg) => this.holds(arg));
        return formula.kind === "or" && formula.args.some((arg) => this.holds(arg));
    }
  }

  private reach(term: Term | null | undefined): void {
    if (!term || this.terms.has(term) || !this.model.knows(term) || this.context.formulasWithoutWitness.has(term))
      return;
    this.terms.add(term);
    this.queue.push(term);
  }

  private visit(term: Term): void {
    const { model, context, grounding } = this;
    for (const formula of grounding.attachedTo(term, this.isWhole ? undefined : "picked")) this.reach(formula);
    if ((term.kind === "or" && model.holds(term)) || (term.kind === "and" && !model.holds(term))) {
      const deciding = term.args.filter((arg) => model.holds(arg) === (term.kind === "or"));
      this.reach(deciding.find((arg) => this.terms.has(arg)) ?? deciding[0]);
      return;
    }
    if (term.kind === "ite") {
      const [condition, whenTrue, whenFalse] = term.args;
      this.reach(condition);
      this.reach(condition && model.holds(condition) ? whenTrue : whenFalse);
      return;
    }
    for (const arg of term.args) this.reach(arg);
    if (term.kind !== "apply" || term.sort !== BOOL) return;

    const deferred = context.deferredAtoms.get(term);
    if (deferred && (this.isWhole || context.lazyParts.has(term)))
      this.reach(grounding.definitionOf(term, deferred.build));
    const quantifier = context.quantifiers.get(term);
    if (quantifier && model.holds(term)) this.reach(grounding.witnessFor(term, quantifier));
    else if (quantifier) this.deny(term, quantifier);
    const table = context.tablesByPresence.get(term.symbol);
    if (table && term.args[0] && model.holds(term)) this.addRow(table, term.args[0]);
  }

  private deny(atom: Term, quantifier: Quantifier): void {
    this.denied.set(quantifier.table, [...(this.denied.get(quantifier.table) ?? []), { atom, quantifier }]);
    for (const id of this.rows.get(quantifier.table) ?? []) {
      this.reach(this.grounding.instanceOf(atom, quantifier, id, this.model));
    }
  }

  private addRow(table: SymbolicTable, id: Term): void {
    const known = this.rows.get(table) ?? [];
    const row = this.model.representative(id);
    if (known.some((other) => this.model.representative(other) === row)) return;
    this.rows.set(table, [...known, id]);
    if (table.constraints && this.isWhole) this.reach(this.grounding.constraintsOf(table, id));
    for (const { atom, quantifier } of this.denied.get(table) ?? []) {
      this.reach(this.grounding.instanceOf(atom, quantifier, id, this.model));
    }
  }
}
