"use client";

import type { ReactNode } from "react";
import type { Lesson } from "../../lib/teach/learn/types";
import { ActionsContext } from "../actions";
import type { Opener } from "../open/useOpening";
import { IsExercise } from "../results/exercise";
import { useActionsFor } from "../state/useActionsFor";
import { useNavigation } from "../state/useNavigation";
import { Classroom } from "./Classroom";
import type { LessonListing } from "./listing";
import { useLessonWorkspace } from "./useLessonWorkspace";

/** A lesson's results have no button that opens another workspace. */
const NO_OPENER: Opener = { open: () => {}, showGuide: () => {}, pick: () => {} };

export function LessonPage({ lesson, course }: { lesson: Lesson; course: readonly LessonListing[] }): ReactNode {
  const { work, check, ...services } = useLessonWorkspace(lesson);
  const [place, move] = useNavigation(work);
  const actions = useActionsFor(services, move, NO_OPENER);
  return (
    <ActionsContext value={actions}>
      <IsExercise value={true}>
        <Classroom
          lesson={lesson}
          course={course}
          services={services}
          work={work}
          check={check}
          place={place}
          move={move}
        />
      </IsExercise>
    </ActionsContext>
  );
}
