import { check } from "./check";
import { CONSOLE_OPERATIONS } from "./console/operations";
import { diff } from "./diff/diff";
import { fix } from "./fix/fix";
import { PAGE_OPERATIONS } from "./pages-operations";
import { draftIntent } from "./questions/draft";
import { SCENARIO_OPERATIONS } from "./scenarios/operations";
import { TEST_OPERATIONS } from "./testgen/operations";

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
