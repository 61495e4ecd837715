import { Lightbulb } from "lucide-react";
import type { ReactNode } from "react";
import { Button } from "../ui/Button";
import { Prose } from "../ui/Prose";

type Props = {
  hints: readonly string[];
  /** Comes after the last hint. */
  solution?: ReactNode;
  shown: number;
  onMore: (shown: number) => void;
  /** Buttons to show before the hint button. */
  children: ReactNode;
};

export function Hints({ hints, solution, shown, onMore, children }: Props): ReactNode {
  const isSpent = shown >= hints.length + (solution ? 1 : 0);
  const label =
    shown < hints.length ? `Hint ${shown + 1} of ${hints.length}` : isSpent ? "No more hints" : "Show a way in";
  return (
    <>
      <div aria-live="polite" className="flex flex-col gap-2 empty:sr-only">
        {hints.slice(0, shown).map((hint) => (
          <p key={hint} className="border-accent border-l-2 pl-2.5 text-[13px] leading-5">
            <Prose text={hint} />
          </p>
        ))}
        {shown > hints.length && solution}
      </div>
      <div className="flex flex-wrap gap-2">
        {children}
        <Button
          look="compact"
          icon={Lightbulb}
          aria-disabled={isSpent}
          className={isSpent ? "cursor-default! opacity-50" : ""}
          onClick={() => isSpent || onMore(shown + 1)}
        >
          {label}
        </Button>
      </div>
    </>
  );
}
