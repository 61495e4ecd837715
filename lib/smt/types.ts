/** `Bool`, or a domain with no bound on its size. Sorts are interned by name. */
export interface Sort {
  readonly name: string;
}

/** An uninterpreted function, or with no parameters a variable. Parameters are never `Bool`. */
export interface FunctionSymbol {
  readonly name: string;
  readonly parameters: readonly Sort[];
  readonly result: Sort;
}

interface TermBase {
  /** Dense, in order of creation, within one factory. */
  readonly id: number;
  readonly sort: Sort;
  readonly args: readonly Term[];
}

/** Terms are interned, so `===` compares structure. */
export type Term = TermBase &
  (
    | { readonly kind: "true" | "false" | "not" | "and" | "or" }
    /** `ite` and `eq` are never on `Bool`: the factory spells those with `and` and `or`. */
    | { readonly kind: "ite" | "eq" }
    /** A strict total order on the arguments' sort, dense and without ends. */
    | { readonly kind: "lt" }
    | { readonly kind: "apply"; readonly symbol: FunctionSymbol }
    /**
     * Constants of a sort differ when their texts do. Two that have different ranks are ordered by them. Nothing is
     * known of the order of any other pair.
     */
    | { readonly kind: "constant"; readonly text: string; readonly rank: number | null }
  );

/** A snapshot that later calls of the solver leave intact. */
export interface Model {
  /** The truth of a formula that is part of an assertion or an assumption. */
  holds(formula: Term): boolean;
  /** Whether the term is part of an assertion or an assumption, so that the model speaks of it. */
  knows(term: Term): boolean;
  /** Equal terms have the same representative: the class's constant if it has one. */
  representative(term: Term): Term;
  /** Where a term's class stands in a total order of its sort that agrees with every `lt` and rank. */
  position(term: Term): number;
}

export type SolverAnswer =
  | { readonly kind: "sat"; readonly model: Model }
  /** `core` is a subset of the assumptions that is enough for the contradiction. */
  | { readonly kind: "unsat"; readonly core: readonly Term[] }
  /** The step budget ran out. Never a proof. */
  | { readonly kind: "unknown" };
