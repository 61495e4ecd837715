/** The supervisor stops a step that falls silent. A cell may take many queries, so each says that the work goes on. */

import type { Activity, Supervision } from "../../core/progress";
import type { Analysis } from "./types";

const INTERVAL_MS = 1000;

interface Announcement {
  readonly activity: Activity;
  readonly at: number;
}

const latest = new WeakMap<Supervision, Announcement>();

export function announce({ supervision }: Analysis, activity: Activity): void {
  latest.set(supervision, { activity, at: Date.now() });
  supervision.onActivity(activity);
}

export function keepAlive(analysis: Analysis): void {
  const last = latest.get(analysis.supervision);
  if (last && Date.now() - last.at > INTERVAL_MS) announce(analysis, last.activity);
}

/** Ends the heartbeat, so that later work isn't taken for the last cell's. */
export function fallSilent({ supervision }: Analysis): void {
  latest.delete(supervision);
}
