import wrapAnsi from "wrap-ansi";
import type { Activity } from "../lib/core/progress";
import type { Finding } from "../lib/core/types";
import { inert } from "../lib/render/escape";
import type { OutputStream } from "./host";

const ERASE_LINE = "\r\x1b[K";
/** One problem is shown for each of this many tables. The report has them all. */
const MAX_FOUND = 20;
const FRAME_MS = 80;
const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";

export interface ProgressLine {
  readonly show: (activity: Activity) => void;
  /** Prints a problem above the line, where it stays if the check is stopped. */
  readonly found: (finding: Finding) => void;
  readonly erase: () => void;
}

/** One line that redraws itself. The spinner keeps turning while a slow statement holds up the engine. */
export function progressLine(terminal: OutputStream): ProgressLine {
  let latest: Activity | undefined;
  let frame = 0;
  const tables = new Set<string | null>();

  const draw = (): void => {
    if (!latest) return;
    const { label, done, total } = latest;
    const share = done === undefined || total === undefined ? "" : `[${done}/${total}] `;
    const line = `${SPINNER[frame++ % SPINNER.length]} ${share}${inert(label.slice(0, 500).replace(/\s+/g, " "))}`;
    // A line that wrapped could not be erased.
    const [fitting] = wrapAnsi(line, (terminal.columns || 80) - 1, { hard: true, wordWrap: false }).split("\n");
    terminal.write(`${ERASE_LINE}${fitting}`);
  };
  const timer = setInterval(draw, FRAME_MS);

  return {
    show(activity): void {
      latest = activity;
      if (frame === 0) draw();
    },
    found({ title, table }): void {
      if (tables.has(table) || tables.size >= MAX_FOUND) return;
      tables.add(table);
      terminal.write(`${ERASE_LINE}Found: ${inert(title)}\n`);
    },
    erase(): void {
      clearInterval(timer);
      if (frame > 0) terminal.write(ERASE_LINE);
    },
  };
}
