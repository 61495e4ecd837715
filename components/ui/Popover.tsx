import { ChevronDown, type LucideIcon } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useId, useRef, useState } from "react";
import { flushSync } from "react-dom";
import { Button } from "./Button";

const MARGIN = 8;

type Props = {
  label: string;
  icon: LucideIcon;
  /** What a small button shows in place of the label. */
  face?: ReactNode;
  /** Shows the icon alone, at any width. */
  isBare?: boolean;
  width?: number;
  children: (close: () => void) => ReactNode;
};

/** A button with a panel under it. The browser handles Escape, clicks outside and the return of focus. */
export function Popover({ label, icon, face, isBare, width = 340, children }: Props): ReactNode {
  const id = useId();
  const button = useRef<HTMLButtonElement>(null);
  const panel = useRef<HTMLFieldSetElement>(null);
  const [isOpen, setOpen] = useState(false);

  function open(): void {
    if (!button.current || !panel.current) return;
    const { left, bottom } = button.current.getBoundingClientRect();
    const fitting = Math.min(width, innerWidth - 2 * MARGIN);
    Object.assign(panel.current.style, {
      width: `${fitting}px`,
      maxHeight: `${innerHeight - bottom - 2 * MARGIN}px`,
      top: `${bottom + 4}px`,
      left: `${Math.min(left, innerWidth - fitting - MARGIN)}px`,
    });
    flushSync(() => setOpen(true));
  }

  return (
    <>
      <Button
        ref={button}
        look={face ? "small" : "quiet"}
        icon={icon}
        popoverTarget={id}
        aria-label={label}
        className={face ? "min-w-0 shrink!" : ""}
      >
        {!isBare && (
          <>
            {face ?? <span className="max-md:hidden">{label}</span>}
            <ChevronDown aria-hidden size={13} className={`shrink-0 text-muted ${face ? "" : "max-md:hidden"}`} />
          </>
        )}
      </Button>
      <fieldset
        ref={panel}
        id={id}
        aria-label={label}
        popover="auto"
        onBeforeToggle={({ newState }) => newState === "open" && open()}
        onToggle={({ newState }) => (newState === "open" ? stopsOf(panel.current)[0]?.focus() : setOpen(false))}
        onKeyDown={moveFocus}
        className="min-w-0 rounded-lg border border-edge bg-raised p-1 text-ink shadow-xl"
      >
        {isOpen && children(() => panel.current?.hidePopover())}
      </fieldset>
    </>
  );
}

function stopsOf(panel: HTMLElement | null): HTMLElement[] {
  return [...(panel?.querySelectorAll<HTMLElement>("button:enabled, a[href], input[type=search]") ?? [])];
}

function moveFocus(event: KeyboardEvent<HTMLElement>): void {
  const stops = stopsOf(event.currentTarget);
  const from = stops.indexOf(event.target as HTMLElement);
  if (from < 0 || (event.key !== "ArrowDown" && event.key !== "ArrowUp")) return;
  event.preventDefault();
  stops[from + (event.key === "ArrowDown" ? 1 : -1)]?.focus();
}
