import type { Oid } from "../../schema/catalog/types";
import type { Term } from "../../smt/types";
import type { EncodingContext } from "../encode/context";
import type { Justification } from "../encode/justification";
import type { EquivalenceClasses } from "./classes";

/** A value that Postgres can store. One that moves with the clock has only SQL, so that it holds on any day. */
export type Concrete =
  { readonly text: string; readonly sql?: undefined } | { readonly text?: undefined; readonly sql: string };

/** The values that a model's classes have so far. The candidates for the next class are built from them. */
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
  isSettled(value: Term): boolean;
  isUnderWay(value: Term): boolean;
  isMoving(value: Term): boolean;
  chosenCount(value: Term): number;
}
