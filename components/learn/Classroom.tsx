import { type ReactNode, useEffect, useMemo, useState } from "react";
import type { ConsoleState } from "../../lib/core/console-state";
import type { Workspace } from "../../lib/features/share/workspace";
import { isMended } from "../../lib/teach/learn/grade";
import type { Lesson, LessonStatement } from "../../lib/teach/learn/types";
import { userOf } from "../../lib/teach/learn/users";
import { IntentPane } from "../editor/IntentPane";
import { SchemaPane } from "../editor/SchemaPane";
import { CheckButton } from "../header/CheckButton";
import { SiteHeader } from "../header/SiteHeader";
import { UndoNotice, UpdateNotice } from "../Notices";
import { LessonSecret } from "../results/exercise";
import { StatusBar } from "../StatusBar";
import { type CheckState, currentReport } from "../state/checker";
import type { Navigation } from "../state/useNavigation";
import { useOffline } from "../state/useOffline";
import { useOutline } from "../state/useOutline";
import type { PageServices } from "../state/usePlayground";
import type { WorkspaceState } from "../state/workspace-store";
import { SplitPanes } from "../ui/SplitPanes";
import { Tabs } from "../ui/Tabs";
import { UndoStrip } from "../ui/UndoStrip";
import { Coach } from "./Coach";
import { Guide } from "./Guide";
import { LessonMenu } from "./LessonMenu";
import { LESSON_VIEWS, LessonViews } from "./LessonViews";
import type { LessonListing } from "./listing";
import type { LessonProgress } from "./saved";
import { NOT_BEGUN } from "./saved";
import { useGrading } from "./useGrading";
import { usePane } from "./usePane";
import { useProgress } from "./useProgress";
import { openingConsole, openingWorkspace } from "./workspace";

type Props = {
  lesson: Lesson;
  course: readonly LessonListing[];
  services: PageServices;
  work: WorkspaceState;
  check: CheckState;
  place: Navigation;
  move: (change: Partial<Navigation>) => void;
};

const NARROW_TABS = [
  { id: "lesson", label: "Lesson" },
  { id: "schema", label: "Schema" },
  { id: "intent", label: "Intent" },
  ...LESSON_VIEWS,
] as const;

