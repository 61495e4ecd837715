import { FilePen } from "lucide-react";
import type { ReactNode } from "react";
import type { SourceFile } from "../../lib/core/types";
import { lessonRequest, mendedSchema } from "../../lib/teach/learn/schema";
import type { Lesson } from "../../lib/teach/learn/types";
import { Button } from "../ui/Button";
import { CodeBlock } from "../ui/CodeBlock";
import { Prose } from "../ui/Prose";
import { Claims } from "./Claims";

const LABEL = "font-medium text-muted text-xs";

export function LessonAnswer({
  lesson,
  onUse,
}: {
  lesson: Lesson;
  onUse: (files: readonly SourceFile[]) => void;
}): ReactNode {
  const { answer, onSupabase } = lesson;
  return (
    <>
      {answer.changes.map(({ from, to }) => (
        <div key={to} className="flex flex-col gap-1">
          {from !== undefined && (
            <>
              <p className={LABEL}>Replace</p>
              <CodeBlock text={from} />
            </>
          )}
          <p className={LABEL}>{from === undefined ? "Add" : "with"}</p>
          <CodeBlock text={to} />
        </div>
      ))}
      <Button
        look="compact"
        icon={FilePen}
        className="self-start"
        onClick={() => onUse(lessonRequest({ ...lesson, schema: mendedSchema(lesson) }).files)}
      >
        Put it in the editor
      </Button>
      <Claims claims={answer.discussion} />
      {onSupabase !== undefined && (
        <p className="wrap-anywhere rounded-md border px-2.5 py-2 text-[13px] leading-5">
          <strong className="font-semibold">On Supabase.</strong> <Prose text={onSupabase} />
        </p>
      )}
    </>
  );
}
