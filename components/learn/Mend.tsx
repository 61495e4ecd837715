import { CircleCheck, CircleX, FilePen, ListChecks } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Requirement } from "../../lib/teach/learn/grade";
import type { Lesson } from "../../lib/teach/learn/types";
import { Button } from "../ui/Button";
import { Prose } from "../ui/Prose";
import { Hints } from "./Hints";
import type { Grading } from "./useGrading";

type Props = {
  lesson: Lesson;
  graded: Grading["mend"];
  hints: number;
  onHints: (shown: number) => void;
  onShow: (pane: string) => void;
};

export function Mend({ lesson: { mend }, graded, hints, onHints, onShow }: Props): ReactNode {
  // The last grades stay, in grey, so that the list doesn't jump with each key.
  const [last, setLast] = useState<readonly Requirement[]>([]);
  const current = graded?.kind === "done" ? graded.result : null;
  if (current && JSON.stringify(current) !== JSON.stringify(last)) setLast(current);

  return (
    <>
      <p>
        <strong className="font-medium">
          <Prose text={mend.task} />
        </strong>{" "}
        <span className="text-muted">
          Edit the schema. As you type, Hedgerow checks it against the intent, which says who should reach what.
        </span>
      </p>
      {last.length === 0 && <p className="text-[13px] text-muted">Waiting for the first check.</p>}
      <ul
        aria-label="Requirements"
        data-stale={current ? undefined : true}
        className="flex flex-col gap-1.5 empty:hidden data-stale:grayscale"
      >
        {last.map(({ name, obstacle }) => {
          const Icon = obstacle === null ? CircleCheck : CircleX;
          return (
            <li key={name} className="flex gap-2 text-[13px] leading-5">
              <Icon
                aria-hidden
                size={15}
                className={`mt-0.5 shrink-0 ${obstacle === null ? "text-safe" : "text-danger"}`}
              />
              <span className="wrap-anywhere min-w-0 flex-1">
                {name}{" "}
                {obstacle !== null && (
                  <span className="block text-muted text-xs leading-4.5">
                    <Prose text={obstacle} />
                  </span>
                )}
              </span>{" "}
              <span
                className={`shrink-0 font-medium text-xs leading-5 ${obstacle === null ? "text-safe" : "text-danger"}`}
              >
                {obstacle === null ? "Yes" : "No"}
              </span>
            </li>
          );
        })}
      </ul>
      <Hints hints={mend.hints} shown={hints} onMore={onHints}>
        <Button look="compact" icon={FilePen} className="wide:hidden" onClick={() => onShow("schema")}>
          Go to the schema
        </Button>
        <Button look="compact" icon={ListChecks} onClick={() => onShow("findings")}>
          Show the findings
        </Button>
      </Hints>
    </>
  );
}
