import type { Term } from "../../smt/types";
import type { Question } from "../checks/question";
import type { Cell } from "../checks/types";
import type { Entry } from "../routes/entries";
import type { Demand } from "./demand";
import type { Joint } from "./joint";
import type { Likeness } from "./likeness";

/** One way to one cell's rows in the subject, for one role. */
export interface Route {
  readonly cell: Cell;
  readonly entry: Entry;
  readonly role: string;
}

export interface Setting extends Route {
  readonly likeness: Likeness;
  readonly demand: Demand;
  /** The steps of the other schema that may give the same access. They don't always fail. */
  readonly counterparts: readonly Entry[];
}

/** Satisfiable when the route gives access that no counterpart gives. UNSAT means that it gives nothing new. */
export interface Excess extends Question {
  readonly world: Joint;
  readonly setting: Setting;
  /** For a read: whether it is about this column of the row. */
  readonly isColumn?: (name: string) => Term;
}
