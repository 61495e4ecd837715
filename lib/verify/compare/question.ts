import type { Term } from "../../smt/types";
import type { CellCondition } from "../checks/condition";
import type { Cell } from "../checks/types";
import type { EntryPoint } from "../routes/entry-points";
import type { Demand } from "./demand";
import type { Likeness } from "./likeness";
import type { ProductEncoding } from "./product-encoding";

/** One way to one cell's rows in the subject, for one role. */
export interface Route {
  readonly cell: Cell;
  readonly entry: EntryPoint;
  readonly role: string;
}

export interface Setting extends Route {
  readonly likeness: Likeness;
  readonly demand: Demand;
  /** The steps of the other schema that may give the same access. They don't always fail. */
  readonly counterparts: readonly EntryPoint[];
}

/** Satisfiable when the route gives access that no counterpart gives. UNSAT means that it gives nothing new. */
export interface Excess extends CellCondition {
  readonly context: ProductEncoding;
  readonly setting: Setting;
  /** For a read: whether it is about this column of the row. */
  readonly isColumn?: (name: string) => Term;
}
