/** What the scorer asks of the engine. */
import type { CheckRequest } from "../../core/types";
import type { EngineContext } from "../../schema/engine-context";
import { gradeSchema } from "./grading/grade";
import { runScript } from "./grading/scripts";
import { surveyProject } from "./grading/survey";
import type { Script, ScriptResult } from "./types";

export const SCENARIO_OPERATIONS = {
  surveyProject,
  gradeSchema,
  async runScript(
    engineContext: EngineContext,
    request: CheckRequest & { readonly script: Script },
  ): Promise<ScriptResult> {
    const { db } = await engineContext.load(request);
    return runScript(db, engineContext.supervision, request.script);
  },
};
