import { type CSSProperties, type KeyboardEvent, type PointerEvent, type ReactNode, useEffect, useState } from "react";
import { readPreference, writePreference } from "./preferences";

const LEAST = 15;
const MOST = 85;

const DIRECTIONS = {
  across: {
    grid: "wide:grid-cols-[var(--split)_1px_minmax(0,1fr)]",
    handle: "cursor-col-resize before:inset-y-0 before:-inset-x-1",
    keys: ["ArrowLeft", "ArrowRight"],
  },
  down: {
    grid: "wide:grid-rows-[var(--split)_1px_minmax(0,1fr)]",
    handle: "cursor-row-resize before:inset-x-0 before:-inset-y-1",
    keys: ["ArrowUp", "ArrowDown"],
  },
};

type Props = {
  /** Names the divider, and the size that is remembered for it. */
  label: string;
  direction: keyof typeof DIRECTIONS;
  /** The first pane's share, in percent. */
  initial: number;
  /** Gives the second pane all the room on a wide screen. The first stays mounted, and must hide itself. */
  isCollapsed?: boolean;
  className?: string;
  children: [ReactNode, ReactNode];
};

/** Two panes with a divider that can be dragged or moved by the arrows. On a narrow screen, hide one of them. */
export function SplitPanes(props: Props): ReactNode {
  const {
    label,
    direction,
    initial,
    isCollapsed,
    className = "",
    children: [first, second],
  } = props;
  const [share, setShare] = useState(initial);
  const { grid, handle, keys } = DIRECTIONS[direction];
  const bounded = (percent: number): number => Math.min(MOST, Math.max(LEAST, percent));

  useEffect(() => {
    const saved = Number(readPreference(label));
    if (saved >= LEAST && saved <= MOST) setShare(saved);
  }, [label]);

  function resize(percent: number): void {
    setShare(bounded(percent));
    writePreference(label, String(bounded(percent)));
  }

  function drag({ currentTarget, pointerId, clientX, clientY }: PointerEvent<HTMLElement>): void {
    const box = currentTarget.parentElement?.getBoundingClientRect();
    if (!box || !currentTarget.hasPointerCapture(pointerId)) return;
    resize(100 * (direction === "across" ? (clientX - box.left) / box.width : (clientY - box.top) / box.height));
  }

  function step(event: KeyboardEvent): void {
    if (!keys.includes(event.key)) return;
    event.preventDefault();
    resize(share + (event.key === keys[0] ? -2 : 2));
  }

  return (
    <div
      className={`grid min-h-0 min-w-0 grid-cols-1 grid-rows-1 ${isCollapsed ? "" : grid} ${className}`}
      style={{ "--split": `${share}%` } as CSSProperties}
    >
      {first}
      <hr
        hidden={isCollapsed}
        tabIndex={0}
        aria-label={label}
        aria-orientation={direction === "across" ? "vertical" : "horizontal"}
        aria-valuenow={Math.round(share)}
        aria-valuemin={LEAST}
        aria-valuemax={MOST}
        className={`relative z-20 size-full touch-none select-none overflow-visible border-0 bg-rule before:absolute hover:bg-accent max-wide:hidden ${handle}`}
        onPointerDown={(event) => event.currentTarget.setPointerCapture(event.pointerId)}
        onPointerMove={drag}
        onDoubleClick={() => resize(initial)}
        onKeyDown={step}
      />
      {second}
    </div>
  );
}
