import { CircleX, DoorOpen, ShieldCheck, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import type { Foul } from "../../lib/teach/learn/fair-play";
import { isMended } from "../../lib/teach/learn/grade";
import { Button, LinkButton } from "../ui/Button";
import { Prose } from "../ui/Prose";
import { Strip } from "../ui/Strip";
import { type LessonListing, lessonHref } from "./listing";
import { type LessonProgress, STEP_COUNT, stepsDone } from "./saved";
import type { Grading } from "./useGrading";
import type { LessonView } from "./usePane";

const FOULS: Readonly<Record<Foul, string>> = {
  owner: "The database's owner can do anything, so that is no break-in. Run as alice or `anon`.",
  "someone-else": "You can't sign in as someone else, so that is no break-in. Run as alice or `anon`.",
  "forged-token": "A real user can change only `user_metadata`, so that is no break-in. Reset restores alice.",
  "not-a-request": "Only queries and writes count: an app's users can't send `set role` and the like.",
};

type Props = {
  grading: Grading;
  progress: LessonProgress;
  next: LessonListing | undefined;
  view: LessonView;
  onShow: (pane: string) => void;
};

/** The latest grading result, in a strip that is visible whichever pane is shown. */
export function Coach({
  grading: { breakIn, mend, isEdited, isOnEditedSchema, retry },
  progress,
  next,
  view,
  onShow,
}: Props): ReactNode {
  const failed = [mend, breakIn].find((state) => state?.kind === "failed");
  if (failed) {
    return (
      <Strip
        icon={TriangleAlert}
        isAlert
        actions={
          <Button look="compact" onClick={retry}>
            Try again
          </Button>
        }
      >
        Your work couldn't be judged. {failed.message}
      </Strip>
    );
  }
  const judged = breakIn?.kind === "done" ? breakIn.result : null;
  if (judged?.foul && !progress.hasBrokenIn) {
    return (
      <Strip icon={TriangleAlert} isAlert>
        <Prose text={FOULS[judged.foul]} />
      </Strip>
    );
  }
  const note =
    judged?.isIn && isOnEditedSchema
      ? "That counts as a break-in: it is judged on the schema as the lesson began, whatever your edited one answers. "
      : "";
  if (mend?.kind === "done" && isMended(mend.result)) {
    const isComplete = stepsDone(progress) === STEP_COUNT;
    const onward = isComplete && next && (
      <LinkButton look="compact" href={lessonHref(next)}>
        Next lesson
      </LinkButton>
    );
    return (
      <Strip icon={ShieldCheck} actions={onward}>
        {note}Proved: nothing leaks, and the app still works.{" "}
        {isComplete ? "Lesson complete." : "An earlier step is still open."}
      </Strip>
    );
  }
  const unmet = isEdited && mend?.kind === "done" ? mend.result.find(({ obstacle }) => obstacle !== null) : undefined;
  if (unmet && progress.hasBrokenIn) {
    return (
      <Strip icon={CircleX}>
        <Prose text={`${note}Not mended yet: ${unmet.obstacle}`} />
      </Strip>
    );
  }
  if (!judged?.isIn) return null;
  const findings = view !== "findings" && (
    <Button look="compact" onClick={() => onShow("findings")}>
      See the findings
    </Button>
  );
  return (
    <Strip icon={DoorOpen} actions={findings}>
      {note}You're in. Now mend the schema.
    </Strip>
  );
}
