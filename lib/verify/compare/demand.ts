import type { Condition } from "../../program/intent/types";
import type { Relation } from "../../schema/catalog/types";
import { TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { Cell } from "../checks/types";
import type { EncodingContext } from "../encode/context";
import type { WriteCommand } from "../encode/execution";
import type { Tuple } from "../encode/value";
import type { EntryPoint } from "../routes/entry-points";

export interface Write {
  readonly table: Relation;
  readonly command: WriteCommand;
  readonly old: Tuple | null;
  readonly new: Tuple | null;
  readonly defaults: Tuple | null;
}

/** Which of the subject's access the other schema is asked to allow, and how. */
export interface Demand {
  /** Whether it must do so by the same route, and not just by any. */
  readonly isByRoute: boolean;
  read(context: EncodingContext, entry: EntryPoint, cell: Cell, row: Tuple, column: number): Term;
  write(context: EncodingContext, entry: EntryPoint, write: Write): Term;
  /** What Postgres should find TRUE of the row in an example. */
  condition(entry: EntryPoint, cell: Cell): Condition | null;
}

export const ALL_ACCESS: Demand = { isByRoute: false, read: () => TRUE, write: () => TRUE, condition: () => null };
