import { ArrowRight, RotateCcw } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { SourceFile } from "../../lib/core/types";
import type { Lesson, LessonStatement } from "../../lib/teach/learn/types";
import { hrefOf } from "../header/pages";
import { Bar } from "../ui/Bar";
import { Button, LinkButton } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Disclosure } from "../ui/Disclosure";
import { Prose } from "../ui/Prose";
import { BreakIn } from "./BreakIn";
import { Claims } from "./Claims";
import { LessonAnswer } from "./LessonAnswer";
import { LessonStep } from "./LessonStep";
import { type LessonListing, lessonHref } from "./listing";
import { Mend } from "./Mend";
import { Predict } from "./Predict";
import { type LessonProgress, STEP_COUNT, stepsDone } from "./saved";
import { TruthTable } from "./TruthTable";
import type { Grading } from "./useGrading";

type Props = {
  lesson: Lesson;
  course: readonly LessonListing[];
  next: LessonListing | undefined;
  progress: LessonProgress;
  grading: Grading;
  className: string;
  /** Whether it is the pane that shows on a narrow screen. */
  isInFront: boolean;
  onRecord: (change: Partial<LessonProgress>) => void;
  onTry: (attempt: LessonStatement) => void;
  onShow: (pane: string) => void;
  onUseAnswer: (files: readonly SourceFile[]) => void;
  onStartOver: () => void;
};

export function Guide(props: Props): ReactNode {
  const { lesson, course, next, progress, grading, className, onRecord, onTry, onShow, onUseAnswer, onStartOver } =
    props;
  const [isAsking, setAsking] = useState(false);
  const { predicted, hasBrokenIn, hasMended, breakInHints, mendHints } = progress;
  const number = course.findIndex(({ id }) => id === lesson.id) + 1;
  const done = stepsDone(progress);
  const isIn = grading.breakIn?.kind === "done" && grading.breakIn.result.isIn;

  return (
    <section aria-label="Lesson" className={`flex min-h-0 min-w-0 flex-col ${className}`}>
      <Bar title={`Lesson ${number} of ${course.length}`} note={`${done} of ${STEP_COUNT} steps done`}>
        <Button look="small" icon={RotateCcw} onClick={() => setAsking(true)}>
          Start over
        </Button>
      </Bar>
      <div className="@container relative min-h-0 flex-1 overflow-y-auto leading-5.5">
        <div className="flex flex-col gap-3 border-b px-4 py-4">
          <h2 className="font-semibold text-lg tracking-tight">{lesson.title}</h2>
          <p className="text-muted">
            <Prose text={lesson.story} />
          </p>
          <Claims claims={lesson.ideas} onTry={onTry} />
          {lesson.hasTruthTable && (
            <Disclosure summary="A truth table to try conditions in">
              <TruthTable />
            </Disclosure>
          )}
        </div>
        <LessonStep number={1} title="Predict" isDone={predicted !== null} isDue>
          <Predict
            prediction={lesson.prediction}
            chosen={predicted}
            onChoose={(choice) => onRecord({ predicted: choice })}
            onTry={onTry}
          />
        </LessonStep>
        <LessonStep number={2} title="Break in" isDone={hasBrokenIn} isDue={predicted !== null}>
          <BreakIn
            lesson={lesson}
            isDone={hasBrokenIn}
            judged={grading.breakIn}
            hints={breakInHints}
            onHints={(shown) => onRecord({ breakInHints: shown })}
            onTry={onTry}
            onShow={onShow}
          />
        </LessonStep>
        <LessonStep
          number={3}
          title="Mend"
          isDone={hasMended}
          isDue={hasBrokenIn}
          isCalled={isIn}
          isInFront={props.isInFront}
        >
          <Mend
            lesson={lesson}
            graded={grading.mend}
            hints={mendHints}
            onHints={(shown) => onRecord({ mendHints: shown })}
            onShow={onShow}
          />
        </LessonStep>
        <LessonStep title="The answer, discussed" isDue={hasMended}>
          <LessonAnswer lesson={lesson} onUse={onUseAnswer} />
        </LessonStep>
        <div className="flex px-4 py-4">
          <LinkButton look={done === STEP_COUNT ? "primary" : "outline"} href={next ? lessonHref(next) : hrefOf("")}>
            {next ? `Next: ${next.title}` : "Now check your own schema"}
            <ArrowRight aria-hidden size={14} />
          </LinkButton>
        </div>
      </div>
      {isAsking && (
        <Dialog title="Start this lesson over?" onClose={() => setAsking(false)}>
          <p>Its schema goes back to how it began, and its progress is cleared. Other lessons stay as they are.</p>
          <div className="flex gap-2">
            <Button onClick={() => setAsking(false)}>Keep my work</Button>
            <Button look="primary" onClick={onStartOver}>
              Start over
            </Button>
          </div>
        </Dialog>
      )}
    </section>
  );
}
