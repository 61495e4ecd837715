import type { KeyboardEvent } from "react";

/** Moves the focus among the buttons of a table's body with the arrow keys, past cells that are hidden. */
export function moveInGrid(event: KeyboardEvent<HTMLTableElement>, columns: number): void {
  const move = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
  if (move === undefined) return;
  event.preventDefault();
  const cells = [...event.currentTarget.querySelectorAll("tbody :is(th, td)")];
  let at = cells.findIndex((cell) => cell.contains(document.activeElement)) + move;
  while (cells[at] && !cells[at]?.querySelector("button")?.offsetParent) at += move;
  cells[at]?.querySelector("button")?.focus();
}
