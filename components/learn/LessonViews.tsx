import { ListChecks, SquareTerminal } from "lucide-react";
import { type ReactNode, useEffect, useRef } from "react";
import type { ConsoleState } from "../../lib/core/console-state";
import { ConsoleView } from "../console/ConsoleView";
import type { Exercise } from "../console/pane";
import type { FindingSelection } from "../results/causes";
import { Results } from "../results/Results";
import { type CheckState, isChecking } from "../state/checker";
import type { Navigation } from "../state/useNavigation";
import type { Outlined } from "../state/useOutline";
import type { WorkspaceState } from "../state/workspace-store";
import { Boundary } from "../ui/Boundary";
import { Tabs } from "../ui/Tabs";
import type { LessonView } from "./usePane";

export const LESSON_VIEWS = [
  { id: "console", label: "Console", icon: SquareTerminal },
  { id: "findings", label: "Findings", icon: ListChecks },
] as const;

const FRAME = "@container relative min-h-0 flex-1 overflow-y-auto";

type Props = {
  shown: LessonView;
  /** The view takes the keyboard focus whenever this number grows. */
  focusRequests: number;
  className: string;
  work: WorkspaceState;
  check: CheckState;
  outlined: Outlined;
  place: Navigation;
  exercise: Exercise;
  onShow: (view: string) => void;
  onSelect: (selection: FindingSelection) => void;
  onConsole: (change: Partial<ConsoleState>) => void;
};

export function LessonViews(props: Props): ReactNode {
  const { shown, focusRequests, className, work, check, outlined, place, exercise, onShow, onSelect, onConsole } =
    props;
  const { console } = work.workspace;
  const section = useRef<HTMLElement>(null);
  const answered = useRef(focusRequests);
  useEffect(() => {
    if (answered.current === focusRequests) return;
    answered.current = focusRequests;
    // Focus the Run button. Focusing the editor would raise a phone's keyboard over the result.
    const run = shown === "console" ? section.current?.querySelector<HTMLElement>("[data-run]:enabled") : null;
    (run ?? section.current)?.focus();
  }, [focusRequests, shown]);

  return (
    <section
      ref={section}
      tabIndex={-1}
      aria-label="Results"
      className={`focus-inside flex min-h-0 min-w-0 flex-col ${className}`}
    >
      <Tabs
        label="Views"
        tabs={LESSON_VIEWS}
        shown={shown}
        className="h-8 bg-chrome px-1 text-xs max-wide:hidden"
        onShow={onShow}
      />
      <div data-own-shortcut hidden={shown !== "console"} className={FRAME}>
        <Boundary>
          {/* The console starts Postgres when it mounts, so wait until the saved edits have loaded. */}
          {work.opened > 0 && console && (
            <ConsoleView
              request={check.request}
              state={console}
              finding={place.consoleFinding}
              outline={outlined.outline}
              exercise={exercise}
              isActive={shown === "console" && !isChecking(check)}
              onChange={onConsole}
            />
          )}
        </Boundary>
      </div>
      {shown === "findings" && (
        <div className={FRAME}>
          <Boundary>
            <Results work={work} check={check} outlined={outlined} selection={place.selection} onSelect={onSelect} />
          </Boundary>
        </div>
      )}
    </section>
  );
}
