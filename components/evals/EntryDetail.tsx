import { Trash2 } from "lucide-react";
import { type ReactNode, useEffect, useRef, useState } from "react";
import {
  type BoardEntry,
  type FacetGroup,
  GROUPS,
  isIn,
  type Line,
  tallyLines,
} from "../../lib/teach/leaderboard/board";
import { type BoardSelection, fragmentOf } from "../../lib/teach/leaderboard/link";
import { SELECT } from "../console/IdentityPicker";
import { Button } from "../ui/Button";
import { CopyButton } from "../ui/CopyButton";
import { useGrowing } from "../ui/useGrowing";
import { EntryOrigin } from "./EntryOrigin";
import { labelOf } from "./labels";
import { ScenarioRow } from "./ScenarioRow";

type Props = {
  entry: BoardEntry;
  /** Each selection in the standings is a new object, which scrolls the entry into view. */
  choice: BoardSelection;
  onChoose: (choice: BoardSelection) => void;
  onRemove: () => void;
};

const keyOf = (group: FacetGroup | null): string => (group ? `${group.facet} ${group.value}` : "");

const SUITES = [
  { key: "benchmark", title: "Benchmark", note: "" },
  { key: "regression", title: "Regression", note: "Not in the score" },
  { key: "others", title: "Other scenarios", note: "Not published, so not in the score" },
] as const;

export function EntryDetail({ entry, choice, onChoose, onRemove }: Props): ReactNode {
  const { group } = choice;
  const [hidesPassed, setHidesPassed] = useState(false);
  const section = useRef<HTMLElement>(null);
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => {
    if (choice.scenario === null && !section.current?.contains(document.activeElement)) {
      heading.current?.focus({ preventScroll: true });
      const { top = 0 } = section.current?.getBoundingClientRect() ?? {};
      if (top > innerHeight * 0.6) scrollBy({ top: top - innerHeight * 0.3 });
    }
  }, [choice]);
  const suites = SUITES.map((suite) => ({
    ...suite,
    // List the scenarios that ran first, or in a partial run they would be lost among the rest.
    lines: entry[suite.key].filter((line) => isIn(line, group)).sort((a, b) => Number(!a.result) - Number(!b.result)),
  })).filter(({ lines }) => lines.length > 0);

  return (
    <section ref={section} aria-label="Entry" className="@container overflow-hidden rounded-lg border">
      <div className="flex flex-wrap items-center gap-x-4 gap-y-2 px-4 py-3 text-[13px]">
        <div className="flex min-w-0 flex-1 basis-56 items-baseline gap-2">
          <h3 ref={heading} tabIndex={-1} className="wrap-anywhere line-clamp-2 rounded-sm font-semibold text-[15px]">
            {entry.agent || "(no name)"}
          </h3>
          <EntryOrigin entry={entry} />
        </div>
        <select
          aria-label="Scenarios to show"
          className={SELECT}
          value={keyOf(group)}
          onChange={({ target }) =>
            onChoose({
              ...choice,
              group: GROUPS.find((other) => keyOf(other) === target.value) ?? null,
              scenario: null,
            })
          }
        >
          <option value="">All scenarios</option>
          {GROUPS.map((other) => (
            <option key={keyOf(other)} value={keyOf(other)}>
              {labelOf(other.facet)}: {labelOf(other.value)}
            </option>
          ))}
        </select>
        <label className="flex cursor-pointer items-center gap-1.5">
          <input
            type="checkbox"
            className="accent-accent"
            checked={hidesPassed}
            onChange={({ target }) => setHidesPassed(target.checked)}
          />
          Hide passes
        </label>
        {entry.isVisitors ? (
          <Button look="compact" icon={Trash2} onClick={onRemove}>
            Remove
          </Button>
        ) : (
          <CopyButton text={new URL(fragmentOf(choice), location.href).href} what="a link" label="Copy link" />
        )}
      </div>
      {suites.length === 0 && <p className="border-t px-4 py-3 text-[13px] text-muted">No scenario is of that kind.</p>}
      {suites.map(({ key, ...suite }) => (
        <Suite
          key={key}
          {...suite}
          hidesPassed={hidesPassed}
          linked={choice.scenario}
          onLink={(scenario) => onChoose({ ...choice, scenario })}
        />
      ))}
    </section>
  );
}

function Suite({
  title,
  note,
  lines,
  hidesPassed,
  linked,
  onLink,
}: {
  title: string;
  note: string;
  lines: readonly Line[];
  hidesPassed: boolean;
  linked: string | null;
  onLink: (scenario: string | null) => void;
}): ReactNode {
  const { passed, run, total } = tallyLines(lines);
  const [shown, more] = useGrowing(hidesPassed ? lines.filter(({ result }) => !result?.passed) : lines, { step: 100 });
  return (
    <section aria-label={title}>
      <div className="flex flex-wrap gap-x-3 border-t bg-chrome px-4 py-2 text-muted text-xs">
        <h4 className="font-semibold text-ink">{title}</h4>
        <span className="flex-1 whitespace-nowrap">
          {passed} of {total} passed{run < total && `, ${total - run} not run`}
        </span>
        {note}
      </div>
      <ul>
        {shown.map((line) => (
          <ScenarioRow
            key={line.scenario.scenario}
            line={line}
            isLinked={line.scenario.scenario === linked}
            onLink={onLink}
          />
        ))}
      </ul>
      {more}
    </section>
  );
}
