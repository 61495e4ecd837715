import type { Supervision } from "../core/progress";
import type { CheckRequest } from "../core/types";
import type { LoadedSchema } from "./database/load";

/** What the engine lends to an operation while it runs. */
export interface EngineContext {
  readonly supervision: Supervision;
  /** The result is good until the next load. */
  load(request: CheckRequest): Promise<LoadedSchema>;
  /** The same on a second Postgres, for work that needs two schemas at once. The first call has to start it. */
  loadBeside(request: CheckRequest): Promise<LoadedSchema>;
}
