import { ChevronDown, ChevronRight } from "lucide-react";
import { type ReactNode, useState } from "react";

/** Where the arrow stands, and how it turns when the row opens. */
const ARROWS = {
  leading: { Icon: ChevronRight, offset: "", turn: "rotate-90" },
  trailing: { Icon: ChevronRight, offset: "mt-0.75", turn: "rotate-90" },
  down: { Icon: ChevronDown, offset: "mt-0.75", turn: "rotate-180" },
};

type Props = {
  summary: ReactNode;
  arrow: keyof typeof ARROWS;
  /** The spacing and colours of the button. */
  className: string;
  startsOpen?: boolean;
  children: ReactNode;
};

/** A disclosure whose button is a whole row of a list. */
export function DisclosureRow({ summary, arrow, className, startsOpen = false, children }: Props): ReactNode {
  const [isOpen, setOpen] = useState(startsOpen);
  const { Icon, offset, turn } = ARROWS[arrow];
  const mark = <Icon aria-hidden size={14} className={`shrink-0 text-muted ${offset} ${isOpen ? turn : ""}`} />;
  return (
    <>
      <button
        type="button"
        aria-expanded={isOpen}
        className={`focus-inside flex w-full text-left ${className}`}
        onClick={() => setOpen(!isOpen)}
      >
        {arrow === "leading" && mark}
        {summary}
        {arrow !== "leading" && mark}
      </button>
      {isOpen && children}
    </>
  );
}
