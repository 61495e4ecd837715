import type { CellResult, Location } from "./types";

/** What the engine is about to do. If it then falls silent, its owner knows what never ended. */
export interface Activity {
  /** The same for the same work on the same request. */
  readonly key: string;
  readonly stage: "starting" | "loading" | "reading" | "proving" | "replaying";
  readonly label: string;
  readonly location?: Location;
  readonly done?: number;
  readonly total?: number;
}

/** How the owner of a running check follows and steers it. PGlite can't be interrupted, only thrown away. */
export interface Supervision {
  readonly onActivity: (activity: Activity) => void;
  readonly onResult: (result: CellResult) => void;
  /** Keys of activities that never ended in an earlier attempt. They are reported and not run again. */
  readonly abandoned: ReadonlySet<string>;
}

export const UNSUPERVISED: Supervision = { onActivity: () => {}, onResult: () => {}, abandoned: new Set() };
