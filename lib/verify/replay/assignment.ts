import type { Oid } from "../../schema/catalog/types";
import type { Term } from "../../smt/types";
import type { EncodingContext } from "../encode/context";
import type { Justification } from "../encode/justification";
import type { EquivalenceClasses } from "./classes";

/**
 * A value that Postgres can store. A value relative to the clock is kept as SQL, so that the replay works on any day.
 */
export type Concrete =
  { readonly text: string; readonly sql?: undefined } | { readonly text?: undefined; readonly sql: string };

/** The values assigned so far to a model's equivalence classes. Candidates for the next class are built from them. */
export interface PartialAssignment {
  readonly context: EncodingContext;
  readonly justification: Justification;
  readonly classes: EquivalenceClasses;
  readonly users: readonly Term[];
  readonly idOffset: number;
  of(term: Term): Promise<Concrete>;
  textOf(term: Term): Promise<string>;
  sqlOf(value: Term, type: Oid): string;
  evaluate(sql: string): Promise<Concrete>;
  isAssigned(value: Term): boolean;
  isInProgress(value: Term): boolean;
  isClockRelative(value: Term): boolean;
  chosenCount(value: Term): number;
}
