import type { Term } from "../../smt/types";
import type { CellCondition } from "../checks/condition";
import type { Cell } from "../checks/types";
import type { EntryPoint } from "../routes/entry-points";
import type { EquivalenceChecker } from "./equivalence";
import type { AccessFilter } from "./filter";
import type { ProductEncoding } from "./product-encoding";
import type { RequiredAccess } from "./required-access";

/** One entry point to one cell's rows in the subject, for one role. */
export interface ComparedRoute {
  readonly cell: Cell;
  readonly entry: EntryPoint;
  readonly role: string;
}

export interface RouteComparison extends ComparedRoute {
  readonly equivalence: EquivalenceChecker;
  readonly required: RequiredAccess;
  readonly filter: AccessFilter | null;
  /** The other schema's steps that may give the same access, without those that always fail. */
  readonly counterparts: readonly EntryPoint[];
}

/** Satisfiable when the route gives access that no counterpart gives. UNSAT means that it gives nothing new. */
export interface ExcessCondition extends CellCondition {
  readonly context: ProductEncoding;
  readonly setting: RouteComparison;
  /** For a read: whether the solver chose this column as the one revealed. */
  readonly isColumn?: (name: string) => Term;
}
