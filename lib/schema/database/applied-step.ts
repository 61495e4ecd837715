import type { SqlError } from "../connection";
import type { NamedObject } from "./failures/types";
import type { Step } from "./plan";

export interface AppliedStep {
  readonly step: Step;
  /** The catalog rows that it wrote have an `xmin` from this one up to the next step's. */
  readonly transactionId: number;
  readonly error: SqlError | null;
  /** Empty unless it failed. */
  readonly named: readonly NamedObject[];
  /** Whether it failed only because the very same object is there already. */
  readonly isRepeat?: boolean;
}
