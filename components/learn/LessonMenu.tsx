import { BookOpen, Circle, CircleCheck, CircleDashed, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { MenuLink } from "../ui/MenuItem";
import { Popover } from "../ui/Popover";
import { type LessonListing, lessonHref } from "./listing";
import { type LessonProgress, STEP_COUNT, stepsDone } from "./saved";

type Props = { course: readonly LessonListing[]; shown: LessonListing; progressOf: (lesson: string) => LessonProgress };

export function LessonMenu({ course, shown, progressOf }: Props): ReactNode {
  return (
    <Popover label="Lessons" icon={BookOpen} width={400}>
      {() =>
        course.map((lesson, index) => {
          const done = stepsDone(progressOf(lesson.id));
          return (
            <MenuLink
              key={lesson.id}
              href={lessonHref(lesson)}
              icon={iconFor(done)}
              label={`${index + 1}. ${lesson.title}`}
              hint={[lesson.id === shown.id && "You are here.", done === STEP_COUNT ? "Done." : lesson.summary]
                .filter(Boolean)
                .join(" ")}
              isCurrent={lesson.id === shown.id}
            />
          );
        })
      }
    </Popover>
  );
}

function iconFor(done: number): LucideIcon {
  if (done === STEP_COUNT) return CircleCheck;
  return done > 0 ? CircleDashed : Circle;
}
