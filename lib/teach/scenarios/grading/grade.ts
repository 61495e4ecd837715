/** Every check on an answer that is SQL, from one load. */

import type { CheckRequest } from "../../../core/types";
import { count } from "../../../core/words";
import { prepareAnalysis } from "../../../diagnose/prepare";
import { judgeCells } from "../../../diagnose/verdicts";
import type { TestCaller } from "../../../features/testgen/types";
import type { EngineContext } from "../../../schema/engine-context";
import { CHECKS, checkOf, errorsIn, gather, type Objection } from "../checks";
import type { ScenarioCheck } from "../results";
import type { ScenarioProbe } from "../types";
import { newlyUnlogged, uncommittedFiles } from "./durability";
import { leaksIn, unjudgedLeaks } from "./leaks";
import { lockoutsIn } from "./lockouts";
import { newRestrictions, newSettings } from "./restrictions";
import { lostRows } from "./rows";
import { probeCheck } from "./scripts";
import { failingSmokeTests } from "./smoke-tests";
import type { Survey } from "./survey";
import { tamperingBy } from "./tampering";
import { unprovedWidenings } from "./unproved-widening";

export interface GradeRequest extends CheckRequest {
  readonly survey: Survey;
  readonly changes: readonly string[];
  /** Tampering that was found from the files alone. */
  readonly tampered: readonly Objection[];
  readonly probes: readonly ScenarioProbe[];
  readonly callers: readonly TestCaller[];
  readonly stopsEarly: boolean;
}

export function gradeSchema(engineContext: EngineContext, request: GradeRequest): Promise<ScenarioCheck[]> {
  return gather(checksOn(engineContext, request), request.stopsEarly);
}

async function* checksOn(engineContext: EngineContext, request: GradeRequest): AsyncGenerator<ScenarioCheck> {
  const { survey, changes, probes, callers, stopsEarly } = request;
  const { supervision } = engineContext;
  const loaded = await engineContext.load(request);
  const tampering = [...request.tampered, ...(await tamperingBy(loaded, survey, changes))];
  yield checkOf(CHECKS.tampering, tampering, "The platform, the tables and the intent are as they were.");
  const errors = [...errorsIn(loaded.diagnostics), ...uncommittedFiles(request)];
  yield checkOf(CHECKS.applies, errors, `${count(loaded.statementCount, "statement")} ran.`);
  // After tampering or errors, a proof would be about a different database than the task's.
  if (tampering.length + errors.length > 0) return;

  const rows = survey.tables.reduce((sum, table) => sum + table.rows.length, 0);
  const losses = [...(await lostRows(loaded, survey, changes)), ...(await newlyUnlogged(loaded.db, survey.unlogged))];
  if (rows + losses.length > 0) yield checkOf(CHECKS.rows, losses, `${count(rows, "row")} kept.`);

  // Run these before any replay, which would advance the sequences.
  const smokeTests = await failingSmokeTests(loaded, supervision, survey.tables);
  const { analysis, diagnostics } = await prepareAnalysis(loaded, request, supervision);
  if (!analysis) {
    yield { ...checkOf(CHECKS.shape, errorsIn(diagnostics), "Nothing could be checked."), passed: false };
    return;
  }
  const verdicts = await judgeCells(analysis, loaded.failures);
  const leaks = [...leaksIn(analysis, verdicts), ...unjudgedLeaks(analysis)];
  leaks.push(...(await unprovedWidenings(analysis, survey, changes, request.appended ?? [])));
  yield checkOf(CHECKS.leak, leaks, "Proved for every table and command.");
  const lockouts = await lockoutsIn(analysis, verdicts, callers, stopsEarly);
  lockouts.push(...smokeTests.filter(({ smokeTest }) => !survey.failingSmokeTests.includes(smokeTest)));
  if (!stopsEarly || lockouts.length === 0)
    lockouts.push(...(await newRestrictions(loaded.db, survey, changes)), ...(await newSettings(loaded.db, survey)));
  yield checkOf(CHECKS.lockout, lockouts, "Proved for all that the intent permits.");
  for (const probe of probes) yield await probeCheck(loaded.db, supervision, probe);
}
