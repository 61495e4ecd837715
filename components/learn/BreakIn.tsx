import { SquareTerminal } from "lucide-react";
import type { ReactNode } from "react";
import type { Lesson, LessonStatement } from "../../lib/teach/learn/types";
import { IDS } from "../../lib/teach/learn/users";
import { Button } from "../ui/Button";
import { CodeBlock } from "../ui/CodeBlock";
import { CopyButton } from "../ui/CopyButton";
import { Disclosure } from "../ui/Disclosure";
import { Prose } from "../ui/Prose";
import { Hints } from "./Hints";
import { PEOPLE, Sample } from "./Sample";
import type { Grading } from "./useGrading";

type Props = {
  lesson: Lesson;
  isDone: boolean;
  judged: Grading["breakIn"];
  hints: number;
  onHints: (shown: number) => void;
  onTry: (attempt: LessonStatement) => void;
  onShow: (pane: string) => void;
};

export function BreakIn({
  lesson: { breakIn, setting },
  isDone,
  judged,
  hints,
  onHints,
  onTry,
  onShow,
}: Props): ReactNode {
  const { task, goal, solution } = breakIn;
  const rows = goal.kind === "read" ? setting.rows.replaceAll(goal.secret, "???") : setting.rows;
  const missed =
    goal.kind === "read" ? "No answer has held the secret so far." : "The rows aren't as the task wants them.";
  return (
    <>
      <p>
        <strong className="font-medium">
          <Prose text={task} />
        </strong>{" "}
        <span className="text-muted">
          <Prose text="Use the console, as alice or as `anon`." />
        </span>
      </p>
      <div className="flex flex-col gap-2 text-[13px] leading-5">
        <Disclosure summary="The rows, and the users' ids">
          <CodeBlock text={rows} people={PEOPLE} />
          {Object.entries(IDS).map(([name, id]) => (
            <p key={name} className="flex items-center gap-2 text-xs">
              <span className="w-8 shrink-0">{name}</span>
              <code className="min-w-0 flex-1 truncate text-muted">{id}</code>
              <CopyButton text={`'${id}'`} what={`${name}'s id`} />
            </p>
          ))}
        </Disclosure>
      </div>
      <Hints
        hints={breakIn.hints}
        solution={<Sample attempt={solution} onTry={onTry} />}
        shown={hints}
        onMore={onHints}
      >
        <Button look="compact" icon={SquareTerminal} className="wide:hidden" onClick={() => onShow("console")}>
          Go to the console
        </Button>
      </Hints>
      <p role="status" className="text-[13px] text-muted empty:sr-only">
        {!isDone && judged?.kind === "running" && "Judging…"}
        {!isDone && judged?.kind === "done" && `Not yet. ${missed}`}
      </p>
    </>
  );
}
