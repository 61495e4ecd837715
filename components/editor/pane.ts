import type { Finding, Report } from "../../lib/core/types";
import type { Outline } from "../../lib/features/outline/types";
import type { Workspace } from "../../lib/features/share/workspace";
import type { Reveal } from "./marks";

/** What the schema's pane and the intent's are both given. */
export interface PaneProps {
  readonly workspace: Workspace;
  /** Null if the text has outrun the last report, whose lines would then be wrong. */
  readonly report: Report | null;
  readonly outline: Outline | null;
  readonly reveal: Reveal | null;
  /** The finding whose lines are lit up. */
  readonly lit: Finding | null;
  readonly opened: number;
  readonly className: string;
  readonly onEdit: (change: Partial<Workspace>) => void;
}
