import type { Condition } from "../../program/intent/types";
import type { Relation } from "../../schema/catalog/types";
import { TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { Cell } from "../checks/types";
import type { EncodingContext } from "../encode/context";
import type { WriteCommand } from "../encode/execution";
import type { Tuple } from "../encode/value";
import type { EntryPoint } from "../routes/entry-points";

export interface RowWrite {
  readonly table: Relation;
  readonly command: WriteCommand;
  readonly old: Tuple | null;
  readonly new: Tuple | null;
  readonly defaults: Tuple | null;
}

/** The part of the subject's access that the other schema must allow. */
export interface RequiredAccess {
  /** Whether the other schema must allow it by the same route, rather than by any route. */
  readonly isByRoute: boolean;
  read(context: EncodingContext, entry: EntryPoint, cell: Cell, row: Tuple, column: number): Term;
  write(context: EncodingContext, entry: EntryPoint, write: RowWrite): Term;
  /** A condition that Postgres must find TRUE of an example's row. */
  condition(entry: EntryPoint, cell: Cell): Condition | null;
}

export const ALL_ACCESS: RequiredAccess = {
  isByRoute: false,
  read: () => TRUE,
  write: () => TRUE,
  condition: () => null,
};
