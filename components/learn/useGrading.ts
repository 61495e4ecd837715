import { useMemo, useState } from "react";
import { SQLSTATE } from "../../lib/core/sql/sqlstate";
import type { BreakInResult, SentStatement } from "../../lib/teach/learn/break-in";
import { isDemonstration } from "../../lib/teach/learn/fair-play";
import { type Requirement, requirementsOf } from "../../lib/teach/learn/grade";
import type { Lesson } from "../../lib/teach/learn/types";
import type { Exercise } from "../console/pane";
import { type CheckState, currentReport, isChecking } from "../state/checker";
import { type OperationState, useOperation } from "../state/useOperation";

/** Each grading replays all the runs, and no break-in needs more than a few. */
const MAX_RUNS = 20;
const MAX_STATEMENTS = 12;
/** A statement that a mended schema refuses may still work on the lesson's own. */
const REFUSED = SQLSTATE.INSUFFICIENT_PRIVILEGE;

export interface Grading {
  /** Null until something has been run. */
  readonly breakIn: OperationState<BreakInResult> | null;
  /** Null while the text has no report. */
  readonly mend: OperationState<readonly Requirement[]> | null;
  /** Whether the learner has changed the schema, and whether they had when they last ran something. */
  readonly isEdited: boolean;
  readonly isOnEditedSchema: boolean;
  readonly onRun: Exercise["onRun"];
  readonly forgetRuns: () => void;
  readonly retry: () => void;
}

/** Judges the console's runs and the schema, one after the other, on the engine that checks the schema. */
export function useGrading(lesson: Lesson, check: CheckState): Grading {
  const { schema, setting } = lesson;
  const { goal } = lesson.breakIn;
  const { uses } = lesson.mend;
  const [runs, setRuns] = useState<readonly (readonly SentStatement[])[]>([]);
  const report = currentReport(check);
  const { request } = check;
  const isEdited = request.files.map(({ text }) => text).join("") !== schema;
  const [isOnEditedSchema, setOnEditedSchema] = useState(false);

  const asked = useMemo(() => ({ schema: request, setting, uses }), [request, setting, uses]);
  const [tried, retryUses] = useOperation("tryUses", asked, report !== null && !isChecking(check));
  const isFree = !isChecking(check) && (report === null || tried.kind !== "running");
  const played = useMemo(() => ({ schema, setting, goal, runs }), [schema, setting, goal, runs]);
  const [judged, retryBreakIn] = useOperation("judgeBreakIn", played, isFree && runs.length > 0);

  return {
    breakIn: runs.length > 0 ? judged : null,
    mend:
      report && (tried.kind === "done" ? { kind: "done", result: requirementsOf(report, uses, tried.result) } : tried),
    isEdited,
    isOnEditedSchema,
    onRun({ role, claims, settings }, { statements }): void {
      if (judged.kind === "done" && judged.result.isIn) return;
      if (statements.every(({ sql }) => isDemonstration(lesson, { role, claims, settings }, sql))) return;
      const sent = statements.filter(({ answer }) => answer.ok || answer.error.code === REFUSED);
      const run = sent.slice(-MAX_STATEMENTS).map(({ sql }) => ({ caller: { role, claims, settings }, sql }));
      setOnEditedSchema(isEdited);
      setRuns((last) => [...last, run].slice(-MAX_RUNS));
    },
    forgetRuns: () => setRuns([]),
    retry: tried.kind === "failed" ? retryUses : retryBreakIn,
  };
}
