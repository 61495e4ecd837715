import type { Column, Oid } from "../../schema/catalog/types";
import { BOOL } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { Justification } from "../encode/justification";
import type { Computed } from "../encode/meaning";
import { columnOf } from "../encode/rows";
import { typeOfSort } from "../encode/types";

/** A call that Postgres can evaluate, on the classes of its arguments. */
export interface Application {
  readonly term: Term;
  readonly meaning: Computed;
  readonly args: readonly Term[];
}

/** The terms that an attack relies on, grouped by equality in the model. A class is named by its representative. */
export class EquivalenceClasses {
  readonly uses: Application[] = [];
  /** The relevant `lt` atoms, and the relevant equalities that are false. */
  readonly orders: Term[] = [];
  readonly differences: Term[] = [];
  private readonly members = new Map<Term, Term[]>();
  private readonly definitions = new Map<Term, Application>();

  constructor(readonly justification: Justification) {
    const { model, context } = justification;
    for (const term of justification.terms) {
      if (term.sort !== BOOL) this.members.set(this.of(term), [...this.membersOf(term), term]);
      if (term.kind === "lt") this.orders.push(term);
      if (term.kind === "eq" && !model.holds(term)) this.differences.push(term);
      const meaning = context.meaningOf(term);
      if (meaning?.kind === "computed") this.uses.push({ term, meaning, args: term.args.map((arg) => this.of(arg)) });
    }
    for (const use of this.uses) if (!use.meaning.view) this.define(use);
    // A projection of a determined value is computed from it. A free value is instead built from its projections.
    for (let size = -1; size !== this.definitions.size; ) {
      size = this.definitions.size;
      for (const use of this.uses) if (use.meaning.view && use.args[0] && !this.isFree(use.args[0])) this.define(use);
    }
  }

  of(term: Term): Term {
    return this.justification.model.representative(term);
  }

  membersOf(term: Term): readonly Term[] {
    return this.members.get(this.of(term)) ?? [];
  }

  all(): Term[] {
    return [...this.members.keys()];
  }

  definitionOf(value: Term): Application | undefined {
    return this.definitions.get(value);
  }

  /** Whether the class is neither a constant nor computed, so that the replay chooses its value. */
  isFree(value: Term): boolean {
    return value.kind !== "constant" && !this.definitions.has(value);
  }

  /** The free classes that a class is computed from. */
  leavesOf(value: Term): Term[] {
    return this.partsOf(value).filter((part) => this.isFree(part));
  }

  /** A class and all that it is computed from. */
  partsOf(value: Term): Term[] {
    const parts = new Set([value]);
    for (const part of parts) for (const arg of this.definitions.get(part)?.args ?? []) parts.add(arg);
    return [...parts];
  }

  viewsInto(value: Term, view: Computed["view"]): Application[] {
    return this.uses.filter((use) => use.meaning.view === view && use.args[0] === value);
  }

  /** The columns that the class is stored in or sent for. */
  columnsOf(value: Term, ...others: readonly Term[]): Column[] {
    return [...this.membersOf(value), ...others].flatMap((member) => {
      const meaning = this.justification.context.meaningOf(member);
      if (meaning?.kind === "column") return [columnOf(meaning.relation, meaning.index)];
      return meaning?.kind === "input" && meaning.column ? [meaning.column] : [];
    });
  }

  typeOf(value: Term): Oid {
    const { context } = this.justification;
    const meanings = [...this.membersOf(value), value].map((member) => context.meaningOf(member));
    const typed = meanings.find((meaning) => meaning?.kind === "input" || meaning?.kind === "computed");
    return (
      this.columnsOf(value, value)[0]?.type ?? (typed && "type" in typed ? typed.type : typeOfSort(context, value.sort))
    );
  }

  private define(use: Application): void {
    if (use.term.sort === BOOL) return;
    const value = this.of(use.term);
    if (this.isFree(value) && !use.args.some((arg) => this.partsOf(arg).includes(value)))
      this.definitions.set(value, use);
  }
}
