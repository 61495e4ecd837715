import { Check, ChevronDown, Lightbulb } from "lucide-react";
import { type ReactNode, useEffect, useRef, useState } from "react";

type Props = {
  number?: number;
  title: string;
  isDone?: boolean;
  /** The step opens when it is due, unless the learner has toggled it. */
  isDue: boolean;
  /** The step scrolls into view when this becomes true. */
  isCalled?: boolean;
  /** A hidden pane can't be scrolled, so scrolling waits until this becomes true. */
  isInFront?: boolean;
  children: ReactNode;
};

export function LessonStep({ number, title, isDone, isDue, isCalled, isInFront, children }: Props): ReactNode {
  const [chosen, setChosen] = useState<boolean | null>(null);
  const section = useRef<HTMLElement>(null);
  const isOpen = chosen ?? isDue;
  const isWanted = isCalled && isOpen;
  const hasCome = useRef(false);
  useEffect(() => {
    const isVisible = isInFront || section.current?.offsetParent !== null;
    if (isWanted && isVisible && !hasCome.current) section.current?.scrollIntoView({ block: "nearest" });
    hasCome.current = Boolean(isWanted) && (hasCome.current || isVisible);
  }, [isWanted, isInFront]);

  return (
    <section ref={section} aria-label={title} className="border-b">
      <h3>
        <button
          type="button"
          aria-expanded={isOpen}
          className="focus-inside flex w-full items-center gap-2.5 px-4 py-2.5 text-left font-semibold hover:bg-chrome"
          onClick={() => setChosen(!isOpen)}
        >
          <span
            aria-hidden
            className={`grid size-5.5 place-items-center rounded-full text-xs ${isDone ? "bg-accent text-on-accent" : "bg-hover text-muted"}`}
          >
            {isDone ? <Check size={13} strokeWidth={3} /> : (number ?? <Lightbulb size={13} />)}
          </span>
          <span className="flex-1">{title}</span>{" "}
          {isDone && <span className="font-medium text-muted text-xs">Done</span>}
          <ChevronDown aria-hidden size={14} className={`text-muted ${isOpen ? "rotate-180" : ""}`} />
        </button>
      </h3>
      {isOpen && <div className="flex flex-col gap-3 px-4 pb-4">{children}</div>}
    </section>
  );
}
