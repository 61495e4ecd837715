"use client";

import type { ReactNode } from "react";
import type { Lesson } from "../../lib/teach/learn/types";
import { ActionsContext } from "../actions";
import type { Opener } from "../open/useOpening";
import { IsExercise } from "../results/exercise";
import { useActionsFor } from "../state/useActionsFor";
import { usePlace } from "../state/usePlace";
import { Classroom } from "./Classroom";
import type { Listing } from "./listing";
import { useLessonDesk } from "./useLessonDesk";

/** A lesson's results have no button that opens another workspace. */
const NO_OPENER: Opener = { open: () => {}, showGuide: () => {}, pick: () => {} };
const NO_EXAMPLES = [] as const;

export function LessonPage({ lesson, course }: { lesson: Lesson; course: readonly Listing[] }): ReactNode {
  const { work, check, ...machinery } = useLessonDesk(lesson);
  const [place, move] = usePlace(work);
  const actions = useActionsFor(machinery, move, NO_OPENER, NO_EXAMPLES);
  return (
    <ActionsContext value={actions}>
      <IsExercise value={true}>
        <Classroom
          lesson={lesson}
          course={course}
          machinery={machinery}
          work={work}
          check={check}
          place={place}
          move={move}
        />
      </IsExercise>
    </ActionsContext>
  );
}
