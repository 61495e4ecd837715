import { check } from "../diagnose/check";
import { draftIntent } from "../diagnose/questions/draft";
import { CONSOLE_OPERATIONS } from "../features/console/operations";
import { diff } from "../features/diff/diff";
import { fix } from "../features/fix/fix";
import { TEST_OPERATIONS } from "../features/testgen/operations";
import { SCENARIO_OPERATIONS } from "../teach/scenarios/operations";
import { PAGE_OPERATIONS } from "./page-operations";

/** All that the engine can be asked. Requests and results are plain data, which crosses to a worker and back. */
export const OPERATIONS = {
  check,
  draftIntent,
  fix,
  diff,
  ...TEST_OPERATIONS,
  ...SCENARIO_OPERATIONS,
  ...CONSOLE_OPERATIONS,
  ...PAGE_OPERATIONS,
};

export type Operation = keyof typeof OPERATIONS;
export type RequestOf<O extends Operation> = Parameters<(typeof OPERATIONS)[O]>[1];
export type ResultOf<O extends Operation> = Awaited<ReturnType<(typeof OPERATIONS)[O]>>;

export interface Task<O extends Operation = Operation> {
  readonly operation: O;
  readonly request: RequestOf<O>;
}