/** The lesson's text, the editors, and the console or the findings: side by side, or on a narrow screen in tabs. */
export function Classroom({ lesson, course, services, work, check, place, move }: Props): ReactNode {
  const { store, checker, supervisor } = services;
  const { workspace, opened } = work;
  const outlined = useOutline(supervisor, check);
  const offline = useOffline(check.phase.kind === "done");
  const { pane, view, focusRequests, show, lead } = usePane(place);
  const tracked = useProgress(course);
  const grading = useGrading(lesson, check);
  const [startedOver, setStartedOver] = useState(0);
  const [abandoned, setAbandoned] = useState<{ workspace: Workspace; progress: LessonProgress } | null>(null);
  const progress = tracked.of(lesson.id);
  const next = course[course.findIndex(({ id }) => id === lesson.id) + 1];

  const { record } = tracked;
  const { goal } = lesson.breakIn;
  const isIn = grading.breakIn?.kind === "done" && grading.breakIn.result.isIn;
  const isProved = grading.mend?.kind === "done" && isMended(grading.mend.result);
  useEffect(() => {
    if (isIn) record(lesson.id, { hasBrokenIn: true });
  }, [record, lesson, isIn]);
  useEffect(() => {
    if (isProved) record(lesson.id, { hasMended: true });
  }, [record, lesson, isProved]);

  function editConsole(change: Partial<ConsoleState>): void {
    store.edit({ console: { ...(store.getState().workspace.console ?? openingConsole(lesson)), ...change } });
  }

  function putInConsole({ as, sql, metadata }: LessonStatement): void {
    const { users } = workspace.console ?? openingConsole(lesson);
    // Reset the user's claims, because the sample's result assumes the token that it names.
    const sender = as === "alice" || as === "bob" ? [userOf(as, lesson.setting, metadata)] : [];
    editConsole({
      users: users.map((user) => sender.find(({ name }) => name === user.name) ?? user),
      sql,
      runAs: as === "owner" || as === "anon" ? { kind: as } : { kind: "user", name: as },
      comparison: null,
    });
    lead("console");
  }

  function resetConsole(): void {
    const { users, runAs } = openingConsole(lesson);
    editConsole({ users, runAs });
    grading.forgetRuns();
  }

  function startOver(): void {
    setAbandoned({ workspace, progress });
    reopen(openingWorkspace(lesson), NOT_BEGUN);
  }

  function undoStartOver(): void {
    if (abandoned) reopen(abandoned.workspace, abandoned.progress);
    setAbandoned(null);
  }

  function reopen(next: Workspace, reached: LessonProgress): void {
    grading.forgetRuns();
    record(lesson.id, reached);
    store.open({ workspace: next, account: null });
    setStartedOver(startedOver + 1);
  }

  const only = (...panes: (typeof pane)[]): string => (panes.includes(pane) ? "" : "max-wide:hidden");
  const report = currentReport(check);
  // A mark on the faulty line would give the break-in away.
  const isSpoiler = !progress.hasBrokenIn && view !== "findings";
  const marked = useMemo(() => (report && isSpoiler ? { ...report, findings: [] } : report), [report, isSpoiler]);
  const highlighted =
    place.highlighted && report?.findings.some((finding) => finding === place.highlighted) ? place.highlighted : null;
  const editor = { workspace, report: marked, outline: outlined.outline, reveal: place.reveal, highlighted, opened };

  return (
    <div className="flex h-dvh flex-col overflow-hidden">
      <SiteHeader page="learn" actions={<CheckButton onRun={() => checker.run()} />}>
        <LessonMenu course={course} shown={lesson} progressOf={tracked.of} />
      </SiteHeader>
      {offline.update && <UpdateNotice onUpdate={offline.update} />}
      <Tabs label="Panes" tabs={NARROW_TABS} shown={pane} className="wide:hidden h-10 text-[13px]" onShow={show} />
      <main className="flex min-h-0 flex-1">
        <SplitPanes label="Lesson's width" direction="across" initial={30} className="flex-1">
          <Guide
            key={startedOver}
            className={only("lesson")}
            isInFront={pane === "lesson"}
            lesson={lesson}
            course={course}
            next={next}
            progress={progress}
            grading={grading}
            onRecord={(change) => record(lesson.id, change)}
            onTry={putInConsole}
            onShow={lead}
            onUseAnswer={(files) => store.apply("Put the answer in the editor.", { files })}
            onStartOver={startOver}
          />
          <SplitPanes
            label="Lesson editors' width"
            direction="across"
            initial={51}
            className={only("schema", "intent", "console", "findings")}
          >
            <SplitPanes
              label="Lesson schema's height"
              direction="down"
              initial={70}
              className={only("schema", "intent")}
            >
              <SchemaPane
                {...editor}
                className={only("schema")}
                onEdit={(change) => store.edit(change)}
                onApply={(done, change) => store.apply(done, change)}
              />
              <IntentPane {...editor} isFixed className={only("intent")} onEdit={() => {}} />
            </SplitPanes>
            <LessonSecret value={goal.kind === "read" && !progress.hasBrokenIn ? goal.secret : null}>
              <LessonViews
                key={opened}
                className={only("console", "findings")}
                shown={view}
                focusRequests={focusRequests}
                work={work}
                check={check}
                outlined={outlined}
                place={place}
                exercise={{ log: openingConsole(lesson).log, onRun: grading.onRun, onReset: resetConsole }}
                onShow={show}
                onSelect={(selection) => move({ selection })}
                onConsole={editConsole}
              />
            </LessonSecret>
          </SplitPanes>
        </SplitPanes>
      </main>
      {abandoned && (
        <UndoStrip done="Started the lesson over." onUndo={undoStartOver} onDismiss={() => setAbandoned(null)} />
      )}
      <UndoNotice store={store} work={work} />
      <Coach grading={grading} progress={progress} next={next} view={view} onShow={lead} />
      <StatusBar
        state={check}
        isSaved={work.isSaved && tracked.isSaved}
        worksOffline={offline.isReady}
        onStop={() => checker.stop()}
      />
    </div>
  );
}
