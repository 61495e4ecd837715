import type { SqlError } from "../connection";
import type { NamedObject } from "./failures/types";
import type { LoadStep } from "./plan";

export interface AppliedStep {
  readonly step: LoadStep;
  /** The catalog rows that the step wrote have an `xmin` from this id up to the next step's. */
  readonly transactionId: number;
  readonly error: SqlError | null;
  /** The objects that a failed statement named. Empty if the statement succeeded. */
  readonly named: readonly NamedObject[];
  /** Whether the statement failed only because an identical object already exists. */
  readonly isRepeat?: boolean;
}
