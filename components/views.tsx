import { FileText, FlaskConical, GitCompareArrows, ListChecks, LoaderCircle, SquareTerminal } from "lucide-react";
import { type ComponentType, lazy, type ReactNode, Suspense } from "react";
import type { ExampleApp } from "../content/examples";
import { EMPTY_CONSOLE } from "../lib/core/console-state";
import type { Workspace } from "../lib/features/share/workspace";
import { CompareView } from "./compare/CompareView";
import type { ConsoleSubject } from "./console/opened";
import { ReportView } from "./report/ReportView";
import type { FindingSelection } from "./results/causes";
import { Results } from "./results/Results";
import { type CheckState, isChecking } from "./state/checker";
import type { Outlined } from "./state/useOutline";
import type { WorkspaceState } from "./state/workspace-store";
import { TestsView } from "./tests/TestsView";
import { EmptyState } from "./ui/EmptyState";
import type { Tab } from "./ui/Tabs";

/** What every view of the result pane is given. Anything else comes from `useActions`. */
export interface ViewProps {
  readonly isShown: boolean;
  readonly work: WorkspaceState;
  readonly check: CheckState;
  readonly outlined: Outlined;
  /** The example that is open, if its schema is unchanged. */
  readonly example: ExampleApp | undefined;
  readonly selection: FindingSelection;
  /** The finding or test that the user last sent to the console. */
  readonly consoleFinding: ConsoleSubject | null;
  readonly onSelect: (selection: FindingSelection) => void;
  /** Saves a view's own part of the workspace, with no undo step. */
  readonly onEdit: (change: (workspace: Workspace) => Partial<Workspace>) => void;
}

/** A view is mounted when first shown, and stays until another workspace is opened. */
export const RESULT_VIEWS: readonly (Tab & { readonly View: ComponentType<ViewProps> })[] = [
  { id: "report", label: "Report", icon: FileText, View: ReportView },
  { id: "findings", label: "Findings", icon: ListChecks, View: Results },
  { id: "console", label: "Console", icon: SquareTerminal, View: Console },
  { id: "compare", label: "Compare", icon: GitCompareArrows, View: CompareView },
  { id: "tests", label: "Tests", icon: FlaskConical, View: TestsView },
];

const ConsoleView = lazy(async () => ({ default: (await import("./console/ConsoleView")).ConsoleView }));

function Console({ isShown, work, check, outlined, consoleFinding, onEdit }: ViewProps): ReactNode {
  const loading = (
    <EmptyState icon={LoaderCircle} title="Loading the console">
      It runs on a scratch database of its own.
    </EmptyState>
  );
  return (
    <div data-own-shortcut className="h-full">
      <Suspense fallback={loading}>
        <ConsoleView
          request={check.request}
          state={work.workspace.console ?? EMPTY_CONSOLE}
          finding={consoleFinding}
          outline={outlined.outline}
          isActive={isShown && !isChecking(check)}
          onChange={(change) => onEdit(({ console = EMPTY_CONSOLE }) => ({ console: { ...console, ...change } }))}
        />
      </Suspense>
    </div>
  );
}
