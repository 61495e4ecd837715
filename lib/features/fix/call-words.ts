/** What a fix says about the app's calls, in the same words wherever it is shown. */

import type { CodeNote } from "../../core/types";
import { count } from "../../core/words";

export const CHANGE_CALLS = "These calls in the app work today and won't afterwards. Change them in the same release:";

export function brokenCallLine({ location, detail }: CodeNote): string {
  return `${location.file}:${location.line}: ${detail}`;
}

/** Null if no call was checked. */
export function callsCheckedLine(checked: number, broken: number): string | null {
  return checked > 0
    ? `Checked against ${count(checked, "working call")} in the app, and breaks ${broken || "none"}.`
    : null;
}
