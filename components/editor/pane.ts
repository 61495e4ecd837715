import type { Finding, Report } from "../../lib/core/types";
import type { SchemaOutline } from "../../lib/features/outline/types";
import type { Workspace } from "../../lib/features/share/workspace";
import type { Reveal } from "./marks";

/** The props that the schema pane and the intent pane both take. */
export interface EditorPaneProps {
  readonly workspace: Workspace;
  /** Null if the text has changed since the last report, whose line numbers would be wrong. */
  readonly report: Report | null;
  readonly outline: SchemaOutline | null;
  readonly reveal: Reveal | null;
  /** The finding whose lines are highlighted. */
  readonly highlighted: Finding | null;
  readonly opened: number;
  readonly className: string;
  readonly onEdit: (change: Partial<Workspace>) => void;
}
