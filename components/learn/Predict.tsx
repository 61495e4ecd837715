import { Check, Circle, X } from "lucide-react";
import type { ReactNode } from "react";
import type { LessonPrediction, LessonStatement } from "../../lib/teach/learn/types";
import { Prose } from "../ui/Prose";
import { Sample } from "./Sample";

type Props = {
  prediction: LessonPrediction;
  chosen: number | null;
  onChoose: (choice: number) => void;
  onTry: (attempt: LessonStatement) => void;
};

/** A wrong guess completes the step as well as a right one: the point is to have made one. */
export function Predict({ prediction, chosen, onChoose, onTry }: Props): ReactNode {
  const { question, choices, happens, why } = prediction;
  const isAnswered = chosen !== null;
  return (
    <>
      <p>
        <Prose text={question} />
      </p>
      <Sample
        attempt={isAnswered ? { ...prediction, gives: choices[happens]?.gives } : prediction}
        onTry={isAnswered ? onTry : undefined}
      />
      <fieldset aria-label="Your prediction" className="flex min-w-0 flex-col gap-1.5">
        {choices.map(({ label }, index) => {
          const isTrue = isAnswered && index === happens;
          const Icon = isTrue ? Check : index === chosen ? X : Circle;
          const look = isTrue
            ? "border-accent bg-accent-soft"
            : isAnswered
              ? "cursor-default! text-muted"
              : "border-edge bg-raised hover:bg-hover";
          return (
            // Not `disabled`, which would drop the keyboard's focus.
            <button
              key={label}
              type="button"
              aria-disabled={isAnswered}
              className={`flex items-center gap-2 rounded-md border px-2.5 py-1.5 text-left text-[13px] leading-5 ${look}`}
              onClick={() => isAnswered || onChoose(index)}
            >
              <Icon aria-hidden size={14} className={`shrink-0 ${isTrue ? "text-accent" : "text-muted"}`} />
              <span className="flex-1">
                <Prose text={label} />
              </span>{" "}
              {index === chosen && <span className="shrink-0 text-muted text-xs">Your guess</span>}
            </button>
          );
        })}
      </fieldset>
      <p role="status" className="empty:sr-only">
        {isAnswered && (
          <>
            <strong className="font-semibold">{chosen === happens ? "Right." : "Not so."}</strong> <Prose text={why} />
          </>
        )}
      </p>
    </>
  );
}
