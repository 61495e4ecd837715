import type { CheckRequest, Report } from "../../core/types";
import type { TEST_OPERATIONS } from "../../features/testgen/operations";
import type { EngineContext } from "../../schema/engine-context";
import type { SCENARIO_OPERATIONS } from "./operations";

type Operations = typeof SCENARIO_OPERATIONS &
  Pick<typeof TEST_OPERATIONS, "runTests"> & {
    check(engineContext: EngineContext, request: CheckRequest): Promise<Report>;
  };

/** Runs one of the engine's operations that the scorer needs. */
export type RunOperation = <O extends keyof Operations>(
  operation: O,
  request: Parameters<Operations[O]>[1],
) => Promise<Awaited<ReturnType<Operations[O]>>>;
